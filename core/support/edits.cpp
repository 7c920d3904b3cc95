#include "core/support/edits.h"

#include <algorithm>

#include "core/support/error.h"

namespace baton {

std::string applyEdits(std::string_view text, std::vector<TextEdit> edits) {
  std::stable_sort(edits.begin(), edits.end(),
                   [](const TextEdit& a, const TextEdit& b) { return a.range < b.range; });
  std::string result;
  size_t copied = 0;
  for (const TextEdit& edit : edits) {
    BATON_CHECK(copied <= edit.range.begin && edit.range.end <= text.size(), "edits do not overlap");
    result.append(text.substr(copied, edit.range.begin - copied)).append(edit.text);
    copied = edit.range.end;
  }
  return result.append(text.substr(copied));
}

TextEdit editBetween(std::string_view before, std::string_view after) {
  const size_t prefix =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end()).first - before.begin();
  const size_t begin = before.substr(0, prefix).rfind('\n') + 1;
  const size_t suffix =
      std::mismatch(before.rbegin(), before.rend() - begin, after.rbegin(), after.rend() - begin).first -
      before.rbegin();
  const size_t lineEnd = before.find('\n', before.size() - suffix);
  const size_t kept = lineEnd == std::string_view::npos ? 0 : before.size() - lineEnd - 1;
  return {{static_cast<uint32_t>(begin), static_cast<uint32_t>(before.size() - kept)},
          std::string(after.substr(begin, after.size() - kept - begin))};
}

}  // namespace baton
