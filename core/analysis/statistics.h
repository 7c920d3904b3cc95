// A function's parameters, operations and activation memory, by layer.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/analysis/cost.h"
#include "core/ir/module.h"

namespace baton {

/// A call of an operator or a kernel whose value depends on an input.
struct LayerStatistics {
  Expr node;
  /// The operator's name, or the callee's.
  std::string operation;
  /// The weights that this layer is the first to use, directly or through steps that use only weights.
  double parameters = 0;
  double parameterBytes = 0;
  /// Nothing if the work is hidden from Baton, as in an ExternFunc.
  std::optional<Cost> cost;
  /// The memory that its result takes; none for a view.
  double activationBytes = 0;
  Extent activationFormula;
};

struct FunctionStatistics {
  /// In the order of evaluation. Each is counted once, whichever branches run and however often.
  std::vector<LayerStatistics> layers;
  double parameters = 0;
  double parameterBytes = 0;
  Cost cost;
  double activationBytes = 0;
  /// The most that inputs and results take at one time, if each is freed after its last use and nothing
  /// fuses.
  double peakActivationBytes = 0;
  /// The last two in terms of the extents' names, or unknown.
  Extent activationFormula;
  Extent peakActivationFormula;
};

/// For a typed function. Its weights are its constants other than scalars, and the parameters that are not
/// named in `inputs`.
FunctionStatistics statisticsOf(const Function& function, const Module& module,
                                const std::set<std::string>& inputs);

}  // namespace baton
