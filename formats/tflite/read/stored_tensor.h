// The elements of a constant, as the file stores them: plain, packed or sparse.
#pragma once

#include "formats/tflite/read/model.h"

namespace baton::tflite {

/// The dense tensor that `def` describes. `owner` keeps `bytes` alive, and `sparsity` may be absent. Memory
/// that it takes is charged to `table`. Throws `Error` if the bytes do not fit.
Tensor storedTensor(const TensorDef& def, std::string_view bytes, const std::shared_ptr<const void>& owner,
                    const Table& table, const Table& sparsity);

}  // namespace baton::tflite
