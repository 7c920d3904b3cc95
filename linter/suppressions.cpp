#include "linter/suppressions.h"

#include <algorithm>

#include "linter/selection.h"

namespace baton {

Suppressions::Suppressions(const Program& program) {
  for (Directive& directive : findDirectives(*program.syntax)) {
    if (directive.kind != Directive::Kind::Ignore) continue;
    std::vector<bool> used(std::max<size_t>(1, directive.codes.size()));
    entries_.push_back({std::move(directive), std::move(used)});
  }
  std::stable_sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
    return a.directive.scope.begin < b.directive.scope.begin;
  });
  for (size_t i = 0; i < entries_.size(); ++i) {
    size_t outer = i;
    while (outer > 0 && entries_[outer - 1].directive.scope.end <= entries_[i].directive.scope.end)
      outer = outer_[outer - 1];
    outer_.push_back(outer);
  }
}

bool Suppressions::suppress(uint32_t offset, FunctionRef<bool(std::string_view)> names) {
  const auto startsBefore = [&](const Entry& entry) { return entry.directive.scope.begin <= offset; };
  for (size_t at = std::partition_point(entries_.begin(), entries_.end(), startsBefore) - entries_.begin();
       at > 0;) {
    auto& [directive, used] = entries_[at - 1];
    if (!directive.scope.contains(offset)) {
      at = outer_[at - 1];
      continue;
    }
    for (size_t i = 0; i < used.size(); ++i) {
      if (!names(directive.codes.empty() ? "" : directive.codes[i].text)) continue;
      used[i] = true;
      return true;
    }
    --at;
  }
  return false;
}

bool Suppressions::suppress(const Rule& rule, uint32_t offset) {
  // A comment that ignores everything would otherwise always hide that it is not needed.
  const bool onlyByName = rule.name == "unused-ignore";
  return suppress(offset, [&](std::string_view code) {
    return onlyByName ? code == rule.name : code.empty() || selects(code, rule);
  });
}

bool Suppressions::suppress(const Diagnostic& warning) {
  return suppress(warning.range.begin, [&](std::string_view code) { return code == warning.code; });
}

}  // namespace baton
