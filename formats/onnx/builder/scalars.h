// The numbers that converters calculate with: constants, the extents of types, and arithmetic on those and on
// variables that stand for elements of tensors.
#pragma once

#include <optional>

#include "core/ir/type_extents.h"
#include "core/loop/symbolic_extents.h"
#include "core/ops/context.h"

namespace baton::onnx {

/// The formula that a number comes to; unknown if it is a float or depends on data.
inline Extent extentOf(const Scalar& number) { return loop::ExtentFinder().extentOf(number); }

/// The number with each part that is a formula in its canonical form, and each condition that can be proved
/// as a constant. Numbers that inference takes for equal are then `same`.
Scalar simplified(const Scalar& number);
Index simplified(Index numbers);
/// Whether a condition is proved for all sizes.
inline bool holds(const Scalar& condition) { return simplified(condition).is(1); }
/// Whether a number is known, by an expression that costs less than reading it from a tensor.
bool isSimple(const Scalar& number);

Type typeOf(const TensorInfo& info);
/// The elements of a small tensor as constants.
Index elementsOf(const Tensor& tensor);
/// The tensor with these elements, if they are all constants.
std::optional<Tensor> tensorOf(Type type, const Index& elements);

}  // namespace baton::onnx
