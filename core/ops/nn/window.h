// How the window of a convolution or a pooling moves over its input.
#pragma once

#include <vector>

#include "core/ops/context.h"

namespace baton {

struct WindowAxis {
  int64_t stride = 1;
  int64_t dilation = 1;
  /// The padding at each end of the input.
  int64_t before = 0;
  int64_t after = 0;

  /// The length of input that a window of this many taps covers.
  Scalar span(const Scalar& taps) const { return (taps - 1) * dilation + 1; }
  /// The input position, which may lie in the padding, that one tap of an output's window reads.
  Scalar source(const Scalar& output, const Scalar& tap) const {
    return output * stride + tap * dilation - before;
  }
};

/// A call's window attributes with one entry for each spatial axis, however they were abbreviated.
struct Window {
  std::vector<WindowAxis> axes;
  int64_t groups = 1;

  /// For an operator with `strides` and `padding`. Throws `RelationError` for attributes that fail to check.
  static Window of(const AttrReader& call);

  /// The `padding` attribute of any operator that has one, with every `before` and then every `after`.
  static std::vector<int64_t> paddingOf(const AttrReader& call, int rank);

  int rank() const { return static_cast<int>(axes.size()); }
  bool isPadded() const;
  /// The value of a `padding` attribute: every `before`, then every `after`.
  std::vector<int64_t> padding() const;

  /// The number of windows on each axis. Reports a window that is larger than the padded input, argument
  /// `arg`. With `roundUp`, a last window that runs past the padding counts too.
  Index outputExtents(OpContext& ctx, const Index& input, const Index& taps, bool roundUp = false,
                      int arg = 0) const;
  Index sources(const Index& output, const Index& tap) const;

  /// Sums `term(output, tap)` over every window among `outputs` that reads the input position `input`.
  /// The term's loads are masked elsewhere.
  Scalar sumOverReaders(const Index& input, const Index& outputs, const Index& taps,
                        FunctionRef<Scalar(const Index& output, const Index& tap)> term) const;
};

/// The number of spatial axes of an operator with `strides`.
int spatialRank(const OpDef& op);

}  // namespace baton
