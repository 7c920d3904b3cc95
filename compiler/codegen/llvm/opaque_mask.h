// Keeps LLVM from miscompiling AVX's masked loads.
//
// If a register's share of a mask becomes constant only after the vector has been split, LLVM may leave junk
// in the bits that the instruction ignores. It then takes those for wanted lanes, and loads them all.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace baton::codegen {

/// The same mask for a load of `type`, in which LLVM can find nothing constant. It costs no instruction.
llvm::Value* opaqueMask(llvm::IRBuilder<>& ir, llvm::Value* mask, llvm::Type* type, int registerBytes);

}  // namespace baton::codegen
