// Writing a function's steps as a graph. Calls of other functions are inlined, `if` becomes `If`, and a
// function that calls itself only as its last step becomes `Loop`.
#pragma once

#include "core/ir/module.h"
#include "formats/onnx/lower/emitter.h"

namespace baton::onnx::lower {

/// The body of `@main`, on its own parameters. Throws `ProgramError`.
Expr writeMain(Emitter& emitter, const Module& module);

}  // namespace baton::onnx::lower
