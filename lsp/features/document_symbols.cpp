#include "lsp/features/document_symbols.h"

#include <algorithm>

namespace baton::lsp {
namespace {

/// Editors ask for the outline after each edit, and make a row of each entry.
constexpr size_t kMaxVariables = 5000;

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

std::vector<OutlineEntry> outlineOf(Document& document) {
  const Checked& checked = document.checked();
  std::vector<OutlineEntry> outline = definitionsOf(document);
  // The variables of a lone expression belong to no definition.
  std::vector<OutlineEntry> loose;
  auto owner = outline.begin();
  for (const Definition* variable : firstVariables(checked)) {
    while (owner != outline.end() && owner->range.end <= variable->range.begin) ++owner;
    const bool owned = owner != outline.end() && owner->range.contains(variable->range.begin);
    (owned ? owner->children : loose)
        .push_back({std::string(document.text(variable->range)), OutlineKind::Variable, variable->declaration,
                    variable->range, checked.spell(checked.typeOf(*variable))});
  }
  outline.insert(outline.end(), loose.begin(), loose.end());
  return outline;
}

}  // namespace baton::lsp
