// Convolution of any rank: plain, grouped, depthwise or transposed, in any layout.
#pragma once

#include "core/ops/lowering.h"
#include "core/ops/nn/contraction.h"
#include "core/ops/nn/layout.h"
#include "core/ops/nn/window.h"

namespace baton::ops {

/// A checked call. Its shapes are logical: batch, channels, then the spatial axes.
struct Convolution {
  /// What the weight's leading logical axes hold.
  enum class WeightForm : uint8_t {
    Plain,       ///< (output channels, input channels of a group).
    Multiplier,  ///< Depthwise: (input channels, outputs for each).
    Grouped,     ///< (groups, output channels of a group, input channels of a group).
    Transposed,  ///< (output channels of a group, input channels).
  };

  Window window;
  bool transposed = false;
  WeightForm form = WeightForm::Plain;
  LayoutView dataLayout;
  LayoutView weightLayout;
  LayoutView outLayout;
  Index data;
  Index kernel;
  Index out;

  /// Checks a call whose data is argument 0, and infers its weight if that has no type. For a weight that a
  /// back end has rearranged, pass `kOpaqueWeight`: the attributes then give its sizes.
  static Convolution check(OpContext& ctx, int weightArg = 1);
  static constexpr int kOpaqueWeight = -1;

  TensorInfo result(OpContext& ctx) const;
  /// Defines the result from its elements at logical indices.
  void define(Lowering& k, loop::IndexFn element) const;
  Scalar inputsPerGroup() const { return data[1] / window.groups; }
  Scalar outputsPerGroup() const { return out[1] / window.groups; }
  /// The input channel that is number `member` of an output channel's group.
  Scalar inputChannel(const Scalar& output, const Scalar& member) const;
  /// The weight's logical index for an output channel, a member of its group, and a tap.
  Index weightIndex(const Scalar& output, const Scalar& member, const Index& tap) const;
};

void relateConvolution(OpContext& ctx);
/// Defines the result from arguments 0 and 1.
void lowerConvolution(Lowering& k, const Factors& factors);

std::vector<AttrSpec> convolutionSpecs(int rank, bool transposed = false);

}  // namespace baton::ops
