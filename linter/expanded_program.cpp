#include "linter/expanded_program.h"

#include <algorithm>
#include <set>

#include "formats/onnx/verbatim/expand_calls.h"

namespace baton {
namespace {

struct Expansion {
  explicit Expansion(const Module& original) {
    try {
      module = onnx::expandOnnx(original);
    } catch (const ProgramError&) {
      // The checker has warned of the node that is in the way.
      module.reset();
    }
  }

  std::optional<Module> module;
};

}  // namespace

const Module* expandedModule(LintContext& ctx) {
  const Program& program = ctx.program;
  if (hasErrors(program.diagnostics)) return nullptr;
  // Looking for the name is much quicker than walking a large module.
  if (program.syntax->text().find(kDialectPrefix) == std::string_view::npos) return &program.module;
  const std::optional<Module>& expanded = ctx.analysis<Expansion>().module;
  return expanded ? &*expanded : nullptr;
}

std::unique_ptr<ExpandedProgram> ExpandedProgram::of(LintContext& ctx) {
  const Module* expanded = expandedModule(ctx);
  if (!expanded || expanded->sameAs(ctx.program.module)) return nullptr;
  return std::make_unique<ExpandedProgram>(ctx.program, *expanded, ctx.suppressions, ctx.selection);
}

ExpandedProgram::ExpandedProgram(const Program& original, Module expanded, Suppressions& suppressions,
                                 const Selection& selection)
    : calls_(original.module),
      program_{.file = original.file,
               .config = original.config,
               .syntax = original.syntax,
               .module = std::move(expanded),
               .diagnostics = original.diagnostics},
      context_(program_, analyses_, suppressions, selection) {}

void ExpandedProgram::addFindings(const SelectedRule& rule, Diagnostics& findings) {
  // These are about what is written, and an expansion is not.
  const std::string_view name = rule.rule->name;
  if (rule.rule->group == RuleGroup::Tvm || name.starts_with("unused-") || name == "repeated-subexpression")
    return;
  // These decide for themselves which calls to judge by their expansions.
  if (rule.rule->group == RuleGroup::Profile) return;
  std::set<const ExprNode*> reported;
  for (const Diagnostic& finding : findings) reported.insert(calls_.around(finding.range.begin));
  for (Diagnostic& finding : context_.run(rule)) {
    const ExprNode* call = calls_.around(finding.range.begin);
    // Steps that are all within one node are the converter's, and nothing that a user could mend.
    const auto isWithin = [&](const Label& label) { return calls_.around(label.range.begin) == call; };
    if (!finding.labels.empty() && std::ranges::all_of(finding.labels, isWithin)) continue;
    if (!call || !reported.insert(call).second) continue;
    finding.range = context_.head(*call);
    finding.fixes.clear();
    findings.push_back(std::move(finding));
  }
  sortByPlace(findings);
}

}  // namespace baton
