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
  /// The record, in the tree of that text, of the item that it follows; 0 if it has no place there.
  size_t follows = 0;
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

/// Takes the runs out of the text, and notes where each was.
std::string cutRuns(std::string_view text, std::span<Run> runs) {
  std::string rest;
  uint32_t copied = 0;
  for (Run& run : runs) {
    run.hole = rest.append(text.substr(copied, run.range.begin - copied)).size();
    run.follows = 0;
    copied = run.range.end;
  }
  return std::move(rest.append(text.substr(copied)));
}

bool isBinding(SyntaxKind kind) { return kind == SyntaxKind::LetBinding || kind == SyntaxKind::GraphBinding; }

/// Bindings parse alike in a file, a block and a chain, so for them it does not matter which was guessed.
bool holdsOnlyBindings(const Run& run) {
  const std::vector<SyntaxRecord>& records = run.parsed->records;
  for (size_t item = 0; item < records.size(); item += records[item].size) {
    if (!isBinding(records[item].kind)) return false;
  }
  return true;
}

/// Finds the items below `node` that runs follow.
void placeRuns(std::span<Run> runs, const ParsedText& outline, SyntaxNode node, bool isArgument,
               uint32_t depth) {
  if (depth >= kHalfDepth) return;
  const bool isList = node.is(SyntaxKind::File) || node.is(SyntaxKind::Block);
  // An argument or an `a;` starts a chain only if a `)` is near, and cutting out a run brings that nearer.
  bool isSureChain = node.is(SyntaxKind::Chain) && !isArgument;
  for (const SyntaxNode item : node) {
    placeRuns(runs, outline, item, node.is(SyntaxKind::Call), depth + 1);
    isSureChain &= isBinding(item.kind());
    if (!(isList || isSureChain) || !endsCleanly(*item.record(), outline.faults)) continue;
    const uint32_t end = item.range().end;
    auto run =
        std::partition_point(runs.begin(), runs.end(), [&](const Run& other) { return other.hole < end; });
    for (; run != runs.end() && run->hole == end && (run->list == node.kind() || holdsOnlyBindings(*run));
         ++run)
      run->follows = item.record() - outline.records.data();
  }
}

/// Leaves in the text the first run without a place at each hole, since the others may then follow its last
/// item. Says whether there was one.
bool dropMisplaced(std::vector<Run>& runs) {
  for (size_t i = 0; i < runs.size(); ++i) {
    const bool isFirst = i == 0 || runs[i - 1].hole != runs[i].hole || runs[i - 1].follows != 0;
    if (runs[i].follows == 0 && isFirst) runs[i].parsed.reset();
  }
  return std::erase_if(runs, [](const Run& run) { return !run.parsed; }) > 0;
}

/// Puts the runs back into the tree of the text that was left.
class Joiner {
 public:
  Joiner(const ParsedText& outline, std::span<Run> runs) : outline_(outline), runs_(runs) {
    size_t count = outline.records.size();
    for (const Run& run : runs) count += run.parsed->records.size();
    joined_.records.reserve(count + count / 16);
  }

  ParsedText join() {
    copy(0);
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

  void copy(size_t index) {
    const SyntaxRecord& source = outline_.records[index];
    const size_t position = joined_.records.size();
    joined_.records.push_back(source);
    joined_.records.back().range = restore(source.range);
    for (size_t child = index + 1; child < index + source.size; child += outline_.records[child].size) {
      copy(child);
      for (; next_ < runs_.size() && runs_[next_].follows == child; ++next_) {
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
    run.parsed = parseItems(text, run.range, run.list, /*closes=*/false, kHalfDepth);
    if (run.parsed && !run.parsed->faults.empty()) run.parsed.reset();
    if (run.parsed) run.parsed->records.shrink_to_fit();
  });
  // The repair of a mistake looks at the text after it, so the run after a faulty one stays in place too.
  for (size_t index = runs.size(); index-- > 1;) {
    if (!runs[index - 1].parsed) runs[index].parsed.reset();
  }
  std::erase_if(runs, [](const Run& run) { return !run.parsed; });

  constexpr int kMostTries = 3;
  for (int tries = 0; tries < kMostTries && !runs.empty(); ++tries) {
    const ParsedText outline = parseWithGrammar(cutRuns(text, runs));
    placeRuns(runs, outline, {nullptr, outline.records.data()}, /*isArgument=*/false, 0);
    if (dropMisplaced(runs)) continue;
    ParsedText joined = Joiner(outline, runs).join();
    joined.records.front().range = {0, static_cast<uint32_t>(text.size())};
    return joined;
  }
  return parseWithGrammar(text);
}

}  // namespace baton
