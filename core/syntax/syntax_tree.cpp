#include "core/syntax/syntax_tree.h"

#include <algorithm>
#include <utility>

#include "core/syntax/lexical.h"
#include "core/syntax/parse.h"
#include "core/syntax/raw_names.h"

namespace baton {
namespace {

ParsedText parse(std::string_view text) {
  if (const std::optional<size_t> fault = findEncodingFault(text)) {
    const auto at = static_cast<uint32_t>(*fault);
    return refusedText(text, {SyntaxFault::Kind::Unreadable, {at, at + 1}});
  }
  const std::optional<std::string> masked = maskRawNames(text);
  return parseInRuns(masked ? *masked : text);
}

std::string_view linesAround(std::string_view text, SourceRange range) {
  const size_t begin = text.substr(0, range.begin).rfind('\n') + 1;
  return text.substr(begin, text.find('\n', range.end) - begin);
}

}  // namespace

SyntaxNode SyntaxNode::find(SyntaxKind kind) const {
  for (const SyntaxNode node : *this) {
    if (node.kind() == kind) return node;
  }
  return {};
}

SyntaxNode SyntaxNode::lastChild() const {
  SyntaxNode last;
  for (const SyntaxNode node : *this) last = node;
  return last;
}

size_t SyntaxNode::childCount() const {
  size_t count = 0;
  for (Iterator at = begin(); at != end(); ++at) ++count;
  return count;
}

SyntaxNode SyntaxNode::annotation() const {
  const SyntaxNode last = lastChild();
  const bool isType =
      !last.is(SyntaxKind::Local) && !last.is(SyntaxKind::Dictionary) && !last.is(SyntaxKind::Parameters);
  return isType ? last : SyntaxNode();
}

SyntaxNode SyntaxNode::parent() const {
  for (const SyntaxRecord* record = record_; record != tree_->records().data();) {
    --record;
    if (record + record->size > record_) return {tree_, record};
  }
  return {};
}

SyntaxTree::SyntaxTree(std::string text) : text_(std::move(text)), parsed_(parse(text_)) {}

void SyntaxTree::edit(SourceRange range, std::string_view replacement) {
  const bool touchesRawName = mayBindRawNames(linesAround(text_, range));
  text_.replace(range.begin, range.end - range.begin, replacement);
  // A raw name's binder changes how distant text reads.
  if (touchesRawName || mayBindRawNames(text_) || !reparseEdit(text_, parsed_, range, replacement.size()))
    parsed_ = parse(text_);
}

std::vector<SyntaxNode> SyntaxTree::pathTo(uint32_t offset) const {
  std::vector<SyntaxNode> path;
  for (SyntaxNode next = root(); next;) {
    path.push_back(std::exchange(next, {}));
    for (const SyntaxNode child : path.back()) {
      if (child.range().begin > offset) break;
      if (child.range().end >= offset) next = child;
    }
  }
  return path;
}

SyntaxNode SyntaxTree::nodeWithRange(SourceRange range) const {
  const std::span<const SyntaxRecord> all = records();
  auto at = std::partition_point(
      all.begin(), all.end(), [&](const SyntaxRecord& record) { return record.range.begin <= range.begin; });
  while (at != all.begin() && (--at)->range.begin == range.begin) {
    if (at->range.end == range.end) return {this, &*at};
  }
  return {};
}

}  // namespace baton
