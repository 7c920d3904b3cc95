#include "core/passes/rewrite/visitor.h"

#include "core/ir/traverse.h"

namespace baton {
namespace {

/// How many of a node's children are evaluated in its own scope. They come first.
size_t operandCount(const ExprNode& node) {
  if (node.is<Function>()) return 0;
  return node.is<If>() || node.is<Match>() ? 1 : node.children().size();
}

}  // namespace

void ExprWalker::walk(const Expr& root) {
  if (isDone(*root)) return;
  struct Nesting {
    int& depth;
    ~Nesting() { --depth; }
  } const nesting{++nesting_};
  struct Frame {
    const ExprNode* node;
    size_t next, end;
  };
  std::vector<Frame> stack;
  const auto push = [&](const ExprNode& node) {
    const size_t count = nesting_ > kMaxScopeNesting ? node.children().size() : operandCount(node);
    stack.push_back({&node, 0, count > 0 && visitsChildrenFirst(node) ? count : 0});
  };
  for (push(*root); !stack.empty();) {
    const auto [node, position, end] = stack.back();
    if (position == end) {
      stack.pop_back();
      if (!isDone(*node)) finish(*node);
      continue;
    }
    ++stack.back().next;
    if (node->is<Let>() && position == 2) visitBinding(node->as<Let>());
    if (const ExprNode& child = *node->children()[position]; !isDone(child)) push(child);
  }
}

template <class Result>
Result ExprMethods<Result>::dispatch(const ExprNode& node) {
  switch (node.kind()) {
#define BATON_CASE(Kind) \
  case ExprKind::Kind:   \
    return visit##Kind(node.as<Kind>())
    BATON_CASE(Var);
    BATON_CASE(Global);
    BATON_CASE(Constant);
    BATON_CASE(OpRef);
    BATON_CASE(Constructor);
    BATON_CASE(Call);
    BATON_CASE(Apply);
    BATON_CASE(Tuple);
    BATON_CASE(Projection);
    BATON_CASE(Let);
    BATON_CASE(If);
    BATON_CASE(Match);
    BATON_CASE(RefCreate);
    BATON_CASE(RefRead);
    BATON_CASE(RefWrite);
    BATON_CASE(Function);
#undef BATON_CASE
    default:
      return visitChildren(node);
  }
}

void ExprVisitor::visitChildren(const ExprNode& node) {
  for (const Expr& child : node.children()) visit(child);
}

void ExprVisitor::finish(const ExprNode& node) {
  visited_[&node] = &node;
  dispatch(node);
}

Expr ExprMutator::visit(const Expr& expr) {
  walk(expr);
  return answers_.find(expr.get())->second;
}

Expr ExprMutator::visitChildren(const ExprNode& node) {
  Exprs children;
  for (const Expr& child : node.children()) {
    Expr changed = visit(child);
    // A variable whose uses became something else is still bound.
    const bool keepsBinder = !changed->is<Var>() && isBinder(node, children.size());
    children.push_back(keepsBinder ? child : std::move(changed));
  }
  return node.withChildren(std::move(children));
}

void ExprMutator::finish(const ExprNode& node) {
  Expr answer = dispatch(node);
  if (!answer) throw Error("a mutator's method must give an expression");
  replace(&node, std::move(answer));
}

}  // namespace baton
