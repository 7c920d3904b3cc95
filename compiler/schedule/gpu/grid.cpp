#include "compiler/schedule/gpu/grid.h"

#include <algorithm>
#include <bit>

#include "core/support/strings.h"

namespace baton::gpu {

using loop::LoopKind;

void Grid::chose(const std::string& what) {
  remarks.chose(circumstances.empty() ? what : strFormat("{} (for {})", what, join(circumstances, "; ")));
}

void Grid::launch(const LaunchShape& shape, FunctionRef<void(const ThreadPlace&)> body) {
  const Scalar wanted = simplifier(shape.blocks);
  const bool isExact = isKnownToHost(wanted);
  const Scalar blocks = isExact ? wanted : target.smCount * tuning::kPersistentBlocksPerSm;
  const auto spread = [&](LoopKind kind, Symbol name, const Scalar& extent, Builder::LoopBody inner) {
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
        isExact ? body(place) : takeTurns(place);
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

bool Grid::isKnownToHost(const Scalar& value) const {
  bool isKnown = true;
  forEachNode(value, [&](const Scalar& part) {
    isKnown &= part.op() == Opcode::Var ? extents.contains(part.node()) : isHostArithmetic(part);
  });
  return isKnown;
}

int64_t Grid::plannedSize(const Scalar& size, int64_t wanted) {
  if (size.isConstant()) return size.integer();
  const Scalar smallest = loop::Rewriter([&](const Scalar& /*before*/, const Scalar& part) {
    return extents.contains(part.node()) ? Scalar(1) : part;
  })(size);
  const int64_t planned = std::max(wanted, smallest.known().value_or(1));
  return std::max<int64_t>(std::min(planned, simplifier.bounds(size).high), 1);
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

bool isHostArithmetic(const Scalar& value) {
  const auto isWhole = [](const Scalar& part) { return part.dtype() == kInt64 || part.dtype() == kBool; };
  if (!isWhole(value) || !std::ranges::all_of(value.operands(), isWhole)) return false;
  const Opcode op = value.op();
  if (op == Opcode::And || op == Opcode::Or || op == Opcode::Not) return value.dtype() == kBool;
  if (op == Opcode::Cast) return value.dtype() == kInt64;
  constexpr Opcode kOthers[] = {Opcode::Add,      Opcode::Sub, Opcode::Mul, Opcode::Div,      Opcode::Rem,
                                Opcode::FloorDiv, Opcode::Min, Opcode::Max, Opcode::FloorMod, Opcode::Select};
  return isComparison(op) || std::ranges::count(kOthers, op) > 0;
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
