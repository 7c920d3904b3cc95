// The checks and the arithmetic of quantised tensors, whose real value is `scale * (q - zero_point)`.
#pragma once

#include <initializer_list>

#include "core/ops/lowering.h"

namespace baton::ops {

void requireDtypeAmong(OpContext& ctx, int arg, std::initializer_list<DType> allowed);
/// The `out_dtype` attribute, which must be one of these.
DType outDtypeAmong(const OpContext& ctx, std::initializer_list<DType> allowed, DType otherwise = kVoid);
/// Requires a scalar, or a vector of `channels` values that follows from argument `source`.
void expectScalarOrVector(OpContext& ctx, int arg, DType dtype, const Scalar& channels, int source);
/// Requires a scalar scale at `scaleArg` and a scalar zero point after it.
void expectPerTensor(OpContext& ctx, int scaleArg);
/// The same, but each may instead be a vector along the axis of `dataArg` that `axisAttr` names. An empty
/// name stands for axis 0.
void expectPerAxis(OpContext& ctx, int scaleArg, int dataArg, std::string_view axisAttr,
                   DType scaleType = kFloat32);
/// An index's entry on the axis that an attribute names, or 0 if it has no such axis.
Scalar channelOf(const AttrReader& call, std::string_view axisAttr, const Index& at);

/// A scale and a zero point, each a single value or one for each channel.
struct Quantization {
  Buffer scale;
  Buffer zero;

  /// The arguments at `scaleArg` and after it.
  static Quantization of(const Lowering& k, int scaleArg) { return {k.arg(scaleArg), k.arg(scaleArg + 1)}; }
  /// With a zero point of 0.
  static Quantization symmetric(Buffer scale) {
    return {std::move(scale), Buffer(Tensor::integerScalar(kInt32, 0))};
  }
  /// `q - zero_point`, in int32.
  Scalar centred(const Scalar& q, const Scalar& channel = 0) const;
  Scalar dequantize(const Scalar& q, const Scalar& channel = 0) const;
  /// Rounds, with ties away from zero unless `rounder` says otherwise, and saturates.
  Scalar quantize(DType dtype, const Scalar& real, const Scalar& channel = 0,
                  Opcode rounder = Opcode::Round) const;
};

/// Clamps an integer, or a float that is a whole number, to an integer type.
Scalar saturate(DType dtype, const Scalar& value);

/// A function of the channel that is worked out ahead of the loop that uses it: as an immediate or a constant
/// table if it folds, and otherwise by a stage of its own.
class ChannelTable {
 public:
  ChannelTable() = default;
  ChannelTable(Lowering& k, const Scalar& channels, FunctionRef<Scalar(const Scalar&)> entry);
  Scalar operator()(const Scalar& channel) const;
  const Buffer& buffer() const { return values_; }

 private:
  Buffer values_;
};

/// The number `multiplier * 2 ^ (shift - 31)`, as two int32 values.
struct FixedPoint {
  Scalar multiplier;
  Scalar shift;

  /// The nearest one to a float64.
  static FixedPoint of(const Scalar& real);
  /// The product in int32, which wraps. Ties go upward, or else away from zero.
  Scalar times(const Scalar& value, bool tiesUpward = true) const;
  /// Whether that product, with ties upward, depends only on the upper half of the 64-bit one.
  static bool roundsInUpperHalf(int64_t shift) { return shift >= -31 && shift <= -2; }
  /// The product for such a shift. It takes about half as many vector instructions.
  Scalar timesInUpperHalf(const Scalar& value) const;
};

/// How a product with a `FixedPoint` is rounded: once, by where ties go, or as `fixed::scaled` does it.
enum class FixedRounding : uint8_t { Upward, AwayFromZero, Tflite };
/// That of a `qnn.requantize`.
FixedRounding fixedRounding(const AttrReader& call);

/// Moves integers from one quantisation to another, whose scale and zero point are scalars.
class Requantizer {
 public:
  Requantizer(Lowering& k, Quantization from, Quantization to,
              FixedRounding rounding = FixedRounding::Upward);
  /// In int32, not yet saturated.
  Scalar operator()(const Scalar& q, const Scalar& channel = 0) const;

 private:
  Quantization from_;
  Quantization to_;
  FixedRounding rounding_;
  ChannelTable multipliers_;
  ChannelTable shifts_;
  bool roundsInUpperHalf_ = false;
};

/// `from.scale / to.scale` in float64. Reports a divisor of zero.
Scalar scaleRatio(const Lowering& k, const Quantization& from, const Quantization& to, const Scalar& channel);

/// `(q - fromZero) * ratio + toZero` in the ratio's float type, rounded as the attribute `rounding` says.
Scalar requantizedInFloats(const Scalar& q, const Scalar& fromZero, const Scalar& ratio, const Scalar& toZero,
                           std::string_view rounding);
/// The float type that a `qnn.requantize` multiplies in; void for fixed point.
DType requantizingFloat(const AttrReader& call);

/// `qnn.leaky_relu` before saturation, from an element less its zero point and the same element requantised.
Scalar leakyRelu(double alpha, const Scalar& centred, const Scalar& requantized, const Scalar& toZero);

/// The steps of TVM's integer softmax, after the I-ViT paper: a power of two, with a straight line for its
/// fraction. All values are int32, and `shifted` is an element less its row's maximum.
class IntegerSoftmax {
 public:
  /// The scale of a `share`.
  static constexpr double kStep = 1.0 / 128;

  explicit IntegerSoftmax(const Scalar& scale);
  Scalar halvings(const Scalar& shifted) const;
  /// The exponential, scaled by the most halvings in the row.
  Scalar power(const Scalar& shifted, const Scalar& mostHalvings) const;
  /// A power's part of its row's total.
  static Scalar share(const Scalar& power, const Scalar& total);

 private:
  Scalar one_;
};

/// `data`, then its scale and zero point under the given prefix, then those of the result.
std::vector<ArgSpec> requantizingArgs(std::string_view prefix, std::string_view dataDoc);

}  // namespace baton::ops
