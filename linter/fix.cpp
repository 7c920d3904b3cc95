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

size_t errorCount(const Program& program) {
  return std::count_if(program.diagnostics.begin(), program.diagnostics.end(),
                       [](const Diagnostic& diagnostic) { return diagnostic.severity == Severity::Error; });
}

/// Applies what it can of these findings' fixes, and says whether it did. If together they change the errors,
/// each half is tried alone, for as long as `attempts` lasts.
bool applySome(Fixed& fixed, std::span<const Diagnostic> findings, Safety allowed, int& attempts) {
  const Program& program = fixed.program;
  ChosenFixes chosen = chooseFixes(findings, allowed);
  if (chosen.count == 0 || attempts <= 0) return false;
  auto file = std::make_shared<SourceFile>(program.file->name(),
                                           applyEdits(program.file->text(), std::move(chosen.edits)));
  Program changed = checkProgram(std::move(file), {.config = program.config, .indexNames = true});
  if (errorCount(changed) == errorCount(program) && !changed.syntax->hasErrors() &&
      changed.file->text() != program.file->text()) {
    fixed = {std::move(changed), fixed.count + chosen.count};
    return true;
  }
  --attempts;
  const size_t half = findings.size() / 2;
  return half > 0 && (applySome(fixed, findings.first(half), allowed, attempts) ||
                      applySome(fixed, findings.subspan(half), allowed, attempts));
}

}  // namespace

ChosenFixes chooseFixes(std::span<const Diagnostic> diagnostics, Safety allowed) {
  ChosenFixes chosen;
  ClaimedText claimed;
  const auto isFree = [&](const TextEdit& edit) { return claimed.isFree(edit.range); };
  for (const Diagnostic& diagnostic : diagnostics) {
    const auto fix =
        std::find_if(diagnostic.fixes.begin(), diagnostic.fixes.end(), [&](const Fix& candidate) {
          return (candidate.safe || allowed == Safety::Unsafe) &&
                 std::all_of(candidate.edits.begin(), candidate.edits.end(), isFree);
        });
    if (fix == diagnostic.fixes.end()) continue;
    for (const TextEdit& edit : fix->edits) claimed.claim(edit.range);
    chosen.edits.insert(chosen.edits.end(), fix->edits.begin(), fix->edits.end());
    ++chosen.count;
  }
  return chosen;
}

Fixed fixProgram(Program program, const LintOptions& options, Safety allowed) {
  constexpr int kMostRounds = 100;
  LintOptions ungrouped = options;
  ungrouped.groupRepeats = false;
  Fixed fixed{std::move(program)};
  int attempts = 200;
  for (int round = 0; round < kMostRounds; ++round) {
    Diagnostics findings = lintProgram(fixed.program, ungrouped);
    applyExpectations(fixed.program, findings);
    std::erase_if(findings, [](const Diagnostic& finding) { return finding.fixes.empty(); });
    if (!applySome(fixed, findings, allowed, attempts)) break;
  }
  return fixed;
}

}  // namespace baton
