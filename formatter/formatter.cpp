#include "formatter/formatter.h"

#include <algorithm>

#include "core/support/characters.h"
#include "core/support/error.h"
#include "core/syntax/lexical.h"
#include "formatter/style.h"
#include "formatter/token_writer.h"
#include "project/directives.h"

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

Formatted layOut(const SyntaxTree& tree, const FormatOptions& options,
                 std::span<const SourceRange> wholeLines) {
  const std::string_view lineEnding = lineEndingOf(tree.text());
  Layout layout(options.lineWidth, lineEnding);
  formatter::layOut(tree, wholeLines, layout);
  Formatted formatted{layout.finish(), layout.anchors()};
  if (options.beforeMetadata && !formatted.text.empty()) formatted.text += lineEnding;
  return formatted;
}

bool isSameNode(SyntaxNode a, SyntaxNode b) {
  const bool isToken = (a.kind() >= SyntaxKind::Local && a.kind() <= SyntaxKind::Meta) ||
                       a.is(SyntaxKind::String) || a.is(SyntaxKind::AttributeName);
  return a.kind() == b.kind() && !b.broken() && (!isToken || a.text() == b.text());
}

/// Where some names and strings end depends on the blanks around them, so the result is read back.
void requireSameProgram(const SyntaxTree& before, const SyntaxTree& after) {
  const std::span<const SyntaxRecord> old = before.records(), now = after.records();
  bool isSame =
      !after.hasErrors() && old.size() == now.size() && before.comments().size() == after.comments().size();
  size_t at = 0;
  for (; at < std::min(old.size(), now.size()) && isSameNode({&before, &old[at]}, {&after, &now[at]}); ++at)
    isSame &= old[at].size == now[at].size;
  if (isSame && at == old.size()) return;
  const std::string_view earlier = before.text().substr(0, old[std::min(at, old.size() - 1)].range.begin);
  BATON_UNREACHABLE(strFormat("the text near line {} is read the same once it is formatted",
                              std::ranges::count(earlier, '\n') + 1)
                        .c_str());
}

/// The lines that comments such as `// baton: ignore` speak of, where a comment has lost some of its code.
std::vector<SourceRange> linesTornApart(const SyntaxTree& before, const SyntaxTree& after) {
  const std::vector<Directive> old = findDirectives(before), now = findDirectives(after);
  std::vector<SourceRange> lines;
  for (size_t i = 0; i < std::min(old.size(), now.size()); ++i) {
    const auto [oldFirst, oldEnd] = recordsIn(before, old[i].scope);
    const auto [first, end] = recordsIn(after, now[i].scope);
    if (oldFirst < oldEnd && (first > oldFirst || end < oldEnd)) lines.push_back(old[i].line);
  }
  return lines;
}

/// Leaves out the byte order mark.
Formatted format(const SyntaxTree& tree, const FormatOptions& options) {
  Formatted formatted = layOut(tree, options, {});
  if (formatted.text == tree.text().substr(markLength(tree.text()))) return formatted;
  const SyntaxTree result(formatted.text);
  requireSameProgram(tree, result);
  const std::vector<SourceRange> wholeLines = linesTornApart(tree, result);
  if (wholeLines.empty()) return formatted;
  formatted = layOut(tree, options, wholeLines);
  requireSameProgram(tree, SyntaxTree(formatted.text));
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
