#include <algorithm>

#include "core/ops/dialect_operators.h"
#include "linter/layers.h"
#include "project/profile.h"

namespace baton::rules {
namespace {

void checkAll(LintContext& ctx, const Profile& profile, const std::vector<Layers::Layer>& layers) {
  for (const Layers::Layer& layer : layers) {
    const Call& call = *layer.call;
    const bool isTyped = call.type() && !call.type().contains(TypeKind::Unknown);
    if (!profile.requirements.contains(call.op->name) || !(isDialectCall(call) ? isTyped : ctx.isSound(call)))
      continue;
    for (const RelationError& unmet : profile.unmetRequirements(call))
      ctx.report(ctx.head(call), "{} does not fit the profile: {}", layer, unmet.message);
  }
}

void check(LintContext& ctx) {
  const Profile* profile = ctx.program.config->profile.get();
  if (!profile || profile->requirements.empty()) return;
  Layers layers(ctx);
  checkAll(ctx, *profile, layers.written());
  const auto isOnRelays = [](const auto& entry) { return !entry.first.starts_with(kDialectPrefix); };
  if (std::ranges::any_of(profile->requirements, isOnRelays))
    checkAll(ctx, *profile, layers.ofNodes().value_or(std::vector<Layers::Layer>()));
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
