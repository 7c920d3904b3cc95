#include "lsp/features/document_symbols.h"

#include <algorithm>
#include <unordered_set>

#include "core/syntax/lexical.h"

namespace baton::lsp {
namespace {

/// Editors ask for the outline after each edit, and make a row of each entry.
constexpr size_t kMaxVariables = 5000, kMaxLayers = 5000;

std::optional<OutlineKind> kindOf(SyntaxNode node) {
  switch (node.kind()) {
    case SyntaxKind::FunctionDefinition:
    case SyntaxKind::ExternDefinition:
    case SyntaxKind::PrimDefinition:
    case SyntaxKind::TirDefinition:
      return OutlineKind::Function;
    case SyntaxKind::TypeDefinition:
      return OutlineKind::DataType;
    case SyntaxKind::Constructor:
      return OutlineKind::Constructor;
    default:
      return std::nullopt;
  }
}

std::vector<OutlineEntry> definitionsUnder(SyntaxNode parent) {
  std::vector<OutlineEntry> entries;
  for (const SyntaxNode node : parent) {
    const std::optional<OutlineKind> kind = kindOf(node);
    const SyntaxNode name = node.child(0);
    if (!kind || name.text().empty() || name.is(SyntaxKind::TirFunction)) continue;
    entries.push_back({std::string(name.text()), *kind, node.range(), name.range()});
    if (const SyntaxNode constructors = node.find(SyntaxKind::Constructors)) {
      entries.back().children = definitionsUnder(constructors);
    }
  }
  return entries;
}

/// In the order of the text.
std::vector<const Definition*> firstVariables(const Checked& checked) {
  std::vector<const Definition*> variables;
  for (const Definition& definition : checked.names.definitions) {
    if (isLocal(definition) && definition.range.begin != definition.range.end)
      variables.push_back(&definition);
  }
  const size_t count = std::min(variables.size(), kMaxVariables);
  std::partial_sort(variables.begin(), variables.begin() + count, variables.end(),
                    [](const Definition* a, const Definition* b) { return a->range < b->range; });
  variables.resize(count);
  return variables;
}

}  // namespace

std::vector<OutlineEntry> definitionsOf(Document& document) {
  return definitionsUnder(document.syntax().root());
}

std::vector<OutlineEntry> layersOf(Document& document) {
  std::vector<OutlineEntry> layers;
  if (document.text().find("span=") == std::string_view::npos) return layers;
  std::unordered_set<std::string_view> seen;
  for (const SyntaxRecord& record : document.syntax().records()) {
    if (record.kind != SyntaxKind::Call) continue;
    const std::string_view name = document.text(annotationAfter(document.text(), record.range.end).origin);
    if (name.empty() || !seen.insert(name).second) continue;
    const SyntaxNode callee = SyntaxNode(&document.syntax(), &record).child(0);
    const std::string_view detail = callee.is(SyntaxKind::Identifier) ? callee.text() : "";
    layers.push_back(
        {std::string(name), OutlineKind::Layer, record.range, callee.range(), std::string(detail)});
    if (layers.size() == kMaxLayers) break;
  }
  return layers;
}

std::vector<OutlineEntry> outlineOf(Document& document) {
  const Checked& checked = document.checked();
  std::vector<OutlineEntry> members = layersOf(document);
  for (const Definition* variable : firstVariables(checked)) {
    members.push_back({std::string(document.text(variable->range)), OutlineKind::Variable,
                       variable->declaration, variable->range, checked.spell(checked.typeOf(*variable))});
  }
  std::sort(members.begin(), members.end(),
            [](const OutlineEntry& a, const OutlineEntry& b) { return a.nameRange < b.nameRange; });

  std::vector<OutlineEntry> outline = definitionsOf(document);
  // The members of a lone expression belong to no definition.
  std::vector<OutlineEntry> loose;
  auto owner = outline.begin();
  for (OutlineEntry& member : members) {
    while (owner != outline.end() && owner->range.end <= member.nameRange.begin) ++owner;
    const bool owned = owner != outline.end() && owner->range.contains(member.nameRange.begin);
    (owned ? owner->children : loose).push_back(std::move(member));
  }
  outline.insert(outline.end(), loose.begin(), loose.end());
  return outline;
}

}  // namespace baton::lsp
