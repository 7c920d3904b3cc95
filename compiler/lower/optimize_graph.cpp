#include "compiler/gpu/combine_dense.h"
#include "compiler/lower/batch_steps.h"
#include "compiler/lower/pipeline.h"
#include "core/passes/pipeline.h"
#include "core/passes/transforms.h"

namespace baton {

Module optimizeGraph(Module module, const CompileOptions& options, const std::vector<Symbol>& entries) {
  module = optimize(module, options.optLevel,
                    {.forCompilation = true, .fastMath = options.fastMath, .entries = entries});
  if (options.optLevel < 3) return module;
  // With the channels last, every convolution is a matrix product over pixels and every window runs on whole
  // vectors. Weights keep their layout, since the schedules pack them from any.
  module = passes::convertLayout(passes::channelsLast(""))(module);
  module = batchRecurrentSteps(passes::simplifyExpr()(module));
  return options.device == Device::Cpu ? module : gpu::combineParallelDense(std::move(module));
}

}  // namespace baton
