// Numbers the `%N` bindings in the order of the text, through the whole file as TVM does.
#include <algorithm>

#include "lsp/refactor/refactor.h"

namespace baton::lsp {
namespace {

std::string tokenOf(size_t number) { return '%' + std::to_string(number); }

/// Positions among the definitions.
std::vector<uint32_t> bindingsInOrder(const NameIndex& names) {
  std::vector<uint32_t> bindings;
  for (uint32_t index = 0; index < names.definitions.size(); ++index) {
    if (names.definitions[index].kind == NameKind::Graph) bindings.push_back(index);
  }
  const auto isEarlier = [&](uint32_t a, uint32_t b) {
    return names.definitions[a].range < names.definitions[b].range;
  };
  if (!std::is_sorted(bindings.begin(), bindings.end(), isEarlier))
    std::sort(bindings.begin(), bindings.end(), isEarlier);
  return bindings;
}

std::vector<TextEdit> renumber(Document& document) {
  const NameIndex& names = document.checked().names;
  std::vector<std::string> tokens(names.definitions.size());
  std::vector<TextEdit> edits;
  const auto rewrite = [&](SourceRange range, const std::string& token) {
    if (!token.empty() && token != document.text(range)) edits.push_back({range, token});
  };
  size_t number = 0;
  for (const uint32_t binding : bindingsInOrder(names))
    rewrite(names.definitions[binding].range, tokens[binding] = tokenOf(number++));
  for (const NameIndex::Use& use : names.uses) rewrite(use.range, tokens[use.definition]);
  if (tryEdits(document, edits).checked().names.uses.size() != names.uses.size())
    throw Error("a `%N` that is not defined would come to mean another binding");
  return edits;
}

}  // namespace

void offerRenumbering(Document& document, SourceRange /*range*/, CodeActions& actions) {
  const NameIndex& names = document.checked().names;
  size_t number = 0;
  for (const uint32_t binding : bindingsInOrder(names)) {
    if (document.text(names.definitions[binding].range) == tokenOf(number++)) continue;
    actions.push_back({"Renumber `%N` bindings", kRewrite, [&document] { return renumber(document); }});
    return;
  }
}

}  // namespace baton::lsp
