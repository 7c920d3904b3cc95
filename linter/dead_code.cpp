#include "linter/dead_code.h"

#include "core/analysis/purity.h"

namespace baton {

Expr boundValue(const LintContext& ctx, const NameIndex::Definition& binding) {
  if (binding.kind == NameKind::Graph) return binding.node;
  const Let* let = binding.node ? ctx.graph.letOf(*binding.node) : nullptr;
  return let ? let->value() : Expr();
}

bool hasOwnEffect(LintContext& ctx, const Expr& value) {
  if (isDataflow(*value)) return false;
  auto& purity = ctx.analysis<Purity>();
  return value->is<Let>() ? !purity.canDrop(value) : purity.ownEffects(*value).writes;
}

TextEdits eraseDeadBinding(LintContext& ctx, uint32_t definition) {
  return ctx.editor.eraseBinding(definition, [&](const NameIndex::Definition& binding) {
    const Expr value = boundValue(ctx, binding);
    return value && ctx.analysis<Purity>().canDrop(value);
  });
}

}  // namespace baton
