#include "linter/rule.h"

#include <algorithm>
#include <tuple>

#include "core/support/strings.h"
#include "project/explanations.h"

namespace baton {

namespace rules {
#define BATON_ENTRY(file) Rule file##_rule();
#include "rules.inc"
#undef BATON_ENTRY
}  // namespace rules

const std::vector<Rule>& allRules() {
  static const std::vector<Rule> kRules = [] {
    std::vector<Rule> all{
#define BATON_ENTRY(file) rules::file##_rule(),
#include "rules.inc"  // NOLINT(readability-duplicate-include)
#undef BATON_ENTRY
    };
    std::sort(all.begin(), all.end(), [](const Rule& a, const Rule& b) {
      return std::tie(a.group, a.name) < std::tie(b.group, b.name);
    });
    return all;
  }();
  return kRules;
}

const Rule* findRule(std::string_view name) {
  const auto found =
      std::find_if(allRules().begin(), allRules().end(), [&](const Rule& rule) { return rule.name == name; });
  return found == allRules().end() ? nullptr : &*found;
}

std::string renderRule(const Rule& rule) {
  std::vector<std::string_view> groups{kRuleGroupNames[static_cast<size_t>(rule.group)]};
  if (rule.alsoIn) groups.push_back(kRuleGroupNames[static_cast<size_t>(*rule.alsoIn)]);
  std::string details =
      strFormat("{}\n\n- Group: `{}`; {} by default.\n- Fix: {}", rule.why, join(groups, "` and `"),
                rule.isDefault() ? "on" : "off", rule.fix.empty() ? "none." : rule.fix);
  if (!rule.config.empty())
    details += strFormat("\n\nWith this `baton.toml`:\n\n```toml\n{}\n```", rule.config);
  return renderExplanation({rule.name, rule.summary, details, rule.bad, rule.good});
}

}  // namespace baton
