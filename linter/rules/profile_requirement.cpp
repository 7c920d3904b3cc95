#include "linter/layers.h"
#include "project/profile.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  const Profile* profile = ctx.program.config->profile.get();
  if (!profile || profile->requirements.empty()) return;
  const Layers layers(ctx);
  for (const Call* call : layers.calls()) {
    if (!profile->requirements.contains(call->op->name) || !ctx.isSound(*call)) continue;
    for (const RelationError& unmet : profile->unmetRequirements(*call))
      ctx.report(ctx.head(*call), "`{}` does not fit the profile: {}", call->op->name, unmet.message);
  }
}

}  // namespace

Rule profile_requirement_rule() {
  return {
      .name = "profile-requirement",
      .group = RuleGroup::Profile,
      .summary = "A layer does not meet one of the profile's `require` formulas.",
      .why =
          "Accelerators limit the sizes of kernels, strides and channels. A formula that depends on an open "
          "extent passes unless no size could meet it.",
      .bad = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 5, 5), float32]) {
  nn.conv2d(%x, %w)
})",
      .good = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32]) {
  nn.conv2d(%x, %w)
})",
      .config = R"([profile]
require."nn.conv2d" = ["weight.shape[2] <= 3"])",
      .check = check,
  };
}

}  // namespace baton::rules
