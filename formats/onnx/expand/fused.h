// What ONNX Runtime's fused operators take from the converters of the standard operators that they replace.
#pragma once

#include "formats/onnx/expand/families.h"

namespace baton::onnx {

/// The outputs that the standard operator `op` always has, for these inputs.
Values expandAs(const Layer& layer, const std::string& op, Values inputs, const Attributes& attributes = {});
/// Those of the node's attributes that describe a convolution's or a pool's window.
Attributes windowAttributes(const Layer& layer);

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
/// A convolution's sums with the node's bias, a residual unless that is null, and the node's activation.
Value finishFusedConv(const Layer& layer, Value sums, Value residual);

}  // namespace baton::onnx
