// One run of a command, on a copy of the buffer, in a child process.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lsp/commands/catalog.h"
#include "lsp/commands/child_process.h"
#include "lsp/documents/measurements.h"

namespace baton::lsp {

struct Invocation {
  const Command* command = nullptr;
  /// The `baton` program.
  std::string program;
  /// The text before the metadata, under the path by which its configuration and weights are found.
  std::shared_ptr<const SourceFile> source;
  std::shared_ptr<const std::string> metadata;
  /// Empty for those that the path leads to.
  std::string weights;
  /// Without the `@`.
  std::string function;
  /// Where to show a failure that has no place of its own.
  SourceRange functionRange;
  /// The mistake in `baton.toml`, if one is known.
  std::optional<ErrorElsewhere> configMistake;
  /// For Benchmark: the operations that each line does, with lines counted from 0.
  std::map<uint32_t, double> workByLine;
  /// The file that Compile and Show write.
  std::string output;
};

/// One row of a command's result.
struct Detail {
  std::string label;
  std::string note;
  /// The line that it leads to, counted from 0.
  std::optional<uint32_t> line;
  /// The file of that line, if it is not the document.
  std::string path;
};

struct DetailList {
  std::string title;
  std::vector<Detail> items;
};

struct Outcome {
  bool succeeded = false;
  /// A few sentences for the user.
  std::string message;
  std::vector<DetailList> details;
  Measurements measurements;
};

/// Blocks until the child ends.
Outcome invoke(const Invocation& invocation, Cancellation& cancellation);

}  // namespace baton::lsp
