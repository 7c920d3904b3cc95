#include "core/support/strings.h"

#define FMT_HEADER_ONLY
#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace baton {
namespace {

/// Edit distance that ignores case and counts swapping two neighbours as one step.
size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1), previous(b.size() + 1), current(b.size() + 1);
  std::iota(previous.begin(), previous.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    current[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const bool same = std::tolower(static_cast<unsigned char>(a[i - 1])) ==
                        std::tolower(static_cast<unsigned char>(b[j - 1]));
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (same ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
    older.swap(previous);
    previous.swap(current);
  }
  return previous[b.size()];
}

}  // namespace

std::string strFormatList(std::string_view pattern, std::initializer_list<FormatArg> arguments) {
  fmt::dynamic_format_arg_store<fmt::format_context> store;
  for (const FormatArg& argument : arguments) {
    std::visit([&](const auto& value) { store.push_back(value); }, argument.value);
  }
  return fmt::vformat(pattern, store);
}

std::string counted(int64_t count, std::string_view noun) {
  return strFormat("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::optional<std::string> closestMatch(std::string_view word, std::span<const std::string> candidates) {
  constexpr size_t kLongestWord = 200;
  if (word.size() > kLongestWord) return std::nullopt;
  size_t limit = std::max<size_t>(1, word.size() / 3) + 1;
  std::optional<std::string> best;
  for (const std::string& candidate : candidates) {
    const size_t gap = std::max(word.size(), candidate.size()) - std::min(word.size(), candidate.size());
    if (gap >= limit || candidate == word) continue;
    if (const size_t distance = editDistance(word, candidate); distance < limit) {
      limit = distance;
      best = candidate;
    }
  }
  return best;
}

}  // namespace baton
