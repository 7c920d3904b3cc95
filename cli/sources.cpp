#include "cli/sources.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <new>
#include <system_error>

#include "core/support/parallel.h"
#include "core/support/system/platform.h"
#include "project/discover.h"
#include "project/files.h"
#include "project/model_files.h"
#include "project/weights.h"

namespace baton::cli {
namespace {

std::shared_ptr<const SourceFile> latestFile;
Outputs filesLoaded;

std::vector<Option> withSourceOptions(Option positional, std::vector<Option> more) {
  more.insert(more.begin(), std::move(positional));
  more.push_back({"--stdin-filename",
                  "Treat standard input as this file, when looking for configuration and weights.", "PATH"});
  more.push_back({"--config", "Use this file, not the nearest baton.toml.", "PATH"});
  return more;
}

void printFailure(const std::string& code, const std::string& message,
                  const std::shared_ptr<const SourceFile>& file = nullptr) {
  printDiagnostics({{.code = code, .message = message}}, file);
}

/// A report without a file stands for one that could not be read.
std::string summaryOf(std::span<const FileReport> reports) {
  std::vector<std::string> totals;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Info}) {
    int64_t count = 0;
    for (const FileReport& report : reports) {
      count += std::count_if(report.diagnostics.begin(), report.diagnostics.end(),
                             [&](const Diagnostic& diagnostic) { return diagnostic.severity == severity; });
    }
    if (count > 0)
      totals.push_back(counted(count, severity == Severity::Info ? "note" : severityName(severity)));
  }
  const auto failed =
      std::count_if(reports.begin(), reports.end(), [](const FileReport& report) { return !report.file; });
  const int64_t checked = std::ssize(reports) - failed;
  std::vector<std::string> parts;
  if (checked > 0 || failed == 0)
    parts.push_back(
        strFormat("{} in {}", totals.empty() ? "no problems" : join(totals), counted(checked, "file")));
  if (failed > 0) parts.push_back(strFormat("{} could not be checked", counted(failed, "file")));
  return join(parts, "; ") + '\n';
}

}  // namespace

std::vector<Option> fileOptions(std::vector<Option> more) {
  return withSourceOptions(
      {.names = "FILE", .help = "A Relay file or a model, or - for standard input.", .required = true},
      std::move(more));
}

std::vector<Option> pathOptions(std::vector<Option> more) {
  more.push_back(
      {"--force-exclude", "Skip the files that baton.toml excludes, even if they are named here."});
  return withSourceOptions(
      {.names = "PATH",
       .help = "Files, folders to search, or - for standard input (default: this folder).",
       .repeated = true},
      std::move(more));
}

Program loadFile(const Arguments& arguments, const std::string& positional, Faults allowed) {
  latestFile = readSource(arguments.text(positional), arguments.text("--stdin-filename"));
  Program program = checkProgram(
      latestFile, {.config = ConfigFinder(arguments.text("--config")).forFile(latestFile->name())});
  const bool isShown = allowed == Faults::OfModels && hasErrors(program.diagnostics) && isModel(program) &&
                       !program.syntax->hasErrors();
  if (!isShown && allowed != Faults::Any) program = requireSound(std::move(program));
  filesLoaded.protect(program.file->name());
  if (isModelFile(arguments.text(positional))) filesLoaded.protectWeightsBeside(program.file->name());
  if (program.config->file) filesLoaded.protect(program.config->file->name());
  if (allowed != Faults::Any) printDiagnostics(program.diagnostics, program.file);
  return program;
}

std::shared_ptr<const SourceFile> loadedFile() { return latestFile; }

Option forceOption() {
  return {"--force", "Overwrite a file even if the command reads it, or if it may hold your own work."};
}

Outputs outputsOf(const Arguments& arguments) {
  Outputs outputs = filesLoaded;
  outputs.force = arguments.has("--force");
  return outputs;
}

std::optional<std::string> claimTextOutput(const Arguments& arguments, Outputs outputs, FileFormat format) {
  const std::string path = arguments.text("--output", "-");
  if (path == "-") return std::nullopt;
  outputs.claim(path, format);
  return path;
}

void warnOfUnusedKeys(const std::vector<std::string>& keys, std::string_view kind) {
  if (keys.empty()) return;
  const std::string message = strFormat("nothing in the program takes the {}{} {}", kind,
                                        keys.size() == 1 ? "" : "s", listNames(keys));
  printDiagnostics({{.severity = Severity::Warning, .message = message}}, nullptr);
}

Sources::Sources(const Arguments& arguments)
    : configs_(arguments.text("--config")), stdinName_(arguments.text("--stdin-filename")) {
  std::vector<std::string> named = arguments.all("PATH");
  if (named.empty()) named.emplace_back(stdinName_.empty() ? "." : "-");
  const bool isForced = arguments.has("--force-exclude");
  if (isForced && !stdinName_.empty() && isExcluded(stdinName_, configs_))
    excludesInput_ = std::erase(named, "-") > 0;
  paths_ = findSources(named, configs_, isForced ? Exclusion::Forced : Exclusion::InWalks);
}

void Sources::requireText(std::string_view command) const {
  const auto model = std::ranges::find_if(paths_, isModelFile);
  if (model != paths_.end())
    throw Error("`{}` changes text, and `{}` is a model; write its text with `baton import` first", command,
                *model);
}

bool Sources::echoExcludedInput() const {
  if (excludesInput_) writeStandardOutput(readStandardInput());
  return excludesInput_;
}

bool Sources::forEach(FunctionRef<void(size_t, const Source&)> work) {
  std::atomic<bool> succeeded = true;
  runOnAllProcessors(paths_.size(), [&](size_t index) {
    Source source{paths_[index]};
    try {
      source.file = readSource(source.path, stdinName_);
      source.config = configs_.forFile(source.file->name());
      work(index, source);
    } catch (const ConfigError&) {
      throw;  // Every other file would repeat it.
    } catch (const std::exception&) {
      reportCurrentException(source.file);
      succeeded = false;
    }
  });
  return succeeded;
}

Option reportFormatOption() {
  return {"--output-format",
          "How to write the diagnostics (default: text).",
          "FORMAT",
          {"text", "json", "github", "sarif"}};
}

ReportFormat reportFormat(const Arguments& arguments) {
  const std::vector<std::string> names = reportFormatOption().choices;
  return static_cast<ReportFormat>(
      std::find(names.begin(), names.end(), arguments.text("--output-format", "text")) - names.begin());
}

void printReports(std::span<const FileReport> reports, ReportFormat format, std::FILE* stream) {
  std::fputs(renderReports(reports, format, wantsColor(fileno(stream))).c_str(), stream);
  std::fflush(stream);
  if (format == ReportFormat::Text) std::fputs(summaryOf(reports).c_str(), stderr);
}

int reportCurrentException(const std::shared_ptr<const SourceFile>& file) {
  try {
    throw;
  } catch (const ProgramError& error) {
    printDiagnostics(error.diagnostics, error.file ? error.file : file);
    return kFindings;
  } catch (const ConfigError& error) {
    printDiagnostics({error.diagnostic}, error.file);
  } catch (const Error& error) {
    printFailure("", error.what());
  } catch (const std::filesystem::filesystem_error& error) {
    printFailure("", strFormat("`{}`: {}", error.path1().string(), error.code().message()));
  } catch (const std::system_error& error) {
    printFailure("", error.what());
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "error: %s\n", outOfMemoryMessage());
  } catch (const std::exception& error) {
    printFailure("internal-error", error.what(), file);
  }
  return kFailure;
}

}  // namespace baton::cli
