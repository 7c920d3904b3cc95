// What `meta[KEY][N]` stands for.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "core/ir/attrs.h"
#include "core/ir/constant_data.h"
#include "core/ir/literals.h"
#include "core/text/metadata/metadata_graph.h"

namespace baton {

/// The lookups give nothing for an entry that is stored as null, and throw `Error`, with the reason, for one
/// that is absent or damaged. Safe to use from several threads.
class Metadata {
 public:
  /// `section` starts with its marker, and `owner` keeps it alive.
  Metadata(std::string_view section, std::shared_ptr<const void> owner);

  /// Why the section as a whole cannot be read, or empty. Every lookup in such a section gives nothing.
  const std::string& fault() const { return fault_; }

  /// Gives the same object for the same name.
  std::shared_ptr<const ConstantData> constant(MetaName name) const;
  /// An attributes object becomes a record. Also gives nothing for what no attribute can hold, such as a
  /// call.
  std::optional<AttrValue> value(MetaName name) const;
  /// A variable becomes a symbolic extent, and a formula `?`.
  std::optional<int64_t> dim(MetaName name) const;

 private:
  class ValueReader;
  using Node = MetadataGraph::Node;

  const Node& node(size_t index) const;
  const Node& node(const std::string& index) const;
  /// Null for a null entry.
  const Node* find(MetaName name) const;
  std::shared_ptr<const ConstantData> tensorOf(const Node& constant, const std::string& name) const;
  std::string variableName(const Node& variable) const;

  std::shared_ptr<const void> owner_;
  std::shared_ptr<const MetadataGraph> graph_;
  std::string fault_;
  mutable std::mutex mutex_;
  mutable std::map<const Node*, std::shared_ptr<const ConstantData>> constants_;
  /// How many variables have each name.
  std::map<std::string, int> variableNames_;
};

}  // namespace baton
