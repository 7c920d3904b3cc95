// What evaluating an expression may do besides giving a value. Failing or never ending is no effect.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/ir/module.h"
#include "core/support/pointer_map.h"

namespace baton {

struct Effects {
  /// Makes a reference, so two evaluations give different values.
  bool allocates = false;
  bool reads = false;
  /// Writes a reference, or calls an ExternFunc or an operator that is stateful or unknown.
  bool writes = false;

  bool none() const { return !allocates && !reads && !writes; }
  Effects& operator|=(Effects other);
  bool operator==(const Effects&) const = default;
};

/// Remembers its answers, so asking about every node of a function takes linear time in all. A call of a
/// function value is taken to do anything that any function of the module does.
class Purity {
 public:
  explicit Purity(Module module) : module_(std::move(module)) {}

  /// The effects of the expression and all that it evaluates. Making a closure has none.
  Effects effects(const Expr& expr);
  /// The effects of the node's own step, without those of its operands; an `if` or a `match` has those of its
  /// branches.
  Effects ownEffects(const ExprNode& node);
  /// It may be moved, repeated, merged with its equal or dropped.
  bool isPure(const Expr& expr) { return effects(expr).none(); }
  /// It may be dropped if its value is not used.
  bool canDrop(const Expr& expr) { return !effects(expr).writes; }
  /// Whether any step within it has an effect, even one in the body of a closure. If other code shares that
  /// step, then moving or dropping the expression changes when the step runs.
  bool holdsEffects(const Expr& expr);
  /// Whether nothing in the module has an effect.
  bool moduleIsPure() { return summary().anywhere.none(); }

 private:
  struct Summary {
    Effects anywhere;
    std::unordered_map<Symbol, Effects> ofGlobal;
  };
  const Summary& summary();
  Effects effectsOfCalling(const ExprNode& callee);
  Effects stepEffects(const ExprNode& node);

  Module module_;
  std::optional<Summary> summary_;
  PointerMap<Effects> known_;
  PointerMap<bool> holders_;
  /// The function literal that a variable is bound to.
  PointerMap<const Function*> literals_;
  /// Keeps the keys of the tables alive.
  Exprs asked_;
};

}  // namespace baton
