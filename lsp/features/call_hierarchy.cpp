#include "lsp/features/call_hierarchy.h"

#include <algorithm>
#include <map>

namespace baton::lsp {
namespace {

/// The position of the definition that holds the offset.
std::optional<size_t> ownerOf(const std::vector<OutlineEntry>& definitions, uint32_t offset) {
  const auto owner =
      std::partition_point(definitions.begin(), definitions.end(),
                           [&](const OutlineEntry& entry) { return entry.range.end <= offset; });
  if (owner == definitions.end() || !owner->range.contains(offset)) return std::nullopt;
  return owner - definitions.begin();
}

enum class Direction : uint8_t { Incoming, Outgoing };

std::vector<CallEdge> edgesOf(Document& document, std::string_view name, Direction direction) {
  const NameIndex& names = document.checked().names;
  const std::vector<OutlineEntry> definitions = definitionsOf(document);
  std::map<size_t, std::vector<SourceRange>> sites;
  for (const NameIndex::Use& use : names.uses) {
    const Definition& used = names.definitions[use.definition];
    if (used.kind != NameKind::Global) continue;
    std::optional<size_t> here = ownerOf(definitions, use.range.begin);
    std::optional<size_t> there = ownerOf(definitions, used.range.begin);
    if (direction == Direction::Incoming) std::swap(here, there);
    if (here && there && definitions[*here].name == name) sites[*there].push_back(use.range);
  }
  std::vector<CallEdge> edges;
  for (auto& [function, ranges] : sites) edges.push_back({definitions[function], std::move(ranges)});
  return edges;
}

}  // namespace

std::optional<OutlineEntry> functionAt(Document& document, uint32_t offset) {
  const Definition* named = document.checked().definitionAt(offset);
  if (!named || named->kind != NameKind::Global) return std::nullopt;
  const std::vector<OutlineEntry> definitions = definitionsOf(document);
  const std::optional<size_t> owner = ownerOf(definitions, named->range.begin);
  return owner ? std::optional(definitions[*owner]) : std::nullopt;
}

std::vector<CallEdge> callersOf(Document& document, std::string_view name) {
  return edgesOf(document, name, Direction::Incoming);
}

std::vector<CallEdge> calleesOf(Document& document, std::string_view name) {
  return edgesOf(document, name, Direction::Outgoing);
}

}  // namespace baton::lsp
