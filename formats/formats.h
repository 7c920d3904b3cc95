// Making the other formats known to the libraries below this one.
#pragma once

namespace baton {

/// From now on `onnx.` calls are typed, `ExpandOnnx` is a pass, and `readSource` and the weights' readers
/// take models in the other formats. The command line and Python call this as they start. Calling it again
/// does nothing.
void installFormats();

}  // namespace baton
