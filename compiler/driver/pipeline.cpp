// Every stage between a checked module and machine code, in order, with the lowest level that runs it.
// Nothing else in the compiler looks at the level. docs/compiler-guide.md follows one convolution through
// them.
#include "compiler/driver/pipeline.h"

#include <algorithm>
#include "compiler/driver/prepare.h"
#include "compiler/lower/batch_steps.h"
#include "compiler/lower/channels_last.h"
#include "compiler/lower/constant_arguments.h"
#include "compiler/lower/fuse_ranges.h"
#include "compiler/lower/kernel_passes.h"
#include "compiler/lower/lower_to_kernels.h"
#include "compiler/lower/round_activations.h"
#include "compiler/lower/scan_kernels.h"
#include "compiler/lower/shape_formulas.h"
#include "compiler/lower/state.h"
#include "compiler/schedule/cpu/tuning.h"
#include "core/analysis/fusion.h"
#include "core/passes/pipeline.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/extents.h"
#include "formats/onnx/verbatim/expand_calls.h"

namespace baton {
namespace {

const PassInfo kTiledProduct{"TiledProduct", 1, {}, "Computes contractions in register tiles."};
const PassInfo kRowReduction{
    "RowReduction", 1, {}, "Spreads a reduction over vector lanes or a GPU's threads."};
const PassInfo kManyThreads{"ManyThreads", 1, {}, "Adapts large tasks to the number of threads at run time."};
const PassInfo kFusion{"Fusion", 2, {}, "Lets several calls share a kernel."};
const PassInfo kAttention{"Attention", 3, {}, "Runs two products and their softmax as one kernel."};
const PassInfo kBands{"Bands", 3, {}, "Runs a chain of layers a few rows at a time."};
const PassInfo kSkipPadding{"SkipPadding", 3, {}, "Skips the parts of a window that lie in the padding."};
const PassInfo kPairedTerms{
    "PairedTerms", 3, {}, "Trades some of a product's multiplications for additions."};
const PassInfo kWinograd{"Winograd", 3, {}, "Computes 3x3 convolutions with fewer multiplications."};

/// Relay to simpler Relay, which `--emit relay` shows.
std::vector<Pass> graphPasses(const BuildSettings& settings, const std::vector<Symbol>& entries) {
  const CompileOptions& options = settings.options;
  std::vector<Pass> list = {
      onnx::expandOnnxPass(),
      prepareToCompile(entries, settings.config).atLevel(0),
      // Before anything that could drop a declaration, or rely on one.
      passes::checkDeclarations(entries).atLevel(0),
      standardPipeline({.forCompilation = true, .fastMath = options.fastMath, .entries = entries}),
      // A loop's weights can be packed once only if they are constants inside it.
      inlineConstantArguments(entries).atLevel(3),
      // After scales have been folded, which is easier while they lie along one known axis.
      preferChannelsLast(options.device).atLevel(3),
      updateStateInStoredOrder().atLevel(3),
      // The new layouts leave transposes that cancel.
      passes::simplifyExpr().atLevel(3),
      batchRecurrentSteps().atLevel(3),
  };
  if (options.precision == Precision::Int8) list.push_back(roundActivations().atLevel(0));
  // One large launch fills a GPU better. Joining only two layers would cost the launch that it saves, since
  // what follows them can no longer be fused.
  constexpr int kFewestBranches = 3;
  if (options.device != Device::Cpu)
    list.push_back(passes::combineParallelDense(kFewestBranches, /*constantWeightsOnly=*/true).atLevel(3));
  return list;
}

FusionRules fusionRules(const CompileOptions& options, const PassContext& context) {
  FusionRules rules{.fusesAttention = context.enables(kAttention),
                    .attentionConvertsOperands = options.device == Device::Cpu};
  if (!context.enables(kFusion)) rules.mostMembers = 1;
  if (context.enables(kBands) && options.device == Device::Cpu)
    rules.leastChainedBytes = schedule::tuning::leastChainedBytes(options.cpu);
  return rules;
}

/// Relay to calls of scheduled kernels, which `--emit loops` shows.
std::vector<Pass> kernelPasses(const CompileOptions& options, const PassContext& context) {
  const schedule::Techniques techniques{.tiledProduct = context.enables(kTiledProduct),
                                        .rowReduction = context.enables(kRowReduction),
                                        .skipsPadding = context.enables(kSkipPadding),
                                        .pairedTerms = context.enables(kPairedTerms),
                                        .winograd = context.enables(kWinograd),
                                        .bands = context.enables(kBands),
                                        .manyThreads = context.enables(kManyThreads),
                                        .attention = context.enables(kAttention)};
  return {
      // After the graph passes, whose rewrites need not keep a fresh name.
      passes::nameExtents().atLevel(0),
      // Before fusion, since a value whose shape is read would have to be stored.
      stateShapeFormulas().atLevel(1),
      keepWrittenKernels().atLevel(0),
      // Before fusion, which would cut a step into several kernels.
      fuseScans(options.device).atLevel(3),
      passes::fuseOpsForTarget(fusionRules(options, context)).atLevel(0),
      lowerToKernels(options.device).atLevel(0),
      inlineStagesPass().atLevel(1),
      // Only the inlined kernel shows how many launches it would take.
      placeKernels().atLevel(0),
      inlineRowReductionsPass().atLevel(1),
      // After the inlining, which must see a kernel's first result as its end.
      fuseRanges().atLevel(2),
      // Before the schedules, in whose vectors and tiles a plain copy is hard to see.
      updateInPlace().atLevel(2),
      // A GPU needs a grid even for plain loops. The host runs them as they are at -O0.
      scheduleDeviceKernels(options, techniques).atLevel(0),
      scheduleHostKernels(options, techniques).atLevel(1),
      // After the schedules, which would not recognise a sum in blocks, and which block their own.
      blockLongSums().atLevel(0),
      blockWrittenSums().atLevel(0),
      shareKernels().atLevel(0),
      // After sharing, since it depends on no weight and makes kernels several times larger.
      expandHostMath(options.cpu).atLevel(1),
  };
}

/// Kernels to machine code, or to one of its texts.
std::vector<Pass> codePasses(BackEnd& backEnd, Stage stage) {
  using codegen::CodeForm;
  switch (stage) {
    case Stage::DeviceCode:
      return {backEnd.generateDeviceCode()};
    case Stage::LlvmIr:
      return {backEnd.generateDeviceCode(), backEnd.generateHostCode(CodeForm::LlvmIr)};
    case Stage::Assembly:
      return {backEnd.generateDeviceCode(), backEnd.generateHostCode(CodeForm::Assembly)};
    default:
      // The memory plan comes last, since only its code says how much scratch memory a kernel needs.
      return {backEnd.generateDeviceCode(), backEnd.generateHostCode(CodeForm::Object),
              backEnd.planHostProgram()};
  }
}

}  // namespace

std::vector<Pass> compilerPasses(const BuildSettings& settings, const PassContext& context, BackEnd& backEnd,
                                 Stage stage) {
  std::vector<Pass> list = graphPasses(settings, backEnd.entryNames());
  if (stage == Stage::Relay) return list;
  std::ranges::copy(kernelPasses(settings.options, context), std::back_inserter(list));
  if (stage == Stage::Loops) return list;
  std::ranges::copy(codePasses(backEnd, stage), std::back_inserter(list));
  return list;
}

std::vector<PassInfo> compilerTechniques() {
  return {kTiledProduct, kRowReduction, kManyThreads, kFusion,  kAttention,
          kBands,        kSkipPadding,  kPairedTerms, kWinograd};
}

}  // namespace baton
