#include <unordered_map>
#include <utility>

#include "linter/context.h"

namespace baton::rules {
namespace {

/// `until` is the end of the next repeat of the same number.
void reportWithinFunction(LintContext& ctx, const NameIndex::Definition& repeat, uint32_t until) {
  const std::string token = ctx.editor.freshGraphToken();
  TextEdits edits = ctx.editor.rename(repeat.previous, token, {repeat.declaration.end, until});
  edits.front().range = repeat.range;
  ctx.report(repeat.range, "`{}` is bound again, and this binding is ignored", ctx.text(repeat.range))
      .label(ctx.definition(repeat.previous).range, "this one stays in force")
      .fix(strFormat("call it `{}` from here on", token), std::move(edits), Safety::Unsafe);
}

void reportAcrossFunctions(LintContext& ctx, uint32_t position, SourceRange first) {
  const SourceRange range = ctx.definition(position).range;
  const std::string token = ctx.editor.freshGraphToken();
  ctx.report(range, "`{}` is bound in an earlier function too, and TVM would use that value here",
             ctx.text(range))
      .label(first, "first bound here")
      .fix(strFormat("call it `{}`", token), ctx.editor.rename(position, token), Safety::Safe);
}

void check(LintContext& ctx) {
  const bool severalFunctions = ctx.graph.ofKind(ExprKind::Function).size() > 1;
  std::unordered_map<std::string_view, SourceRange> firstBindings;
  std::vector<uint32_t> repeats;
  for (const uint32_t position : ctx.definitions(NameKind::Graph)) {
    const NameIndex::Definition& binding = ctx.definition(position);
    if (binding.previous != NameIndex::kNoDefinition) {
      repeats.push_back(position);
    } else if (severalFunctions) {
      const auto [first, isNew] = firstBindings.try_emplace(ctx.text(binding.range), binding.range);
      if (!isNew) reportAcrossFunctions(ctx, position, first->second);
    }
  }
  std::unordered_map<uint32_t, uint32_t> nextRepeatEnds;
  for (auto position = repeats.rbegin(); position != repeats.rend(); ++position) {
    const NameIndex::Definition& repeat = ctx.definition(*position);
    uint32_t& until = nextRepeatEnds.try_emplace(repeat.previous, ~0U).first->second;
    reportWithinFunction(ctx, repeat, std::exchange(until, repeat.declaration.end));
  }
}

}  // namespace

Rule repeated_binding_rule() {
  return {
      .name = "repeated-binding",
      .group = RuleGroup::Bugs,
      .summary = "A `%N` is bound twice.",
      .why =
          "Within a function, the first binding stays in force and the second is silently ignored. TVM's "
          "table spans the whole file, so there a number that a second function binds again still means the "
          "first function's value.",
      .fix =
          "gives the second a new number. That is safe across functions, and unsafe within one, where later "
          "uses then mean the second.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = exp(%x);
  %0 = nn.relu(%0);
  tanh(%0)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = exp(%x);
  %1 = nn.relu(%0);
  tanh(%1)
})",
      .check = check,
      .alsoIn = RuleGroup::Tvm,
  };
}

}  // namespace baton::rules
