// Printing PrimFuncs.
#pragma once

#include <string>

#include "core/loop/kernel.h"

namespace baton {

class PrintContext;

/// Prints from the parameters on.
void printKernel(PrintContext& out, const loop::Kernel& kernel, const Attrs& attrs);

/// The whole definition, under the name `@kernel`.
std::string printKernel(const loop::Kernel& kernel);

}  // namespace baton
