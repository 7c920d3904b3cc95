#include <algorithm>

#include "core/syntax/lexical.h"
#include "formats/tvm/spelling.h"
#include "linter/layers.h"

namespace baton::rules {
namespace {

/// Records the old name where Baton looks for a parameter's other key.
TextEdit keepingKey(const LintContext& ctx, SourceRange binder, const std::string& name) {
  const Annotation annotation = annotationAfter(ctx.program.syntax->text(), binder.end);
  const std::string type = annotation.type.known() ? strFormat("ty={} ", ctx.text(annotation.type)) : "";
  return {{binder.end, std::max(binder.end, annotation.comment.end)},
          strFormat(" /* {}span={}:0:0 */", type, name)};
}

/// Whether something outside the file knows the global by its name: C code, or `baton.toml`.
bool isNamedOutside(const Program& program, const NameIndex::Definition& global, const std::string& name) {
  const auto binds = [&](const auto& entry) { return entry.second.function == name; };
  return (global.node && global.node->is<ExternFunc>()) ||
         std::ranges::any_of(program.config->operatorBindings, binds) ||
         std::ranges::any_of(program.config->compilerBindings, binds);
}

/// TVM binds a weight only by its parameter's very name.
void checkKeys(LintContext& ctx) {
  for (const auto& [param, key] : storedParameters(ctx.program)) {
    if (key == param->name || tvm::readableName(param->name) != param->name) continue;
    ctx.report(param->range(), "TVM would not find this weight, which is stored as `{}`", key)
        .help("`baton export --for tvm` writes the weights under their parameters' names");
  }
}

void check(LintContext& ctx) {
  checkKeys(ctx);
  const Function* main = ctx.program.module.findFunction("main");
  PointerSet inputs;
  for (const Expr& param : main ? main->params() : std::span<const Expr>()) inputs.insert(param.get());
  for (uint32_t position = 0; position < ctx.program.names.definitions.size(); ++position) {
    const NameIndex::Definition& definition = ctx.definition(position);
    const std::string_view token = ctx.text(definition.range);
    if (definition.kind == NameKind::Graph || definition.kind == NameKind::Loop ||
        definition.kind == NameKind::Extent || token.empty())
      continue;
    const std::string sigil(token.substr(0, token.front() == '%' || token.front() == '@' ? 1 : 0));
    const std::string name = sigil.empty() ? std::string(token) : nameIn(token),
                      readable = tvm::readableName(name, definition.kind == NameKind::DataType ||
                                                             definition.kind == NameKind::TypeParameter);
    if (sigil + readable == token) continue;

    const std::string fresh = ctx.editor.freshToken(sigil + readable);
    TextEdits edits = ctx.editor.rename(position, fresh);
    const bool isInput = definition.node && inputs.contains(definition.node.get());
    const bool fitsComment = name.find_first_of("*\r\n") == std::string::npos;
    if (isInput && fitsComment)
      edits.push_back(keepingKey(ctx, ctx.editor.syntaxOf(*definition.node).parent().range(), name));
    const bool losesName = definition.kind == NameKind::Global ? isNamedOutside(ctx.program, definition, name)
                                                               : isInput && !fitsComment;
    ctx.report(definition.range, "TVM cannot read the name `{}`", token)
        .fix(strFormat("call it `{}`", fresh), std::move(edits), losesName ? Safety::Unsafe : Safety::Safe);
  }
}

}  // namespace

Rule tvm_name_rule() {
  return {
      .name = "tvm-name",
      .group = RuleGroup::Tvm,
      .summary = "A name is not one that TVM's parser takes.",
      .why =
          "TVM prints the names that came from other frameworks as they are, but reads only letters, digits, "
          "`_` and `/`, and no keywords. It binds a weight only by its parameter's very name.",
      .fix =
          "renames it (safe, unless it is an extern function or `baton.toml` binds it). A parameter keeps "
          "its old name in a `span=` comment, so that Baton still finds "
          "its input or weight by that key.",
      .bad = R"(def @main(%input.1: Tensor[(1, 8), float32]) {
  nn.relu(%input.1)
})",
      .good = R"(def @main(%input_1: Tensor[(1, 8), float32]) {
  nn.relu(%input_1)
})",
      .check = check,
  };
}

}  // namespace baton::rules
