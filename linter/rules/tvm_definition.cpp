#include <unordered_set>

#include "core/ir/literals.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

void reportLibraryUses(LintContext& ctx) {
  std::unordered_set<Symbol> reported;
  const auto consider = [&](const ExprNode& node, Symbol name, std::string_view sigil) {
    if (!name.str().starts_with(kLibraryPrefix) || !reported.insert(name).second) return;
    ctx.report(node.range(), "`{}{}` comes from the standard library, which TVM does not bring in", sigil,
               name.str().substr(kLibraryPrefix.size()))
        .help("copy its definition into the file, or parse with a module that holds TVM's prelude");
  };
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Global))
    consider(*node, node->as<Global>().name, "@");
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Constructor))
    consider(*node, node->as<Constructor>().dataType, "");
}

void check(LintContext& ctx) {
  for (const SyntaxNode node : ctx.program.syntax->root()) {
    const bool isForeign = node.is(SyntaxKind::ExternDefinition) || node.is(SyntaxKind::PrimDefinition) ||
                           node.is(SyntaxKind::TirDefinition);
    if (isForeign) ctx.report(node.child(0).range(), "TVM's parser reads only Relay functions");
    if (node.is(SyntaxKind::ModuleAttributes))
      ctx.report(node.range(), "TVM's parser cannot read a module's attributes")
          .fix("remove them", {ctx.editor.erase(node.range())}, Safety::Unsafe);
  }
  reportLibraryUses(ctx);
}

}  // namespace

Rule tvm_definition_rule() {
  return {
      .name = "tvm-definition",
      .group = RuleGroup::Tvm,
      .summary = "The file holds or uses a definition that TVM cannot read.",
      .why =
          "TVM's text has no PrimFuncs or extern functions, and it does not bring in the standard library by "
          "itself.",
      .fix = "removes a module's attributes (unsafe).",
      .bad = R"(def @main(%x: float32) {
  @id(%x)
})",
      .good = R"(def @id[A](%x: A) -> A { %x }
def @main(%x: float32) {
  @id(%x)
})",
      .check = check,
  };
}

}  // namespace baton::rules
