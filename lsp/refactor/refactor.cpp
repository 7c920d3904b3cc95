#include "lsp/refactor/refactor.h"

#include <map>

namespace baton::lsp {

bool isWritable(Type type) {
  return type && !type.contains(TypeKind::Unknown) && !type.contains(TypeKind::Hole);
}

Document tryEdits(Document& document, std::span<const TextEdit> edits) {
  std::map<std::string, int> allowed;
  for (const Diagnostic& old : document.checked().diagnostics)
    allowed[old.code] += old.severity == Severity::Error;
  Document edited = document.withEdits(edits);
  for (const Diagnostic& found : edited.checked().diagnostics) {
    if (found.severity == Severity::Error && allowed[found.code]-- == 0)
      throw Error("that would cause an error: {}", found.message);
  }
  return edited;
}

std::vector<TextEdit> verified(Document& document, std::vector<TextEdit> edits) {
  tryEdits(document, edits);
  return edits;
}

}  // namespace baton::lsp
