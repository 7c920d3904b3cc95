// Parsing again only what an edit touched. Between two items that end cleanly the parser's state is always
// the same, so the items between two such places can be parsed alone and spliced in.
#include <algorithm>

#include "core/syntax/parse.h"

namespace baton {
namespace {

/// To repair a mistake the scanner looks ahead by `kLookAhead` characters, which is fewer than this many
/// nodes.
constexpr size_t kReach = 1400;

/// Replaces `[from, to)` of the vector.
template <class T>
void replaceItems(std::vector<T>& items, size_t from, size_t to, const std::vector<T>& fresh) {
  const size_t common = std::min(to - from, fresh.size());
  std::copy_n(fresh.begin(), common, items.begin() + from);
  items.erase(items.begin() + from + common, items.begin() + to);
  items.insert(items.begin() + from + common, fresh.begin() + common, fresh.end());
}

class Reparser {
 public:
  Reparser(std::string_view text, ParsedText& parsed, SourceRange replaced, uint32_t length)
      : text_(text),
        parsed_(parsed),
        records_(parsed.records),
        replaced_(replaced),
        shift_(length - (replaced.end - replaced.begin)) {}

  bool reparse() {
    if (records_.front().broken) return false;
    findAncestors();
    findEarliestAffected();
    if (reparseHead()) return true;
    for (; !ancestors_.empty(); ancestors_.pop_back()) {
      const SyntaxRecord& list = records_[ancestors_.back()];
      const bool isList = list.kind == SyntaxKind::File ||
                          (list.kind == SyntaxKind::Block && !list.broken && list.range.begin < affected_);
      if (isList && reparseItems()) return true;
    }
    return false;
  }

 private:
  /// Some items of a list: their records, and the text from the end of the item before them.
  struct Span {
    size_t first = 0;
    size_t end = 0;
    SourceRange range;
    bool closes = false;
  };

  /// Stops at a chain: whether it is one depends on how far away its `)` is.
  void findAncestors() {
    for (size_t node = 0, end = records_.size(); node < end && records_[node].kind != SyntaxKind::Chain;) {
      const SourceRange range = records_[node].range;
      if (node == 0 || (range.begin < replaced_.begin && replaced_.end < range.end)) {
        ancestors_.push_back(node);
        end = node + records_[node].size;
        ++node;
      } else if (range.begin >= replaced_.end) {
        return;
      } else {
        node += records_[node].size;
      }
    }
  }

  size_t recordAt(uint32_t offset) const {
    return std::partition_point(records_.begin(), records_.end(),
                                [&](const SyntaxRecord& record) { return record.range.begin < offset; }) -
           records_.begin();
  }

  size_t faultAt(uint32_t offset) const {
    const std::vector<SyntaxFault>& faults = parsed_.faults;
    return std::partition_point(faults.begin(), faults.end(),
                                [&](const SyntaxFault& fault) { return fault.range.begin < offset; }) -
           faults.begin();
  }

  /// The repair of an earlier mistake may have looked at the text that was edited.
  void findEarliestAffected() {
    const size_t here = recordAt(replaced_.begin);
    const size_t fault = faultAt(records_[here - std::min(here, kReach)].range.begin);
    affected_ = std::min(replaced_.begin,
                         fault < parsed_.faults.size() ? parsed_.faults[fault].range.begin : replaced_.begin);
  }

  /// An edit to the name or signature of a function leaves its body alone.
  bool reparseHead() {
    if (ancestors_.size() < 2 || records_[ancestors_[1]].kind != SyntaxKind::FunctionDefinition) return false;
    const size_t definition = ancestors_[1], signature = definition + 2,
                 body = signature + records_[signature].size;
    const SourceRange head{records_[definition].range.begin, records_[body].range.begin};
    if (replaced_.end > head.end || records_[body].broken || affected_ <= head.begin) return false;
    // Faults after the head would be kept, but a missing token of the old head may lie at its very end.
    if (faultAt(head.end + 1) != faultAt(head.end) || replaced_.begin < records_[definition + 1].range.begin)
      return false;
    const std::string alone = std::string(text_.substr(head.begin, head.end + shift_ - head.begin)) + "{_}";
    std::optional<ParsedText> fresh = parseItems(alone, {0, static_cast<uint32_t>(alone.size())},
                                                 SyntaxKind::File, /*closes=*/false, kMaxSyntaxDepth);
    if (!fresh || !fresh->faults.empty() || fresh->records.front().size != fresh->records.size())
      return false;
    fresh->records.erase(fresh->records.end() - 2, fresh->records.end());
    fresh->records.erase(fresh->records.begin());
    const auto move = [&](SourceRange& place) { place = {place.begin + head.begin, place.end + head.begin}; };
    for (SyntaxRecord& record : fresh->records) move(record.range);
    for (SourceRange& comment : fresh->comments) move(comment);
    ancestors_.resize(2);
    records_[definition].broken = false;
    splice({definition + 1, body, head}, *fresh);
    return true;
  }

  /// The items from the last clean end before the affected text to the first one at or after record `least`.
  Span spanUpTo(size_t least) const {
    const size_t position = ancestors_.back();
    const SyntaxRecord& list = records_[position];
    Span span{position + 1, position + list.size, {list.range.begin + (position != 0), list.range.end}, true};
    for (size_t item = position + 1; item < position + list.size; item += records_[item].size) {
      const SyntaxRecord& record = records_[item];
      const bool isBefore = record.range.end < affected_;
      const bool isAfter = record.range.begin > replaced_.end && item >= least;
      if ((!isBefore && !isAfter) || !endsCleanly(record, parsed_.faults)) continue;
      if (isAfter) return {span.first, item + record.size, {span.range.begin, record.range.end}, false};
      span.first = item + record.size;
      span.range.begin = record.range.end;
    }
    return span;
  }

  bool reparseItems() {
    const SyntaxKind list = records_[ancestors_.back()].kind;
    const uint32_t maxDepth = kMaxSyntaxDepth - (ancestors_.size() - 1) + (list == SyntaxKind::Block);
    for (size_t least = 0, step = kReach, tries = 0; tries < 3; ++tries, step *= 2) {
      const Span span = spanUpTo(least);
      if (span.first == 1 && span.closes) return false;
      const uint32_t end = span.range.end + shift_;
      const std::optional<ParsedText> fresh =
          parseItems(text_, {span.range.begin, end}, list, span.closes, maxDepth);
      if (fresh &&
          (!mayLookBeyond(*fresh) || text_.find_first_not_of(" \t\r\n", end) == std::string_view::npos)) {
        splice(span, *fresh);
        return true;
      }
      if (span.closes) return false;
      least = span.end + step;
    }
    return false;
  }

  static bool mayLookBeyond(const ParsedText& fresh) {
    return !fresh.faults.empty() &&
           (fresh.records.size() < kReach ||
            fresh.faults.back().range.end >= fresh.records.end()[-kReach].range.begin);
  }

  void splice(const Span& span, const ParsedText& fresh) {
    const auto move = [shift = shift_](SourceRange& place) {
      place = {place.begin + shift, place.end + shift};
    };
    for (const size_t ancestor : ancestors_) {
      records_[ancestor].range.end += shift_;
      records_[ancestor].size += fresh.records.size() - (span.end - span.first);
    }
    for (size_t record = span.end; shift_ != 0 && record < records_.size(); ++record)
      move(records_[record].range);
    replaceItems(records_, span.first, span.end, fresh.records);

    std::vector<SourceRange>& comments = parsed_.comments;
    const auto commentAt = [&](uint32_t offset) {
      return std::lower_bound(comments.begin(), comments.end(), SourceRange{offset, 0}) - comments.begin();
    };
    const size_t firstComment = commentAt(span.range.begin), endComment = commentAt(span.range.end);
    std::for_each(comments.begin() + endComment, comments.end(), move);
    replaceItems(comments, firstComment, endComment, fresh.comments);

    const bool endsFile = span.closes && ancestors_.size() == 1;
    const size_t firstFault = faultAt(span.range.begin), endFault = faultAt(span.range.end + endsFile);
    for (size_t fault = endFault; fault < parsed_.faults.size(); ++fault) move(parsed_.faults[fault].range);
    replaceItems(parsed_.faults, firstFault, endFault, fresh.faults);
  }

  std::string_view text_;
  ParsedText& parsed_;
  std::vector<SyntaxRecord>& records_;
  SourceRange replaced_;
  /// How far the text after the edit moved, modulo 2^32.
  uint32_t shift_;
  /// The records around the edit, from the root inward.
  std::vector<size_t> ancestors_;
  /// Nothing that ends before this offset can parse differently now.
  uint32_t affected_ = 0;
};

}  // namespace

bool reparseEdit(std::string_view text, ParsedText& parsed, SourceRange replaced, uint32_t length) {
  return Reparser(text, parsed, replaced, length).reparse();
}

}  // namespace baton
