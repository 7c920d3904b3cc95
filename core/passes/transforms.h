// The built-in passes. Each is registered under TVM's name for it; docs/passes.md describes them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/passes/manager/registry.h"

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
Pass toANormalForm();
Pass toGraphNormalForm();

/// `foldsQnn` also folds quantized operators, which hides them from `fakeQuantizationToInteger`.
Pass foldConstant(bool foldsQnn = false);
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

}  // namespace baton::passes
