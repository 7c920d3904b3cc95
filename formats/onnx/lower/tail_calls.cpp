#include "formats/onnx/lower/tail_calls.h"

#include <algorithm>

namespace baton::onnx::lower {

TailCalls::TailCalls(const Function& function, const Expr& self) : function_(function) {
  if (self) follow(function.body(), self);
}

bool TailCalls::changes(size_t parameter) const {
  return std::ranges::any_of(
      calls_, [&](const Apply* call) { return call->args()[parameter] != function_.params()[parameter]; });
}

Type TailCalls::state() const {
  std::vector<Type> types;
  for (size_t i = 0; i < function_.params().size(); ++i) {
    if (changes(i)) types.push_back(function_.param(i).type());
  }
  types.push_back(function_.type().result());
  return Type::tuple(std::move(types));
}

bool TailCalls::follow(const Expr& node, const Expr& self) {
  Expr last = node;
  while (last->is<Let>()) last = last->as<Let>().body();
  if (const auto* call = last->tryAs<Apply>()) {
    const Expr& callee = call->callee();
    const bool namesSelf =
        callee->is<Global>() && self->is<Global>() && callee->as<Global>().name == self->as<Global>().name;
    if (callee != self && !namesSelf) return false;
    calls_.push_back(call);
  } else if (const auto* choice = last->tryAs<If>()) {
    const bool first = follow(choice->thenBranch(), self), second = follow(choice->elseBranch(), self);
    if (!first && !second) return false;
  } else {
    return false;
  }
  onward_.insert(last.get());
  onward_.insert(node.get());
  return true;
}

}  // namespace baton::onnx::lower
