// Recognising convolutions and matrix products, whatever operator they came from.
#pragma once

#include <optional>

#include "compiler/schedule/common/nest.h"

namespace baton::schedule {

/// Whether the value is a `Reduce` that adds up products of two different things that read memory.
bool isProductSum(const Scalar& value);

/// `sum over depth of left * right`, inside a nest whose other work is its epilogue.
struct Contraction {
  /// The node in the nest's value.
  Scalar reduction;
  /// Both have the sum's type. `right` is the constant one, if just one is; else the one that the nest's
  /// last axis belongs to.
  Scalar left, right;
  /// The nest's axes, in its order, by which sides use them. A depthwise convolution has no columns.
  Axes batch, rows, columns;
  Axes depth;
};

/// Succeeds if the nest's only reduction is a sum of products whose extents do not depend on its axes.
std::optional<Contraction> findContraction(const Nest& nest);

/// Whether every load in the value reads a buffer with `contents`, and it has no variables but `axes`.
bool isConstantOver(const Scalar& value, const Index& axes);

}  // namespace baton::schedule
