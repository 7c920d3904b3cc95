#include "linter/dead_code.h"

#include <algorithm>
#include <utility>

#include "core/analysis/purity.h"

namespace baton {
namespace {

struct Unused {
  uint32_t position;
  SourceRange name;
  TextEdits erasure;
};

TextEdits erase(LintContext& ctx, std::vector<uint32_t> positions) {
  return ctx.editor.eraseDefinitions(std::move(positions),
                                     [&](const NameIndex::Definition& used) { return canDrop(ctx, used); });
}

/// No edits unless that deletes more than the separate fixes do, which leave what their bindings share. Those
/// would take a round of fixing for each step of a dead recurrence.
TextEdits eraseTogether(LintContext& ctx, const std::vector<Unused>& all) {
  std::vector<uint32_t> positions;
  size_t separately = 0;
  for (const Unused& unused : all) {
    positions.push_back(unused.position);
    separately += unused.erasure.size();
  }
  TextEdits edits = erase(ctx, std::move(positions));
  return edits.size() > separately ? edits : TextEdits();
}

}  // namespace

bool canDrop(LintContext& ctx, const NameIndex::Definition& binding) {
  auto& purity = ctx.analysis<Purity>();
  if (binding.kind == NameKind::Graph) return binding.node && purity.canDrop(binding.node);
  const Let* let = binding.node ? ctx.graph.letOf(*binding.node) : nullptr;
  if (!let || !purity.canDrop(let->value())) return false;
  if (purity.isPure(let->value())) return !usesSharedEffect(ctx.program.names, binding.declaration, purity);
  // Even a `%N` that only this value uses makes the effects of earlier lines run here.
  return std::ranges::none_of(
      usesWithin(ctx.program.names, binding.declaration), [&](const NameIndex::Use& use) {
        const NameIndex::Definition& used = ctx.definition(use.definition);
        return used.kind == NameKind::Graph && used.node && purity.holdsEffects(used.node);
      });
}

bool hasOwnEffect(LintContext& ctx, const Expr& value) {
  if (isDataflow(*value)) return false;
  auto& purity = ctx.analysis<Purity>();
  return value->is<Let>() ? !purity.canDrop(value) : purity.ownEffects(*value).writes;
}

void reportUnusedBindings(LintContext& ctx, std::span<const uint32_t> positions) {
  std::vector<Unused> all;
  for (const uint32_t position : positions) {
    const NameIndex::Definition& binding = ctx.definition(position);
    if (!ctx.isSuppressed(binding.range)) all.push_back({position, binding.range, erase(ctx, {position})});
  }
  std::sort(all.begin(), all.end(), [](const Unused& a, const Unused& b) { return a.name < b.name; });
  // Fixes are chosen in the order of the text, so the first finding carries this one.
  TextEdits together = eraseTogether(ctx, all);
  for (Unused& unused : all) {
    ctx.report(unused.name, "`{}` is never used", ctx.text(unused.name))
        .fix("remove all unused bindings", std::exchange(together, {}), Safety::Unsafe)
        .fix("remove the binding", std::move(unused.erasure), Safety::Unsafe);
  }
}

}  // namespace baton
