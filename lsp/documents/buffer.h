// A document's text. The program is kept parsed; the metadata after it, which may be huge, is kept apart
// and is not touched by edits of the program.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/syntax/syntax_tree.h"
#include "core/text/reader.h"
#include "lsp/documents/line_index.h"

namespace baton::lsp {

class Buffer {
 public:
  Buffer(std::string_view text, Encoding encoding);
  Buffer(Buffer&&) = default;

  /// A copy with the edits made to the program, and the same metadata.
  Buffer withEdits(std::vector<TextEdit> edits) const;

  void replace(std::string_view text);
  void edit(Range range, std::string_view replacement);

  const std::shared_ptr<SyntaxTree>& syntax() const { return syntax_; }
  /// Positions within the metadata give the end of the program.
  const LineIndex& lines() const;
  /// The text from the metadata's marker on; never null.
  const std::shared_ptr<const std::string>& tail() const { return tail_; }
  /// How many lines follow that of the marker.
  uint32_t tailLines() const { return tailLines_; }
  /// Null if there is none.
  std::shared_ptr<const Metadata> metadata();
  void releaseMetadata() { metadata_ = nullptr; }

 private:
  Buffer(const Buffer&) = default;
  void replaceProgram(std::string_view text);
  void editProgram(SourceRange range, std::string_view replacement);
  void setTail(std::string_view text);
  bool endsInComment() const;
  bool isCutInPlace() const;
  std::string joined() const { return std::string(syntax_->text()) + *tail_; }

  Encoding encoding_;
  std::shared_ptr<SyntaxTree> syntax_;
  mutable std::optional<LineIndex> lines_;
  std::shared_ptr<const std::string> tail_;
  uint32_t tailLines_ = 0;
  bool tailMayEndComment_ = false;
  std::shared_ptr<const Metadata> metadata_;
};

}  // namespace baton::lsp
