// The functions of one element, for the operators that build on them.
#pragma once

#include <string_view>

#include "core/loop/scalar.h"

namespace baton::ops {

using UnaryFn = loop::Scalar (*)(const loop::Scalar&);

/// What a unary operator that must exist, such as `sigmoid`, computes.
UnaryFn unaryFunction(std::string_view name);

}  // namespace baton::ops
