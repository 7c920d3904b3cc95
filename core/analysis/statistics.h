// A function's parameters, operations and activation memory, by layer and by device.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/analysis/activation_memory.h"
#include "core/analysis/cost.h"
#include "core/ir/module.h"

namespace baton {

/// A call of an operator or a kernel whose value depends on an input.
struct LayerStatistics {
  Expr node;
  /// The operator's name, or the callee's.
  std::string operation;
  /// The `Compiler` of the function that it is offloaded in; empty on the host.
  std::string device;
  /// The weights that this layer is the first to use, directly or through steps that use only weights.
  double parameters = 0;
  double parameterBytes = 0;
  /// Nothing if the work is hidden from Baton, as in an ExternFunc.
  std::optional<Cost> cost;
  /// The memory that its result takes if it is stored; none for a view.
  double activationBytes = 0;
  Extent activationFormula;
};

struct LayerTotals {
  size_t layerCount = 0;
  double parameters = 0;
  double parameterBytes = 0;
  Cost cost;
  double activationBytes = 0;
  /// In terms of the extents' names, or unknown.
  Extent activationFormula;

  void operator+=(const LayerStatistics& layer);
};

struct FunctionStatistics : LayerTotals {
  /// In the order of evaluation, with those of fused, composite and offloaded functions. Each is counted once
  /// for each call of such a function, whichever branches run and however often.
  std::vector<LayerStatistics> layers;
  /// By `LayerStatistics::device`.
  std::map<std::string, LayerTotals> devices;
  MemoryPeak peak;
};

/// For a typed function. Its weights are its constants other than scalars, and the parameters that are not
/// named in `inputs`. Nothing fuses across a `let` or a call, so `passes::modelStatistics` removes those
/// first.
FunctionStatistics statisticsOf(const Function& function, const Module& module,
                                const std::set<std::string>& inputs);

/// Dumps do not tell weights from inputs, but importers put the input first. This gives that parameter, any
/// with an open extent, and any int64 tensor of the first one's type.
std::set<std::string> likelyInputs(const Function& function);

/// The Relay function that a call names or holds; null for any other callee.
const Function* calledFunction(const Apply& call, const Module& module);
/// The operator that a call computes, or the function that it calls, as in `@vendor_main_0`.
std::string operationName(const ExprNode& call);

}  // namespace baton
