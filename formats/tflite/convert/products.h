// Convolutions and matrix products, in each of the forms that a file stores them in.
#pragma once

#include "formats/tflite/convert/quantized.h"

namespace baton::tflite {

/// A product whose result has its channels last.
struct Product {
  /// Relay's operator without `nn.` or `qnn.`. Batched products take their second matrices transposed.
  std::string_view name;
  Attrs attrs;

  /// `dense`, for a matrix of data and a weight with a row for each unit.
  static Product dense(Value weight);

  Value ofFloats(Value data, Value weight) const;
  /// The sums of the products of quantised integers, each less its zero point.
  Value sums(const Layer& layer, const Input& data, const Input& weight, DType dtype) const;
  /// Floats by quantised weights, as a hybrid kernel does it: the data is quantised to 8 bits by the range
  /// that it has on its last `axes`. A weight of floats gives the plain product.
  Value hybrid(const Layer& layer, Value data, const Input& weight, int axes, bool isAsymmetric) const;
};

/// A weight with its axes in another order, and then in another shape if one is given. A constant stays one.
Value rearranged(Value weight, const Integers& axes, const Index& shape = {});
/// Adds a vector along the last axis, unless it is null.
Value withBias(Value x, Value bias);
/// Old files call the symmetric weights of a hybrid layer uint8.
Input hybridWeight(Input weight);

/// The scale of each channel of such sums, which is exact in float64.
std::vector<double> sumScales(const Encoding& data, const Encoding& weight);
/// The type that a layer's sums are kept in. `biasTypeField` is the option that says it if there is no bias.
DType sumType(const Layer& layer, const Encoding& data, Value bias, int biasTypeField);

}  // namespace baton::tflite
