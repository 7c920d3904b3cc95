// The builder's inputs that stand for the values which a graph is given.
#pragma once

#include "formats/onnx/builder/program_builder.h"

namespace baton::onnx {

/// An input of this type, in which `?` and packed integers may occur. Each name in the type and in the
/// elements must be a whole extent of some input. Throws `Unsupported` for a type that no converter takes.
Value standInFor(ProgramBuilder& builder, const std::string& name, Type type, const FollowedValue* followed);

}  // namespace baton::onnx
