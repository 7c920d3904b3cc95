// The passes behind -O1 to -O3.
#pragma once

#include "core/passes/manager/pass.h"

namespace baton {

struct PipelineOptions {
  /// The result goes to Baton's own back end, not to a reader or a vendor's: sealed functions are opened,
  /// quantized constants are folded, and normalisations stay whole.
  bool forCompilation = false;
  bool fastMath = false;
  /// The functions that are called from outside, which stay.
  std::vector<Symbol> entries = {"main"};
};

/// The context's `optLevel` decides which members run. Level 0 runs none.
Pass standardPipeline(const PipelineOptions& options = {});

}  // namespace baton
