#include <algorithm>

#include "core/passes/manager/context.h"
#include "core/passes/model_statistics.h"
#include "linter/expanded_program.h"
#include "linter/layers.h"
#include "project/profile.h"

namespace baton::rules {
namespace {

std::set<std::string> inputsOf(const Program& program, const Function& main) {
  const std::vector<StoredParameter> weights = storedParameters(program);
  if (weights.empty()) return likelyInputs(main);
  std::set<std::string> inputs;
  for (const Expr& param : main.params()) inputs.insert(param->as<Var>().name);
  for (const StoredParameter& weight : weights) inputs.erase(weight.param->name);
  return inputs;
}

void checkWeights(LintContext& ctx, const FunctionStatistics& statistics, int64_t budget) {
  double sum = 0;
  const auto first = std::ranges::find_if(statistics.layers, [&](const LayerStatistics& layer) {
    return (sum += layer.parameterBytes) > static_cast<double>(budget);
  });
  if (first == statistics.layers.end()) return;
  const LayerStatistics& largest =
      *std::ranges::max_element(statistics.layers, {}, &LayerStatistics::parameterBytes);
  Finding finding = ctx.report(ctx.head(*first->node),
                               "the weights take {:.0f} bytes, and pass the profile's {} at this `{}`",
                               statistics.parameterBytes, budget, first->operation);
  if (&largest != &*first)
    finding.label(ctx.head(*largest.node),
                  strFormat("the largest layer, with {:.0f} bytes", largest.parameterBytes));
}

void checkActivations(LintContext& ctx, const MemoryPeak& peak, const Function& main, int64_t budget) {
  if (peak.bytes <= static_cast<double>(budget)) return;
  const bool isExact = peak.formula.isConstant();
  ctx.report(ctx.head(peak.layer ? *peak.layer : main),
             "activations take {}{:.0f} bytes here, and the profile allows {}", isExact ? "" : "at least ",
             peak.bytes, budget)
      .help("this is the peak; `baton stats` gives the size of each layer's result");
}

void check(LintContext& ctx) {
  const Profile* profile = ctx.program.config->profile.get();
  const Function* main = ctx.program.module.findFunction("main");
  if (!profile || !(profile->weightBytes || profile->activationBytes) || !main) return;
  const Module* module = expandedModule(ctx);
  if (!module) return;
  FunctionStatistics statistics;
  // Passes in the linter's own context would drop the analyses that the other rules hold.
  PassContext().within(
      [&] { statistics = passes::modelStatistics(*module, "main", inputsOf(ctx.program, *main)); });
  if (profile->weightBytes) checkWeights(ctx, statistics, *profile->weightBytes);
  if (profile->activationBytes) checkActivations(ctx, statistics.peak, *main, *profile->activationBytes);
}

}  // namespace

Rule profile_memory_rule() {
  return {
      .name = "profile-memory",
      .group = RuleGroup::Profile,
      .summary = "The weights or the activations of `@main` take more memory than the profile allows.",
      .why =
          "The sizes are those of `baton stats`. The finding stands on the layer whose weights no longer "
          "fit, "
          "or on the one at which activations peak. An open extent counts as 1.",
      .bad = R"(def @main(%x: Tensor[(1, 64), int8], %w: Tensor[(32, 64), int8]) {
  nn.dense(%x, %w, out_dtype="int32")
})",
      .good = R"(def @main(%x: Tensor[(1, 64), int8], %w: Tensor[(8, 64), int8]) {
  nn.dense(%x, %w, out_dtype="int32")
})",
      .config = R"([profile]
weight-bytes = 1_000
activation-bytes = 256)",
      .check = check,
  };
}

}  // namespace baton::rules
