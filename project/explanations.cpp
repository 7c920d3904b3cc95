#include "project/explanations.h"

#include <algorithm>

#include "core/support/strings.h"

namespace baton {

const Explanation* findExplanation(std::string_view code) {
  const std::span<const Explanation> all = allExplanations();
  const auto found =
      std::find_if(all.begin(), all.end(), [&](const Explanation& entry) { return entry.code == code; });
  return found == all.end() ? nullptr : &*found;
}

std::string renderExplanation(const Explanation& explanation) {
  std::string text =
      strFormat("## {}\n\n{}\n\n{}\n", explanation.code, explanation.summary, explanation.details);
  if (!explanation.bad.empty())
    text += strFormat("\nThis is reported:\n\n```relay\n{}\n```\n", explanation.bad);
  if (!explanation.good.empty()) text += strFormat("\nThis is not:\n\n```relay\n{}\n```\n", explanation.good);
  return text;
}

}  // namespace baton
