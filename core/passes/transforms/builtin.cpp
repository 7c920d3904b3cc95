#include "core/passes/pipeline.h"
#include "core/passes/transforms.h"
#include "core/types/infer.h"

namespace baton::passes {

Pass inferType() {
  return modulePass({"InferType", 0, {}, "Writes inferred parameter and result types as annotations."},
                    [](const Module& module, PassContext&) { return withSignatures(module); });
}

std::vector<Pass> builtinPasses() {
  return {
      inferType(),
      deadCodeElimination(),
      removeUnusedFunctions(),
      inlineMarked(),
      inlineCalls(),
      defuseOps(),
      toANormalForm(),
      toGraphNormalForm(),
      foldConstant(),
      dynamicToStatic(),
      eliminateCommonSubexpr(),
      simplifyInference(),
      simplifyExpr(),
      fastMath(),
      foldScaleAxis(),
      foldExplicitPadding(),
      canonicalizeOps(),
      convertLayout(),
      standardPipeline(),
  };
}

std::vector<PassOption> builtinOptions() {
  return {
      {"relay.ConvertLayout.layouts", "NHWC",
       "`NHWC` or `NCHW` for all convolutions and poolings, or a list such as "
       "`nn.conv2d=NHWC:HWIO,nn.max_pool2d=NHWC`."},
      {"relay.FoldConstant.fold_qnn", false, "Also folds quantized operators."},
      {"relay.FoldConstant.max_elements", int64_t{1} << 18,
       "The largest result that may be over twice the size of its arguments."},
      {"relay.RemoveUnusedFunctions.keep", "", "Globals to keep besides the entries, separated by commas."},
  };
}

}  // namespace baton::passes
