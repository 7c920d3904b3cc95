#include "lsp/features/formatting.h"

#include "core/support/edits.h"
#include "formatter/formatter.h"

namespace baton::lsp {

std::vector<TextEdit> formattingEdits(Document& document, std::optional<SourceRange> range) {
  const FormatOptions options{.lineWidth = document.config().lineWidth,
                              .beforeMetadata = !document.buffer().tail()->empty()};
  if (range) return formatRange(document.syntax(), *range, options).value_or(std::vector<TextEdit>());
  const std::optional<std::string> formatted = formatTree(document.syntax(), options);
  if (!formatted || *formatted == document.text()) return {};
  return {editBetween(document.text(), *formatted)};
}

}  // namespace baton::lsp
