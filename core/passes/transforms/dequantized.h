// Float values that are integers in disguise, and the products of them that can be done on the integers.
#pragma once

#include <optional>

#include "core/ir/expr.h"

namespace baton::passes {

/// The float32 value `scale * (data - zero)`. The scale and the zero point are scalars, or lie along `axis`.
struct Dequantized {
  Expr data;
  Expr scale;
  Expr zero;
  int64_t axis = -1;
  /// No element of `data` is further than this from its zero point.
  double reach = 0;

  /// What a typed `qnn.dequantize` to float32 is made of.
  static std::optional<Dequantized> of(const Expr& value);

  bool isPerTensor() const { return scale->type().rank() == 0 && zero->type().rank() == 0; }
  bool isBytes() const { return data->type().dtype().bits == 8; }
  /// The same quantisation of other data.
  Dequantized holding(Expr other) const;
  /// The result of a call that pads this value with zeros, or for which `onlyPicks` holds, if the call can be
  /// made on the integers.
  std::optional<Dequantized> through(const Call& call) const;
  /// The `qnn.dequantize` that gives the value.
  Expr asFloats() const;
};

/// Each element of the result is one of the first argument's, chosen by its place or by its order.
bool onlyPicks(const OpDef& op);

/// A convolution or matrix product that has a `qnn.` form.
bool hasIntegerProduct(const OpDef& op);

/// Such a typed call as its `qnn.` form, if both operands are dequantised bytes, perhaps rearranged since,
/// and no sum can pass the range of int32.
std::optional<Dequantized> integerProduct(const Call& call);

}  // namespace baton::passes
