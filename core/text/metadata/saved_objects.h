// The values that the nodes of TVM's saved JSON stand for, in a metadata section or in a file of its own.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "core/ir/attrs.h"
#include "core/ir/constant_data.h"
#include "core/text/metadata/metadata_graph.h"

namespace baton {

struct OpDef;

/// Everything throws `Error`, with the reason, for what is absent or damaged. Safe to use from several
/// threads.
class SavedObjects {
 public:
  using Node = MetadataGraph::Node;

  /// `owner` keeps the text alive.
  SavedObjects(std::string_view json, std::shared_ptr<const void> owner);

  const Node& root() const { return node(graph_->root); }
  const Node& node(size_t index) const;
  /// The node that a field refers to.
  const Node& node(const Node& holder, std::string_view field) const;
  static int64_t integer(const Node& holder, std::string_view field);
  /// A string, which old versions of TVM wrote in the field itself.
  const std::string& text(const Node& holder, std::string_view field) const;

  /// Gives the same object for the same node. Errors in decoding it later call it `name`.
  std::shared_ptr<const ConstantData> constant(const Node& constant, const std::string& name) const;
  /// An attributes object becomes a record. Gives nothing for what no attribute can hold, such as a call.
  std::optional<AttrValue> value(const Node& node) const;
  /// A variable becomes a symbolic extent, and a formula `?`.
  int64_t dim(const Node& node) const;

 private:
  class ValueReader;

  std::shared_ptr<const ConstantData> tensorOf(const Node& constant, const std::string& name) const;

  std::shared_ptr<const MetadataGraph> graph_;
  std::shared_ptr<const void> owner_;
  mutable std::mutex mutex_;
  mutable std::map<const Node*, std::shared_ptr<const ConstantData>> constants_;
  /// How many variables have each name.
  std::map<std::string, int> variableNames_;
};

/// What a call of the operator, which may be null, would be written with if it had this saved attributes
/// object.
Attrs writtenAttrs(const AttrValue& object, const OpDef* op);

}  // namespace baton
