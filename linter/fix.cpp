// Choosing fixes that do not collide, and applying them until the text settles.
#include <algorithm>
#include <map>

#include "core/support/edits.h"
#include "linter/lint.h"
#include "project/directives.h"

namespace baton {
namespace {

class ClaimedText {
 public:
  /// An insertion collides with an edit that starts at its place or runs across it.
  bool isFree(SourceRange range) const {
    const auto next = ends_.lower_bound(range.begin);
    if (next != ends_.end() && (next->first < range.end || next->first == range.begin)) return false;
    return next == ends_.begin() || std::prev(next)->second <= range.begin;
  }
  void claim(SourceRange range) { ends_[range.begin] = std::max(ends_[range.begin], range.end); }

 private:
  std::map<uint32_t, uint32_t> ends_;
};

/// Fixes that touch none of each other's text.
class FixSet {
 public:
  void add(std::span<const Diagnostic> diagnostics, Safety allowed) {
    const auto isFree = [&](const TextEdit& edit) { return claimed_.isFree(edit.range); };
    const auto fits = [&](const Fix& fix) {
      return (fix.safe || allowed == Safety::Unsafe) &&
             std::all_of(fix.edits.begin(), fix.edits.end(), isFree);
    };
    for (const Diagnostic& diagnostic : diagnostics) {
      const auto fix = std::find_if(diagnostic.fixes.begin(), diagnostic.fixes.end(), fits);
      if (fix == diagnostic.fixes.end()) continue;
      for (const TextEdit& edit : fix->edits) claimed_.claim(edit.range);
      chosen.edits.insert(chosen.edits.end(), fix->edits.begin(), fix->edits.end());
      ++chosen.count;
    }
  }

  ChosenFixes chosen;

 private:
  ClaimedText claimed_;
};

size_t errorCount(const Program& program) {
  return std::count_if(program.diagnostics.begin(), program.diagnostics.end(),
                       [](const Diagnostic& diagnostic) { return diagnostic.severity == Severity::Error; });
}

/// The program after the edits, unless they change nothing or change its errors.
std::optional<Program> soundlyEdited(const Program& program, const std::vector<TextEdit>& edits) {
  auto file = std::make_shared<SourceFile>(program.file->name(), applyEdits(program.file->text(), edits));
  if (file->text() == program.file->text()) return std::nullopt;
  Program changed = checkProgram(std::move(file), {.config = program.config, .indexNames = true});
  if (errorCount(changed) != errorCount(program) || changed.syntax->hasErrors()) return std::nullopt;
  return changed;
}

/// One pass over a program's findings, which keeps every fix that does no harm.
struct Round {
  /// If these findings' fixes are unsound together with those kept so far, each half is tried in turn.
  void keepSound(std::span<const Diagnostic> findings) {
    if (failuresLeft == 0) return;
    FixSet trial = kept;
    trial.add(findings, allowed);
    if (trial.chosen.count == kept.chosen.count) return;
    if (std::optional<Program> changed = soundlyEdited(program, trial.chosen.edits)) {
      kept = std::move(trial);
      result = std::move(changed);
      return;
    }
    --failuresLeft;
    if (findings.size() == 1) return;
    keepSound(findings.first(findings.size() / 2));
    keepSound(findings.subspan(findings.size() / 2));
  }

  const Program& program;
  Safety allowed;
  int& failuresLeft;
  FixSet kept;
  std::optional<Program> result;
};

}  // namespace

ChosenFixes chooseFixes(std::span<const Diagnostic> diagnostics, Safety allowed) {
  FixSet fixes;
  fixes.add(diagnostics, allowed);
  return std::move(fixes.chosen);
}

Fixed fixProgram(Program program, const LintOptions& options, Safety allowed) {
  constexpr int kMostRounds = 100, kMostFailures = 200;
  LintOptions ungrouped = options;
  ungrouped.groupRepeats = false;
  Fixed fixed{std::move(program)};
  int failuresLeft = kMostFailures;
  for (int number = 0; number < kMostRounds; ++number) {
    Diagnostics findings = lintProgram(fixed.program, ungrouped);
    applyExpectations(fixed.program, findings);
    std::erase_if(findings, [](const Diagnostic& finding) { return finding.fixes.empty(); });
    Round round{fixed.program, allowed, failuresLeft};
    round.keepSound(findings);
    if (!round.result) break;
    fixed = {std::move(*round.result), fixed.count + round.kept.chosen.count};
  }
  return fixed;
}

}  // namespace baton
