#include "lsp/features/code_lenses.h"

#include "core/syntax/lexical.h"

namespace baton::lsp {

std::vector<CommandTarget> commandTargetsOf(Document& document) {
  constexpr size_t kMaxTargets = 200;
  std::vector<CommandTarget> targets;
  for (const SyntaxNode node : document.syntax().root()) {
    if (node.isStatement() || node.isExpression()) {
      // A lone expression is the file's `@main`.
      targets.push_back({"main", {node.range().begin, node.range().begin}});
      break;
    }
    if (!node.is(SyntaxKind::FunctionDefinition)) continue;
    const std::string name = nameIn(node.child(0).text());
    if (!name.empty() && (targets.size() < kMaxTargets || name == "main"))
      targets.push_back({name, node.child(0).range()});
  }
  return targets;
}

}  // namespace baton::lsp
