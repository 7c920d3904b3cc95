#include "compiler/codegen/llvm/opaque_mask.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>

#include <algorithm>
#include <bit>

#include "compiler/codegen/llvm/emitter.h"

namespace baton::codegen {

llvm::Value* opaqueMask(llvm::IRBuilder<>& ir, llvm::Value* mask, llvm::Type* type, int registerBytes) {
  constexpr unsigned kLeastRegisterBits = 128;
  const unsigned bits = type->getScalarSizeInBits(), lanes = lanesOf(type);
  const unsigned pieceLanes =
      std::clamp(std::bit_ceil(lanes), kLeastRegisterBits / bits, registerBytes * 8 / bits);
  llvm::Value* signs = ir.CreateSExt(mask, type->getWithNewType(ir.getIntNTy(bits)));
  llvm::Type* pieceType = llvm::FixedVectorType::get(ir.getIntNTy(bits), pieceLanes);
  llvm::InlineAsm* nothing =
      llvm::InlineAsm::get(llvm::FunctionType::get(pieceType, {pieceType}, /*isVarArg=*/false), "", "=x,0",
                           /*hasSideEffects=*/false);
  std::vector<llvm::Value*> pieces;
  for (unsigned first = 0; first < lanes; first += pieceLanes) {
    const unsigned count = std::min(pieceLanes, lanes - first);
    llvm::CallInst* piece = ir.CreateCall(
        nothing,
        {ir.CreateShuffleVector(signs, llvm::createSequentialMask(first, count, pieceLanes - count))});
    // These let the mask leave a loop.
    piece->setDoesNotAccessMemory();
    piece->setDoesNotThrow();
    piece->addFnAttr(llvm::Attribute::WillReturn);
    pieces.push_back(piece);
  }
  llvm::Value* joined = pieces.size() == 1 ? pieces[0] : llvm::concatenateVectors(ir, pieces);
  return ir.CreateIsNeg(ir.CreateShuffleVector(joined, llvm::createSequentialMask(0, lanes, 0)));
}

}  // namespace baton::codegen
