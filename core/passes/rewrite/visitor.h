// Visitors and mutators to subclass. Each node is met once, however often it is shared.
//
// A node's operands, and a let's value and body, are visited before its own method is called, so a method
// that visits them finds the answers ready and nothing recurses along a chain. The method for a function, an
// `if` or a `match` is called before the scopes within it are entered, and may leave them out; only past a
// nesting of `kMaxScopeNesting` are those visited first too.
#pragma once

#include "core/ir/expr.h"
#include "core/support/pointer_map.h"

namespace baton {

class ExprWalker {
 public:
  static constexpr int kMaxScopeNesting = 64;
  virtual ~ExprWalker() = default;

  /// Called between a let's value and its body.
  virtual void visitBinding(const Let& /*let*/) {}
  /// False keeps the node's children from being visited before it.
  virtual bool visitsChildrenFirst(const ExprNode& /*node*/) { return true; }

 protected:
  void walk(const Expr& root);

 private:
  virtual bool isDone(const ExprNode& node) const = 0;
  virtual void finish(const ExprNode& node) = 0;

  int nesting_ = 0;
};

/// One method for each kind of node. Each passes the node on to `visitChildren` unless it is overridden.
template <class Result>
class ExprMethods {
 public:
  virtual ~ExprMethods() = default;
  virtual Result visitChildren(const ExprNode& node) = 0;

  virtual Result visitVar(const Var& node) { return visitChildren(node); }
  virtual Result visitGlobal(const Global& node) { return visitChildren(node); }
  virtual Result visitConstant(const Constant& node) { return visitChildren(node); }
  virtual Result visitOpRef(const OpRef& node) { return visitChildren(node); }
  virtual Result visitConstructor(const Constructor& node) { return visitChildren(node); }
  virtual Result visitCall(const Call& node) { return visitChildren(node); }
  virtual Result visitApply(const Apply& node) { return visitChildren(node); }
  virtual Result visitTuple(const Tuple& node) { return visitChildren(node); }
  virtual Result visitProjection(const Projection& node) { return visitChildren(node); }
  virtual Result visitLet(const Let& node) { return visitChildren(node); }
  virtual Result visitIf(const If& node) { return visitChildren(node); }
  virtual Result visitMatch(const Match& node) { return visitChildren(node); }
  virtual Result visitRefCreate(const RefCreate& node) { return visitChildren(node); }
  virtual Result visitRefRead(const RefRead& node) { return visitChildren(node); }
  virtual Result visitRefWrite(const RefWrite& node) { return visitChildren(node); }
  virtual Result visitFunction(const Function& node) { return visitChildren(node); }

 protected:
  Result dispatch(const ExprNode& node);
};

class ExprVisitor : public ExprWalker, public ExprMethods<void> {
 public:
  void visit(const Expr& expr) { walk(expr); }
  void visitChildren(const ExprNode& node) override;

 private:
  bool isDone(const ExprNode& node) const override { return visited_.contains(&node); }
  void finish(const ExprNode& node) override;

  PointerMap<Expr> visited_;
};

/// Copy-on-write: a node whose children are unchanged comes back as the same node, and a copy keeps the
/// source range. A method gets the node as it was, and gives its replacement.
class ExprMutator : public ExprWalker, public ExprMethods<Expr> {
 public:
  Expr visit(const Expr& expr);
  /// The node with its children replaced.
  Expr visitChildren(const ExprNode& node) override;
  /// Fixes the answer for a node, as `visitBinding` may for the uses of a variable.
  void replace(const Expr& node, Expr replacement) { answers_[node.get()] = {node, std::move(replacement)}; }

 private:
  bool isDone(const ExprNode& node) const override { return answers_.contains(&node); }
  void finish(const ExprNode& node) override;

  /// Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Expr, Expr>> answers_;
};

}  // namespace baton
