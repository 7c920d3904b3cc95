// Source text and places in it.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

/// Byte offsets into a source file; `end` is exclusive. The default value stands for "nowhere".
struct SourceRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool known() const { return end != 0; }
  bool contains(uint32_t offset) const { return begin <= offset && offset < end; }
  friend auto operator<=>(SourceRange, SourceRange) = default;
};

/// Both count from 1; a column is a number of code points.
struct LineColumn {
  uint32_t line = 1;
  uint32_t column = 1;
};

/// A file's name and text.
class SourceFile {
 public:
  SourceFile(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {}

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }
  std::string_view text(SourceRange range) const {
    return text().substr(range.begin, range.end - range.begin);
  }

  /// The number, from 1, of the line that holds `offset`.
  uint32_t lineOf(uint32_t offset) const;
  LineColumn locate(uint32_t offset) const;
  /// The line's text without its ending, and without a byte order mark.
  SourceRange line(uint32_t number) const;
  uint32_t lineCount() const { return lineStarts().size(); }

 private:
  const std::vector<uint32_t>& lineStarts() const;
  uint32_t codePointsBefore(uint32_t offset) const;

  std::string name_;
  std::string text_;
  mutable std::once_flag indexed_;
  mutable std::vector<uint32_t> lineStarts_;
  /// The code points before each block of the text. Only a place far into a long line needs them.
  mutable std::once_flag counted_;
  mutable std::vector<uint32_t> beforeBlock_;
};

}  // namespace baton
