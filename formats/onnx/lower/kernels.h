// Writing a call from its operator's own computation in the loop IR. This serves every operator that no rule
// has a better form for, so that its meaning is not written a second time.
#pragma once

#include "formats/onnx/lower/emitter.h"

namespace baton::onnx::lower {

// The arguments of these calls are ONNX's values already.

/// Loops whose rounds are independent become operations on whole tensors, and the others become `Loop` nodes.
Expr writeKernel(Emitter& e, const Call& call);
/// The same for a function in the loop IR, whose results it gives.
Exprs writeKernel(Emitter& e, const loop::Kernel& kernel, const Exprs& args, std::string_view name);
/// For an operator that computes each element from those that broadcasting pairs with it.
Expr writeElementwise(Emitter& e, const Call& call);
/// The sizes of the first result, for an operator that needs no loops to work them out.
Exprs resultSizes(Emitter& e, const Call& call);

}  // namespace baton::onnx::lower
