// Deciding what one call becomes: of Relay's operator, of ONNX's, or of a model's local function.
#pragma once

#include "core/ir/module.h"
#include "formats/onnx/lower/emitter.h"

namespace baton::onnx::lower {

struct CallToWrite {
  const ExprNode& original;
  /// The same call on ONNX's values.
  const ExprNode& lowered;
  /// Nothing else uses its first argument.
  bool ownsData;
  /// The opset that it was written for, if it is ONNX's.
  int64_t opset;
};

/// ONNX's value for the call; or else a function that means the same, and what to inline it with.
struct Replacement {
  Expr value;
  Ref<Function> function;
  Exprs args;
};

/// Expanding a node may add functions to the module. Throws `ProgramError`.
Replacement replacementFor(Emitter& e, const CallToWrite& call, Module& module);

/// The node, which was written for opset `from`, as the emitter's opset spells it. Null if that has no such
/// node.
Expr respelled(Emitter& e, const Call& node, int64_t from);

}  // namespace baton::onnx::lower
