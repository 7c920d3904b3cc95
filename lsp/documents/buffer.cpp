#include "lsp/documents/buffer.h"

#include <algorithm>

#include "core/support/edits.h"
#include "core/syntax/lexical.h"

namespace baton::lsp {

Buffer::Buffer(std::string_view text, Encoding encoding) : encoding_(encoding) {
  const size_t cut = findMetadata(text);
  syntax_ = std::make_shared<SyntaxTree>(std::string(text.substr(0, cut)));
  setTail(text.substr(cut));
}

Buffer Buffer::withEdits(std::vector<TextEdit> edits) const {
  // Made as one, a few edits that lie far apart would have all the text between them parsed again.
  constexpr size_t kFewEdits = 8;
  Buffer copy(*this);
  copy.syntax_ = std::make_shared<SyntaxTree>(*syntax_);
  copy.lines_.reset();
  if (edits.size() > kFewEdits) {
    copy.replaceProgram(applyEdits(syntax_->text(), std::move(edits)));
    return copy;
  }
  std::stable_sort(edits.begin(), edits.end(),
                   [](const TextEdit& a, const TextEdit& b) { return a.range < b.range; });
  for (; !edits.empty(); edits.pop_back()) copy.editProgram(edits.back().range, edits.back().text);
  return copy;
}

const LineIndex& Buffer::lines() const {
  if (!lines_) lines_.emplace(syntax_->text(), encoding_);
  return *lines_;
}

std::shared_ptr<const Metadata> Buffer::metadata() {
  if (tail_->empty() || endsInComment()) return nullptr;
  if (!metadata_) metadata_ = readMetadata(*tail_, tail_);
  return metadata_;
}

void Buffer::setTail(std::string_view text) {
  tail_ = std::make_shared<const std::string>(text);
  tailLines_ = LineIndex(text, Encoding::Utf8).lineCount() - 1 - text.ends_with('\n');
  tailMayEndComment_ = text.find("*/") != std::string_view::npos;
  metadata_ = nullptr;
}

void Buffer::replace(std::string_view text) {
  const size_t cut = findMetadata(text);
  replaceProgram(text.substr(0, cut));
  if (text.substr(cut) != *tail_) setTail(text.substr(cut));
}

void Buffer::replaceProgram(std::string_view text) {
  const TextEdit change = editBetween(syntax_->text(), text);
  editProgram(change.range, change.text);
}

void Buffer::editProgram(SourceRange range, std::string_view replacement) {
  syntax_->edit(range, replacement);
  lines_.reset();
}

void Buffer::edit(Range range, std::string_view replacement) {
  const bool reachesTail =
      !tail_->empty() && std::max(range.start, range.end) > lines().position(syntax_->text().size());
  if (reachesTail) {
    std::string text = joined();
    const auto [bytes, inserted] = LineIndex(text, encoding_).edit(range, replacement);
    return replace(text.replace(bytes.begin, bytes.end - bytes.begin, inserted));
  }
  const auto [bytes, inserted] = lines().edit(range, replacement);
  editProgram(bytes, inserted);
  if (!isCutInPlace()) replace(joined());
}

bool Buffer::endsInComment() const {
  const std::vector<SyntaxFault>& faults = syntax_->parsed().faults;
  return std::any_of(faults.begin(), faults.end(), [](const SyntaxFault& fault) {
    return fault.kind == SyntaxFault::Kind::UnclosedComment;
  });
}

/// Quick, and may say no needlessly. A half-typed comment that swallows the metadata leaves it cut off,
/// since it means nothing either way.
bool Buffer::isCutInPlace() const {
  const std::string_view text = syntax_->text();
  const bool mentionsMarker = text.find("#[metadata]") != text.npos || text.find("METADATA:") != text.npos;
  if (mentionsMarker && findMetadata(text) < text.size()) return false;
  if (tail_->empty()) return true;
  return endsInComment() ? !tailMayEndComment_ : text.ends_with('\n');
}

}  // namespace baton::lsp
