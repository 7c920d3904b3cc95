// Gathers whose elements lie close together, as an enlarged image's do. The instruction takes several times
// longer than loading their lines.
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/codegen/llvm/emitter.h"

namespace baton::codegen {

using llvm::Value;

Value* LlvmEmitter::gatherFromLines(const Access& access) {
  constexpr int kLanes = 16;
  constexpr int64_t kLineBytes = 64, kWordBytes = 4;
  const auto vectorOf = [](llvm::Type* element) { return llvm::FixedVectorType::get(element, kLanes); };
  llvm::Type *words = vectorOf(ir_.getInt32Ty()), *addressesType = vectorOf(ir_.getInt64Ty());
  Value* mask = splat(access.predicate ? access.predicate : ir_.getTrue(), kLanes);
  Value* zero = llvm::Constant::getNullValue(access.type);
  const auto anyWanted = [&](Value* lanes) { return ir_.CreateOrReduce(ir_.CreateLogicalAnd(mask, lanes)); };

  // This span fits in three lines wherever it starts, so the branch goes the same way all along a row.
  Value* addresses = ir_.CreateFreeze(ir_.CreatePtrToInt(access.address, addressesType));
  Value* first = ir_.CreateExtractElement(addresses, uint64_t{0});
  Value* areFar = ir_.CreateICmpUGT(ir_.CreateSub(addresses, splat(first, kLanes)),
                                    llvm::ConstantInt::get(addressesType, 2 * kLineBytes));
  Value* areNear =
      ir_.CreateAnd(ir_.CreateExtractElement(mask, uint64_t{0}), ir_.CreateNot(anyWanted(areFar)));
  // A line lies within one page, so it can be read if a word in it is wanted, or one on either side of it.
  const auto shuffle = [&] {
    Value* line = ir_.CreateAnd(first, ~uint64_t{kLineBytes - 1});
    Value* offsets = ir_.CreateSub(addresses, splat(line, kLanes));
    const auto loadLine = [&](Value* address) {
      llvm::LoadInst* load =
          ir_.CreateAlignedLoad(words, ir_.CreateIntToPtr(address, ir_.getPtrTy()), llvm::Align(kLineBytes));
      load->setMetadata(llvm::LLVMContext::MD_tbaa, access.aliasTag);
      return ir_.CreateFreeze(load);
    };
    Value* picks = ir_.CreateUDiv(ir_.CreateTrunc(offsets, words), llvm::ConstantInt::get(words, kWordBytes));
    const auto reaches = [&](int number) {
      return ir_.CreateICmpUGE(picks, llvm::ConstantInt::get(words, number * kLanes));
    };
    const auto ifNeeded = [&](int number) {
      Value* address = ir_.CreateAdd(line, ir_.getInt64(number * kLineBytes));
      return loadLine(ir_.CreateSelect(anyWanted(reaches(number)), address, line));
    };
    Value* early = ir_.CreateIntrinsic(words, llvm::Intrinsic::x86_avx512_vpermi2var_d_512,
                                       {loadLine(line), picks, ifNeeded(1)});
    Value* late =
        ir_.CreateIntrinsic(words, llvm::Intrinsic::x86_avx512_permvar_si_512, {ifNeeded(2), picks});
    Value* picked = ir_.CreateSelect(reaches(2), late, early);
    return ir_.CreateSelect(mask, ir_.CreateBitCast(picked, access.type), zero);
  };
  Value* near = emitIf(areNear, shuffle, zero);
  return emitIf(ir_.CreateNot(areNear), [&] { return LlvmEmitter::emitLoad(access); }, near);
}

}  // namespace baton::codegen
