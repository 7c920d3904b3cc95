#include "linter/tvm_calls.h"

#include "formats/tvm/obstacles.h"

namespace baton {

SyntaxNode writtenAttribute(const LintContext& ctx, const Call& call, std::string_view name) {
  for (const SyntaxNode part : ctx.editor.syntaxOf(call)) {
    if (part.is(SyntaxKind::Attribute) && part.child(0).text() == name) return part;
  }
  return {};
}

std::vector<WrittenChange> tvmAttributeChanges(const LintContext& ctx) {
  using Kind = tvm::AttributeChange::Kind;
  const auto needsChange = [](const Call& call) { return !tvm::attributeChanges(call).empty(); };
  std::vector<WrittenChange> changes;
  for (const Call* call : ctx.callsWhere([](const OpDef&) { return true; }, needsChange)) {
    const SyntaxNode syntax = ctx.editor.syntaxOf(*call);
    if (!syntax.is(SyntaxKind::Call) || syntax.lastChild().text().starts_with("meta[relay.attrs") ||
        tvm::obstacleTo(*call))
      continue;
    for (tvm::AttributeChange& change : tvm::attributeChanges(*call)) {
      const bool isWritten = static_cast<bool>(writtenAttribute(ctx, *call, change.name));
      // Only the metadata can hold a tensor, and TVM does without these at the cost of an open extent.
      const bool isTensor = change.value.kind() == AttrValue::Kind::Tensor;
      if (isTensor) change.value = kNone;
      if (change.kind == Kind::Add ? !isWritten : isWritten && !isTensor)
        changes.push_back({call, std::move(change)});
    }
  }
  return changes;
}

}  // namespace baton
