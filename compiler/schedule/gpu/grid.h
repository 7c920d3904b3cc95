// What every GPU schedule builds on: launches, and the sharing of a space of indices among threads.
#pragma once

#include "compiler/schedule/common/context.h"
#include "compiler/schedule/common/nest.h"
#include "compiler/schedule/gpu/primitives.h"
#include "compiler/schedule/gpu/target.h"
#include "compiler/schedule/gpu/tuning.h"

namespace baton::gpu {

using schedule::Axes;
using schedule::axesOf;
using schedule::Axis;
using schedule::ceilingOf;
using schedule::extentsOf;
using schedule::loadsOf;
using schedule::makeNest;
using schedule::Nest;
using schedule::positionOf;
using schedule::RowSpace;
using schedule::varsOf;

struct ThreadPlace {
  Scalar block;
  /// Which of the blocks that share a tile's depth this is.
  Scalar split;
  Scalar thread;
};

struct LaunchShape {
  Scalar blocks;
  int threads;
  int splits = 1;
};

/// A kernel that is being scheduled.
struct Grid {
  Target target;
  Builder& builder;
  loop::Simplifier& simplifier;
  schedule::Remarks& remarks;
  /// The variables in the shapes of the kernel's parameters.
  PointerSet extents;
  /// The sizes that the variants under construction are for, outermost first.
  std::vector<std::string> circumstances;

  /// Makes a remark, which names the sizes that the choice is for.
  void chose(const std::string& what);

  /// If the host cannot work out the number of blocks, a fixed number of them take turns. Every thread of
  /// `body` calls `awaitInputs`.
  void launch(const LaunchShape& shape, FunctionRef<void(const ThreadPlace&)> body);
  /// Comes before a thread first touches global memory that is not constant.
  void awaitInputs();
  void barrier() { perform(builder, Primitive::Barrier); }
  /// A serial loop whose variable the simplifier knows the range of.
  void loop(const Scalar& extent, Builder::LoopBody body);

  /// Whether it is a formula in the kernel's extents that the host can work out before a launch.
  bool isKnownToHost(const Scalar& value) const;
  /// The number to plan with in place of a size: the nearest to `wanted` that it has unless it is empty.
  int64_t plannedSize(const Scalar& size, int64_t wanted);

  bool divides(int64_t factor, const Scalar& extent) { return simplifier(floorMod(extent, factor)).is(0); }
  /// The largest power of two up to `most` that divides the extent.
  int widthFor(const Scalar& extent, int64_t most);
  /// The number of points on the axes.
  Scalar sizeOf(const Axes& axes) { return simplifier(product(extentsOf(axes))); }
  /// Whether a load in the value moves to the next element when the axis moves by 1.
  bool isContiguousAlong(const Scalar& value, const Axis& axis);
};

/// Whether the host has this operation on int64 and bool, for formulas in extents.
bool isHostArithmetic(const Scalar& value);

/// The elements of that type in the widest load.
int vectorLanes(DType dtype);

/// The row-major position of the axes' variables.
Scalar flatten(const Axes& axes);

/// A place on some axes, at which expressions over them can be taken.
class Point {
 public:
  /// Puts the axes at a row-major position.
  Point& at(const Axes& axes, const Scalar& position);
  Point& at(const Axes& axes, const Index& index);
  /// Gives a part of the expressions, such as a reduction, its value at this place.
  Point& with(const Scalar& part, const Scalar& value);
  Scalar operator()(const Scalar& value) const { return substitute(value, vars_, index_); }

 private:
  Index vars_, index_;
};

/// Neighbouring positions below an extent. Past the end they repeat valid ones, so that loads need no masks.
struct Positions {
  Index positions;
  /// Which of them are not repeats.
  Index valid;
};
/// The `width` positions from `number * width` on.
Positions clampedPositions(Grid& grid, const Scalar& number, int width, const Scalar& extent);

}  // namespace baton::gpu
