// The JSON of a metadata section: TVM's graph of saved objects.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

struct MetadataGraph {
  struct Node {
    std::string typeKey;
    /// The value of a string, a boxed number or an operator.
    std::string repr;
    std::vector<std::string> keys;
    std::vector<size_t> data;
    /// Every value is text. Only the class says whether it is a number or the index of a node.
    std::vector<std::pair<std::string, std::string>> fields;

    /// Throws `Error` if the field is absent.
    const std::string& field(std::string_view name) const;
  };

  /// Throws `Error` if the text is not such a graph. The tensors are found but not read.
  explicit MetadataGraph(std::string_view json);
  MetadataGraph(const MetadataGraph&) = delete;

  size_t root = 0;
  std::vector<Node> nodes;
  /// Views of the JSON, or of `unescaped`.
  std::vector<std::string_view> tensors;
  std::deque<std::string> unescaped;
};

}  // namespace baton
