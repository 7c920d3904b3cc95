// Saving a converted program with its weights beside it.
#pragma once

#include <string>

#include "core/ir/tensor.h"
#include "project/outputs.h"

namespace baton {

/// Writes the text to `path`, and the weights to the `.safetensors` file beside it, whose metadata gets a
/// checksum of the text. By that a later call tells its own files from a person's work, which it does not
/// replace. A failure leaves both files as they were. Throws `Error`.
void saveProgram(const std::string& path, std::string_view text, const NamedTensors& weights,
                 Outputs outputs);

}  // namespace baton
