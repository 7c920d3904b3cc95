#include "compiler/schedule/gpu/grid.h"

#include <algorithm>
#include <bit>

namespace baton::gpu {

using loop::LoopKind;

void Grid::launch(const LaunchShape& shape, FunctionRef<void(const ThreadPlace&)> body) {
  constexpr int64_t kBlocksPerProcessor = 8;
  const Scalar wanted = simplifier(shape.blocks);
  const int64_t blocks = wanted.known().value_or(target.processors * kBlocksPerProcessor);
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

bool Grid::runsAlong(const Scalar& value, const Axis& axis) {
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

Run runOf(Grid& grid, const Scalar& number, int width, const Scalar& extent) {
  // Where the run lies wholly inside or outside, it is moved as one, and so stays fit for a wide load.
  const int piece = grid.divides(width, extent) ? width : grid.widthFor(extent, width & -width);
  const Scalar pieces = grid.simplifier(extent / piece);
  const Scalar last = pieces.isConstant() ? pieces - 1 : max(pieces - 1, 0);
  Run run;
  for (int lane = 0; lane < width; ++lane) {
    const Scalar wanted = number * (width / piece) + lane / piece;
    run.positions.push_back(grid.simplifier(min(wanted, last) * piece + lane % piece));
    run.valid.push_back(grid.simplifier(wanted < pieces));
  }
  return run;
}

}  // namespace baton::gpu
