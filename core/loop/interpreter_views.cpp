#include "core/loop/interpreter_views.h"

#include <algorithm>

#include "core/loop/walk.h"

namespace baton::loop {
namespace {

/// Adds `factor` times an index to `terms`, which holds a coefficient for each axis and then a constant.
/// False if the index is not of that form.
bool addLinear(const Scalar& index, const Index& axes, int64_t factor, Shape& terms, int depth = 0) {
  constexpr int kMaxDepth = 8;
  const auto add = [&](int64_t& term, int64_t value) {
    return !__builtin_mul_overflow(value, factor, &value) && !__builtin_add_overflow(term, value, &term);
  };
  const auto addOperand = [&](int operand, int64_t scale) {
    return !__builtin_mul_overflow(scale, factor, &scale) &&
           addLinear(index.operand(operand), axes, scale, terms, depth + 1);
  };
  if (index.dtype() != kInt64 || depth > kMaxDepth) return false;
  if (index.isConstant()) return add(terms.back(), index.integer());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (same(index, axes[i])) return add(terms[i], 1);
  }
  if (index.op() == Opcode::Add || index.op() == Opcode::Sub)
    return addOperand(0, 1) && addOperand(1, index.op() == Opcode::Add ? 1 : -1);
  if (index.op() == Opcode::Neg) return addOperand(0, -1);
  if (index.op() != Opcode::Mul) return false;
  if (index.operand(0).isConstant()) return addOperand(1, index.operand(0).integer());
  return index.operand(1).isConstant() && addOperand(0, index.operand(1).integer());
}

bool staysWithin(const Shape& terms, const Shape& shape, int64_t extent) {
  double low = static_cast<double>(terms.back()), high = low;
  for (size_t i = 0; i < shape.size(); ++i)
    (terms[i] < 0 ? low : high) += static_cast<double>(terms[i]) * static_cast<double>(shape[i] - 1);
  return low >= 0 && high < static_cast<double>(extent);
}

std::optional<Tensor> viewOf(const Map& map, Tensor source) {
  const std::span<const Scalar> operands = map.store->value.operands();
  const Shape shape = map.store->buffer.staticShape();
  if (!operands.back().is(1) || elementCount(shape).value_or(0) == 0) return std::nullopt;
  if (operands.size() - 1 != source.rank()) source = source.reshaped({source.size()});
  Shape strides(shape.size(), 0);
  int64_t offset = 0;
  for (int axis = 0; axis < source.rank(); ++axis) {
    Shape terms(shape.size() + 1, 0);
    if (!addLinear(operands[axis], map.axes, 1, terms) || !staysWithin(terms, shape, source.shape()[axis]))
      return std::nullopt;
    for (size_t i = 0; i < shape.size(); ++i)
      strides[i] += shape[i] > 1 ? terms[i] * source.strides()[axis] : 0;
    offset += terms.back() * source.strides()[axis];
  }
  return Tensor(source.dtype(), shape, std::move(strides),
                {source.storage(), source.data() + offset * source.dtype().bytes()});
}

}  // namespace

std::optional<std::vector<Tensor>> resultsAsViews(const Kernel& kernel, std::span<const Tensor> args) {
  PointerMap<Tensor> values;
  for (size_t i = 0; i < args.size(); ++i) {
    if (kernel.params[i].staticShape() != args[i].shape()) return std::nullopt;
    values[kernel.params[i].node()] = args[i];
  }
  for (const Stmt& stmt : kernel.body) {
    if (stmt.kind == Stmt::Kind::Allocate) continue;
    const std::optional<Map> map = asMap(stmt);
    if (!map || !map->coversBuffer() || map->store->value.op() != Opcode::Load) return std::nullopt;
    const Tensor* source = values.find(map->store->value.node()->buffer.node());
    const std::optional<Tensor> view = source ? viewOf(*map, *source) : std::nullopt;
    if (!view) return std::nullopt;
    values[map->store->buffer.node()] = *view;
  }
  std::vector<Tensor> results;
  for (const Buffer& result : kernel.results) {
    if (!values.contains(result.node())) return std::nullopt;
    results.push_back(values[result.node()]);
  }
  return results;
}

}  // namespace baton::loop
