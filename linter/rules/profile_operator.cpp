#include "linter/layers.h"
#include "project/profile.h"

namespace baton::rules {
namespace {

void check(LintContext& ctx) {
  const Profile* profile = ctx.program.config->profile.get();
  if (!profile || !profile->operators) return;
  Layers layers(ctx);
  PointerSet reportedNodes;
  for (const Layers::Layer& layer : layers.judgedBy(*profile)) {
    const std::string_view name = layer.call->op->name;
    if (profile->operators->contains(name) || (layer.node && !reportedNodes.insert(layer.node))) continue;
    Finding finding = ctx.report(ctx.head(*layer.call), "{} is not among the profile's operators", layer);
    if (const std::string quantized = strFormat("qnn.{}", name.substr(name.rfind('.') + 1));
        profile->operators->contains(quantized))
      finding.help(strFormat("the profile has its quantised form, `{}`", quantized));
  }
}

}  // namespace

Rule profile_operator_rule() {
  return {
      .name = "profile-operator",
      .group = RuleGroup::Profile,
      .summary = "A layer uses an operator that the profile does not list.",
      .why =
          "The accelerator cannot run it, so it falls to the host or stops the build. Calls on weights alone "
          "do not count, since a compiler folds them.",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  tanh(%x)
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  nn.relu(%x)
})",
      .config = R"([profile]
operators = ["nn.dense", "nn.relu"])",
      .check = check,
  };
}

}  // namespace baton::rules
