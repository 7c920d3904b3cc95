#include "compiler/lower/batch_steps.h"
#include "compiler/lower/constant_arguments.h"
#include "compiler/lower/pipeline.h"
#include "core/ir/traverse.h"
#include "core/passes/pipeline.h"
#include "core/passes/transforms.h"

namespace baton {
namespace {

bool hasConvolution(const Module& module) {
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (node->is<Call>() && node->as<Call>().op->findAttr("kernel_layout")) return true;
    }
  }
  return false;
}

}  // namespace

Module optimizeGraph(Module module, const CompileOptions& options, const std::vector<Symbol>& entries) {
  module = optimize(module, options.optLevel,
                    {.forCompilation = true, .fastMath = options.fastMath, .entries = entries});
  if (options.optLevel < 3) return module;
  module = inlineConstantArguments(std::move(module), entries);
  // With the channels last, every convolution is a matrix product over pixels and every window runs on whole
  // vectors. Weights keep their layout, since the schedules pack them from any. Pooling alone does not repay
  // the transposes.
  if (hasConvolution(module)) module = passes::convertLayout(passes::channelsLast(""))(module);
  module = batchRecurrentSteps(passes::simplifyExpr()(module));
  if (options.device == Device::Cpu) return module;
  // One large launch fills a GPU better. Joining only two layers would cost the launch that it saves, since
  // what follows them can no longer be fused.
  constexpr int kFewestBranches = 3;
  return passes::combineParallelDense(kFewestBranches, true)(module);
}

}  // namespace baton
