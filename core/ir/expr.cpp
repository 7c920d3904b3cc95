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
  const auto tellsTheSame = [](const Expr& now, const Expr& before) {
    // A kernel's call or a `let` is how passes stand in for a value that they keep.
    const bool standsIn = now->is<Apply>() || now->is<Let>() || now->is<Projection>();
    const bool keepsValue =
        !before->followed() || now->followed() == before->followed() || (standsIn && !now->followed());
    return now->type() && now->type() == before->type() && keepsValue;
  };
  const bool keepsType =
      std::equal(children.begin(), children.end(), children_.begin(), children_.end(), tellsTheSame) &&
      !(is<Call>() && as<Call>().op->readsConstants);
  Expr copy = untypedCopy(std::move(children), range_);
  if (keepsType) copy->setType(type_);
  if (keepsType && followed_) copy->setFollowed(followed_);
  return copy;
}

}  // namespace baton
