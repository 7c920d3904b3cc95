#include "core/ir/expr.h"

#include <algorithm>

namespace baton {

Expr ExprNode::untypedCopy(Exprs children, SourceRange range) const {
  ExprNode* copy = copyWithoutChildren();
  copy->children_ = std::move(children);
  copy->range_ = range;
  if (is<PrimFunc>() || is<ExternFunc>()) copy->type_ = type_;
  return copy;
}

Expr ExprNode::withChildren(Exprs children) const {
  if (children == children_) return this;
  const auto sameType = [](const Expr& a, const Expr& b) { return a->type() && a->type() == b->type(); };
  const bool keepsType =
      std::equal(children.begin(), children.end(), children_.begin(), children_.end(), sameType) &&
      !(is<Call>() && as<Call>().op->readsConstants);
  Expr copy = untypedCopy(std::move(children), range_);
  if (keepsType) copy->setType(type_);
  return copy;
}

}  // namespace baton
