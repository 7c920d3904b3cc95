// Patience diff: it pairs the lines that are unique in both texts, so it stays fast when every line changed.
#include "core/support/line_diff.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <vector>

#include "core/support/strings.h"

namespace baton {
namespace {

using Lines = std::vector<std::string_view>;

constexpr size_t kContext = 3;
constexpr int kMaxRounds = 8;

Lines splitLines(std::string_view text) {
  Lines lines;
  for (; !text.empty(); text.remove_prefix(lines.back().size()))
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

/// The longest run of the pairs, which rise in `before`, that also rises in `after`.
std::vector<LinePair> longestRising(const std::vector<LinePair>& pairs) {
  std::vector<size_t> tails, previous(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    auto pile = std::partition_point(tails.begin(), tails.end(),
                                     [&](size_t tail) { return pairs[tail].after < pairs[i].after; });
    if (pile != tails.begin()) previous[i] = pile[-1];
    *(pile == tails.end() ? tails.emplace(pile) : pile) = i;
  }
  std::vector<LinePair> run(tails.size());
  for (size_t k = run.size(), at = tails.empty() ? 0 : tails.back(); k-- > 0; at = previous[at])
    run[k] = pairs[at];
  return run;
}

struct Differ {
  Lines before;
  Lines after;
  std::vector<LineChange> changes;

  std::vector<LinePair> uniquePairs(const LineChange& part) const {
    std::unordered_map<std::string_view, std::pair<LinePair, size_t>> counts;
    for (size_t i = part.begin.before; i < part.end.before; ++i) ++counts[before[i]].first.before;
    for (size_t i = part.begin.after; i < part.end.after; ++i) {
      auto& [count, position] = counts[after[i]];
      ++count.after;
      position = i;
    }
    std::vector<LinePair> pairs;
    for (size_t i = part.begin.before; i < part.end.before; ++i) {
      const auto& [count, position] = counts[before[i]];
      if (count.before == 1 && count.after == 1) pairs.push_back({i, position});
    }
    return pairs;
  }

  void compare(LineChange part, int round) {
    auto& [begin, end] = part;
    const auto bothHaveLines = [&part] {
      return part.begin.before < part.end.before && part.begin.after < part.end.after;
    };
    while (bothHaveLines() && before[begin.before] == after[begin.after])
      begin = {begin.before + 1, begin.after + 1};
    while (bothHaveLines() && before[end.before - 1] == after[end.after - 1])
      end = {end.before - 1, end.after - 1};
    const std::vector<LinePair> pairs =
        bothHaveLines() && round < kMaxRounds ? longestRising(uniquePairs(part)) : std::vector<LinePair>();
    for (const LinePair pair : pairs) {
      compare({begin, pair}, round + 1);
      begin = {pair.before + 1, pair.after + 1};
    }
    if (!pairs.empty()) return compare(part, round + 1);
    if (begin.before < end.before || begin.after < end.after) changes.push_back(part);
  }

  static void appendLines(std::string& diff, char mark, const Lines& lines, size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      diff.append(1, mark).append(lines[i]);
      if (!lines[i].ends_with('\n')) diff += "\n\\ No newline at end of file\n";
    }
  }

  void appendHunk(std::string& diff, std::span<const LineChange> hunk) const {
    const LinePair first = hunk.front().begin, last = hunk.back().end;
    const size_t lead = std::min(kContext, first.before),
                 tail = std::min(kContext, before.size() - last.before);
    const auto extent = [&](size_t begin, size_t end) {
      const size_t count = end - begin + lead + tail;
      return strFormat("{},{}", begin - lead + (count != 0), count);
    };
    diff += strFormat("@@ -{} +{} @@\n", extent(first.before, last.before), extent(first.after, last.after));
    size_t at = first.before - lead;
    for (const LineChange& change : hunk) {
      appendLines(diff, ' ', before, at, change.begin.before);
      appendLines(diff, '-', before, change.begin.before, change.end.before);
      appendLines(diff, '+', after, change.begin.after, change.end.after);
      at = change.end.before;
    }
    appendLines(diff, ' ', before, at, at + tail);
  }
};

}  // namespace

std::vector<LineChange> changedLines(Lines before, Lines after) {
  Differ differ{std::move(before), std::move(after)};
  differ.compare({{}, {differ.before.size(), differ.after.size()}}, 0);
  return std::move(differ.changes);
}

std::string unifiedDiff(std::string_view before, std::string_view after, std::string_view nameBefore,
                        std::string_view nameAfter) {
  if (before == after) return {};
  Differ differ{splitLines(before), splitLines(after)};
  differ.compare({{}, {differ.before.size(), differ.after.size()}}, 0);
  const std::span<const LineChange> changes = differ.changes;
  std::string diff = strFormat("--- {}\n+++ {}\n", nameBefore, nameAfter);
  for (size_t first = 0, next = 1; first < changes.size(); ++next) {
    if (next < changes.size() && changes[next].begin.before - changes[next - 1].end.before <= 2 * kContext)
      continue;
    differ.appendHunk(diff, changes.subspan(first, next - first));
    first = next;
  }
  return diff;
}

}  // namespace baton
