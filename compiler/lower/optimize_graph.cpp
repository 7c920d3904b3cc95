#include "compiler/lower/batch_steps.h"
#include "compiler/lower/constant_arguments.h"
#include "compiler/lower/pipeline.h"
#include "compiler/schedule/cpu/contract.h"
#include "core/ir/traverse.h"
#include "core/passes/pipeline.h"
#include "core/passes/transforms.h"

namespace baton {
namespace {

/// A bank of short filters does less work than a processor would to transpose its result.
bool isShallow(const Call& convolution) {
  const Type weight = convolution.arg(1)->type();
  return convolution.op->name.starts_with("nn.conv") &&
         convolution.read().text("kernel_layout").starts_with("OI") &&
         !convolution.op->findAttr("output_padding") && convolution.read().integer("groups") == 1 &&
         weight.dtype() == kFloat32 && weight.isStatic() &&
         convolution.type().shape().back() >= schedule::kLongRow &&
         elementCount(std::span(weight.shape()).subspan(1)) <= schedule::kShallowDepth;
}

bool wantsChannelsLast(const Module& module, Device device) {
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      const Call* call = node->tryAs<Call>();
      if (call && call->op->findAttr("kernel_layout") && (device != Device::Cpu || !isShallow(*call)))
        return true;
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
  if (wantsChannelsLast(module, options.device))
    module = passes::convertLayout(passes::channelsLast(""))(module);
  module = batchRecurrentSteps(passes::simplifyExpr()(module));
  if (options.device == Device::Cpu) return module;
  // One large launch fills a GPU better. Joining only two layers would cost the launch that it saves, since
  // what follows them can no longer be fused.
  constexpr int kFewestBranches = 3;
  return passes::combineParallelDense(kFewestBranches, true)(module);
}

}  // namespace baton
