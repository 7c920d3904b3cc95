// The built-in passes. Each is registered under TVM's name for it; docs/passes.md describes them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/passes/manager/registry.h"
#include "core/passes/rewrite/pattern.h"

namespace baton {
struct FusionRules;
}

namespace baton::passes {

/// Each built-in pass as it is registered, and the options that they read.
std::vector<Pass> builtinPasses();
std::vector<PassOption> builtinOptions();

/// Writes the inferred types of parameters and results as annotations.
Pass inferType();

Pass deadCodeElimination();
/// Keeps all that the entries reach, and everything if the module has none of them.
Pass removeUnusedFunctions(std::vector<Symbol> entries = {"main"});
/// Inlines the globals marked `Inline=1`.
Pass inlineMarked();
/// Inlines calls of function literals and of globals that are not recursive or generic, within a budget.
/// `opensSealed` includes functions marked `Primitive`, `Composite` or `Compiler`, and the calls in them.
Pass inlineCalls(bool opensSealed = false);
Pass defuseOps();
/// Gives each step that has an effect a `let`, after which their order no longer hangs on which operands are
/// read, or in what order.
Pass bindEffects();
Pass toANormalForm();
Pass toGraphNormalForm();
Pass lambdaLift();
/// Wraps in a function literal each constructor, and each global, that is used as a value.
Pass etaExpand(bool constructors = true, bool globals = true);
Pass partialEvaluate();
/// At level 0 each call gets a function of its own; a negative level stands for the context's.
Pass fuseOps(int fuseLevel = -1);
/// The same pass as the compiler runs it: by a target's rules, within sealed functions too, and with every
/// constant inside its function.
Pass fuseOpsForTarget(const FusionRules& rules);

/// For compilation it also folds quantized operators, which hides them from `fakeQuantizationToInteger`, but
/// leaves the decoding of large narrow weights to the kernels.
Pass foldConstant(bool forCompilation = false);
Pass dynamicToStatic();
Pass eliminateCommonSubexpr();
/// `keepsNorms` leaves the operators that compute statistics whole: layer, group, instance and L2 norm.
Pass simplifyInference(bool keepsNorms = false);
/// Makes only the changes that keep every bit of the result.
Pass simplifyExpr();
/// Regroups float arithmetic with constants, and with `approximates` calls the `fast_` operators.
Pass fastMath(bool approximates = true);
/// Without `constantWeightsOnly`, a weight that is a parameter gets a `multiply` of its own.
Pass foldScaleAxis(bool constantWeightsOnly = false);
Pass foldExplicitPadding();
Pass canonicalizeOps();
/// These take the option `relay.CombineParallel.min_branches` if no number is given. Without
/// `constantWeightsOnly`, weights that are parameters are concatenated at run time.
Pass combineParallelDense(int minBranches = 0, bool constantWeightsOnly = false);
Pass combineParallelConv2D(int minBranches = 0);

/// Rewrites `qnn.` operators as plain ones, bit for bit.
Pass legalizeQnn();
Pass fakeQuantizationToInteger();
/// For float16 or bfloat16; without a dtype it reads the option `relay.ToMixedPrecision.dtype`.
Pass toMixedPrecision(DType dtype = kVoid);

struct DesiredLayout {
  std::string data;
  /// For a convolution: a layout, `default` for the usual one with that of the data, or empty to keep it.
  std::string kernel = "default";
};
/// By operator name.
using DesiredLayouts = std::map<std::string, DesiredLayout>;
/// `NWC`, `NHWC` or `NDHWC` for every convolution and pooling.
DesiredLayouts channelsLast(const std::string& kernel = "default");
/// Without layouts, it reads the option `relay.ConvertLayout.layouts`.
Pass convertLayout(DesiredLayouts layouts = {});

struct CompositePattern {
  /// Such as `vendor.conv_relu`, which `annotateTarget` gives to the target `vendor`.
  std::string name;
  DFPattern pattern;
  /// May refuse a match, given its root.
  DFPattern::Predicate check;
};
/// Earlier patterns go first. Without any, it reads the option `relay.MergeComposite.patterns`.
Pass mergeComposite(std::vector<CompositePattern> patterns = {});

struct OffloadTarget {
  std::string name;
  /// May be empty for a target that takes only its composite functions.
  std::function<bool(const Call&)> supports;
};
/// A call goes to the first target that supports it. Without any, it reads the options
/// `relay.AnnotateTarget.*`.
Pass annotateTarget(std::vector<OffloadTarget> targets = {});
Pass mergeCompilerRegions();
/// With `bindsConstants`, constants go into the new functions rather than being passed to them.
Pass partitionGraph(std::string moduleName = "default", bool bindsConstants = true);
/// Undoes the four passes above. A function marked `Extern` stays, since its body is not what runs.
Pass undoPartition();

}  // namespace baton::passes
