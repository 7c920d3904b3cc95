// Where and when each node of a DAG is evaluated. A shared node is evaluated once: in the innermost scope
// that holds all its uses, just before the first of them.
#pragma once

#include <deque>
#include <vector>

#include "core/ir/expr.h"
#include "core/support/pointer_map.h"

namespace baton {

/// Variables, globals, constants, operators and constructors, which need no evaluation.
inline bool isAtom(const ExprNode& node) { return node.kind() <= ExprKind::Constructor; }

/// Whether the child at this position is a function's body, a branch of an `if`, or an arm's body.
bool opensScope(const ExprNode& parent, size_t position);

struct EvalStep {
  const ExprNode* node;
  /// A `Let` takes two steps. In the first, which has this set, its variable is bound to its value; the
  /// second follows its body, and gives the `Let` the body's value.
  bool binds = false;
};

/// The `let` that binds the value of the step at this position right after it, or null.
const Let* bindingAfter(std::span<const EvalStep> steps, size_t position);

/// Straight-line code. A `let` opens no scope, even as another's value, since no two variables are the same.
struct EvalScope {
  /// The `Function`, `If` or `Match`, and which of its children this is. Null for the outermost scope.
  const ExprNode* owner = nullptr;
  size_t position = 0;
  const EvalScope* parent = nullptr;
  /// The innermost scope, this one included, that is a function's body; else the outermost.
  const EvalScope* function = nullptr;
  uint32_t depth = 0;
  /// In order, without atoms. A step's operands are atoms, earlier steps, or earlier steps of outer scopes.
  std::vector<EvalStep> steps;
  /// The scope's value: an atom, one of its steps, or a step of an outer scope.
  const ExprNode* result = nullptr;
  /// A distant ancestor, which makes searches logarithmic.
  const EvalScope* skip = nullptr;

  /// True for the scope itself too.
  bool encloses(const EvalScope& inner) const;
};

/// Takes time in proportion to the number of nodes, and does not recurse.
class Scopes {
 public:
  explicit Scopes(Expr root);
  Scopes(const Scopes&) = delete;
  Scopes& operator=(const Scopes&) = delete;

  /// The scope whose result is the root. A function's code is in `bodyOf(function)`.
  const EvalScope& outermost() const { return scopes_.front(); }
  /// Outer scopes come before those within them.
  const std::deque<EvalScope>& all() const { return scopes_; }
  /// The steps of all scopes; those of a scope come just before the step that owns it.
  const std::vector<EvalStep>& steps() const { return steps_; }
  /// The scope of a child for which `opensScope` holds.
  const EvalScope& inner(const ExprNode& owner, size_t position) const;
  const EvalScope& bodyOf(const Function& function) const {
    return inner(function, function.params().size());
  }
  const EvalScope& thenOf(const If& branch) const { return inner(branch, 1); }
  const EvalScope& elseOf(const If& branch) const { return inner(branch, 2); }
  const EvalScope& armOf(const Match& match, const Match::Arm& arm) const {
    return inner(match, arm.firstChild + arm.varCount);
  }

  /// Where a node is evaluated, or a variable bound. Other atoms, and free variables, are outermost.
  const EvalScope& scopeOf(const ExprNode& node) const;
  /// The innermost scope that holds every use of a variable; null if it has none.
  const EvalScope* scopeOfUses(const Var& var) const { return places_.get(&var).usedIn; }
  /// What a closure must carry: the variables and shared nodes from outside that the function uses, in order
  /// of first use. A function that calls itself through its `let` captures that variable.
  std::vector<const ExprNode*> captures(const Function& function) const;

 private:
  struct Place {
    const EvalScope* usedIn = nullptr;
    const EvalScope* boundIn = nullptr;
  };

  void placeChildren(const ExprNode& node, const EvalScope& scope);
  const EvalScope& open(const ExprNode& owner, size_t position, const EvalScope& parent);
  void orderSteps();

  Expr root_;
  std::deque<EvalScope> scopes_;
  std::vector<EvalStep> steps_;
  /// The root function's body, or else the outermost scope. Nearly all of a large model lies in it.
  const EvalScope* main_ = nullptr;
  /// Leaves out the steps of `main_` that have one user.
  PointerMap<Place> places_;
  /// Keyed by the address of the owner's slot for the child.
  PointerMap<const EvalScope*> opened_;
};

}  // namespace baton
