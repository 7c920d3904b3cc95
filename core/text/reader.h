// Reading text into a module.
#pragma once

#include <memory>
#include <string>

#include "core/ir/module.h"
#include "core/support/diagnostic.h"
#include "core/syntax/syntax_tree.h"
#include "core/text/name_index.h"

namespace baton {

class Metadata;
class OperatorSet;

struct ReadOptions {
  /// Null for the built-in operators.
  const OperatorSet* operators = nullptr;
  /// The standard library, which becomes `Module::library`.
  const Module* library = nullptr;
  /// Reads the standard library itself: definitions get the prefix `std.`, and nodes get no ranges.
  bool isLibrary = false;
  /// Fills `ReadResult::names`.
  bool indexNames = false;
};

struct ReadResult {
  /// Holds `Invalid` nodes and unknown types where the text has errors. A lone expression becomes `@main`,
  /// with its `free_var`s as parameters.
  Module module;
  /// Faults of syntax, names, literals, written types and metadata. Unknown operators and globals, and the
  /// number of a data type's arguments, are left to the type checker.
  Diagnostics diagnostics;
  std::shared_ptr<const SyntaxTree> syntax;
  NameIndex names;
};

/// Any text gives a module. Its constants keep the file alive, and are decoded when they are first needed.
ReadResult readModule(std::shared_ptr<const SourceFile> file, const ReadOptions& options = {});

/// Reads a tree that the caller keeps up to date with `SyntaxTree::edit`; an edit ends the use of the
/// `SourceInfo` of modules read before it. `file` is only passed on, and `metadata` may be null.
ReadResult readModule(std::shared_ptr<const SourceFile> file, std::shared_ptr<const SyntaxTree> syntax,
                      std::shared_ptr<const Metadata> metadata, const ReadOptions& options = {});

/// Indexes a metadata section, marker included, without decoding its tensors. `owner` keeps the text alive.
/// The result can serve any number of `readModule` calls, which report it if it is damaged.
std::shared_ptr<const Metadata> readMetadata(std::string_view section, std::shared_ptr<const void> owner);

/// Reads a type such as `Tensor[(1, 8), int8]`; none if the text is not one. Unknown names are type
/// variables.
Type readType(std::string_view text, const Module* module = nullptr);

}  // namespace baton
