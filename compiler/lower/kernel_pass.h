// Writing passes over the kernels that `lowerToKernels` made. A program's own PrimFuncs run as they are
// written.
#pragma once

#include <functional>

#include "core/ops/lower_graph.h"
#include "core/passes/manager/pass.h"

namespace baton {

/// Where a kernel is to run. Its attribute `placement` says so, and marks it as the compiler's own.
enum class Placement : uint8_t { Host, Device };

Attrs placementAttrs(Placement placement);
/// Nothing for a PrimFunc that no pass should touch.
std::optional<Placement> placementOf(const BaseFunction& function);
/// The same function without that mark, which it has if it was read back from `--emit loops`.
Expr markedAsFinished(const PrimFunc& function);

/// A typed call of a PrimFunc that the module defines. `result` may be more exact than the PrimFunc's own.
Expr makeKernelCall(const Module& module, Symbol name, Exprs args, Type result, SourceRange range,
                    Attrs attrs);

/// A kernel together with a call of it. A pass may change the parameters and the arguments for them, as long
/// as `shareKernels` has not run, since until then each kernel has just one call.
struct KernelCall : LoweredGraph {
  Placement placement;
  Attrs kernelAttrs;
  Attrs callAttrs;
};

/// Runs `change` on each kernel, several at a time.
Module changeKernels(const Module& module, const std::function<void(KernelCall&)>& change);
Pass kernelPass(PassInfo info, std::function<void(KernelCall&)> change);

/// The first call of each of the compiler's kernels, in the order of evaluation.
std::vector<const Apply*> findKernelCalls(const Module& module);

inline Symbol kernelNameOf(const Apply& call) { return call.callee()->as<Global>().name; }

}  // namespace baton
