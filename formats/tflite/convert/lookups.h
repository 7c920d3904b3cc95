// Functions of quantised integers that the reference kernels look up in tables.
#pragma once

#include "formats/tflite/convert/quantized.h"

namespace baton::tflite {

/// Gives nothing for an input that the kernel reports as an error.
using Entry = FunctionRef<std::optional<int64_t>(int64_t q)>;

/// A function of the layer's 8-bit input. It is a call of `qnnName` if that operator gives every entry, and a
/// `take` from a table otherwise.
Value lookedUp(const Layer& layer, std::string_view qnnName, Entry entry);
/// The same for a real function, whose results are quantised. An int16 is interpolated.
Value lookedUpReal(const Layer& layer, std::string_view qnnName, FunctionRef<float(float)> function);

/// The real values of int16 numbers.
template <class Real>
struct Range {
  Real scale;
  int32_t zero = 0;

  Real at(int32_t q) const { return scale * static_cast<Real>(q - zero); }
};

/// The 513 samples of a function between which `interpolated` draws straight lines, worked out in `Real`.
template <class Real>
Tensor interpolationTable(Range<Real> from, Range<Real> to, FunctionRef<Real(Real)> function);
/// For int32 values in the range of an int16. The result is an int32 as well.
Value interpolated(Value table, Value x);

/// The logistic function or the hyperbolic tangent of the layer's int16 input, in steps of `2^-15`.
Value sigmoidOfInt16(const Layer& layer, bool isTanh);

}  // namespace baton::tflite
