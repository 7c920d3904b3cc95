// Making the other formats known to the libraries below this one.
#pragma once

#include "formats/onnx/import.h"

namespace baton {

/// From now on `onnx.` calls are typed, `ExpandOnnx` is a pass, and `readSource` and the weights' readers
/// take models in the other formats. The command line and Python call this as they start. Calling it again
/// does nothing.
void installFormats();

/// Converts a model in the format that its extension names, or else an ONNX model. Throws as `importOnnx`
/// does.
ImportedModel importModel(const std::string& path, const ImportOptions& options = {});

}  // namespace baton
