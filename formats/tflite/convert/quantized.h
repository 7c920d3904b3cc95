// What the converters of quantised layers share.
#pragma once

#include "core/ops/qnn/tflite_rounding.h"
#include "formats/tflite/convert/layer.h"

namespace baton::tflite {

namespace fixed = ops::fixed;
using ops::FixedPoint;
using ops::saturate;

/// `rounding="TFLITE"`.
Attrs tfliteRounding();

/// A tensor's scale and zero point as arguments of a `qnn` call: scalars, or vectors along its axis.
Value scalesOf(const Layer& layer, const Encoding& encoding);
Value zerosOf(const Layer& layer, const Encoding& encoding);
/// A `qnn` call that takes its tensors, then their scales and zero points, then those of its result.
Value qnnCall(const Layer& layer, std::string_view name, const std::vector<Input>& inputs,
              const Encoding& result, const Attrs& attrs = {});

/// A `qnn.requantize` from scales that may need float64, with one for each position on the last axis.
Value requantized(const Layer& layer, Value x, const std::vector<double>& scales, int64_t zero,
                  const Encoding& to, const Attrs& attrs = tfliteRounding());
Value dequantized(const Layer& layer, const Input& x);

/// Applies a formula to each element of tensors that broadcast, as calls of plain operators.
Value applied(const Values& operands, FunctionRef<Scalar(const Index&)> formula);
/// Within such a formula: an element less its zero point, in int32, and the other way with saturation.
inline Scalar stepsOf(const Scalar& q, const Encoding& from) { return ops::centredSum(q, from.zero()); }
inline Scalar encoded(const Scalar& steps, const Encoding& to) {
  return saturate(to.dtype, steps + to.zero());
}
inline Scalar scaledBy(const Scalar& x, double ratio) { return fixed::scaled(x, FixedPoint::of(ratio)); }

/// The values of `fused_activation_function`.
enum class Activation : uint8_t { None, Relu, ReluToOne, Relu6, Tanh };
Activation activationIn(const Layer& layer, int field);
/// `x` is a result in this encoding, which may be a float's.
Value activated(Value x, Activation activation, const Encoding& encoding);
/// Holds such a result between two real numbers.
Value clamped(Value x, float low, float high, const Encoding& encoding);

}  // namespace baton::tflite
