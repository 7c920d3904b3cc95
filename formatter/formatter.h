// Laying out Relay text in the one canonical style. This needs only the syntax, so ill-typed programs work.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/syntax/syntax_tree.h"

namespace baton {

class SourceFile;
struct Config;

struct FormatOptions {
  int lineWidth = 100;
  /// A metadata section follows the tree's text, which then ends with an empty line.
  bool beforeMetadata = false;
};

// All of these throw `InternalError` rather than give text that would be read as another program.

/// The formatted text of a tree; nothing if it has syntax errors.
std::optional<std::string> formatTree(const SyntaxTree& tree, const FormatOptions& options = {});

/// Edits, in order, that format the whole statements and signatures that `range` touches; nothing if the
/// tree has syntax errors. They are part of what `formatTree` would change.
std::optional<std::vector<TextEdit>> formatRange(const SyntaxTree& tree, SourceRange range,
                                                 const FormatOptions& options = {});

/// A formatted file is `program` followed by `metadata`, which views the original and may be very large.
struct FormattedFile {
  std::string program;
  std::string_view metadata;
  bool changed = false;

  std::string str() const { return std::string(program).append(metadata); }
};

/// Both format a whole file, and throw `ProgramError` for syntax errors.
FormattedFile formatFile(std::string_view text, const FormatOptions& options = {});
std::string formatText(std::string_view text, const FormatOptions& options = {});

/// As `formatFile`, but also removes the `ty=` comments that `editsStrippingTypes` does, except after
/// `// fmt: off`. This alone checks types, with the operators that the configuration declares.
FormattedFile formatWithoutTypes(const std::shared_ptr<const SourceFile>& file,
                                 const std::shared_ptr<const Config>& config,
                                 const FormatOptions& options = {});

}  // namespace baton
