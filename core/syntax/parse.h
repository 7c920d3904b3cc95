// The ways in which `SyntaxTree` gets its nodes. Nothing else uses these.
#pragma once

#include <optional>
#include <string_view>

#include "core/syntax/syntax_tree.h"

namespace baton {

/// Runs the tree-sitter grammar over the whole text.
ParsedText parseWithGrammar(std::string_view text, uint32_t maxDepth = kMaxSyntaxDepth);

/// A tree that holds nothing but one fault.
ParsedText refusedText(std::string_view text, SyntaxFault fault);

/// Whether the parser is certain to be between two items of a file or block after this one.
bool endsCleanly(const SyntaxRecord& item, std::span<const SyntaxFault> faults);

/// Parses a range of the text as items of a `File` or `Block`, and gives their records, one item after the
/// other. Gives nothing if the parse of the whole text might not agree on where they end: the last item must
/// end cleanly at the end of the range, unless `closes` says that the list ends there too.
std::optional<ParsedText> parseItems(std::string_view text, SourceRange range, SyntaxKind list, bool closes,
                                     uint32_t maxDepth);

/// Gives what `parseWithGrammar` would. A long text is cut into runs of items that are parsed side by side,
/// which also keeps tree-sitter's large nodes from all being in memory at once.
ParsedText parseInRuns(std::string_view text);

/// Brings `parsed` up to date after `replaced` was replaced by `length` bytes, giving `text`. Returns false,
/// and changes nothing, if all of it must be parsed again.
bool reparseEdit(std::string_view text, ParsedText& parsed, SourceRange replaced, uint32_t length);

}  // namespace baton
