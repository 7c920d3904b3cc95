// Questions about text that need no tree, and the spelling of strings and names.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/support/source.h"

namespace baton {

/// Where `#[metadata]` (or 0.6's `METADATA:`) starts, or the text's size. Reads nothing after the marker.
size_t findMetadata(std::string_view text);
/// The same, but throws `ProgramError` if the text before the metadata is too long to be parsed.
size_t programLength(std::string_view text);

/// The end of the comment or string that starts at `at`, or `at` itself if none does; `npos` for a block
/// comment that is not closed.
size_t skipCommentOrString(std::string_view text, size_t at);

/// The start of the next token at or after `at`, or the text's size.
size_t skipBlanksAndComments(std::string_view text, size_t at);

/// The first byte that keeps the text from being UTF-8 with LF or CRLF line ends, if there is one.
std::optional<size_t> findEncodingFault(std::string_view text);

/// The parts of a `/* ty=TYPE span=NAME:LINE:COLUMN */` comment. A range is unknown where its part is absent.
struct Annotation {
  SourceRange comment;
  SourceRange type;
  /// The name in the span, without its line and column.
  SourceRange origin;
};

/// The annotation that follows `offset` with only blanks between.
Annotation annotationAfter(std::string_view text, uint32_t offset);

/// Decodes a string literal, given with its quotes.
std::string unquote(std::string_view literal);
/// The string literal that `unquote` turns back into `text`.
std::string quote(std::string_view text);

/// The name in a token such as `%x`, `@f` or `%"odd name"`.
std::string nameIn(std::string_view token);
/// The token for a name: the sigil, then the name, in quotes if it would not read back without them.
std::string spellName(char sigil, std::string_view name);
/// Whether the text is letters, digits, `_` and `.`, and starts with a letter or `_`.
bool isIdentifier(std::string_view text);

}  // namespace baton
