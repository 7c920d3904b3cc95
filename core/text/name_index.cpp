#include "core/text/name_index.h"

#include <algorithm>

namespace baton {

std::optional<uint32_t> NameIndex::definitionAt(uint32_t offset) const {
  const auto use = std::partition_point(uses.begin(), uses.end(),
                                        [&](const Use& entry) { return entry.range.end < offset; });
  if (use != uses.end() && use->range.begin <= offset) return use->definition;
  const auto found = std::find_if(definitions.begin(), definitions.end(), [&](const Definition& entry) {
    return entry.range.begin <= offset && offset <= entry.range.end;
  });
  return found == definitions.end() ? std::nullopt : std::optional<uint32_t>(found - definitions.begin());
}

std::vector<SourceRange> NameIndex::usesOf(uint32_t definition) const {
  std::vector<SourceRange> ranges;
  for (const Use& use : uses) {
    if (use.definition == definition) ranges.push_back(use.range);
  }
  return ranges;
}

}  // namespace baton
