#include "compiler/schedule/cpu/tile.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace baton::schedule {

void Tile::addPoint(const Index& axes, const Index& values, const Scalar& active) {
  const Scalar wanted = emitter_.simplifier(active);
  Point& point = points_.emplace_back(Point{loop::Rewriter(), wanted});
  for (size_t i = 0; i < axes.size(); ++i) point.place.replace(axes[i], values[i]);
}

void Tile::provide(const Scalar& part, const Index& vectors) {
  provided_.insert(part.node());
  for (size_t i = 0; i < points_.size(); ++i) points_[i].place.replace(part, vectorize_.standIn(vectors[i]));
}

Scalar Tile::placed(Point& point, const Scalar& value) {
  return emitter_.simplifier(guarded(point.active, point.place(value)));
}

void Tile::reduce(const Scalar& value) {
  for (const Scalar& reduction : outerReductions(value)) {
    if (!provided_.contains(reduction.node())) provide(reduction, accumulate(reduction));
  }
}

Index Tile::evaluate(const Scalar& value) {
  reduce(value);
  Index vectors;
  for (Point& point : points_)
    vectors.push_back(broadcast(vectorize_(placed(point, value)), vectorize_.lanes()));
  return vectors;
}

Index Tile::accumulate(const Scalar& reduction) {
  std::vector<Buffer> totals;
  for (size_t i = 0; i < points_.size(); ++i) {
    totals.push_back(emitter_.cell(
        identityOf(reduction.node()->combiner, reduction.dtype().withLanes(vectorize_.lanes())), "total"));
  }
  addTerms(reduction.node()->combiner, reduction.operand(0), axesOf(reduction), totals);
  Index results;
  for (const Buffer& total : totals) results.push_back(emitter_.let(total(), "total"));
  return results;
}

void Tile::addTerms(Opcode combiner, const Scalar& term, const Axes& axes,
                    const std::vector<Buffer>& totals) {
  if (axes.empty()) {
    const Index terms = evaluate(term);
    for (size_t i = 0; i < terms.size(); ++i)
      emitter_.set(totals[i], accumulated(combiner, totals[i](), terms[i]));
    return;
  }
  const auto addAt = [&](const Scalar& position) {
    loop::Rewriter place;
    place.replace(axes.front().var, position);
    Axes inner(axes.begin() + 1, axes.end());
    for (Axis& axis : inner) axis.extent = place(axis.extent);
    Scalar rest = place(term);
    const Scalar needed = takeCommonBounds(combiner, rest, inner);
    emitter_.ifThen(needed, [&] { addTerms(combiner, rest, inner, totals); });
  };
  // A row of a window is written out, so that neighbouring points share its loads and its bounds are known.
  constexpr int64_t kLongestRow = 11, kSmallWindow = 9, kMostNodes = 8000;
  const int64_t size = product(extentsOf(axes)).known().value_or(kMostNodes);
  int64_t nodes = 0;
  forEachNode(term, [&](const Scalar& /*part*/) { nodes += std::ssize(points_); });
  if (size <= (axes.size() == 1 ? kLongestRow : kSmallWindow) && size * nodes <= kMostNodes) {
    for (int64_t i = 0; i < axes.front().extent.known().value_or(0); ++i) addAt(i);
    return;
  }
  emitter_.count(vectorize_(emitter_.simplifier(points_.front().place(axes.front().extent))), addAt, "r");
}

Scalar Tile::takeCommonBounds(Opcode combiner, Scalar& term, const Axes& inner) {
  Index bounds;
  forEachNode(term, [&](const Scalar& part) {
    if (isComparison(part.op()) && part.operand(0).dtype() == kInt64 && !containsOp(part, Opcode::Load))
      bounds.push_back(part);
  });
  Scalar needed = true;
  for (const Scalar& bound : containsOp(term, Opcode::Reduce) ? Index() : bounds) {
    const Scalar first = emitter_.simplifier(points_.front().place(bound));
    const auto isShared = [&](Point& point) { return same(first, emitter_.simplifier(point.place(bound))); };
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

void Tile::store(const Buffer& buffer, const Scalar& position, const Scalar& value, const Scalar& predicate) {
  // Every point is computed before any is stored, which lets them share loads.
  Index vectors = evaluate(value);
  for (Scalar& vector : vectors) vector = points_.size() > 1 ? emitter_.let(vector) : vector;
  for (size_t i = 0; i < points_.size(); ++i) {
    Point& point = points_[i];
    vectorize_.store(emitter_, buffer, placed(point, position), vectors[i],
                     emitter_.simplifier(placed(point, predicate) && point.active));
  }
}

int lanesForValue(const Emitter& emitter, const Scalar& value, const Scalar& extent) {
  int64_t widest = value.dtype().bytes();
  forEachNode(value, [&](const Scalar& part) {
    if (part.dtype() != kInt64 || part.op() == Opcode::Load) widest = std::max(widest, part.dtype().bytes());
    if (part.dtype().isFloat()) widest = 4;
  });
  const int full = emitter.cpu.vectorBytes / static_cast<int>(std::min<int64_t>(widest, 4));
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

std::optional<size_t> contiguousAxisOf(const Scalar& reduction, loop::Simplifier& simplifier) {
  constexpr int64_t kShortest = 8;
  const Axes axes = axesOf(reduction);
  for (size_t i = axes.size(); i-- > 0;) {
    bool boundsAnother = false;
    forEachNode(reduction, [&](const Scalar& part) {
      if (part.op() != Opcode::Reduce) return;
      for (const Axis& axis : axesOf(part)) {
        boundsAnother |= mentions(axis.extent, axes[i].var) ||
                         (part.node() == reduction.node() && !axis.extent.isConstant() && axes.size() > 1 &&
                          mentions(axes[i].extent, axis.var));
      }
    });
    if (!boundsAnother && estimate(axes[i].extent) >= kShortest &&
        isContiguousAlong(reduction.operand(0), axes[i].var, simplifier))
      return i;
  }
  return std::nullopt;
}

Scalar reduceAcrossLanes(Emitter& emitter, const Scalar& reduction) {
  const std::optional<size_t> chosen = contiguousAxisOf(reduction, emitter.simplifier);
  if (!chosen) {
    Tile tile(emitter, 1);
    tile.addPoint({}, {});
    return tile.evaluate(reduction).front();
  }
  Axes others = axesOf(reduction);
  const Axis axis = others[*chosen];
  others.erase(others.begin() + static_cast<int64_t>(*chosen));
  const Opcode combiner = reduction.node()->combiner;
  const int lanes = lanesForValue(emitter, reduction.operand(0), axis.extent);
  Scalar total = identityOf(combiner, reduction.dtype().withLanes(lanes));

  // Folds `steps` runs of `vectors` vectors each, which keeps that many chains of additions in flight.
  const auto foldRuns = [&](const Scalar& start, const Scalar& steps, int vectors, bool masked) {
    if (steps.is(0)) return;
    const Scalar offset = Scalar::var("offset"), step = Scalar::var("r"),
                 at = start + step * (vectors * lanes) + offset;
    Scalar term = substitute(reduction.operand(0), Index{axis.var}, Index{at});
    if (masked) term = when(at < axis.extent, term, identityOf(combiner, reduction.dtype()));
    Index operands{term};
    for (const Axis& other : others) operands.insert(operands.end(), {other.var, other.extent});
    operands.insert(operands.end(), {step, steps});
    Tile tile(emitter, lanes);
    for (int i = 0; i < vectors; ++i) tile.addPoint({offset}, {tile.lane() + i * lanes});
    for (const Scalar& part : tile.evaluate(withOperands(reduction, operands)))
      total = total.isConstant() ? part : binary(combiner, total, part);
  };
  constexpr int kChains = 4;
  const Scalar runs = emitter.simplifier(axis.extent / (kChains * lanes)), done = runs * (kChains * lanes);
  foldRuns(0, runs, kChains, false);
  foldRuns(done, ceilDiv(axis.extent - done, lanes), 1, !(axis.extent % lanes).is(0));
  // Halving by hand is several times faster than LLVM's own reduction that keeps NaNs.
  while (total.lanes() > 1 && !total.isConstant()) {
    std::vector<int> low(total.lanes() / 2), high(low.size());
    std::iota(low.begin(), low.end(), 0);
    std::iota(high.begin(), high.end(), static_cast<int>(low.size()));
    total = binary(combiner, loop::shuffle({total}, low), loop::shuffle({total}, high));
  }
  return emitter.let(horizontal(combiner, total), "total");
}

}  // namespace baton::schedule
