// The emitter's arithmetic.
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <numeric>

#include "compiler/codegen/llvm/emitter.h"
#include "compiler/schedule/common/costs.h"

namespace baton::codegen {

using llvm::Value;
using loop::Opcode;
using loop::Scalar;
namespace intrinsic = llvm::Intrinsic;
namespace pattern = llvm::PatternMatch;

namespace {

intrinsic::ID floatIntrinsic(Opcode op) {
  switch (op) {
    case Opcode::Abs:
      return intrinsic::fabs;
    case Opcode::Floor:
      return intrinsic::floor;
    case Opcode::Ceil:
      return intrinsic::ceil;
    case Opcode::Trunc:
      return intrinsic::trunc;
    case Opcode::Round:
      return intrinsic::round;
    case Opcode::RoundEven:
      return intrinsic::nearbyint;
    case Opcode::Sqrt:
      return intrinsic::sqrt;
    default:
      return intrinsic::not_intrinsic;
  }
}

}  // namespace

Value* LlvmEmitter::emit(const Scalar& value) {
  if (value.isConstant()) return constant(value);
  BATON_CHECK(value.node(), "every value in a kernel can be computed");
  if (Value* known = values_.get(value.node())) return known;
  Value* computed = compute(value);
  return values_[value.node()] = computed;
}

Value* LlvmEmitter::compute(const Scalar& value) {
  const auto operand = [&](size_t position) { return splat(emit(value.operand(position)), value.lanes()); };
  switch (value.op()) {
    case Opcode::Var:
      BATON_CHECK(boundValue(value), "a variable is bound before it is used");
      return boundValue(value);
    case Opcode::Load:
      return fromMemory(emitLoad(accessOf(value)), value.dtype());
    case Opcode::Check:
      return checked(value);
    case Opcode::Reduce:
      BATON_UNREACHABLE("reductions are expanded before code generation");
    case Opcode::Select: {
      Value *condition = emit(value.operand(0)), *chosen = operand(1);
      return ir_.CreateSelect(condition, chosen, operand(2));
    }
    case Opcode::Cast:
      return converted(value.operand(0), value.dtype());
    case Opcode::Bitcast:
      return fromMemory(ir_.CreateBitCast(toMemory(emit(value.operand(0))), memoryTypeOf(value.dtype())),
                        value.dtype());
    case Opcode::Fma:
      return multiplyAdd(value);
    case Opcode::Broadcast:
      return operand(0);
    case Opcode::Ramp: {
      Value* base = emit(value.operand(0));
      return ramp(base, emit(value.operand(1)), value.lanes());
    }
    case Opcode::Shuffle:
      return shuffled(value);
    case Opcode::Horizontal:
      return horizontal(value);
    case Opcode::Intrinsic:
      return emitIntrinsic(value);
    default: {
      Value* first = operand(0);
      return arithmetic(value.op(), value.operand(0).dtype(), first,
                        loop::isBinary(value.op()) ? operand(1) : nullptr);
    }
  }
}

Value* LlvmEmitter::constant(const Scalar& value) {
  const DType element = value.dtype().element();
  llvm::Type* type = typeOf(value.dtype());
  if (element == kFloat16) return llvm::ConstantInt::get(type, floatToFloat16(value.real()));
  if (element == kBFloat16)
    return llvm::ConstantInt::get(type, floatToBFloat16(static_cast<float>(value.real())));
  if (element.isFloat()) return llvm::ConstantFP::get(type, value.real());
  return llvm::ConstantInt::get(type, static_cast<uint64_t>(value.integer()), element.isSigned());
}

Value* LlvmEmitter::splat(Value* value, int lanes) {
  return lanes == 1 || value->getType()->isVectorTy() ? value : ir_.CreateVectorSplat(lanes, value);
}

Value* LlvmEmitter::ramp(Value* base, Value* stride, int lanes) {
  if (lanes == 1) return base;
  llvm::Type* type = base->getType();
  std::vector<llvm::Constant*> steps;
  for (int lane = 0; lane < lanes; ++lane)
    steps.push_back(type->isIntegerTy() ? llvm::ConstantInt::get(type, lane)
                                        : llvm::ConstantFP::get(type, lane));
  Value *counts = llvm::ConstantVector::get(steps), *bases = splat(base, lanes),
        *strides = splat(stride, lanes);
  return type->isIntegerTy() ? ir_.CreateAdd(bases, ir_.CreateMul(strides, counts))
                             : ir_.CreateFAdd(bases, ir_.CreateFMul(strides, counts));
}

Value* LlvmEmitter::shuffled(const Scalar& shuffle) {
  const auto vectorAt = [&](size_t position) {
    Value* value = emit(shuffle.operand(position));
    return value->getType()->isVectorTy() ? value : ir_.CreateVectorSplat(1, value);
  };
  Value* first = vectorAt(0);
  const std::vector<int>& lanes = shuffle.node()->lanes;
  Value* picked = shuffle.operands().size() == 1 ? ir_.CreateShuffleVector(first, lanes)
                                                 : ir_.CreateShuffleVector(first, vectorAt(1), lanes);
  return lanes.size() == 1 ? ir_.CreateExtractElement(picked, uint64_t{0}) : picked;
}

Value* LlvmEmitter::horizontal(const Scalar& fold) {
  const auto combine = [&](Value* a, Value* b) {
    return arithmetic(fold.node()->combiner, fold.dtype(), a, b);
  };
  const auto slice = [&](Value* vector, int first, int count) {
    if (count == 1) return ir_.CreateExtractElement(vector, first);
    std::vector<int> lanes(count);
    std::iota(lanes.begin(), lanes.end(), first);
    return ir_.CreateShuffleVector(vector, lanes);
  };
  Value *left = emit(fold.operand(0)), *oddOnes = nullptr;
  for (int lanes = lanesOf(left->getType()); lanes > 1; lanes /= 2) {
    if (lanes % 2)
      oddOnes = oddOnes ? combine(oddOnes, slice(left, lanes - 1, 1)) : slice(left, lanes - 1, 1);
    Value* low = slice(left, 0, lanes / 2);
    left = combine(low, slice(left, lanes / 2, lanes / 2));
  }
  return oddOnes ? combine(left, oddOnes) : left;
}

Value* LlvmEmitter::multiplyAdd(const Scalar& value) {
  const DType dtype = value.dtype();
  std::vector<Value*> operands;
  for (const Scalar& operand : value.operands())
    operands.push_back(widened(splat(emit(operand), dtype.lanes), dtype));
  if (!dtype.isFloat())
    return arithmetic(Opcode::Add, dtype, arithmetic(Opcode::Mul, dtype, operands[0], operands[1]),
                      operands[2]);
  return narrowed(ir_.CreateIntrinsic(intrinsic::fmuladd, {operands[0]->getType()}, operands), dtype);
}

Value* LlvmEmitter::arithmetic(Opcode op, DType dtype, Value* a, Value* b) {
  if (dtype.isFloat()) {
    a = widened(a, dtype);
    Value* result = floatArithmetic(op, a, b ? widened(b, dtype) : nullptr);
    return loop::isComparison(op) ? result : narrowed(result, dtype);
  }
  const bool isLogical = op == Opcode::And || op == Opcode::Or || op == Opcode::Xor || op == Opcode::Not;
  if (!dtype.isBool() || isLogical || loop::isComparison(op))
    return integerArithmetic(op, dtype.isSigned(), a, b);
  a = toMemory(a);
  return fromMemory(integerArithmetic(op, /*isSigned=*/false, a, b ? toMemory(b) : nullptr), dtype);
}

Value* LlvmEmitter::integerArithmetic(Opcode op, bool isSigned, Value* a, Value* b) {
  const auto shiftCount = [&] { return ir_.CreateAnd(b, a->getType()->getScalarSizeInBits() - 1); };
  const auto less = [&] { return isSigned ? ir_.CreateICmpSLT(a, b) : ir_.CreateICmpULT(a, b); };
  switch (op) {
    case Opcode::Add:
      return ir_.CreateAdd(a, b);
    case Opcode::Sub:
      return ir_.CreateSub(a, b);
    case Opcode::Mul:
      return ir_.CreateMul(a, b);
    case Opcode::Min:
      return ir_.CreateSelect(less(), a, b);
    case Opcode::Max:
      return ir_.CreateSelect(less(), b, a);
    case Opcode::And:
      return ir_.CreateAnd(a, b);
    case Opcode::Or:
      return ir_.CreateOr(a, b);
    case Opcode::Xor:
      return ir_.CreateXor(a, b);
    case Opcode::Shl:
      return ir_.CreateShl(a, shiftCount());
    case Opcode::Shr:
      return isSigned ? ir_.CreateAShr(a, shiftCount()) : ir_.CreateLShr(a, shiftCount());
    case Opcode::Eq:
      return ir_.CreateICmpEQ(a, b);
    case Opcode::Ne:
      return ir_.CreateICmpNE(a, b);
    case Opcode::Lt:
      return less();
    case Opcode::Le:
      return isSigned ? ir_.CreateICmpSLE(a, b) : ir_.CreateICmpULE(a, b);
    case Opcode::Neg:
      return ir_.CreateNeg(a);
    case Opcode::Not:
      return ir_.CreateNot(a);
    case Opcode::Abs:
      return isSigned ? ir_.CreateBinaryIntrinsic(intrinsic::abs, a, ir_.getFalse()) : a;
    case Opcode::Clz:
      return ir_.CreateBinaryIntrinsic(intrinsic::ctlz, a, ir_.getFalse());
    default:
      BATON_CHECK(op >= Opcode::Div && op <= Opcode::FloorMod, "the operation takes integers");
      return division(op, isSigned, a, b);
  }
}

Value* LlvmEmitter::division(Opcode op, bool isSigned, Value* a, Value* b) {
  const bool wantsQuotient = op == Opcode::Div || op == Opcode::FloorDiv;
  const bool floors = isSigned && (op == Opcode::FloorDiv || op == Opcode::FloorMod);
  const auto finish = [&](Value* quotient) {
    return wantsQuotient ? quotient : ir_.CreateSub(a, ir_.CreateMul(quotient, b));
  };
  llvm::Type* type = a->getType();
  const auto divide = [&](Value* divisor) {
    if (!type->isVectorTy() || type->getScalarSizeInBits() > 32)
      return isSigned ? ir_.CreateSDiv(a, divisor) : ir_.CreateUDiv(a, divisor);
    // Vectors of integers have no division, and one of floats of twice the width truncates to the same.
    llvm::Type* real =
        type->getWithNewType(type->getScalarSizeInBits() > 16 ? ir_.getDoubleTy() : ir_.getFloatTy());
    if (isSigned)
      return ir_.CreateFPToSI(ir_.CreateFDiv(ir_.CreateSIToFP(a, real), ir_.CreateSIToFP(divisor, real)),
                              type);
    return ir_.CreateFPToUI(ir_.CreateFDiv(ir_.CreateUIToFP(a, real), ir_.CreateUIToFP(divisor, real)), type);
  };
  const llvm::APInt* known = nullptr;
  if (pattern::match(b, pattern::m_APInt(known)) && known->isStrictlyPositive()) {
    if (!floors) return finish(isSigned ? ir_.CreateSDiv(a, b) : ir_.CreateUDiv(a, b));
    if (known->isPowerOf2())
      return wantsQuotient ? ir_.CreateAShr(a, known->logBase2()) : ir_.CreateAnd(a, *known - 1);
    // Complementing a negative dividend, and then the quotient, rounds toward minus infinity.
    Value* sign = ir_.CreateAShr(a, type->getScalarSizeInBits() - 1);
    return finish(ir_.CreateXor(ir_.CreateUDiv(ir_.CreateXor(a, sign), b), sign));
  }
  // The hardware traps on a divisor of 0, and on the lowest value over -1.
  Value *zero = llvm::Constant::getNullValue(type), *one = llvm::ConstantInt::get(type, 1);
  Value *byZero = ir_.CreateIsNull(b), *divisor = ir_.CreateSelect(byZero, one, b);
  if (!isSigned) return ir_.CreateSelect(byZero, zero, finish(divide(divisor)));
  Value* byMinusOne = ir_.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(type));
  Value* quotient = divide(ir_.CreateSelect(byMinusOne, one, divisor));
  quotient = ir_.CreateSelect(byMinusOne, ir_.CreateNeg(a), quotient);
  if (floors) {
    Value* isInexact = ir_.CreateICmpNE(ir_.CreateMul(quotient, b), a);
    Value* roundedUp = ir_.CreateAnd(isInexact, ir_.CreateIsNeg(ir_.CreateXor(a, b)));
    quotient = ir_.CreateSub(quotient, ir_.CreateZExt(roundedUp, type));
  }
  return ir_.CreateSelect(byZero, zero, finish(quotient));
}

Value* LlvmEmitter::floatArithmetic(Opcode op, Value* a, Value* b) {
  switch (op) {
    case Opcode::Add:
      return ir_.CreateFAdd(a, b);
    case Opcode::Sub:
      return ir_.CreateFSub(a, b);
    case Opcode::Mul:
      return ir_.CreateFMul(a, b);
    case Opcode::Div:
      return ir_.CreateFDiv(a, b);
    case Opcode::Min:
    case Opcode::Max:
      return floatExtreme(op == Opcode::Max, a, b);
    case Opcode::Eq:
      return ir_.CreateFCmpOEQ(a, b);
    case Opcode::Ne:
      return ir_.CreateFCmpUNE(a, b);
    case Opcode::Lt:
      return ir_.CreateFCmpOLT(a, b);
    case Opcode::Le:
      return ir_.CreateFCmpOLE(a, b);
    case Opcode::Neg:
      return ir_.CreateFNeg(a);
    default:
      if (const intrinsic::ID id = floatIntrinsic(op)) return ir_.CreateUnaryIntrinsic(id, a);
      BATON_CHECK(op == Opcode::Rem || schedule::isTranscendental(op), "the operation takes floats");
      return mathPerLane(op, a, b);
  }
}

Value* LlvmEmitter::floatExtreme(bool isMax, Value* a, Value* b) {
  if (hasNanMinMax()) return ir_.CreateBinaryIntrinsic(isMax ? intrinsic::maximum : intrinsic::minimum, a, b);
  // The first selection is one x86 instruction, and gives `b` if either is NaN.
  if (pattern::match(b, pattern::m_NonNaN())) std::swap(a, b);
  Value* extreme = ir_.CreateSelect(isMax ? ir_.CreateFCmpOGT(a, b) : ir_.CreateFCmpOLT(a, b), a, b);
  if (pattern::match(a, pattern::m_NonNaN())) return extreme;
  // Without the fence, LLVM merges the two selections into two comparisons, a logical or and a blend.
  if (lanesOf(a->getType()) >= 8) extreme = ir_.CreateArithmeticFence(extreme, extreme->getType());
  return ir_.CreateSelect(ir_.CreateFCmpUNO(a, a), a, extreme);
}

Value* LlvmEmitter::mathPerLane(Opcode op, Value* a, Value* b) {
  std::vector<Value*> operands{a};
  if (b) operands.push_back(b);
  if (!a->getType()->isVectorTy()) return emitMath(op, operands);
  Value* result = llvm::PoisonValue::get(a->getType());
  for (int lane = 0; lane < lanesOf(a->getType()); ++lane) {
    std::vector<Value*> elements;
    for (Value* operand : operands) elements.push_back(ir_.CreateExtractElement(operand, lane));
    result = ir_.CreateInsertElement(result, emitMath(op, elements), lane);
  }
  return result;
}

Value* LlvmEmitter::emitMath(Opcode op, llvm::ArrayRef<Value*> operands) {
  llvm::Type* type = operands[0]->getType();
  const std::string name =
      strFormat("{}{}", op == Opcode::Rem ? "fmod" : loop::opcodeName(op), type->isFloatTy() ? "f" : "");
  const std::vector<llvm::Type*> params(operands.size(), type);
  llvm::CallInst* call = ir_.CreateCall(function_.getParent()->getOrInsertFunction(
                                            name, llvm::FunctionType::get(type, params, /*isVarArg=*/false)),
                                        operands);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

}  // namespace baton::codegen
