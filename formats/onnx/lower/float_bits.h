// The bits of a float, and the float for some bits, as arithmetic. ONNX has no operator for it before
// opset 26.
#pragma once

#include "core/loop/scalar.h"

namespace baton::onnx::lower {

/// What `bitcast` gives, without that operation. All NaNs have the same bits.
loop::Scalar bitcastByArithmetic(DType dtype, const loop::Scalar& value);

}  // namespace baton::onnx::lower
