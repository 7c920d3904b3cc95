#include "core/analysis/call_graph.h"
#include "linter/context.h"

namespace baton::rules {
namespace {

std::vector<Symbol> entryPoints(const Program& program) {
  std::vector<Symbol> roots{"main"};
  for (const GlobalDef& global : program.module.globals()) {
    if (global.function->attrs.isSet("global_symbol") || global.name.str().starts_with('_'))
      roots.push_back(global.name);
  }
  for (const auto* bindings : {&program.config->operatorBindings, &program.config->compilerBindings}) {
    for (const auto& entry : *bindings) roots.emplace_back(entry.second.function);
  }
  return roots;
}

void check(LintContext& ctx) {
  const Module& module = ctx.program.module;
  if (module.globals().size() < 2 || !module.find("main")) return;
  PointerSet reached;
  for (const Symbol name : ctx.analysis<CallGraph>().reachableFrom(entryPoints(ctx.program)))
    reached.insert(module.find(name));
  const auto isDead = [&](const NameIndex::Definition& function) {
    return function.kind == NameKind::Global && function.node && !function.node->is<OpaqueFunc>() &&
           !reached.contains(function.node.get()) && !ctx.isSuppressed(function.range);
  };
  for (const uint32_t position : ctx.definitions(NameKind::Global)) {
    const NameIndex::Definition& function = ctx.definition(position);
    if (!isDead(function)) continue;
    Finding finding =
        ctx.report(function.range, "`{}` is never reached from `@main`", ctx.text(function.range));
    if (function.useCount == 0)
      finding.fix("remove the function", ctx.editor.eraseDefinitions({position}, isDead), Safety::Unsafe);
  }
}

}  // namespace

Rule unused_function_rule() {
  return {
      .name = "unused-function",
      .group = RuleGroup::Bugs,
      .summary = "`@main` never reaches a function.",
      .why =
          "It is dead weight, or a call of it was lost. Files without `@main` are libraries and are left "
          "alone, as are functions that have a `global_symbol`, that `baton.toml` binds, or whose name "
          "starts with `_`.",
      .fix = "removes the function, and those that only it used (unsafe, since a library exports them).",
      .bad = R"(def @double(%x: float32) { %x + %x }
def @main(%x: float32) { %x })",
      .good = R"(def @double(%x: float32) { %x + %x }
def @main(%x: float32) { @double(%x) })",
      .check = check,
  };
}

}  // namespace baton::rules
