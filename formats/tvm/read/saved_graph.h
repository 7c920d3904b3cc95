// Moving through the JSON of a saved module, within limits that keep the work linear in its size.
#pragma once

#include "core/support/error.h"
#include "core/text/metadata/saved_objects.h"

namespace baton::tvm {

using Node = SavedObjects::Node;
using Nodes = std::vector<const Node*>;

/// The name of the node's class without `relay.`, which TVM has added and dropped over time. Empty for null.
std::string_view classOf(const Node& node);

/// Everything throws `Error` for a node that is not what its place needs.
class SavedGraph {
 public:
  SavedGraph(std::string_view json, std::shared_ptr<const void> owner);

  const SavedObjects& objects() const { return objects_; }
  const Node& at(const Node& holder, std::string_view field) const { return objects_.node(holder, field); }
  /// A null node if the field is absent, as it is in files from before TVM added it.
  const Node& optional(const Node& holder, std::string_view field) const;
  const Node& require(const Node& holder, std::string_view field, std::string_view className) const;

  /// The items of an array, or the keys and values of a map in turn.
  Nodes items(const Node& holder, std::string_view field);
  const std::string& text(const Node& holder, std::string_view field);
  /// A name that Relay has no way to quote, such as that of an operator or a data type.
  const std::string& identifier(const std::string& name);
  AttrValue value(const Node& node);

  /// Counts bytes that are about to be printed. Nodes may be shared, so a small file could otherwise stand
  /// for any amount of text.
  void charge(size_t bytes);

 private:
  void charge(const AttrValue& value);

  SavedObjects objects_;
  uint64_t budget_;
};

}  // namespace baton::tvm
