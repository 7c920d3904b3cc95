// What `rounding="TFLITE"` means: the arithmetic of TensorFlow Lite's reference kernels, on single elements.
// The operators' kernels and the pass Legalize are both made from these formulas.
#pragma once

#include "core/ops/qnn/fixed_point.h"

namespace baton::ops {

inline constexpr const char* kTfliteRounding = "TFLITE";

/// The attribute, for operators that have no `rounding` in TVM.
AttrSpec tfliteRoundingSpec();
bool roundsAsTflite(const AttrReader& call);

/// An element of a `qnn.add`, `qnn.subtract`, `qnn.mul`, `qnn.leaky_relu` or `qnn.hardswish`, from an element
/// of each of its arguments.
Scalar tfliteElement(const AttrReader& call, const Index& args);

/// `q - zero` in the type that `fixed::scaled` should see: int64 for an int64, and otherwise int32.
Scalar centredSum(const Scalar& q, const Scalar& zero);

/// An average to the nearest integer, with ties away from zero, from the truncated average of the doubled
/// elements.
Scalar roundedAverage(const Scalar& doubled);

/// The steps of the softmax of 8-bit values. `shifted` is an element less its row's maximum, as an int32.
class TfliteSoftmax {
 public:
  static constexpr int kExponentIntegerBits = 5, kTotalIntegerBits = 12;

  TfliteSoftmax(const Scalar& scale, double beta);
  /// `beta * scale * shifted`, which overflows unless the element `counts`.
  Scalar exponent(const Scalar& shifted) const;
  Scalar counts(const Scalar& shifted) const;
  Scalar power(const Scalar& shifted) const;
  /// What a power adds to its row's total.
  static Scalar term(const Scalar& power);
  static FixedPoint inverse(const Scalar& total);
  /// A power's part of the total, in steps of `2^-bits`.
  static Scalar share(const Scalar& power, const FixedPoint& inverse, int bits);

  const FixedPoint& factor() const { return factor_; }

 private:
  FixedPoint factor_;
};

}  // namespace baton::ops
