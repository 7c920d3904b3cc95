#include "core/passes/pipeline.h"

#include "core/passes/transforms.h"

namespace baton {

Pass standardPipeline(const PipelineOptions& options) {
  const bool compiling = options.forCompilation;
  std::vector<Pass> members = {
      passes::bindEffects(),
      // One graph without lets or calls lets every later pass see furthest.
      passes::removeUnusedFunctions(options.entries),
      passes::toGraphNormalForm(),
      passes::inlineCalls(compiling),
      passes::removeUnusedFunctions(options.entries),
      passes::deadCodeElimination(),
      passes::simplifyInference(compiling).atLevel(1),
      // Before folding, so that an unrolled loop's copies of one computation on weights fold once.
      passes::eliminateCommonSubexpr().atLevel(2),
      passes::dynamicToStatic(),
      passes::foldConstant(compiling),
      passes::simplifyExpr().atLevel(1),
      passes::foldExplicitPadding().atLevel(2),
      passes::foldScaleAxis(/*constantWeightsOnly=*/true),
  };
  if (options.fastMath) members.push_back(passes::fastMath(!compiling).atLevel(1));
  // The simplifications leave constants to fold, and equal values that were spelled differently.
  members.insert(members.end(), {passes::foldConstant(compiling), passes::eliminateCommonSubexpr()});
  return sequential(std::move(members), {.name = "Optimize", .summary = "The passes of `-O1` to `-O3`."});
}

}  // namespace baton
