// Copies a file's tokens and comments into a layout, in order. Since each is taken from the text, and only
// blanks and trailing commas are chosen, formatting cannot lose or respell anything.
#pragma once

#include "core/syntax/syntax_tree.h"
#include "formatter/layout.h"

namespace baton::formatter {

/// A comment that shared a line with the token before it stays behind that token; any other keeps a line of
/// its own. Each operation first writes the comments that belong before it.
class TokenWriter {
 public:
  /// No line break goes between two tokens of one of the `wholeLines`, which are in order.
  TokenWriter(const SyntaxTree& tree, std::span<const SourceRange> wholeLines, Layout& layout);

  /// The next keyword or punctuation.
  std::string_view peek() const;
  void token() { write(peek()); }
  void leaf(SyntaxNode node);
  /// Copies the text up to `end` as it is: from the next token if `start` is that token's, else from `start`,
  /// which is the end of a comment.
  void verbatim(uint32_t start, uint32_t end);
  /// After a list's last item: the comma is there exactly if the list is broken.
  void trailingComma();

  void space();
  void line(Gap gap);
  void hardLine();
  void beginGroup();
  /// Writes all comments before the next token.
  void comments() { writeComments(offsetOf(peek())); }

  /// The end of what has been copied.
  uint32_t position() const { return position_; }

 private:
  /// What the scanner needs after the last token, to tell where that ends.
  enum class Ending : uint8_t {
    Any,
    /// A string of several lines needs its comma or bracket right after it.
    Punctuation,
    /// A name such as `%two words` needs a `,`, a `)`, a `;` or a line break.
    PunctuationOrBreak,
  };

  uint32_t offsetOf(std::string_view part) const { return part.data() - text_.data(); }
  /// How many line breaks lie between `position_` and the offset, up to 2.
  int breaksBefore(uint32_t offset) const;
  bool hasCommentBefore(uint32_t offset) const {
    return next_ < comments_.size() && comments_[next_].begin < offset;
  }
  void write(std::string_view token);
  void writeComments(uint32_t before);
  void writeComment();
  void trailingComments();
  bool isWithinWholeLine();

  std::string_view text_;
  std::span<const SourceRange> comments_;
  /// Those that end after `position_`.
  std::span<const SourceRange> wholeLines_;
  Layout& layout_;
  uint32_t position_ = 0;
  /// The first comment that is not yet written.
  size_t next_ = 0;
  /// The last character of the last token.
  char last_ = '\0';
  Ending ending_ = Ending::Any;
  bool afterComment_ = false;
  /// The last comment is on a line that has no token before it.
  bool onOwnLine_ = false;
};

}  // namespace baton::formatter
