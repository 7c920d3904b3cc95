#include "compiler/schedule/common/constants.h"

#include <algorithm>
#include <iterator>

#include "compiler/schedule/common/contraction.h"
#include "core/analysis/decodings.h"
#include "core/loop/builder.h"
#include "core/loop/interpreter.h"

namespace baton::schedule {
namespace {

using loop::Stmt;

/// The view that a load amounts to, if it is linear in the axes.
std::optional<Tensor> asView(const Axes& axes, const Scalar& value, loop::Simplifier& simplifier) {
  if (value.op() != Opcode::Load || !value.operands().back().is(1) ||
      !value.node()->buffer.contents()->isContiguous())
    return std::nullopt;
  Shape shape, strides;
  for (const Axis& axis : axes) {
    const Scalar stride = simplifier.stride(positionOf(value), axis.var);
    if (!stride.isConstant()) return std::nullopt;
    shape.push_back(axis.extent.integer());
    strides.push_back(stride.integer());
  }
  const Tensor& source = *value.node()->buffer.contents();
  const Scalar first = simplifier(substitute(positionOf(value), varsOf(axes), Index(axes.size(), 0)));
  if (!first.isConstant()) return std::nullopt;
  return Tensor(source.dtype(), shape, strides,
                std::shared_ptr<const void>(source.storage(),
                                            source.data() + first.integer() * source.dtype().bytes()));
}

/// Whether a stage is no larger than what it reads. A small one may have wider elements.
bool isNoLarger(const Buffer& stage, const Index& loads) {
  const bool isSmall = stage.size().integer() < kLeastCodedElements;
  const auto sizeOf = [&](const Buffer& buffer) {
    return buffer.size().integer() * (isSmall ? 1 : buffer.dtype().bytes());
  };
  int64_t read = 0;
  for (const Scalar& load : loads) read += sizeOf(load.node()->buffer);
  return sizeOf(stage) <= read;
}

}  // namespace

Tensor computeConstant(const Axes& axes, const Scalar& value) {
  loop::Simplifier simplifier;
  simplifier.bind(varsOf(axes), extentsOf(axes));
  const Scalar simplified = readViewsInPlace(value, simplifier);
  if (const std::optional<Tensor> view = asView(axes, simplified, simplifier)) return view->contiguous();

  loop::Kernel kernel;
  std::vector<Tensor> inputs;
  PointerSet seen;
  for (const Scalar& load : loadsOf(simplified)) {
    if (!seen.insert(load.node()->buffer.node())) continue;
    kernel.params.push_back(load.node()->buffer);
    inputs.push_back(*load.node()->buffer.contents());
  }
  // The interpreter works along the last loop, so the longest axis but the first goes there if that one is
  // short.
  Axes order = axes;
  constexpr int64_t kShortRow = 16;
  if (order.size() > 1 && order.back().extent.integer() < kShortRow)
    std::swap(order.back(), order[order.size() - 2]);
  loop::Builder builder(kernel.body);
  const Buffer result = kernel.results.emplace_back(builder.allocate(extentsOf(axes), value.dtype()));
  builder.forEach(extentsOf(order), [&](const Index& at) {
    loop::Rewriter place;
    place.replace(varsOf(order), at);
    builder.store(result, place(varsOf(axes)), place(simplified));
  });
  return loop::interpret(kernel, inputs).front().contiguous();
}

Scalar readViewsInPlace(const Scalar& value, loop::Simplifier& simplifier) {
  return simplifier(loop::Rewriter([](const Scalar& /*before*/, const Scalar& load) {
    const Tensor* view = load.op() == Opcode::Load ? load.node()->buffer.contents() : nullptr;
    if (!view || view->isContiguous()) return load;
    const Index index = unflatten(positionOf(load), load.node()->buffer.shape());
    Scalar position = 0;
    int64_t lowest = 0, highest = 0;
    for (int axis = 0; axis < view->rank(); ++axis) {
      const int64_t stride = view->strides()[axis];
      position = position + index[axis] * stride;
      (stride < 0 ? lowest : highest) += (view->shape()[axis] - 1) * stride;
    }
    const std::shared_ptr<const void> first(view->storage(), view->data() + lowest * view->dtype().bytes());
    return Buffer(Tensor(view->dtype(), {highest - lowest + 1}, first))
        .load({position - lowest}, 1, load.operands().back());
  })(simplifier(value)));
}

Scalar packConstantsAlong(const Scalar& value, const Axes& axes, loop::Simplifier& simplifier) {
  Axes all(axes.begin(), axes.end() - 1);
  PointerSet seen;
  seen.insert(axes.back().var.node());
  forEachNode(value, [&](const Scalar& part) {
    for (const Axis& axis : part.op() == Opcode::Reduce ? axesOf(part) : Axes()) {
      if (seen.insert(axis.var.node())) all.push_back(axis);
    }
  });
  all.push_back(axes.back());
  loop::Rewriter pack;
  for (const Scalar& load : loadsOf(value)) {
    const Tensor* contents = load.node()->buffer.contents();
    const Scalar stride = contents ? simplifier.stride(positionOf(load), axes.back().var) : 0;
    if (stride.is(0) || stride.is(1) || !load.operands().back().is(1)) continue;
    Axes used;
    std::copy_if(all.begin(), all.end(), std::back_inserter(used),
                 [&](const Axis& axis) { return mentions(load, axis.var); });
    const Scalar size = product(extentsOf(used));
    if (!size.isConstant() || size.integer() > contents->size() || !isConstantOver(load, varsOf(used)))
      continue;
    pack.replace(load, Buffer(computeConstant(used, load), "packed").at(varsOf(used)));
  }
  return simplifier(pack(value));
}

Scalar progressionsAsFormulas(const Scalar& value) {
  return loop::Rewriter([](const Scalar& /*before*/, const Scalar& load) {
    const Tensor* table = load.op() == Opcode::Load ? load.node()->buffer.contents() : nullptr;
    if (!table || table->dtype() != kInt64 || table->rank() != 1 || table->size() < 2 ||
        !load.operands().back().is(1))
      return load;
    // The simplifier takes arithmetic on indices not to overflow.
    const auto isSmall = [&](int64_t i) {
      return table->integer(i) > INT32_MIN && table->integer(i) < INT32_MAX;
    };
    if (!isSmall(0) || !isSmall(1)) return load;
    const int64_t first = table->integer(0), step = table->integer(1) - first;
    for (int64_t i = 2; i < table->size(); ++i) {
      if (!isSmall(i) || table->integer(i) != first + i * step) return load;
    }
    return load.operand(0) * step + first;
  })(value);
}

void foldConstantStages(loop::Kernel& kernel) {
  PointerMap<int> stores;
  loop::forEachStmt(kernel.body, [&](const Stmt& stmt) {
    if (stmt.kind == Stmt::Kind::Store) ++stores[stmt.buffer.node()];
  });
  for (const Buffer& result : kernel.results) ++stores[result.node()];

  loop::Rewriter fold;
  PointerSet folded;
  loop::Block rest;
  for (const Stmt& original : kernel.body) {
    Stmt stmt = folded.size() ? std::move(fold(loop::Block{original}).front()) : original;
    const std::optional<loop::Map> map = asMap(stmt);
    if (map && map->coversBuffer() && map->store->buffer.isStatic() &&
        stores.get(map->store->buffer.node()) == 1 && isConstantOver(map->store->value, map->axes) &&
        !containsOp(map->store->value, Opcode::Reduce)) {
      if (const Buffer& buffer = map->store->buffer;
          isNoLarger(buffer, loadsOf(map->store->value)) && map->store->value.op() != Opcode::Load) {
        fold.replace(buffer, Buffer(computeConstant(axesOf(*map), map->store->value)));
        folded.insert(buffer.node());
        continue;
      }
    }
    rest.push_back(std::move(stmt));
  }
  std::erase_if(rest, [&](const Stmt& stmt) {
    return stmt.kind == Stmt::Kind::Allocate && folded.contains(stmt.buffer.node());
  });
  kernel.body = std::move(rest);
}

}  // namespace baton::schedule
