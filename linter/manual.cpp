#include "linter/manual.h"

#include "core/support/error.h"
#include "linter/rule.h"
#include "project/explanations.h"

namespace baton {
namespace {

std::string_view groupOf(const Rule& rule) { return kRuleGroupNames[static_cast<size_t>(rule.group)]; }

}  // namespace

std::string describeCode(std::string_view code) {
  if (const Explanation* explanation = findExplanation(code)) return renderExplanation(*explanation);
  if (const Rule* rule = findRule(code)) return renderRule(*rule);
  std::vector<std::string> known;
  for (const Explanation& explanation : allExplanations()) known.emplace_back(explanation.code);
  for (const Rule& rule : allRules()) known.emplace_back(rule.name);
  const auto close = closestMatch(code, known);
  throw Error("there is no diagnostic or rule `{}`; {}", code,
              close ? strFormat("did you mean `{}`?", *close) : "`baton explain` and `baton rule` list them");
}

std::string listDiagnostics() {
  std::string text;
  for (const Explanation& explanation : allExplanations())
    text += strFormat("{:24} {}\n", explanation.code, explanation.summary);
  return text;
}

std::string listRules() {
  std::string text;
  for (const Rule& rule : allRules())
    text += strFormat("{:30} {:9} {:4} {}\n", rule.name, groupOf(rule), rule.isDefault() ? "on" : "off",
                      rule.summary);
  return text;
}

std::string diagnosticsManual() {
  std::string text =
      "# Diagnostics\n\nEvery error and warning has a code, which `baton explain CODE` describes. This page "
      "is the output of\n"
      "`baton explain --all`. Lint findings are in [Rules](rules.md).\n";
  for (const Explanation& explanation : allExplanations()) text += "\n" + renderExplanation(explanation);
  return text;
}

std::string rulesManual() {
  std::string text =
      "# Rules\n\nThis page is the output of `baton rule --all`. [The linter](linter.md) says how to choose "
      "rules and apply\n"
      "their fixes.\n\n| Rule | Group | Default | Fix | Finds |\n|---|---|---|---|---|\n";
  for (const Rule& rule : allRules()) {
    text += strFormat("| [{0}](#{0}) | {1} | {2} | {3} | {4} |\n", rule.name, groupOf(rule),
                      rule.isDefault() ? "on" : "off", rule.fix.empty() ? "no" : "yes", rule.summary);
  }
  for (const Rule& rule : allRules()) text += "\n" + renderRule(rule);
  return text;
}

}  // namespace baton
