// Weights that are quantised in blocks, often to fewer than 8 bits.
#pragma once

#include "formats/onnx/expand/layer.h"

namespace baton::onnx {

/// Quantised integers and their zero points.
struct Codes {
  Value integers;
  Value zero;
};

/// The same numbers, but with two in each byte if the file had them so and they are many.
Codes keptPacked(Value integers, Value zero);

/// In float32.
Value dequantizedInBlocks(const Codes& codes, Value scale, int64_t axis, int64_t blockSize);

void addBlocks(Converters& all);

}  // namespace baton::onnx
