// From a path or text to a checked module. Every command, the language server and Python come through here.
#pragma once

#include <memory>
#include <string>

#include "core/text/reader.h"
#include "project/config.h"

namespace baton {

/// A file after reading and type checking.
struct Program {
  std::shared_ptr<const SourceFile> file;
  std::shared_ptr<const Config> config;
  std::shared_ptr<const SyntaxTree> syntax;
  /// Typed as far as its errors allow. Its nodes are the ones that `names` holds.
  Module module;
  NameIndex names;
  /// In the order of the text.
  Diagnostics diagnostics;
};

struct LoadOptions {
  /// Null to look for `baton.toml` from the file upward.
  std::shared_ptr<const Config> config;
  /// Fills `Program::names`, which the linter and the language server need.
  bool indexNames = false;
};

void sortByPlace(Diagnostics& diagnostics);

/// Whether the program is the file of a model in another format, or the verbatim text of one.
bool isModel(const Program& program);

/// Reads a file, or for `-` standard input, which gets `stdinName` if that is given. A model in another
/// format gives its text. Throws `Error`.
std::shared_ptr<const SourceFile> readSource(const std::string& path, const std::string& stdinName = "");

/// Any text gives a program. Throws only for a faulty configuration, or text past 2 GiB.
Program checkProgram(std::shared_ptr<const SourceFile> file, const LoadOptions& options = {});

/// The same for a tree that the caller keeps up to date; see `readModule`. `metadata` may be null.
Program checkProgram(std::shared_ptr<const SourceFile> file, std::shared_ptr<const SyntaxTree> syntax,
                     std::shared_ptr<const Metadata> metadata, const LoadOptions& options = {});

/// A program without errors, or else `ProgramError`. Warnings stay in `Program::diagnostics`. Use this
/// to run or transform a module: it also settles the order of effects, as `withWrittenOrder` describes.
Program requireSound(Program program);
Program loadProgram(std::shared_ptr<const SourceFile> file, const LoadOptions& options = {});

}  // namespace baton
