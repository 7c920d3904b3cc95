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
      bindEffects(),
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
      lambdaLift(),
      etaExpand(),
      partialEvaluate(),
      fuseOps(),
      combineParallelDense(),
      combineParallelConv2D(),
      legalizeQnn(),
      fakeQuantizationToInteger(),
      toMixedPrecision(),
      mergeComposite(),
      annotateTarget(),
      mergeCompilerRegions(),
      partitionGraph(),
      undoPartition(),
      standardPipeline(),
  };
}

std::vector<PassOption> builtinOptions() {
  return {
      {"relay.ConvertLayout.layouts", "NHWC",
       "`NHWC` or `NCHW` for all convolutions and poolings, or a list such as "
       "`nn.conv2d=NHWC:HWIO,nn.max_pool2d=NHWC`."},
      {"relay.AnnotateTarget.target", "vendor", "The name of the compiler that takes the supported calls."},
      {"relay.AnnotateTarget.operators", "", "The operators that it supports, separated by commas."},
      {"relay.CombineParallel.min_branches", 3, "The fewest parallel layers that are worth combining."},
      {"relay.FuseOps.max_depth", 256, "The most operations in one function."},
      {"relay.FuseOps.link_params", false, "Keeps tensor constants inside the functions."},
      {"relay.MergeComposite.patterns", "",
       "Named chains of operators, such as `vendor.conv=nn.conv2d+nn.bias_add?+nn.relu`, separated by "
       "commas."},
      {"relay.ToMixedPrecision.dtype", "float16", "`float16` or `bfloat16`."},
      {"relay.FoldConstant.fold_qnn", false, "Also folds quantized operators."},
      {"relay.FoldConstant.max_elements", int64_t{1} << 18,
       "The largest result that may be over twice the size of its arguments."},
      {"relay.RemoveUnusedFunctions.keep", "", "Globals to keep besides the entries, separated by commas."},
  };
}

}  // namespace baton::passes
