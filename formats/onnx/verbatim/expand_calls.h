// Replacing `onnx.` calls by Relay's operators.
#pragma once

#include "core/passes/manager/pass.h"

namespace baton::onnx {

/// Whether the module calls an ONNX operator that Baton knows, or has a local function.
bool hasOnnxCalls(const Module& module);

/// Which of the nodes' tensors keep a `let` of their name: those that take computing, or also shapes and
/// copies, for a tool that watches them.
enum class Bindings : uint8_t { Computed, All };

/// The typed module without such calls. What they become keeps their source ranges. It is the module itself
/// if it has none. Throws `ProgramError` at each node that cannot be converted.
Module expandOnnx(const Module& module, Bindings bindings = Bindings::Computed);
/// The same as the pass `ExpandOnnx`.
Pass expandOnnxPass();

/// What one typed call becomes, on its own arguments; it has no type yet. The functions for its loops are
/// added to the module.
Expr expandCall(const ExprNode& call, Module& module);

}  // namespace baton::onnx
