// `baton fmt`: formats files in place.
#include <cstdio>

#include "cli/sources.h"
#include "core/support/line_diff.h"
#include "formatter/formatter.h"
#include "project/files.h"

namespace baton::cli::commands {
namespace {

/// What became of one file. Files are formatted in parallel, and reported in order.
struct Outcome {
  FileReport errors;
  bool changed = false;
  std::string output;
};

Outcome formatSource(const Source& source, const Arguments& arguments) {
  const std::string_view text = source.file->text();
  const std::string& name = source.file->name();
  const auto width =
      static_cast<int>(arguments.integer("--line-width", source.config->lineWidth, 1, 1'000'000));
  FormattedFile formatted;
  try {
    formatted = arguments.has("--strip-types")
                    ? formatWithoutTypes(source.file, source.config, {.lineWidth = width})
                    : formatFile(text, {.lineWidth = width});
  } catch (const ProgramError& error) {
    return {.errors = {source.file, error.diagnostics}};
  }
  Outcome outcome{.changed = formatted.changed};
  if (arguments.has("--diff")) {
    if (outcome.changed) outcome.output = unifiedDiff(text, formatted.str(), name, name);
  } else if (arguments.has("--check")) {
    if (outcome.changed) outcome.output = strFormat("would reformat {}\n", name);
  } else if (source.path == "-") {
    outcome.output = formatted.str();
  } else if (outcome.changed) {
    AtomicFile file(source.path);
    file.write(formatted.program);
    file.write(formatted.metadata);
    commitRewrite(file, text);
  }
  return outcome;
}

int format(const Arguments& arguments) {
  Sources sources(arguments);
  sources.requireText("fmt");
  const bool onlyChecks = arguments.has("--check") || arguments.has("--diff");
  if (!onlyChecks) sources.echoExcludedInput();
  std::vector<Outcome> outcomes(sources.size());
  const bool allRead = sources.forEach(
      [&](size_t index, const Source& source) { outcomes[index] = formatSource(source, arguments); });
  int64_t changed = 0, faulty = 0;
  for (const Outcome& outcome : outcomes) {
    writeStandardOutput(outcome.output);
    if (outcome.errors.file) printDiagnostics(outcome.errors.diagnostics, outcome.errors.file);
    changed += outcome.changed;
    faulty += outcome.errors.file != nullptr;
  }
  if (allRead && arguments.all("PATH") != std::vector<std::string>{"-"}) {
    std::string summary = strFormat("{} {}, {} already formatted", counted(changed, "file"),
                                    onlyChecks ? "would be reformatted" : "reformatted",
                                    std::ssize(outcomes) - changed - faulty);
    if (faulty > 0) summary += strFormat(", {} left untouched for syntax errors", faulty);
    std::fputs((summary + "\n").c_str(), stderr);
  }
  return !allRead ? kFailure : faulty > 0 || (onlyChecks && changed > 0) ? kFindings : kSuccess;
}

}  // namespace

Command fmt_command() {
  return {
      "fmt", "Format files in place; `-` formats standard input to standard output.",
      pathOptions(
          {{"--check", "Change nothing; name the files that would change, and exit with 1 if any would."},
           {"--diff", "Like --check, but also show the changes as a diff."},
           {"--strip-types", "Also remove the ty= comments, except where one is the only source of a type."},
           {"--line-width", "The width that lines should fit (default: that of baton.toml, or 100).", "N"}}),
      format};
}

}  // namespace baton::cli::commands
