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

}  // namespace baton
