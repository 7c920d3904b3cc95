// The options by which commands name their source files, and reading what they name.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "cli/command.h"
#include "core/support/function_ref.h"
#include "project/load.h"
#include "project/outputs.h"
#include "project/report.h"

namespace baton::cli {

/// `FILE`, `--stdin-filename` and `--config`, followed by `more`.
std::vector<Option> fileOptions(std::vector<Option> more = {});

/// Which errors a command can work with: none; the type errors of a model, which it is meant to show; or any,
/// if it calls `requireSound` and prints the diagnostics itself.
enum class Faults : uint8_t { None, OfModels, Any };

/// Reads and checks the file that the positional argument names. Prints its warnings on standard error, and
/// throws `ProgramError` if it has errors. A later `ProgramError` without a file is shown in this one.
Program loadFile(const Arguments& arguments, const std::string& positional = "FILE",
                 Faults allowed = Faults::None);

/// The file of the latest `loadFile`, or null.
std::shared_ptr<const SourceFile> loadedFile();

/// `--force`, and the rule for the command's outputs. It protects what `loadFile` has read so far.
Option forceOption();
Outputs outputsOf(const Arguments& arguments);

/// Claims `--output` for text. Gives nothing if that goes to standard output: without the option, or for `-`.
std::optional<std::string> claimTextOutput(const Arguments& arguments, Outputs outputs, FileFormat format);

/// `PATH...`, `--stdin-filename`, `--config` and `--force-exclude`, followed by `more`.
std::vector<Option> pathOptions(std::vector<Option> more = {});

struct Source {
  /// As the user named it; `-` for standard input.
  std::string path;
  std::shared_ptr<const SourceFile> file;
  std::shared_ptr<const Config> config;
};

/// The files that `pathOptions` name.
class Sources {
 public:
  explicit Sources(const Arguments& arguments);
  size_t size() const { return paths_.size(); }

  /// For a command that rewrites its files. Throws `Error` if one is a model in another format.
  void requireText(std::string_view command) const;

  /// If `--force-exclude` left out standard input, copies it to standard output and gives true. An editor
  /// would otherwise empty its buffer.
  bool echoExcludedInput() const;

  /// Reads each file and hands it to `work`, with its position, on several threads. What fails for one file
  /// is reported on standard error while the others go on; the result says whether nothing failed.
  bool forEach(FunctionRef<void(size_t, const Source&)> work);

 private:
  ConfigFinder configs_;
  std::string stdinName_;
  std::vector<std::string> paths_;
  bool excludesInput_ = false;
};

/// `--output-format`, and the format that it names.
Option reportFormatOption();
ReportFormat reportFormat(const Arguments& arguments);

/// Writes the reports to the stream, and for text, a line that sums them up to standard error.
void printReports(std::span<const FileReport> reports, ReportFormat format, std::FILE* stream = stdout);

/// Reports the exception that is being handled on standard error, and gives the exit code for it.
int reportCurrentException(const std::shared_ptr<const SourceFile>& file);

/// Warns of the tensors in a file that no parameter took. `kind` is "input" or "weight".
void warnOfUnusedKeys(const std::vector<std::string>& keys, std::string_view kind);

}  // namespace baton::cli
