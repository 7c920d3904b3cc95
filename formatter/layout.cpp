#include "formatter/layout.h"

#include <algorithm>

#include "core/support/characters.h"

namespace baton::formatter {
namespace {

constexpr size_t kIndentWidth = 2;

}  // namespace

void Layout::add(Element element) {
  totalWidth_ += element.width;
  if (element.breaks && !open_.empty()) elements_[open_.back().position].breaks = true;
  elements_.push_back(element);
}

Layout::Element Layout::textElement(Kind kind, std::string_view text) {
  const size_t lastLine = text.find('\n') == std::string_view::npos ? 0 : text.rfind('\n') + 1;
  return {.kind = kind,
          .breaks = lastLine != 0,
          .width = static_cast<uint32_t>(countCodePoints(text.substr(lastLine))),
          .text = text};
}

void Layout::comment(std::string_view text) {
  add({.kind = Kind::Text, .breaks = text.find('\n') != std::string_view::npos, .text = text});
}

void Layout::hardLine() {
  add({.kind = Kind::HardLine, .breaks = true});
  if (open_.empty()) flush();
}

void Layout::beginGroup() {
  add({.kind = Kind::Begin});
  open_.push_back({static_cast<uint32_t>(elements_.size() - 1), totalWidth_});
}

void Layout::endGroup() {
  Element& group = elements_[open_.back().position];
  group.width = totalWidth_ - open_.back().widthBefore;
  group.link = elements_.size();
  open_.pop_back();
  add({.kind = Kind::End, .breaks = group.breaks});
}

/// The group must fit together with what follows it, up to the next place where the line can end.
bool Layout::fits(const Element& group) const {
  size_t end = (lineBreaks_ > 0 ? depth_ * kIndentWidth : column_) + group.width;
  for (size_t at = group.link; at < elements_.size() && end <= width_; ++at) {
    const Element& next = elements_[at];
    if (next.kind == Kind::Line || next.kind == Kind::HardLine || (next.breaks && !next.text.empty())) break;
    if (next.kind != Kind::Begin) end += next.kind == Kind::Comma ? 1 : next.width;
  }
  return end <= width_;
}

void Layout::endLine(int breaks) { lineBreaks_ = std::max(lineBreaks_, breaks); }

void Layout::write(const Element& text) {
  if (text.kind == Kind::Text && lineBreaks_ > 0) {
    for (int i = 0; i < lineBreaks_ && !output_.empty(); ++i) output_ += lineEnding_;
    column_ = depth_ * kIndentWidth;
    output_.append(column_, ' ');
  } else if (text.kind == Kind::Text && blank_) {
    output_ += ' ';
  }
  output_ += text.text;
  column_ = text.width + (text.breaks ? 0 : column_);
  lineBreaks_ = 0;
  blank_ = false;
}

void Layout::flush() {
  for (const Element& element : elements_) {
    switch (element.kind) {
      case Kind::Text:
      case Kind::Verbatim:
        write(element);
        break;
      case Kind::Space:
        blank_ = true;
        column_ += element.width;
        break;
      case Kind::Line:
        if (broken_.back()) endLine(1);
        blank_ |= element.width != 0;
        column_ += element.width;
        break;
      case Kind::HardLine:
        endLine(1);
        break;
      case Kind::BlankLine:
        if (lineBreaks_ > 0) endLine(2);
        break;
      case Kind::Comma:
        if (broken_.back()) write({.kind = Kind::Verbatim, .width = 1, .text = ","});
        break;
      case Kind::Begin:
        broken_.push_back(element.breaks || (broken_.back() && !fits(element)));
        break;
      case Kind::End:
        broken_.pop_back();
        break;
      case Kind::Indent:
        ++depth_;
        break;
      case Kind::Dedent:
        --depth_;
        break;
      case Kind::Anchor:
        anchors_.push_back({element.link, output_.size()});
        break;
    }
  }
  elements_.clear();
}

std::string Layout::finish() {
  flush();
  if (!output_.empty()) output_ += lineEnding_;
  return std::move(output_);
}

}  // namespace baton::formatter
