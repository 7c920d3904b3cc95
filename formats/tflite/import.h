// Turning a TensorFlow Lite model into Relay text and its weights.
#pragma once

#include "formats/onnx/import.h"

namespace baton {

namespace tflite {
struct Model;
}

/// `@main` takes the model's inputs in the shapes that the file or the options give, then its states and its
/// weights. It gives the model's outputs, then the next value of each state. Throws `Error` for a file that
/// is damaged or an option that does not fit it, or else `UnsupportedModel`.
ImportedModel importTflite(const std::string& path, const ImportOptions& options = {});
ImportedModel importTflite(const tflite::Model& model, const ImportOptions& options = {});

}  // namespace baton
