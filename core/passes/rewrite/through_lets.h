// Seeing through `let`s: a pure value that has a name is the same dataflow as one that is shared.
#pragma once

#include <span>

#include "core/ir/module.h"
#include "core/passes/manager/analysis_cache.h"
#include "core/passes/rewrite/pattern.h"

namespace baton {

/// The typed function with sharing in place of each `let` that can go. A `let` stays if its value has an
/// effect, if it gives the value another type, or if only a branch or a closure uses it.
Expr inGraphForm(const Function& function, const Module& module, AnalysisCache& analyses);

/// The same for any typed expression, but only for the `let`s that stand in the way of a match of one of the
/// patterns. The others keep their names.
Expr withLetsOpenedFor(std::span<const DFPattern> patterns, const Expr& expr, const Module* module = nullptr);

}  // namespace baton
