// The statistics of a model as it would run, which `baton stats` prints and a profile's budgets are held to.
#pragma once

#include "core/analysis/statistics.h"

namespace baton::passes {

/// `statisticsOf` a global Relay function of a typed module, with `let`s removed and ordinary functions
/// inlined. The nodes in the result are copies that keep their source ranges.
FunctionStatistics modelStatistics(const Module& module, Symbol name, const std::set<std::string>& inputs);

}  // namespace baton::passes
