// Shape operations on extents that may be known or not. Each picks the static operator where it can.
#pragma once

#include "core/ops/tensor/common.h"
#include "formats/onnx/builder/program_builder.h"

namespace baton::onnx {

using ops::concatenated;
using ops::entries;
using ops::entriesFrom;
using ops::entryAt;
using ops::fromEnd;
using ops::withEntry;
using ops::withInserted;
using ops::withoutEntry;
using Integers = std::vector<int64_t>;

/// The numbers, if all are constants.
std::optional<Integers> constantsOf(const Index& numbers);
/// The axes from `begin` up to `end`.
Integers axisRange(int64_t begin, int64_t end);
Index broadcastShapes(ProgramBuilder& builder, const Index& a, const Index& b);
/// `all`, which has an entry for each axis of `x`, with `values` on `axes`. Those may be known only at run
/// time.
Index withEntries(Value x, Index all, const Index& axes, const Index& values);
/// Applies a function that keeps the shape to all the axes from `axis` on, as if they were one.
Value overTrailingAxes(Value x, int axis, FunctionRef<Value(Value)> alongLastAxis);

/// Every entry of `shape` is an extent; none is a code such as -1.
Value reshape(Value x, const Index& shape);
/// The same value, but a run in which `axis` has another extent is an error.
Value withCheckedExtent(Value x, int axis, const Scalar& extent);
Value broadcastTo(Value x, const Index& shape);
Value filled(Value scalar, const Index& shape);
Value zeros(ProgramBuilder& builder, const Index& shape, DType dtype);
/// 0, 1, 2, ... as a vector that is followed by `trailing` axes of extent 1.
Value positions(ProgramBuilder& builder, const Scalar& count, DType dtype = kInt64, int trailing = 0);

Value transpose(Value x, const Integers& axes);
Value moveAxis(Value x, int64_t from, int64_t to);
Value expandDims(Value x, int64_t axis, int64_t count = 1);
Value squeeze(Value x, const Index& axes);
Value concatenate(const Values& parts, int64_t axis);
Value stack(const Values& parts, int64_t axis);
Value repeat(Value x, int64_t count, int64_t axis);
Value reverse(Value x, int64_t axis);
/// An index that is out of range is an error at run time.
Value take(Value x, Value indices, int64_t axis, const char* mode = "fast");
Value takeAt(Value x, const Scalar& position, int64_t axis);

/// Python's `begin:end:step` on each of the axes.
Value slice(Value x, const Index& axes, const Index& begins, const Index& ends, const Index& steps);
inline Value slice(Value x, const Scalar& axis, const Scalar& begin, const Scalar& end) {
  return slice(x, Index{axis}, {begin}, {end}, {1});
}
Values split(Value x, int axis, const Index& lengths);
/// Widths are given for every axis, and negative ones crop.
Value pad(Value x, const Index& before, const Index& after, const Operand& value,
          const std::string& mode = "constant");

/// `op` is a Relay reduction such as `sum`. No axes leave the value as it is.
Value reduced(std::string_view op, Value x, const Integers& axes);
/// The same without the axes, which `reduced` keeps with extent 1.
Value reducedAway(std::string_view op, Value x, const Integers& axes);
/// The value as (before, axis, after), for working along an axis that is known only at run time.
Value aroundAxis(Value x, const Scalar& axis);

/// NumPy's `matmul`, and the same with the last two axes of `b` exchanged.
Value matmul(Value a, Value b);
Value matmulTransposed(Value a, Value b);
/// A product of matrices whose leading axes broadcast, by an operator that takes one such axis.
Value overBatches(Value a, Value b, const Scalar& columns, FunctionRef<Value(Value, Value)> multiply);

}  // namespace baton::onnx
