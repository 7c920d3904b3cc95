#include "compiler/schedule/cpu/tile.h"

#include <algorithm>
#include <bit>
#include "compiler/schedule/common/costs.h"
#include "compiler/schedule/common/long_sums.h"
#include "compiler/schedule/cpu/dot.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {

void VectorTile::addPoint(const Index& axes, const Index& values, const Scalar& active) {
  const Scalar wanted = builder_.simplifier(active);
  Point& point = points_.emplace_back(Point{loop::Rewriter(), wanted});
  point.place.replace(axes, values);
}

void VectorTile::provide(const Scalar& part, const Index& vectors) {
  provided_.insert(part.node());
  for (size_t i = 0; i < points_.size(); ++i) points_[i].place.replace(part, vectorize_.standIn(vectors[i]));
}

Scalar VectorTile::placed(Point& point, const Scalar& value) {
  return builder_.simplifier(guarded(point.active, point.place(value)));
}

void VectorTile::reduce(const Scalar& value) {
  for (const Scalar& reduction : outerReductions(value)) {
    if (!provided_.contains(reduction.node())) provide(reduction, accumulate(reduction));
  }
}

Index VectorTile::evaluate(const Scalar& value) {
  reduce(value);
  Index vectors;
  for (Point& point : points_)
    vectors.push_back(broadcast(vectorize_(placed(point, value)), vectorize_.lanes()));
  return vectors;
}

Index VectorTile::accumulate(const Scalar& reduction) {
  if (const Scalar blocked = sumInBlocks(reduction, builder_.simplifier); !same(blocked, reduction))
    return evaluate(blocked);
  std::vector<Buffer> totals;
  for (size_t i = 0; i < points_.size(); ++i) {
    totals.push_back(builder_.cell(
        identityOf(reduction.node()->combiner, reduction.dtype().withLanes(vectorize_.lanes())), "total"));
  }
  addTerms(reduction.node()->combiner, reduction.operand(0), axesOf(reduction), totals);
  Index results;
  for (const Buffer& total : totals) results.push_back(builder_.let(total(), "total"));
  return results;
}

void VectorTile::addTerms(Opcode combiner, const Scalar& term, const Axes& axes,
                          const std::vector<Buffer>& totals) {
  if (axes.empty()) {
    const Index terms = evaluate(term);
    for (size_t i = 0; i < terms.size(); ++i) {
      const Scalar narrow =
          combiner == Opcode::Add ? addNarrowProduct(totals[i](), terms[i], builder_.cpu) : Scalar();
      builder_.set(totals[i], narrow.isNull() ? accumulated(combiner, totals[i](), terms[i]) : narrow);
    }
    return;
  }
  const auto addAt = [&](const Scalar& position) {
    loop::Rewriter place;
    place.replace(axes.front().var, position);
    Axes inner(axes.begin() + 1, axes.end());
    for (Axis& axis : inner) axis.extent = place(axis.extent);
    Scalar rest = place(term);
    const Scalar needed = takeCommonBounds(combiner, rest, inner);
    builder_.ifThen(needed, [&] { addTerms(combiner, rest, inner, totals); });
  };
  // A row of a window is written out, so that neighbouring points share its loads and its bounds are known.
  const int64_t size = product(extentsOf(axes)).known().value_or(tuning::kMostUnrolledNodes);
  int64_t nodes = 0;
  forEachNode(term, [&](const Scalar& /*part*/) { nodes += std::ssize(points_); });
  if (size <= (axes.size() == 1 ? tuning::kLongestUnrolledRow : tuning::kLargestUnrolledWindow) &&
      size * nodes <= tuning::kMostUnrolledNodes) {
    for (int64_t i = 0; i < axes.front().extent.known().value_or(0); ++i) addAt(i);
    return;
  }
  builder_.count(vectorize_(builder_.simplifier(points_.front().place(axes.front().extent))), addAt, "r");
}

Scalar VectorTile::takeCommonBounds(Opcode combiner, Scalar& term, const Axes& inner) {
  Index bounds;
  forEachNode(term, [&](const Scalar& part) {
    if (isComparison(part.op()) && part.operand(0).dtype() == kInt64 && !containsOp(part, Opcode::Load))
      bounds.push_back(part);
  });
  Scalar needed = true;
  for (const Scalar& bound : containsOp(term, Opcode::Reduce) ? Index() : bounds) {
    const Scalar first = builder_.simplifier(points_.front().place(bound));
    const auto isShared = [&](Point& point) { return same(first, builder_.simplifier(point.place(bound))); };
    if (std::any_of(inner.begin(), inner.end(),
                    [&](const Axis& axis) { return mentions(bound, axis.var); }) ||
        vectorize_(first).lanes() > 1 || first.isConstant() ||
        !std::all_of(points_.begin(), points_.end(), isShared)) {
      continue;
    }
    Scalar outside = substitute(term, Index{bound}, Index{false});
    if (outside.op() == Opcode::Cast) outside = Scalar(outside.operand(0));
    const bool addsZero = combiner == Opcode::Add && outside.op() == Opcode::Mul && outside.operand(1).is(0);
    if (!addsZero && !same(outside, identityOf(combiner, outside.dtype()))) continue;
    needed = needed && first;
    term = substitute(term, Index{bound}, Index{true});
  }
  return needed;
}

void VectorTile::store(const Buffer& buffer, const Scalar& position, const Scalar& value,
                       const Scalar& predicate) {
  // Every point is computed before any is stored, which lets them share loads.
  Index vectors = evaluate(value);
  for (Scalar& vector : vectors) vector = points_.size() > 1 ? builder_.let(vector) : vector;
  for (size_t i = 0; i < points_.size(); ++i) {
    Point& point = points_[i];
    vectorize_.store(builder_, buffer, placed(point, position), vectors[i],
                     builder_.simplifier(placed(point, predicate) && point.active));
  }
}

int lanesForValue(const ScheduleBuilder& builder, const Scalar& value, const Scalar& extent) {
  int64_t widest = value.dtype().bytes();
  forEachNode(value, [&](const Scalar& part) {
    if (part.dtype() != kInt64 || part.op() == Opcode::Load) widest = std::max(widest, part.dtype().bytes());
    if (part.dtype().isFloat()) widest = 4;
  });
  const int full = builder.cpu.vectorBytes / static_cast<int>(std::min<int64_t>(widest, 4));
  return extent.isConstant() && extent.integer() < full
             ? static_cast<int>(std::bit_ceil<uint64_t>(extent.integer()))
             : full;
}

bool isContiguousAlong(const Scalar& value, const Scalar& axis, loop::Simplifier& simplifier) {
  bool moves = false;
  for (const Scalar& load : loadsOf(value)) {
    const Scalar stride = simplifier.stride(positionOf(load), axis);
    if (!stride.is(0) && !stride.is(1)) return false;
    moves |= stride.is(1);
  }
  return moves;
}

double cyclesOf(const Scalar& value) {
  double cycles = 1;
  forEachNode(value, [&](const Scalar& part) {
    if (part.op() == Opcode::Reduce)
      cycles += cyclesOf(part.operand(0)) * static_cast<double>(estimate(product(reduceExtents(part))));
    if (part.dtype() != kInt64)
      cycles += isCostly(part.op()) ? tuning::kCyclesOfCostlyOperation : tuning::kCyclesOfSimpleOperation;
  });
  return cycles;
}

}  // namespace baton::schedule
