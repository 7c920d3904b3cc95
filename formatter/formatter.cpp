#include "formatter/formatter.h"

#include "core/support/characters.h"
#include "core/support/error.h"
#include "core/syntax/lexical.h"
#include "formatter/style.h"
#include "formatter/token_writer.h"

namespace baton {
namespace {

using formatter::Layout;

struct Formatted {
  std::string text;
  std::vector<Layout::Anchor> anchors;
};

/// That of the first line.
std::string_view lineEndingOf(std::string_view text) {
  const size_t end = text.find('\n');
  return end != std::string_view::npos && end > 0 && text[end - 1] == '\r' ? "\r\n" : "\n";
}

/// Leaves out the byte order mark.
Formatted format(const SyntaxTree& tree, const FormatOptions& options) {
  const std::string_view lineEnding = lineEndingOf(tree.text());
  Layout layout(options.lineWidth, lineEnding);
  formatter::layOut(tree, layout);
  Formatted formatted{layout.finish(), layout.anchors()};
  if (options.beforeMetadata && !formatted.text.empty()) formatted.text += lineEnding;
  return formatted;
}

}  // namespace

std::optional<std::string> formatTree(const SyntaxTree& tree, const FormatOptions& options) {
  if (tree.hasErrors()) return std::nullopt;
  std::string text = format(tree, options).text;
  return std::move(text.insert(0, tree.text().substr(0, markLength(tree.text()))));
}

std::optional<std::vector<TextEdit>> formatRange(const SyntaxTree& tree, SourceRange range,
                                                 const FormatOptions& options) {
  if (tree.hasErrors()) return std::nullopt;
  Formatted formatted = format(tree, options);
  formatted.anchors.push_back({static_cast<uint32_t>(tree.text().size()), formatted.text.size()});
  std::vector<TextEdit> edits;
  Layout::Anchor from{static_cast<uint32_t>(markLength(tree.text())), 0};
  for (const Layout::Anchor& to : formatted.anchors) {
    // A piece is a statement with the blanks and comments before it.
    const SourceRange piece{from.source, to.source};
    const std::string_view before = tree.text(piece),
                           after =
                               std::string_view(formatted.text).substr(from.output, to.output - from.output);
    const size_t start = piece.begin + std::min(before.find_first_not_of(" \t\r\n"), before.size());
    const bool isTouched = range.begin == range.end
                               ? start <= range.end && range.begin <= piece.end
                               : start < range.end + (start == piece.end) && range.begin < piece.end;
    if (isTouched && before != after) edits.push_back({piece, std::string(after)});
    from = to;
  }
  return edits;
}

FormattedFile formatFile(std::string_view text, const FormatOptions& options) {
  const size_t cut = programLength(text);
  const SyntaxTree tree{std::string(text.substr(0, cut))};
  std::optional<std::string> formatted =
      formatTree(tree, {.lineWidth = options.lineWidth, .beforeMetadata = cut < text.size()});
  if (!formatted) throw ProgramError(tree.diagnostics());
  const bool changed = *formatted != tree.text();
  return {std::move(*formatted), text.substr(cut), changed};
}

std::string formatText(std::string_view text, const FormatOptions& options) {
  return formatFile(text, options).str();
}

}  // namespace baton
