// Sampling every channel of an image at points that are known only at run time.
#pragma once

#include "core/ops/lowering.h"
#include "core/ops/nn/layout.h"
#include "core/ops/nn/sampling.h"

namespace baton::ops {

/// Defines a kernel's result from its argument 0. It works with the channels last, so that a point's taps are
/// found once and all its channels are read in vectors.
class Sampler {
 public:
  struct Sample {
    Scalar image;
    /// Taps outside the image read 0.
    std::vector<Taps> axes;
    Scalar weight = 1;
  };

  /// `view` is the layout of both the argument and the result.
  Sampler(Lowering& k, LayoutView view);

  /// A point is a logical index of the result without its channel. Its value is the fold by `combiner` of
  /// `sample(point, position)` over every position below `extents(point)`.
  void define(Opcode combiner, FunctionRef<Index(const Index& point)> extents,
              FunctionRef<Sample(const Index& point, const Index& position)> sample);

 private:
  Scalar rowOf(const Scalar& image, const Index& position) const;

  Lowering& k_;
  LayoutView view_;
  /// The batch and the spatial extents.
  Index grid_;
  /// A row of channels for each pixel, and then one of zeros.
  Buffer pixels_;
};

}  // namespace baton::ops
