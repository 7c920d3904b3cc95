// Parsing a long text in pieces. A quick scan guesses where runs of items lie; each guess is then checked
// against the parse of the run and the parse of the text around it.
#include <algorithm>

#include "core/support/parallel.h"
#include "core/syntax/lexical.h"
#include "core/syntax/parse.h"

namespace baton {
namespace {

constexpr uint32_t kRunBytes = 16 << 10;
/// A run and the text around it may each nest this far.
constexpr uint32_t kHalfDepth = kMaxSyntaxDepth / 2;

struct Run {
  SourceRange range;
  SyntaxKind list;
  std::optional<ParsedText> parsed;
  /// Where it was cut out of the text that is left.
  uint32_t hole = 0;
};

std::vector<Run> guessRuns(std::string_view text) {
  std::vector<Run> runs;
  // For the file and each open brace: where the first item after the last run ends.
  std::vector<uint32_t> starts{0};
  for (size_t at = 0; at < text.size();) {
    const char c = text[at];
    at = c == '"' || c == '/' ? std::max(skipCommentOrString(text, at), at + 1) : at + 1;
    if (c == '{') starts.push_back(0);
    if (c == '}' && starts.size() > 1) starts.pop_back();
    if ((c != ';' && (c != '}' || starts.size() > 1)) || at >= text.size()) continue;
    if (text[at] != '\n' && text[at] != '\r' && text[at] != ' ') continue;
    uint32_t& start = starts.back();
    if (start != 0 && (runs.empty() || start >= runs.back().range.end)) {
      if (at - start < kRunBytes) continue;
      runs.push_back(
          {{start, static_cast<uint32_t>(at)}, starts.size() > 1 ? SyntaxKind::Block : SyntaxKind::File});
    }
    start = at;
  }
  return runs;
}

/// Puts the runs back into the tree of the text that was left.
class Joiner {
 public:
  Joiner(const ParsedText& outline, std::span<Run> runs) : outline_(outline), runs_(runs) {
    size_t count = outline.records.size();
    for (const Run& run : runs) count += run.parsed->records.size();
    joined_.records.reserve(count + count / 16);
  }

  /// Gives nothing if some run did not start between two items.
  std::optional<ParsedText> join() {
    copy(0, 0);
    if (next_ != runs_.size()) return std::nullopt;
    auto comment = outline_.comments.begin();
    for (const Run& run : runs_) {
      for (; comment != outline_.comments.end() && comment->begin < run.hole; ++comment)
        joined_.comments.push_back(restore(*comment));
      joined_.comments.insert(joined_.comments.end(), run.parsed->comments.begin(),
                              run.parsed->comments.end());
    }
    for (; comment != outline_.comments.end(); ++comment) joined_.comments.push_back(restore(*comment));
    joined_.faults = outline_.faults;
    for (SyntaxFault& fault : joined_.faults) fault.range = restore(fault.range);
    return std::move(joined_);
  }

 private:
  /// What begins at a hole comes after its run, and what ends there before it.
  SourceRange restore(SourceRange range) const {
    const auto shiftBefore = [&](uint32_t limit) {
      const auto after =
          std::partition_point(runs_.begin(), runs_.end(), [&](const Run& run) { return run.hole < limit; });
      return after == runs_.begin() ? 0 : after[-1].range.end - after[-1].hole;
    };
    return {range.begin + shiftBefore(range.begin + 1), range.end + shiftBefore(range.end)};
  }

  void copy(size_t index, uint32_t depth) {
    const SyntaxRecord& source = outline_.records[index];
    const size_t position = joined_.records.size();
    joined_.records.push_back(source);
    joined_.records.back().range = restore(source.range);
    for (size_t child = index + 1; child < index + source.size; child += outline_.records[child].size) {
      copy(child, depth + 1);
      const SyntaxRecord& item = outline_.records[child];
      for (; next_ < runs_.size() && runs_[next_].hole == item.range.end; ++next_) {
        if (runs_[next_].list != source.kind || depth >= kHalfDepth || !endsCleanly(item, outline_.faults))
          break;
        const std::vector<SyntaxRecord> records = std::move(runs_[next_].parsed->records);
        joined_.records.insert(joined_.records.end(), records.begin(), records.end());
      }
    }
    joined_.records[position].size = joined_.records.size() - position;
  }

  const ParsedText& outline_;
  std::span<Run> runs_;
  size_t next_ = 0;
  ParsedText joined_;
};

}  // namespace

ParsedText parseInRuns(std::string_view text) {
  std::vector<Run> runs = text.size() < 4 * kRunBytes ? std::vector<Run>() : guessRuns(text);
  runOnAllProcessors(runs.size(), [&](size_t index) {
    Run& run = runs[index];
    run.parsed = parseItems(text, run.range, run.list, false, kHalfDepth);
    if (run.parsed && !run.parsed->faults.empty()) run.parsed.reset();
    if (run.parsed) run.parsed->records.shrink_to_fit();
  });
  // The repair of a mistake looks at the text after it, so the run after a faulty one stays in place too.
  for (size_t index = runs.size(); index-- > 1;) {
    if (!runs[index - 1].parsed) runs[index].parsed.reset();
  }
  std::erase_if(runs, [](const Run& run) { return !run.parsed; });
  if (runs.empty()) return parseWithGrammar(text);

  std::string rest;
  uint32_t copied = 0;
  for (Run& run : runs) {
    run.hole = rest.append(text.substr(copied, run.range.begin - copied)).size();
    copied = run.range.end;
  }
  const ParsedText outline = parseWithGrammar(rest.append(text.substr(copied)));
  std::optional<ParsedText> joined = Joiner(outline, runs).join();
  if (!joined) return parseWithGrammar(text);
  joined->records.front().range = {0, static_cast<uint32_t>(text.size())};
  return std::move(*joined);
}

}  // namespace baton
