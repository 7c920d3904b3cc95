// What a lint rule is. Each file `rules/NAME.cpp` defines `Rule rules::NAME_rule()`.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

class LintContext;

enum class RuleGroup : uint8_t { Bugs, Numerics, Profile, Waste, Tvm };
inline constexpr std::string_view kRuleGroupNames[] = {"bugs", "numerics", "profile", "waste", "tvm"};

/// Safe fixes run on save and on commit, while a model may be half edited. So a safe fix changes only how the
/// program is spelled: it keeps every call, what each call reads, and the comments.
enum class Safety : uint8_t { Safe, Unsafe };

struct Rule {
  std::string_view name;
  RuleGroup group;
  /// One sentence on what it finds.
  std::string_view summary;
  std::string_view why;
  /// What its fix does, and whether that is safe; empty if it has none.
  std::string_view fix;
  /// Whole programs: one that the rule reports, and one that it does not.
  std::string_view bad;
  std::string_view good;
  /// The `baton.toml` that the two need, if any.
  std::string_view config;
  void (*check)(LintContext&);
  std::optional<RuleGroup> alsoIn;

  bool isIn(RuleGroup other) const { return group == other || alsoIn == other; }
  bool isDefault() const {
    return isIn(RuleGroup::Bugs) || isIn(RuleGroup::Numerics) || isIn(RuleGroup::Profile);
  }
};

/// By group, then by name.
const std::vector<Rule>& allRules();
const Rule* findRule(std::string_view name);

/// A section of Markdown, which also reads well as plain text.
std::string renderRule(const Rule& rule);

}  // namespace baton
