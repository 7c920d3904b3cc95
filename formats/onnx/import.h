// Turning an ONNX model into Relay text and its weights.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/ir/tensor.h"
#include "core/support/error.h"
#include "project/outputs.h"

namespace baton {

namespace onnx {
struct Model;
}

/// The file is sound, but Relay cannot express it. The message lists everything that is in the way.
class UnsupportedModel : public Error {
 public:
  using Error::Error;
};

struct ImportOptions {
  /// Fixes extents that the model leaves open. A key is an input, whose whole shape is given with -1 where
  /// it stays open, or a named dimension such as `batch_size`, which takes one number.
  std::map<std::string, Shape> shapes;
  /// Writes each node as one `onnx.` call. Any file that can be read then gives text, with its errors in it.
  bool verbatim = false;

  /// Adds an entry that is written `input=1,3,?,224` or `batch_size=8`. Throws `Error`.
  void addShape(const std::string& written);
};

struct ImportedModel {
  /// `@main` takes the model's inputs, then its weights, and gives its outputs in order.
  std::string text;
  /// By the name of the parameter.
  NamedTensors weights;
  /// The files that it was read from.
  std::vector<std::string> sources;
  /// What was left out, if anything.
  std::string warning;
};

/// Throws `Error` for a file that is damaged or an option that does not fit it, or else `UnsupportedModel`.
ImportedModel importOnnx(const std::string& path, const ImportOptions& options = {});
ImportedModel importOnnx(const onnx::Model& model, const ImportOptions& options = {});

/// Writes the text to `path`, and the weights beside it with the extension `.safetensors`. A failure leaves
/// both files as they were. Throws `Error` rather than replace a source or a person's work.
void saveImported(const ImportedModel& model, const std::string& path, Outputs outputs = {});

}  // namespace baton
