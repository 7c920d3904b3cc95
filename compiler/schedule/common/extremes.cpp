#include "compiler/schedule/common/extremes.h"

#include <algorithm>

#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/common/windows.h"

namespace baton::schedule {

std::optional<Extreme> Extreme::of(const Scalar& value) {
  if (value.op() != Opcode::Reduce) return std::nullopt;
  const Opcode combiner = value.node()->combiner;
  const bool isOfMagnitudes = value.operand(0).op() == Opcode::Abs;
  const Scalar& load = isOfMagnitudes ? value.operand(0).operand(0) : value.operand(0);
  if ((combiner != Opcode::Min && combiner != Opcode::Max) || load.op() != Opcode::Load ||
      load.dtype() != kFloat32 || !load.operands().back().is(1))
    return std::nullopt;
  loop::Simplifier simplifier;
  simplifier.bind(reduceAxes(value), reduceExtents(value));
  const Buffer &source = load.node()->buffer, range("range", kFloat32, reduceExtents(value));
  const Index read{source.position({load.operands().begin(), load.operands().end() - 1}), source.size()};
  const Index whole{range.position(reduceAxes(value)), range.size()};
  if (!same(simplifier(read), simplifier(whole))) return std::nullopt;
  return Extreme{combiner, source, isOfMagnitudes};
}

Scalar Extreme::over(const Buffer& buffer) const {
  return loop::reduce(combiner, buffer.shape(), [&](const Index& at) { return termFor(buffer.at(at)); });
}

bool storesEachOnce(const loop::Kernel& kernel, const Buffer& buffer) {
  int stores = 0;
  loop::forEachStmt(kernel.body, [&](const loop::Stmt& stmt) {
    stores += stmt.kind == loop::Stmt::Kind::Store && stmt.buffer == buffer;
  });
  const auto defines = [&](const loop::Stmt& stmt) {
    const std::optional<loop::Map> map = asMap(stmt);
    if (!map || map->store->buffer != buffer || !map->coversBuffer()) return false;
    // Winograd's algorithm stores a tile before its guard may compute that again.
    loop::Simplifier simplifier;
    simplifier.bindExtents(kernel);
    const std::optional<Contraction> product = findContraction(makeNest(*map, simplifier));
    return !product || !product->reduction.dtype().isFloat() ||
           findWindows(product->left, product->rows, product->depth, simplifier).empty();
  };
  return stores == 1 && std::ranges::any_of(kernel.body, defines);
}

}  // namespace baton::schedule
