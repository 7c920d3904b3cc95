#include "core/analysis/calls.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace baton {

bool isPureDataflow(const ExprNode& node) {
  const Call* call = node.tryAs<Call>();
  return call ? !call->op->stateful && !call->op->unknown : isDataflow(node);
}

const Call* asPlainCall(const Expr& expr) {
  const Call* call = expr->tryAs<Call>();
  if (!call || !isPureDataflow(*call)) return nullptr;
  const auto isUnderstood = [&](const Attr& attr) {
    return attr.value.kind() != AttrValue::Kind::Opaque && call->op->findAttr(attr.name.str());
  };
  const auto isTyped = [](const Expr& node) {
    return node->type() && !node->type().contains(TypeKind::Unknown);
  };
  const bool isPlain = isTyped(expr) && std::all_of(call->args().begin(), call->args().end(), isTyped) &&
                       std::all_of(call->attrs.begin(), call->attrs.end(), isUnderstood);
  return isPlain ? call : nullptr;
}

bool isOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

bool isConstantValue(const Expr& expr) {
  // The size of the type bounds the walk, which sharing could make exponential.
  constexpr uint32_t kMaxParts = 1 << 16;
  if (!expr->is<Tuple>()) return constantValue(expr) != nullptr;
  return expr->type() && expr->type().size() < kMaxParts &&
         std::all_of(expr->children().begin(), expr->children().end(), isConstantValue);
}

std::optional<double> uniformValue(const Expr& expr) {
  constexpr int64_t kMaxElements = 1 << 16;
  if (const Call* call = expr->tryAs<Call>()) {
    if (isOneOf(call->op->name, {"zeros", "zeros_like"})) return 0;
    if (isOneOf(call->op->name, {"ones", "ones_like"})) return 1;
    const bool fills = call->op->name == "full" && call->arg(0)->is<Constant>() && expr->type() &&
                       call->arg(0)->type().dtype() == expr->type().dtype();
    return fills ? uniformValue(call->arg(0)) : std::nullopt;
  }
  const Tensor* value = constantValue(expr);
  if (!value || !value->dtype().isComputable() || value->size() == 0 || value->size() > kMaxElements)
    return std::nullopt;
  const double first = value->real(0);
  // Past this a double no longer tells neighbouring integers apart.
  if (value->dtype().isInteger() && std::abs(first) >= 0x1p53) return std::nullopt;
  for (int64_t i = 1; i < value->size(); ++i) {
    if (std::bit_cast<uint64_t>(value->real(i)) != std::bit_cast<uint64_t>(first)) return std::nullopt;
  }
  return first;
}

bool isStaticTensor(const Expr& expr) { return expr->type().isTensor() && expr->type().isStatic(); }

}  // namespace baton
