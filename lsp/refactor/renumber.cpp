// Numbers the `%N` bindings in the order of the text, through the whole file as TVM does.
#include <algorithm>

#include "lsp/refactor/refactor.h"

namespace baton::lsp {

void offerRenumbering(Document& document, SourceRange /*range*/, CodeActions& actions) {
  const NameIndex& names = document.checked().names;
  std::vector<uint32_t> bindings;
  for (uint32_t index = 0; index < names.definitions.size(); ++index) {
    if (names.definitions[index].kind == NameKind::Graph) bindings.push_back(index);
  }
  std::sort(bindings.begin(), bindings.end(),
            [&](uint32_t a, uint32_t b) { return names.definitions[a].range < names.definitions[b].range; });

  std::vector<std::string> renamed(names.definitions.size());
  bool changes = false;
  for (size_t number = 0; number < bindings.size(); ++number) {
    const std::string name = '%' + std::to_string(number);
    if (name == document.text(names.definitions[bindings[number]].range)) continue;
    renamed[bindings[number]] = name;
    changes = true;
  }
  if (!changes) return;

  actions.push_back({"Renumber `%N` bindings", kRewrite, [&document, &names, renamed = std::move(renamed)] {
                       std::vector<TextEdit> edits;
                       for (size_t index = 0; index < renamed.size(); ++index) {
                         if (!renamed[index].empty())
                           edits.push_back({names.definitions[index].range, renamed[index]});
                       }
                       for (const NameIndex::Use& use : names.uses) {
                         if (!renamed[use.definition].empty())
                           edits.push_back({use.range, renamed[use.definition]});
                       }
                       if (tryEdits(document, edits).checked().names.uses.size() != names.uses.size()) {
                         throw Error("a `%N` that is not defined would come to mean another binding");
                       }
                       return edits;
                     }});
}

}  // namespace baton::lsp
