#include "core/analysis/padding.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

Expr absorbPad(const Call& call) {
  const Call* pad = asCallAmong(call.arg(0), {"nn.pad"});
  const std::optional<Attrs> changes = pad ? foldedPadding(call, *pad, pad->arg(1)) : std::nullopt;
  return changes ? withData(call, pad->arg(0), *changes) : Expr();
}

}  // namespace

Pass foldExplicitPadding() {
  return rewritePass(
      {"FoldExplicitPadding",
       0,
       {},
       "Moves an `nn.pad` into the convolution or pooling that would pad with the same value."},
      {onCalls(operatorsWhere(canAbsorbPadding), absorbPad)});
}

}  // namespace baton::passes
