// What `meta[KEY][N]` stands for.
#pragma once

#include <memory>
#include <optional>

#include "core/ir/literals.h"
#include "core/text/metadata/saved_objects.h"

namespace baton {

/// The lookups give nothing for an entry that is stored as null, and throw `Error`, with the reason, for one
/// that is absent or damaged. Safe to use from several threads.
class Metadata {
 public:
  /// `section` starts with its marker, and `owner` keeps it alive.
  Metadata(std::string_view section, std::shared_ptr<const void> owner);

  /// Why the section as a whole cannot be read, or empty. Every lookup in such a section gives nothing.
  const std::string& fault() const { return fault_; }

  /// These are as in `SavedObjects`.
  std::shared_ptr<const ConstantData> constant(MetaName name) const;
  std::optional<AttrValue> value(MetaName name) const;
  std::optional<int64_t> dim(MetaName name) const;

 private:
  using Node = SavedObjects::Node;

  /// Null for a null entry.
  const Node* find(MetaName name) const;

  std::optional<SavedObjects> objects_;
  std::string fault_;
};

}  // namespace baton
