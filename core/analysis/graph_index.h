// One walk over a module, sorted so that a lint rule or an analysis looks only at the nodes that concern it.
#pragma once

#include <vector>

#include "core/ir/module.h"
#include "core/support/pointer_map.h"

namespace baton {

/// An analysis for `AnalysisCache`.
class GraphIndex {
 public:
  struct CallsOf {
    const OpDef* op;
    /// Outside and inside `Compiler=` functions.
    std::vector<const Call*> own;
    std::vector<const Call*> foreign;
  };

  explicit GraphIndex(const Module& module);

  /// Each after its children, except that the bodies of `Compiler=` functions come last.
  const std::vector<const ExprNode*>& nodes() const { return nodes_; }
  const std::vector<CallsOf>& byOperator() const { return byOperator_; }
  /// The nodes of a kind other than `Call` and `Var`.
  const std::vector<const ExprNode*>& ofKind(ExprKind kind) const {
    return byKind_[static_cast<size_t>(kind)];
  }

  /// The expression that computes a value: through `let` variables, and to the end of a chain of them.
  const ExprNode& valueOf(const ExprNode& node) const {
    return node.is<Var>() || node.is<Let>() ? followLets(node) : node;
  }
  /// The fields of the tuple that computes a value; none if something else does.
  std::span<const Expr> fieldsOf(const ExprNode& node) const {
    return valueOf(node).is<Tuple>() ? valueOf(node).children() : std::span<const Expr>();
  }
  /// The `let` that binds a variable, or null.
  const Let* letOf(const ExprNode& var) const { return lets_.get(&var); }

 private:
  void add(const ExprNode& node, std::vector<const Call*> CallsOf::* calls);
  const ExprNode* stepThroughLet(const ExprNode& node) const;
  const ExprNode& followLets(const ExprNode& node) const;

  std::vector<const ExprNode*> nodes_;
  std::vector<CallsOf> byOperator_;
  PointerMap<size_t> operatorSlots_;
  std::vector<std::vector<const ExprNode*>> byKind_;
  /// Where long chains end, so that each is followed once.
  mutable PointerMap<const ExprNode*> shortcuts_;
  PointerMap<const Let*> lets_;
};

bool isForeignFunction(const ExprNode& node);

}  // namespace baton
