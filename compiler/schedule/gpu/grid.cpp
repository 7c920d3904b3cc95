#include "compiler/schedule/gpu/grid.h"

#include <algorithm>
#include <bit>

namespace baton::gpu {

using loop::LoopKind;

void Grid::launch(const LaunchShape& shape, FunctionRef<void(const ThreadPlace&)> body) {
  const Scalar wanted = simplifier(shape.blocks);
  const int64_t blocks = wanted.known().value_or(target.smCount * tuning::kPersistentBlocksPerSm);
  const auto spread = [&](LoopKind kind, Symbol name, int64_t extent, Builder::LoopBody inner) {
    const auto bound = [&](const Scalar& var) {
      simplifier.bind(var, extent);
      inner(var);
    };
    builder.loop(extent, bound, kind, name);
  };
  const auto takeTurns = [&](const ThreadPlace& place) {
    awaitInputs();
    loop(ceilDiv(wanted - place.block, blocks), [&](const Scalar& turn) {
      body({turn * blocks + place.block, place.split, place.thread});
      barrier();
    });
  };
  spread(LoopKind::BlockX, "block", blocks, [&](const Scalar& block) {
    spread(LoopKind::BlockY, "split", shape.splits, [&](const Scalar& split) {
      spread(LoopKind::ThreadX, "thread", shape.threads, [&](const Scalar& thread) {
        const ThreadPlace place{block, split, thread};
        wanted.isConstant() ? body(place) : takeTurns(place);
      });
    });
  });
}

void Grid::awaitInputs() {
  if (target.hasClusters()) perform(builder, Primitive::AwaitInputs);
}

void Grid::loop(const Scalar& extent, Builder::LoopBody body) {
  builder.loop(simplifier(extent), [&](const Scalar& var) {
    if (var.node()) simplifier.bind(var, extent);
    body(var);
  });
}

int Grid::widthFor(const Scalar& extent, int64_t most) {
  int width = static_cast<int>(std::bit_floor<uint64_t>(std::max<int64_t>(most, 1)));
  while (!divides(width, extent)) width /= 2;
  return width;
}

bool Grid::isContiguousAlong(const Scalar& value, const Axis& axis) {
  const Index loads = loadsOf(simplifier(value));
  return std::any_of(loads.begin(), loads.end(),
                     [&](const Scalar& load) { return simplifier.stride(positionOf(load), axis.var).is(1); });
}

int vectorLanes(DType dtype) { return static_cast<int>(kVectorBytes / dtype.element().bytes()); }

Scalar flatten(const Axes& axes) {
  Scalar position = 0;
  for (const Axis& axis : axes) position = position * axis.extent + axis.var;
  return position;
}

Point& Point::at(const Axes& axes, const Scalar& position) {
  return at(axes, unflatten(position, extentsOf(axes)));
}

Point& Point::at(const Axes& axes, const Index& index) {
  for (const Axis& axis : axes) vars_.push_back(axis.var);
  index_.insert(index_.end(), index.begin(), index.end());
  return *this;
}

Point& Point::with(const Scalar& part, const Scalar& value) {
  vars_.push_back(part);
  index_.push_back(value);
  return *this;
}

Positions clampedPositions(Grid& grid, const Scalar& number, int width, const Scalar& extent) {
  // A vector that lies wholly inside or outside is clamped as one, and so stays fit for a wide load.
  const int widestDivisor = width & -width;
  const int lanes = grid.divides(width, extent) ? width : grid.widthFor(extent, widestDivisor);
  const Scalar vectors = grid.simplifier(extent / lanes);
  const Scalar last = vectors.isConstant() ? vectors - 1 : max(vectors - 1, 0);
  Positions clamped;
  for (int i = 0; i < width; ++i) {
    const Scalar vector = number * (width / lanes) + i / lanes;
    clamped.positions.push_back(grid.simplifier(min(vector, last) * lanes + i % lanes));
    clamped.valid.push_back(grid.simplifier(vector < vectors));
  }
  return clamped;
}

}  // namespace baton::gpu
