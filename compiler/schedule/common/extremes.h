// The minimum or maximum of a whole tensor, which can be taken while the tensor is written.
#pragma once

#include "compiler/schedule/common/nest.h"
#include "core/loop/kernel.h"

namespace baton::schedule {

/// A minimum or a maximum over every element of one buffer of float32, or over their magnitudes.
struct Extreme {
  Opcode combiner;
  Buffer source;
  bool isOfMagnitudes;

  static std::optional<Extreme> of(const Scalar& value);
  Scalar termFor(const Scalar& value) const { return isOfMagnitudes ? abs(value) : value; }
  /// The reduction over another buffer.
  Scalar over(const Buffer& buffer) const;
};

/// Whether every schedule of the kernel stores each element of the buffer once, with its final value.
bool storesEachOnce(const loop::Kernel& kernel, const Buffer& buffer);

}  // namespace baton::schedule
