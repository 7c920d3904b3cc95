// What the names of dimensions in a model mean, and what the text calls them.
#pragma once

#include <set>
#include <string>

#include "formats/onnx/builder/ties.h"

namespace baton::onnx {

class DimensionNames {
 public:
  explicit DimensionNames(const std::vector<Port>& inputs);

  /// Whether the name says nothing about the size, as `-1`, `None` and `unk__12` do not.
  bool isPlaceholder(const std::string& name) const;
  /// A name that is a formula in the model's other names is read as one.
  Ties::Statement statementOf(const std::string& name) const;
  /// A name for an axis that the text can hold, and that no earlier call gave.
  Extent newName(const Port& input, size_t axis);

 private:
  /// How many open axes have each name.
  std::map<std::string, int> uses_;
  /// Every open axis has one name, even those of a single input.
  bool hasOneNameForAll_ = false;
  std::set<std::string> given_;
};

}  // namespace baton::onnx
