// Models in other formats than Relay's, which every command takes as text and weights.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/ir/tensor.h"
#include "core/support/source.h"

namespace baton {

struct OpenedModel {
  /// Its name is the model's path.
  std::shared_ptr<const SourceFile> text;
  /// By the name of the parameter. They view the model's files, and may be unaligned.
  NamedTensors weights;
  /// The files that it was read from.
  std::vector<std::string> files;
};

struct ModelFormat {
  /// In lower case, such as `.onnx`.
  std::string_view extension;
  /// Throws `Error`, naming the file and the cause.
  OpenedModel (*open)(const std::string& path);
};

/// `installFormats` in formats/formats.h does this for all that Baton reads, before any thread starts.
void addModelFormat(const ModelFormat& format);

/// In any case of letters. `extension` is in lower case.
bool hasExtension(std::string path, std::string_view extension);
bool isModelFile(const std::string& path);
/// A thread keeps the latest model until its files change, so the text and the weights cost one reading.
std::shared_ptr<const OpenedModel> openModelFile(const std::string& path);

/// The weights of a model, or else the contents of a tensor file. They may be unaligned. Throws `Error`.
NamedTensors readWeightsFile(const std::string& path);

}  // namespace baton
