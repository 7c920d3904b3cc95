// Diagnostics as text, with excerpts of the source.
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "core/support/characters.h"
#include "core/support/strings.h"
#include "core/support/system/descriptor.h"
#include "core/support/utf8.h"
#include "project/report.h"

namespace baton {
namespace {

/// Dumps have lines of many thousand characters, so an excerpt shows at most about this many bytes.
constexpr uint32_t kExcerptBytes = 140;
constexpr uint32_t kContextBytes = 40;

constexpr std::string_view kBold = "1", kBlue = "1;34", kCyan = "1;36";

struct Glyph {
  std::string_view shown;
  size_t bytes = 1;
  size_t columns = 1;
};

size_t columnsOf(char32_t point) {
  const auto within = [&](char32_t low, char32_t high) { return point >= low && point <= high; };
  if (within(0x300, 0x36F) || within(0x200B, 0x200D) || within(0xFE00, 0xFE0F)) return 0;
  const bool wide = within(0x1100, 0x115F) || within(0x2E80, 0xA4CF) || within(0xAC00, 0xD7A3) ||
                    within(0xF900, 0xFAFF) || within(0xFF00, 0xFF60) || within(0x1F300, 0x1FAFF) ||
                    within(0x20000, 0x3FFFD);
  return wide ? 2 : 1;
}

/// The first character. What is not text, or would command the terminal, shows as U+FFFD.
Glyph firstGlyph(std::string_view text) {
  constexpr std::string_view kReplacement = "\xEF\xBF\xBD";
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead == '\t') return {"    ", 1, 4};
  if (lead >= ' ' && lead < 0x7F) return {text.substr(0, 1)};
  const auto [point, bytes] = firstCodePoint(text);
  if (bytes == 0) return {kReplacement};
  const bool commands =
      point < 0xA0 || (point >= 0x202A && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
  return {commands ? kReplacement : text.substr(0, bytes), bytes, columnsOf(point)};
}

struct Shown {
  std::string text;
  size_t columns = 0;
};

Shown show(std::string_view text) {
  Shown shown;
  while (!text.empty()) {
    const Glyph glyph = firstGlyph(text);
    shown.text += glyph.shown;
    shown.columns += glyph.columns;
    text.remove_prefix(glyph.bytes);
  }
  return shown;
}

struct Mark {
  /// Cut to the line that it starts on.
  SourceRange range;
  uint32_t line;
  std::string message;
  bool primary;
};

class TextRenderer {
 public:
  TextRenderer(const Diagnostic& diagnostic, const SourceFile* file, bool color)
      : diagnostic_(diagnostic), file_(file), color_(color) {}

  std::string render() {
    const std::string_view severity = severityName(diagnostic_.severity);
    out_ +=
        paint(severityColor(), diagnostic_.code.empty() ? std::string(severity)
                                                        : strFormat("{}[{}]", severity, diagnostic_.code));
    out_ += paint(kBold, ": " + show(diagnostic_.message).text) + "\n";
    if (file_ && diagnostic_.range.known()) {
      renderExcerpts();
    } else if (file_) {
      out_ += paint(kBlue, " --> ") + show(file_->name()).text + "\n";
    }
    if (!diagnostic_.help.empty()) out_ += paint(kCyan, "help") + ": " + show(diagnostic_.help).text + "\n";
    return std::move(out_);
  }

 private:
  std::string_view severityColor() const {
    return diagnostic_.severity == Severity::Error     ? "1;31"
           : diagnostic_.severity == Severity::Warning ? "1;33"
                                                       : kCyan;
  }
  std::string paint(std::string_view style, std::string_view text) const {
    return color_ ? strFormat("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
  }
  std::string_view styleOf(const Mark& mark) const { return mark.primary ? severityColor() : kBlue; }
  std::string gutter(const std::string& label = "") const {
    return paint(kBlue, strFormat("{:>{}} | ", label, gutterWidth_));
  }

  Mark markAt(SourceRange range, std::string message) const {
    const uint32_t number = file_->lineOf(range.begin);
    const SourceRange line = file_->line(number);
    const uint32_t begin = std::clamp(range.begin, line.begin, line.end);
    return {{begin, std::clamp(range.end, begin, line.end)}, number, std::move(message)};
  }

  std::vector<Mark> marks() const {
    std::vector<Mark> marks{markAt(diagnostic_.range, "")};
    marks.front().primary = true;
    for (const Label& label : diagnostic_.labels) {
      if (label.range == diagnostic_.range && marks.front().message.empty()) {
        marks.front().message = label.message;
      } else if (label.range.known()) {
        marks.push_back(markAt(label.range, label.message));
      }
    }
    std::stable_sort(marks.begin(), marks.end(),
                     [](const Mark& a, const Mark& b) { return a.range.begin < b.range.begin; });
    return marks;
  }

  void renderExcerpts() {
    const std::vector<Mark> all = marks();
    gutterWidth_ = std::to_string(all.back().line).size();
    const LineColumn place = file_->locate(diagnostic_.range.begin);
    out_ += paint(kBlue, std::string(gutterWidth_, ' ') + "--> ") +
            strFormat("{}:{}:{}\n", show(file_->name()).text, place.line, place.column);
    for (auto first = all.begin(); first != all.end();) {
      const SourceRange window = windowFrom(*first);
      const auto end = std::find_if(first + 1, all.end(), [&](const Mark& mark) {
        return mark.line != first->line ||
               (mark.range.end > window.end && mark.range.begin + kContextBytes > window.end);
      });
      if (first != all.begin() && first->line > std::prev(first)->line + 1)
        out_ += paint(kBlue, "...") + "\n";
      renderLine({first, end}, window);
      first = end;
    }
  }

  SourceRange windowFrom(const Mark& mark) const {
    SourceRange window = file_->line(mark.line);
    if (window.end - window.begin <= kExcerptBytes) return window;
    const uint32_t lineEnd = window.end;
    if (mark.range.begin > window.begin + 2 * kContextBytes) window.begin = mark.range.begin - kContextBytes;
    window.end = std::min(lineEnd, window.begin + kExcerptBytes);
    while (window.begin < mark.range.begin && isContinuation(file_->text()[window.begin])) ++window.begin;
    while (window.end < lineEnd && window.end > mark.range.begin && isContinuation(file_->text()[window.end]))
      --window.end;
    return window;
  }

  void renderLine(std::span<const Mark> marks, SourceRange window) {
    const SourceRange line = file_->line(marks.front().line);
    const std::string lead = window.begin > line.begin ? "..." : "";
    out_ += gutter(std::to_string(marks.front().line)) + lead + show(file_->text(window)).text +
            (window.end < line.end ? "...\n" : "\n");
    const auto columnOf = [&](uint32_t offset) {
      return lead.size() + show(file_->text({window.begin, std::min(offset, window.end)})).columns;
    };

    out_ += gutter();
    size_t column = 0;
    for (size_t i = 0; i < marks.size(); ++i) {
      const size_t begin = std::max(column, columnOf(marks[i].range.begin));
      // A mark that holds the next one gives way to it.
      const uint32_t end =
          i + 1 < marks.size() ? std::min(marks[i].range.end, marks[i + 1].range.begin) : marks[i].range.end;
      const size_t width = std::max(columnOf(end), begin + 1) - begin;
      out_ += std::string(begin - column, ' ') +
              paint(styleOf(marks[i]), std::string(width, marks[i].primary ? '^' : '-'));
      column = begin + width;
    }
    out_ += marks.back().message.empty()
                ? "\n"
                : " " + paint(styleOf(marks.back()), show(marks.back().message).text) + "\n";
    for (size_t i = marks.size() - 1; i-- > 0;) {
      if (marks[i].message.empty()) continue;
      out_ += gutter() + std::string(columnOf(marks[i].range.begin), ' ') +
              paint(styleOf(marks[i]), show(marks[i].message).text) + "\n";
    }
  }

  const Diagnostic& diagnostic_;
  const SourceFile* file_;
  bool color_;
  size_t gutterWidth_ = 1;
  std::string out_;
};

bool isSet(const char* variable) {
  const char* value = std::getenv(variable);
  return value && *value;
}

}  // namespace

std::string_view severityName(Severity severity) {
  return severity == Severity::Error ? "error" : severity == Severity::Warning ? "warning" : "info";
}

std::string renderDiagnostic(const Diagnostic& diagnostic, const SourceFile* file, bool color) {
  return TextRenderer(diagnostic, file, color).render();
}

bool wantsColor(int descriptor) {
  if (isSet("NO_COLOR")) return false;
  return isSet("FORCE_COLOR") || isTerminal(descriptor);
}

void printDiagnostics(const Diagnostics& diagnostics, const std::shared_ptr<const SourceFile>& file) {
  std::vector<std::string> texts;
  for (const Diagnostic& diagnostic : diagnostics)
    texts.push_back(renderDiagnostic(diagnostic, file.get(), wantsColor(kStandardError)));
  std::fputs(join(texts, "\n").c_str(), stderr);
}

}  // namespace baton
