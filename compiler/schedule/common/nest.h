// The normal form that schedules work on: one store, under axes that every access is as linear in as can be.
#pragma once

#include <vector>

#include "core/loop/arithmetic.h"
#include "core/loop/expand_reductions.h"
#include "core/loop/simplify.h"
#include "core/loop/walk.h"

namespace baton::schedule {

using loop::Buffer;
using loop::Index;
using loop::Opcode;
using loop::Scalar;

struct Axis {
  Scalar var;
  Scalar extent;
};
using Axes = std::vector<Axis>;

inline int64_t ceilingOf(int64_t dividend, int64_t divisor) { return (dividend + divisor - 1) / divisor; }

Index varsOf(const Axes& axes);
Index extentsOf(const Axes& axes);
/// The axes of a `Reduce`.
Axes axesOf(const Scalar& reduction);
Axes axesOf(const loop::Map& map);
/// An extent's value if it is constant, and otherwise its value when every open size is `openSize`. This
/// serves to compare extents, and for choices that an open size settles by being large. Where the actual size
/// matters, a schedule computes its choice at run time.
int64_t estimate(const Scalar& extent, int64_t openSize = 256);
/// The distinct loads in a value.
Index loadsOf(const Scalar& value);
bool anyMentions(const Index& values, const Scalar& var);
/// Whether `part` is the same throughout a nest: it reads no memory, none of `axes`, and no axis of a
/// reduction in `value`.
bool isInvariant(const Scalar& part, const Scalar& value, const Index& axes);
/// A simplified load's row-major position.
inline const Scalar& positionOf(const Scalar& load) { return load.operand(0); }

/// What a load of a stage's buffer gives, computed in place.
Scalar valueOfStage(const loop::Map& stage, const Scalar& load);

struct Nest {
  /// Outermost first. None has extent 1, and all are bound in the simplifier that made the nest.
  Axes axes;
  Buffer target;
  Scalar position;
  Scalar value;
  Scalar predicate;
};

/// A nest's axes, divided into those that its reductions use and those that only use their results.
struct RowSpace {
  Axes rows, columns;
  /// Each after those that it holds.
  Index reductions;

  static RowSpace of(const Nest& nest);
};

/// How short the last axis of a nest that reduces may be cut.
enum class LastAxis : uint8_t {
  MayBeShort,  ///< As short as it takes to find a contraction.
  KeptLong,    ///< No shorter than a vector, as in a nest that does not reduce.
};

/// Splits each axis that is divided by a constant, as reshapes and grouped convolutions do, and joins
/// neighbours that every access runs through as one. Reductions' axes are treated likewise.
Nest makeNest(const loop::Map& map, loop::Simplifier& simplifier, LastAxis last = LastAxis::MayBeShort);

/// Whether `value` stays the same when `outer` becomes 0 and `inner` becomes `outer * step + inner`; that is,
/// whether it depends on the two only through that sum.
bool dependsOnSum(const Scalar& value, const Scalar& outer, const Scalar& step, const Scalar& inner,
                  loop::Simplifier& simplifier);

}  // namespace baton::schedule
