// What ONNX Runtime's fused operators take from the converters of the standard operators that they replace.
#pragma once

#include "formats/onnx/expand/families.h"

namespace baton::onnx {

/// `x` plus an input that may be left out.
inline Value plusInput(Value x, const Layer& layer, size_t input) {
  return layer.has(input) ? x + layer[input] : x;
}

Value geluByErf(Value x);
Value geluByTanh(Value x);

/// The factors that normalise along `axes`, which they keep with extent 1.
Value inverseDeviation(Value x, Value mean, const Integers& axes, double epsilon);
Value inverseRootMeanSquare(Value x, const Integers& axes, double epsilon);

Value convertGemm(Layer& layer);
/// A convolution's sums with the node's bias, its residual input and its activation.
Value finishFusedConv(const Layer& layer, Value sums, int channelAxis);

}  // namespace baton::onnx
