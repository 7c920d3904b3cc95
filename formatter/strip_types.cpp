#include <algorithm>

#include "core/support/edits.h"
#include "core/syntax/lexical.h"
#include "formatter/formatter.h"
#include "formatter/suppression.h"
#include "project/type_comments.h"

namespace baton {

FormattedFile formatWithoutTypes(const std::shared_ptr<const SourceFile>& file,
                                 const std::shared_ptr<const Config>& config, const FormatOptions& options) {
  const std::string_view text = file->text(), written = text.substr(0, programLength(text)),
                         section = text.substr(written.size());
  const auto syntax = std::make_shared<SyntaxTree>(std::string(written));
  if (syntax->hasErrors()) throw ProgramError(syntax->diagnostics());
  const std::shared_ptr<const Metadata> metadata = readMetadata(section, file);
  std::vector<TextEdit> edits = editsStrippingTypes(
      checkProgram(file, syntax, metadata, {.config = config}), [&](const std::vector<TextEdit>& tried) {
        return checkProgram(file, std::make_shared<SyntaxTree>(applyEdits(written, tried)), metadata,
                            {.config = config});
      });
  const std::vector<formatter::Suppression> kept = formatter::findSuppressions(*syntax);
  std::erase_if(edits, [&](const TextEdit& edit) {
    const auto next = std::ranges::partition_point(
        kept, [&](const formatter::Suppression& part) { return part.range.end <= edit.range.begin; });
    return next != kept.end() && next->range.begin < edit.range.end;
  });
  const std::optional<std::string> formatted =
      formatTree(SyntaxTree(applyEdits(written, std::move(edits))),
                 {.lineWidth = options.lineWidth, .beforeMetadata = !section.empty()});
  BATON_CHECK(formatted, "text without some of its comments still parses");
  return {*formatted, section, *formatted != written};
}

}  // namespace baton
