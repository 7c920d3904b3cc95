// Calls that TVM lacks, written with its own operators. Each takes a typed call, and gives untyped ones.
#pragma once

#include "core/ir/expr.h"

namespace baton::tvm::stand_ins {

Expr firstArgument(const Call& call);
Expr passedCheck(const Call& call);
Expr hardswish(const Call& call);
Expr scatterElements(const Call& call);
Expr reverseReshape(const Call& call);
Expr sizeAsVector(const Call& call);
/// A dense layer or a product of matrices, on the rows of its first argument.
Expr productOfRows(const Call& call);
Expr shiftedRoiAlign(const Call& call);
Expr fastErf(const Call& call);
Expr powerThroughFloats(const Call& call);
Expr castToResult(const Call& call);
Expr withAxisFromTheStart(const Call& call);
/// A 1-D convolution with the `channels` and `kernel_size` of its weight, whose shape must be fixed.
Expr withKernelStated(const Call& call);

Expr narrowedScale(const Call& call);
Expr requantizeThroughFloats(const Call& call);
Expr softmaxThroughFloats(const Call& call);
Expr unpack(const Call& call);
Expr blockDequantize(const Call& call);
/// The last axis must have a fixed extent.
Expr blockQuantize(const Call& call);

}  // namespace baton::tvm::stand_ins
