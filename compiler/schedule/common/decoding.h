// Operands of a product that are stored in few bits, however the graph spells their decoding.
#pragma once

#include <optional>

#include "compiler/schedule/common/nest.h"

namespace baton::schedule {

/// A value as `(code - zero) * scale`. The zero point and the scale are float32.
struct Decoding {
  Scalar code, zero, scale;

  /// Every value has this form, if only as its own code.
  static Decoding of(const Scalar& value);

  bool hasIntegerCodes() const { return code.dtype().isInteger() && code.dtype().bits == 8; }
};

/// Whether a constant value would take much more memory at each point of the axes than the constants that it
/// reads take, because those are narrower.
bool expandsCodes(const Scalar& value, const Axes& axes);

/// Where a constant holds a value: in a field of bits whose place is linear in some axes.
struct StoredFields {
  /// Contiguous.
  Tensor source;
  /// An element's width, or less for integers that share a byte.
  int bits;
  /// Both count fields.
  int64_t first;
  Shape strides;

  /// Nothing unless the value is one load of a constant, or some of the bits of one.
  static std::optional<StoredFields> of(const Scalar& value, const Axes& axes, loop::Simplifier& simplifier);

  int64_t fieldsInElement() const { return source.dtype().bits / bits; }
};

}  // namespace baton::schedule
