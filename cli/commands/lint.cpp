// `baton lint`: type errors and findings, and their fixes.
#include "linter/lint.h"

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "cli/sources.h"
#include "core/support/line_diff.h"
#include "linter/selection.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

LintOptions lintOptions(const Arguments& arguments) {
  LintOptions options{.extendSelect = arguments.list("--extend-select"),
                      .ignore = arguments.list("--ignore"),
                      .groupRepeats = !arguments.has("--no-group")};
  if (arguments.has("--select")) options.select = arguments.list("--select");
  selectRules({}, "", options);  // A misspelt rule is reported once, not for each file.
  return options;
}

void printFixSummary(std::span<const FileReport> reports, size_t applied) {
  size_t safe = 0, unsafe = 0;
  for (const FileReport& report : reports) {
    for (const Diagnostic& diagnostic : report.diagnostics) {
      if (!diagnostic.fixes.empty() && findRule(diagnostic.code))
        ++(diagnostic.fixes.front().safe ? safe : unsafe);
    }
  }
  std::vector<std::string> parts;
  if (applied > 0) parts.push_back(strFormat("fixed {}", counted(applied, "finding")));
  if (safe > 0) parts.push_back(strFormat("`--fix` mends {}", counted(safe, "finding")));
  if (unsafe > 0)
    parts.push_back(
        strFormat("`--fix --unsafe-fixes` mends {}{}", counted(unsafe, "finding"), safe > 0 ? " more" : ""));
  if (!parts.empty()) std::fprintf(stderr, "%s\n", join(parts, "; ").c_str());
}

bool hasFindings(const FileReport& report) {
  return std::any_of(report.diagnostics.begin(), report.diagnostics.end(),
                     [](const Diagnostic& diagnostic) { return diagnostic.severity != Severity::Info; });
}

Fixed lintSource(const Source& source, const Arguments& arguments, const LintOptions& options) {
  Program program = checkProgram(source.file, {.config = source.config, .indexNames = true});
  if (!arguments.has("--fix") && !arguments.has("--diff")) return {std::move(program)};
  return fixProgram(std::move(program), options,
                    arguments.has("--unsafe-fixes") ? Safety::Unsafe : Safety::Safe);
}

int showFixes(const Arguments& arguments, const LintOptions& options) {
  Sources sources(arguments);
  std::vector<std::string> diffs(sources.size());
  const bool allRead = sources.forEach([&](size_t index, const Source& source) {
    const Fixed fixed = lintSource(source, arguments, options);
    diffs[index] = unifiedDiff(source.file->text(), fixed.program.file->text(), source.file->name(),
                               source.file->name());
  });
  const std::string all = join(diffs, "");
  writeStandardOutput(all);
  return !allRead ? kFailure : all.empty() ? kSuccess : kFindings;
}

int lint(const Arguments& arguments) {
  const LintOptions options = lintOptions(arguments);
  if (arguments.has("--diff")) return showFixes(arguments, options);
  Sources sources(arguments);
  if (arguments.has("--fix")) sources.requireText("lint --fix");
  std::vector<FileReport> reports(sources.size());
  std::atomic<size_t> applied = 0;
  std::atomic<bool> outputHoldsText = arguments.has("--fix") && sources.echoExcludedInput();
  const bool allRead = sources.forEach([&](size_t index, const Source& source) {
    const Fixed fixed = lintSource(source, arguments, options);
    if (arguments.has("--fix") && source.path == "-") {
      writeStandardOutput(fixed.program.file->text());
      outputHoldsText = true;
    } else if (fixed.count > 0) {
      AtomicFile file(source.path);
      file.write(fixed.program.file->text());
      commitRewrite(file, source.file->text());
    }
    applied += fixed.count;
    reports[index] = reportOn(fixed.program.file, allDiagnostics(fixed.program, options));
  });
  printReports(reports, reportFormat(arguments), outputHoldsText ? stderr : stdout);
  if (reportFormat(arguments) == ReportFormat::Text) printFixSummary(reports, applied);
  return !allRead                                                   ? kFailure
         : std::any_of(reports.begin(), reports.end(), hasFindings) ? kFindings
                                                                    : kSuccess;
}

}  // namespace

Command lint_command() {
  return {"lint", "Report type errors and likely mistakes, and fix them.",
          pathOptions({
              {"--fix", "Apply the safe fixes. For -, the fixed text goes to standard output."},
              {"--diff", "Change nothing; show what --fix would change, and exit with 1 if it would."},
              {"--unsafe-fixes",
               "With --fix, also apply fixes that may change layers or results, or drop comments."},
              {.names = "--select",
               .help = "Run only these rules or groups, separated by commas.",
               .value = "RULES",
               .repeated = true},
              {.names = "--extend-select",
               .help = "Run these rules or groups in addition.",
               .value = "RULES",
               .repeated = true},
              {.names = "--ignore",
               .help = "Do not run these rules or groups.",
               .value = "RULES",
               .repeated = true},
              {"--no-group", "List every finding, however often a rule repeats."},
              reportFormatOption(),
          }),
          lint};
}

}  // namespace baton::cli::commands
