// One run of a command, on a copy of the buffer, in a child process.
#pragma once

#include <memory>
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
  /// Without the `@`.
  std::string function;
  /// Where to show a failure that has no place of its own.
  SourceRange functionRange;
  /// The file that Compile and Show write.
  std::string output;
};

struct Outcome {
  bool succeeded = false;
  /// One or two sentences for the user.
  std::string message;
  Measurements measurements;
};

/// Blocks until the child ends.
Outcome invoke(const Invocation& invocation, Cancellation& cancellation);

}  // namespace baton::lsp
