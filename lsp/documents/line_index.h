// Converts between byte offsets and the protocol's positions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/support/diagnostic.h"

namespace baton::lsp {

/// What a position's `character` counts.
enum class Encoding : uint8_t { Utf8, Utf16 };

/// Both count from 0.
struct Position {
  uint32_t line = 0;
  uint32_t character = 0;

  friend auto operator<=>(Position, Position) = default;
};

struct Range {
  Position start;
  Position end;
};

/// Unlike `SourceFile`, this counts as editors do: a lone CR ends a line, and a byte order mark is a
/// character. Both conversions take logarithmic time, however long the line.
class LineIndex {
 public:
  /// The text must outlive the index.
  LineIndex(std::string_view text, Encoding encoding);

  Position position(uint32_t offset) const;
  /// A position past the end of its line, or of the text, means that end.
  uint32_t offset(Position position) const;
  Range range(SourceRange bytes) const { return {position(bytes.begin), position(bytes.end)}; }
  /// The ends may come in either order.
  SourceRange range(Range given) const;

  /// An edit in bytes. Where the range cuts a surrogate pair, the half that stays becomes U+FFFD.
  TextEdit edit(Range given, std::string_view replacement) const;

  uint32_t lineOf(uint32_t offset) const;
  uint32_t lineStart(uint32_t line) const { return offset({line, 0}); }
  /// Where the line's ending starts.
  uint32_t lineEnd(uint32_t line) const;
  uint32_t lineCount() const { return lineStarts_.size(); }

 private:
  /// The place just after a character of several bytes, counted from the start of the text both ways.
  struct Mark {
    uint32_t bytes = 0;
    uint32_t units = 0;
  };

  void findLines();
  void findWideCharacters();
  bool cutsPair(Position place) const;
  uint32_t unitsBefore(uint32_t offset) const;

  std::string_view text_;
  std::vector<uint32_t> lineStarts_{0};
  std::vector<Mark> marks_{Mark()};
};

}  // namespace baton::lsp
