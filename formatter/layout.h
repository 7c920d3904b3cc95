// The layout IR: text, and the places where lines may break. A group's lines break together or not at all.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace baton::formatter {

/// What stands in the place of a line break that is not taken.
enum class Gap : uint8_t { Nothing, Blank };

/// Elements are laid out as soon as no group is open, so memory does not grow with the file.
class Layout {
 public:
  /// A place in the source, and where it came to lie in the output.
  struct Anchor {
    uint32_t source;
    size_t output;
  };

  Layout(int width, std::string_view lineEnding) : width_(width), lineEnding_(lineEnding) {}

  /// All text must outlive the layout. Text of several lines is kept as it is, and breaks its groups.
  void text(std::string_view text) { add(textElement(Kind::Text, text)); }
  /// A comment and the blanks that set it off take no width, so that it never makes a line break.
  void comment(std::string_view text);
  void commentSpace() { add({.kind = Kind::Space}); }
  /// Text that continues the output exactly, whatever break is due.
  void verbatim(std::string_view text) { add(textElement(Kind::Verbatim, text)); }
  /// A blank, unless a line ends here.
  void space() { add({.kind = Kind::Space, .width = 1}); }
  /// A line break if the group breaks, and else the gap.
  void line(Gap gap) { add({.kind = Kind::Line, .width = gap == Gap::Blank ? 1U : 0U}); }
  /// Ends the line unless that has just happened, and breaks the open groups.
  void hardLine();
  /// An empty line, if a line has just ended.
  void blankLine() { add({.kind = Kind::BlankLine}); }
  void commaIfBroken() { add({.kind = Kind::Comma}); }

  void beginGroup();
  void endGroup();
  void indent() { add({.kind = Kind::Indent}); }
  void dedent() { add({.kind = Kind::Dedent}); }
  void anchor(uint32_t source) { add({.kind = Kind::Anchor, .link = source}); }

  /// Ends the last line, and gives the output.
  std::string finish();
  const std::vector<Anchor>& anchors() const { return anchors_; }

 private:
  enum class Kind : uint8_t {
    Text,
    Verbatim,
    Space,
    Line,
    HardLine,
    BlankLine,
    Comma,
    Begin,
    End,
    Indent,
    Dedent,
    Anchor
  };

  struct Element {
    Kind kind;
    /// A group that must break, or text of several lines.
    bool breaks = false;
    /// In code points. For `Begin`, that of the whole group on one line; for several lines, that of the last.
    uint32_t width = 0;
    /// For `Begin`, the position of its `End`.
    uint32_t link = 0;
    std::string_view text;
  };
  struct OpenGroup {
    uint32_t position;
    size_t widthBefore;
  };

  void add(Element element);
  static Element textElement(Kind kind, std::string_view text);
  void flush();
  bool fits(const Element& group) const;
  void write(const Element& text);
  void endLine(int breaks);

  size_t width_;
  std::string_view lineEnding_;
  std::vector<Element> elements_;
  std::vector<OpenGroup> open_;
  size_t totalWidth_ = 0;

  std::string output_;
  std::vector<Anchor> anchors_;
  /// Whether each group being written is broken.
  std::vector<char> broken_{true};
  size_t depth_ = 0;
  size_t column_ = 0;
  /// What is due before the next text.
  int lineBreaks_ = 0;
  bool blank_ = false;
};

}  // namespace baton::formatter
