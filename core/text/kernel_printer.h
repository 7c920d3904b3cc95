// Printing PrimFuncs.
#pragma once

#include <string>

#include "core/loop/kernel.h"

namespace baton {

class PrintContext;

/// Prints from the parameters on.
void printKernel(PrintContext& out, const loop::Kernel& kernel, const Attrs& attrs);

/// For debugging. Variables and buffers from outside print by name.
std::string printKernel(const loop::Kernel& kernel);
std::string printBlock(const loop::Block& block);
std::string printScalar(const loop::Scalar& value);

}  // namespace baton
