// Parsing part of a file or block on its own.
#include <algorithm>

#include "core/syntax/lexical.h"
#include "core/syntax/parse.h"

namespace baton {

bool endsCleanly(const SyntaxRecord& item, std::span<const SyntaxFault> faults) {
  using enum SyntaxKind;
  const bool isBinding = item.kind == GraphBinding || item.kind == LetBinding;
  // A binding whose `;` is inside a comment ends with its value.
  if (isBinding && SyntaxNode(nullptr, &item).lastChild().range().end == item.range.end) return false;
  const bool hasTerminator = isBinding || item.kind == ExpressionStatement ||
                             (item.kind >= FunctionDefinition && item.kind <= PrimDefinition);
  const auto fault = std::partition_point(faults.begin(), faults.end(), [&](const SyntaxFault& entry) {
    return entry.range.end < item.range.end;
  });
  return hasTerminator && !item.broken && (fault == faults.end() || fault->range.end != item.range.end);
}

std::optional<ParsedText> parseItems(std::string_view text, SourceRange range, SyntaxKind list, bool closes,
                                     uint32_t maxDepth) {
  const bool isBlock = list == SyntaxKind::Block;
  const std::string_view items = text.substr(range.begin, range.end - range.begin);
  if (findEncodingFault(items)) return std::nullopt;
  // A block needs its braces, and a result: `_` stands in for the rest of it.
  const std::string_view opening = isBlock ? "{" : range.begin > 0 ? " " : "";
  const std::string wrapped = std::string(opening).append(items).append(isBlock && !closes ? "\n_}" : "");
  ParsedText parsed = parseWithGrammar(wrapped, maxDepth);
  std::vector<SyntaxRecord>& records = parsed.records;
  if (records.front().broken) return std::nullopt;
  if (isBlock) {
    const SyntaxRecord& block = records[1];
    if (block.kind != SyntaxKind::Block || block.broken || block.range.end != wrapped.size())
      return std::nullopt;
  }
  records.erase(records.begin(), records.begin() + 1 + isBlock);
  if (!closes) {
    const size_t end = opening.size() + items.size();
    size_t last = 0;
    while (last < records.size() && records[last].range.end < end) last += records[last].size;
    if (last == records.size() || records[last].range.end != end ||
        !endsCleanly(records[last], parsed.faults))
      return std::nullopt;
    records.resize(last + records[last].size);
  }
  const uint32_t shift = range.begin - opening.size();
  const auto move = [shift](SourceRange& place) { place = {place.begin + shift, place.end + shift}; };
  for (SyntaxRecord& record : records) move(record.range);
  for (SourceRange& comment : parsed.comments) move(comment);
  for (SyntaxFault& fault : parsed.faults) move(fault.range);
  return parsed;
}

}  // namespace baton
