// Permutations of axes, and which rearrangements undo each other.
#pragma once

#include "core/ir/expr.h"

namespace baton {

/// A `transpose`'s permutation, spelled out.
Shape transposeAxes(const Call& call);
/// `values[axes[0]], values[axes[1]], ...`, which is the shape after a transpose.
Shape permuted(const Shape& values, const Shape& axes);
Shape inversePermutation(const Shape& axes);
Shape identityPermutation(int rank);
/// The permutation that brings an axis to this position, and keeps the others in order.
Shape movingAxis(int axis, int position, int rank);

/// Whether a typed `transpose` or `layout_transform` gives its argument as it is.
bool movesNothing(const Call& call);

/// The one permutation that does what a `transpose` of a `transpose` does.
Shape mergedAxes(const Call& second, const Call& first);
/// Whether a `transpose` or `layout_transform` of the result of `first` gives back the argument of `first`.
bool undoesTranspose(const Call& second, const Call& first);

}  // namespace baton
