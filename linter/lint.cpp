#include "linter/lint.h"

#include <algorithm>

#include "core/passes/manager/pass.h"
#include "linter/expanded_program.h"

namespace baton {
namespace {

/// Up to this many findings of one rule are shown one by one.
constexpr size_t kMostRepeats = 5;
/// Near the type checker's limit on diagnostics, calls that it gave up on look like sound ones.
constexpr size_t kMostFaults = 900;

Diagnostic grouped(const Diagnostics& findings) {
  constexpr size_t kMostShown = 3;
  Diagnostic group = findings.front();
  group.message += strFormat(" (and {} more like it)", findings.size() - 1);
  for (size_t i = 1; i <= kMostShown; ++i) group.labels.push_back({findings[i].range, findings[i].message});
  group.fixes.clear();
  ChosenFixes safe = chooseFixes(findings, Safety::Safe), all = chooseFixes(findings, Safety::Unsafe);
  if (safe.count > 0)
    group.fixes.push_back({strFormat("fix {} of them", safe.count), std::move(safe.edits), true});
  if (all.count > safe.count)
    group.fixes.push_back({strFormat("fix {} of them", all.count), std::move(all.edits), false});
  return group;
}

Pass passOf(const SelectedRule& selected, LintContext& context, ExpandedProgram* expanded, Diagnostics& all,
            bool groupRepeats) {
  const auto inspect = [&selected, &context, expanded, &all, groupRepeats](const Module&, PassContext&) {
    try {
      Diagnostics findings = context.run(selected);
      if (expanded) expanded->addFindings(selected, findings);
      nameNodes(context.program.module, findings);
      if (groupRepeats && findings.size() > kMostRepeats) return all.push_back(grouped(findings));
      std::move(findings.begin(), findings.end(), std::back_inserter(all));
    } catch (const ProgramError& damaged) {
      // Rules are often the first to decode a constant.
      const auto isSame = [&](const Diagnostic& other) {
        return other.code == damaged.diagnostics.front().code;
      };
      if (std::none_of(all.begin(), all.end(), isSame)) all.push_back(damaged.diagnostics.front());
    }
  };
  return analysisPass({.name = std::string(selected.rule->name)}, inspect);
}

Diagnostics findings(const Program& program, const Selection& selection, Suppressions& suppressions,
                     bool groupRepeats) {
  if (program.syntax->hasErrors() || program.diagnostics.size() > kMostFaults) return {};
  PassContext passContext;
  LintContext context(program, passContext.analyses, suppressions, selection);
  const std::unique_ptr<ExpandedProgram> expanded = ExpandedProgram::of(context);
  Diagnostics all;
  std::vector<Pass> passes;
  for (const SelectedRule& selected : selection.rules) {
    // Each layer that does not fit a profile is work of its own to do.
    const bool mayGroup = groupRepeats && selected.rule->group != RuleGroup::Profile;
    passes.push_back(passOf(selected, context, expanded.get(), all, mayGroup));
  }
  // Which comments were needed is known only after the other rules have run.
  std::stable_partition(passes.begin(), passes.end(),
                        [](const Pass& pass) { return pass.info().name != "unused-ignore"; });
  sequential(std::move(passes), {.name = "Lint"})(program.module, passContext);
  sortByPlace(all);
  return all;
}

Diagnostics withoutIgnoredWarnings(Diagnostics diagnostics, const Selection& selection,
                                   Suppressions& suppressions) {
  const std::vector<std::string>& ignored = selection.ignoredWarnings;
  std::erase_if(diagnostics, [&](const Diagnostic& diagnostic) {
    return diagnostic.severity != Severity::Error &&
           (suppressions.suppress(diagnostic) ||
            std::find(ignored.begin(), ignored.end(), diagnostic.code) != ignored.end());
  });
  return diagnostics;
}

}  // namespace

Diagnostics lintProgram(const Program& program, const LintOptions& options) {
  Suppressions suppressions(program);
  return findings(program, selectRules(*program.config, program.file->name(), options), suppressions,
                  options.groupRepeats);
}

Diagnostics allDiagnostics(const Program& program, const LintOptions& options) {
  const Selection selection = selectRules(*program.config, program.file->name(), options);
  Suppressions suppressions(program);
  Diagnostics all = findings(program, selection, suppressions, options.groupRepeats);
  const Diagnostics own = withoutIgnoredWarnings(program.diagnostics, selection, suppressions);
  all.insert(all.begin(), own.begin(), own.end());
  applyExpectations(program, all);
  return all;
}

}  // namespace baton
