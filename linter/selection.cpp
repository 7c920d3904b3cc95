#include "linter/selection.h"

#include <algorithm>

#include "project/explanations.h"

namespace baton {
namespace {

using Words = std::vector<std::string>;

Words checked(const Words& words) {
  for (const std::string& word : words) {
    if (!isSelector(word)) throw Error("there is no rule `{}`; {}", word, adviceOnSelector(word));
  }
  return words;
}

Words checked(std::span<const Setting> settings, const Config& config) {
  Words words;
  for (const Setting& setting : settings) {
    words.push_back(setting.text);
    if (isSelector(setting.text)) continue;
    throw ConfigError({.code = "invalid-configuration",
                       .message = strFormat("there is no rule `{}`", setting.text),
                       .range = setting.range,
                       .help = adviceOnSelector(setting.text)},
                      config.file);
  }
  return words;
}

void append(Words& words, const Words& more) { words.insert(words.end(), more.begin(), more.end()); }

/// How closely the words name the rule: 0 not at all, then by `all`, by a group, and by its own name.
constexpr int kByName = 3;
int closeness(const Words& words, const Rule& rule) {
  int best = 0;
  for (const std::string& word : words) {
    if (selects(word, rule)) best = std::max(best, word == rule.name ? kByName : word == "all" ? 1 : 2);
  }
  return best;
}

Severity severityOf(const Rule& rule, const Config& config) {
  Severity severity = Severity::Warning;
  int best = 0;
  for (const auto& [selector, given] : config.lint.severities) {
    const int close = closeness({selector.text}, rule);
    if (close > 0 && close >= best) severity = given;
    best = std::max(best, close);
  }
  return severity;
}

}  // namespace

bool selects(std::string_view selector, const Rule& rule) {
  if (selector == rule.name || selector == "all" || selector == "ALL") return true;
  if (selector == "default") return rule.isDefault();
  const auto* group = std::find(std::begin(kRuleGroupNames), std::end(kRuleGroupNames), selector);
  return group != std::end(kRuleGroupNames) && rule.isIn(static_cast<RuleGroup>(group - kRuleGroupNames));
}

bool isSelector(std::string_view word) {
  return findExplanation(word) || std::any_of(allRules().begin(), allRules().end(),
                                              [&](const Rule& rule) { return selects(word, rule); });
}

std::string adviceOnSelector(std::string_view word) {
  Words known(std::begin(kRuleGroupNames), std::end(kRuleGroupNames));
  for (const Rule& rule : allRules()) known.emplace_back(rule.name);
  const auto close = closestMatch(word, known);
  return close ? strFormat("did you mean `{}`?", *close) : "`baton rule` lists them";
}

Selection selectRules(const Config& config, const std::string& path, const LintOptions& options) {
  Words wanted = config.lint.select ? checked(*config.lint.select, config) : Words{"default"};
  append(wanted, checked(config.lint.extendSelect, config));
  const Words unwanted = checked(config.lint.ignore, config);
  for (const auto& entry : config.lint.severities) checked({&entry.first, 1}, config);

  Words asked = checked(options.select.value_or(Words())), refused = checked(options.ignore), refusedHere;
  append(asked, checked(options.extendSelect));
  for (const LintSettings::PerFile& entry : config.lint.perFileIgnores) {
    const Words words = checked(entry.rules, config);
    if (config.matches(entry.pattern, path)) append(refusedHere, words);
  }

  Selection selection;
  for (const Rule& rule : allRules()) {
    // The command line decides if it mentions the rule; at each level, the closer mention does.
    int pro = closeness(asked, rule), contra = closeness(refused, rule);
    if (pro == 0 && contra == 0 && !options.select) {
      pro = closeness(wanted, rule);
      contra = closeness(unwanted, rule);
    }
    if (pro > contra && closeness(refusedHere, rule) == 0)
      selection.rules.push_back({&rule, severityOf(rule, config), pro == kByName});
  }
  for (const Words& words : {unwanted, refused, refusedHere}) append(selection.ignoredWarnings, words);
  return selection;
}

}  // namespace baton
