// The emitter's types, and conversions between them.
#include <limits>

#include "compiler/codegen/llvm/emitter.h"

namespace baton::codegen {

using llvm::Value;
using loop::Opcode;
using loop::Scalar;

namespace {

struct Bounds {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// What a float lies within unless it is NaN, as far as clamping and rounding right above it show.
Bounds boundsOf(const Scalar& value, int budget = 6) {
  if (value.isConstant()) return {value.real(), value.real()};
  const Opcode op = value.op();
  if (budget == 0) return {};
  if (op == Opcode::Broadcast || (op >= Opcode::Floor && op <= Opcode::RoundEven)) {
    const Bounds inner = boundsOf(value.operand(0), budget - 1);
    return {inner.low - 1, inner.high + 1};
  }
  if (op != Opcode::Min && op != Opcode::Max) return {};
  const Bounds a = boundsOf(value.operand(0), budget - 1), b = boundsOf(value.operand(1), budget - 1);
  return op == Opcode::Min ? Bounds{std::min(a.low, b.low), std::min(a.high, b.high)}
                           : Bounds{std::max(a.low, b.low), std::max(a.high, b.high)};
}

/// Arithmetic on the bits of floats, for one value or a vector.
class FloatBits {
 public:
  FloatBits(llvm::IRBuilder<>& ir, const Value* like)
      : ir_(ir),
        words_(like->getType()->getWithNewType(ir.getInt32Ty())),
        halves_(like->getType()->getWithNewType(ir.getInt16Ty())),
        floats_(like->getType()->getWithNewType(ir.getFloatTy())) {}

  Value* fromBFloat16(Value* bits) { return asFloat(ir_.CreateShl(ir_.CreateZExt(bits, words_), 16)); }

  Value* toBFloat16(Value* value) {
    Value* bits = asWord(value);
    Value* rounded =
        ir_.CreateAdd(ir_.CreateAdd(bits, word(0x7FFF)), ir_.CreateAnd(ir_.CreateLShr(bits, 16), 1));
    Value* quietNan = ir_.CreateOr(bits, 0x400000);
    return ir_.CreateTrunc(
        ir_.CreateLShr(ir_.CreateSelect(ir_.CreateFCmpUNO(value, value), quietNan, rounded), 16), halves_);
  }

  Value* fromFloat16(Value* half) {
    Value *bits = ir_.CreateZExt(half, words_), *magnitude = ir_.CreateAnd(bits, 0x7FFF);
    // Scaling moves the exponent to its new bias, and normalises what was subnormal.
    Value* scaled = asWord(
        ir_.CreateFMul(asFloat(ir_.CreateShl(magnitude, 13)), llvm::ConstantFP::get(floats_, 0x1p112)));
    Value* special = ir_.CreateSelect(ir_.CreateICmpUGE(magnitude, word(0x7C00)), word(kInfinity), word(0));
    return asFloat(ir_.CreateOr({scaled, special, ir_.CreateShl(ir_.CreateAnd(bits, 0x8000), 16)}));
  }

  Value* toFloat16(Value* value) {
    constexpr uint32_t kLeastNormal = 0x38800000, kLeastOverflow = 0x47800000, kOneHalf = 0x3F000000;
    constexpr uint32_t kRebiasAndRound = 0xC8000FFF;
    Value *bits = asWord(value), *magnitude = ir_.CreateAnd(bits, 0x7FFFFFFF);
    // Adding a half leaves a subnormal's rounded digits in the lowest bits.
    Value* subnormal =
        ir_.CreateSub(asWord(ir_.CreateFAdd(asFloat(magnitude), asFloat(word(kOneHalf)))), word(kOneHalf));
    Value* isOdd = ir_.CreateAnd(ir_.CreateLShr(magnitude, 13), 1);
    Value* normal = ir_.CreateLShr(ir_.CreateAdd(ir_.CreateAdd(magnitude, word(kRebiasAndRound)), isOdd), 13);
    Value* special =
        ir_.CreateSelect(ir_.CreateICmpUGT(magnitude, word(kInfinity)), word(0x7E00), word(0x7C00));
    Value* result = ir_.CreateSelect(ir_.CreateICmpULT(magnitude, word(kLeastNormal)), subnormal, normal);
    result = ir_.CreateSelect(ir_.CreateICmpUGE(magnitude, word(kLeastOverflow)), special, result);
    return ir_.CreateTrunc(ir_.CreateOr(result, ir_.CreateAnd(ir_.CreateLShr(bits, 16), 0x8000)), halves_);
  }

  /// Rounds a float64 to an odd float32 where it is inexact, so that rounding that again rounds only once.
  Value* roundedToOdd(Value* value) {
    Value *nearest = ir_.CreateFPTrunc(value, floats_), *back = ir_.CreateFPExt(nearest, value->getType());
    Value* backSize = ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, back);
    Value* grew = ir_.CreateFCmpOGT(backSize, ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value));
    Value* truncated = ir_.CreateAdd(ir_.CreateSExt(grew, words_), asWord(nearest));
    return asFloat(ir_.CreateOr(truncated, ir_.CreateZExt(ir_.CreateFCmpONE(back, value), words_)));
  }

 private:
  static constexpr uint32_t kInfinity = 0x7F800000;

  Value* word(uint32_t bits) { return llvm::ConstantInt::get(words_, bits); }
  Value* asWord(Value* value) { return ir_.CreateBitCast(value, words_); }
  Value* asFloat(Value* bits) { return ir_.CreateBitCast(bits, floats_); }

  llvm::IRBuilder<>& ir_;
  llvm::Type *words_, *halves_, *floats_;
};

}  // namespace

llvm::Type* LlvmEmitter::typeOf(DType dtype) {
  if (dtype.isVoid()) return ir_.getVoidTy();
  BATON_CHECK(dtype.element().isComputable() && dtype.lanes > 0,
              "a kernel's values have types that can be computed");
  llvm::Type* element = ir_.getIntNTy(dtype.isBool() ? 1 : dtype.bits);
  if (dtype.isFloat() && dtype.bits > 16) element = dtype.bits == 32 ? ir_.getFloatTy() : ir_.getDoubleTy();
  return dtype.lanes == 1 ? element : llvm::FixedVectorType::get(element, dtype.lanes);
}

llvm::Type* LlvmEmitter::memoryTypeOf(DType dtype) {
  return typeOf(dtype.isBool() ? kUInt8.withLanes(dtype.lanes) : dtype);
}

Value* LlvmEmitter::toMemory(Value* value) {
  llvm::Type* type = value->getType();
  return type->isIntOrIntVectorTy(1) ? ir_.CreateZExt(value, type->getWithNewBitWidth(8)) : value;
}

Value* LlvmEmitter::fromMemory(Value* value, DType dtype) {
  return dtype.isBool() ? ir_.CreateIsNotNull(value) : value;
}

Value* LlvmEmitter::widened(Value* value, DType dtype) {
  if (!dtype.isFloat() || dtype.bits != 16) return value;
  if (dtype.element() == kBFloat16) return FloatBits(ir_, value).fromBFloat16(value);
  if (!convertsFloat16()) return FloatBits(ir_, value).fromFloat16(value);
  llvm::Type* type = value->getType();
  return ir_.CreateFPExt(ir_.CreateBitCast(value, type->getWithNewType(ir_.getHalfTy())),
                         type->getWithNewType(ir_.getFloatTy()));
}

Value* LlvmEmitter::narrowed(Value* value, DType dtype) {
  llvm::Type* type = value->getType();
  if (dtype.bits != 16) return ir_.CreateFPCast(value, type->getWithNewType(typeOf(dtype.element())));
  FloatBits bits(ir_, value);
  if (dtype.element() == kBFloat16)
    return bits.toBFloat16(ir_.CreateFPCast(value, type->getWithNewType(ir_.getFloatTy())));
  if (type->getScalarType()->isDoubleTy()) value = bits.roundedToOdd(value);
  if (!convertsFloat16()) return bits.toFloat16(value);
  return ir_.CreateBitCast(ir_.CreateFPTrunc(value, type->getWithNewType(ir_.getHalfTy())),
                           type->getWithNewType(ir_.getInt16Ty()));
}

Value* LlvmEmitter::converted(const Scalar& source, DType to) {
  const DType from = source.dtype();
  Value* value = widened(splat(emit(source), to.lanes), from);
  if (from.isFloat()) {
    if (to.isBool()) return ir_.CreateFCmpUNE(value, llvm::Constant::getNullValue(value->getType()));
    return to.isFloat() ? narrowed(value, to) : floatToInteger(source, value, to);
  }
  if (to.isBool()) return ir_.CreateIsNotNull(value);
  if (!to.isFloat()) return ir_.CreateIntCast(value, typeOf(to), from.isSigned());
  llvm::Type* wide = typeOf(to.bits == 16 ? kFloat32.withLanes(to.lanes) : to);
  return narrowed(from.isSigned() ? ir_.CreateSIToFP(value, wide) : ir_.CreateUIToFP(value, wide), to);
}

Value* LlvmEmitter::floatToInteger(const Scalar& source, Value* value, DType to) {
  llvm::Type *type = value->getType(), *wide = typeOf(kInt64.withLanes(to.lanes));
  if (to.element() == kUInt64) return ir_.CreateIntrinsic(llvm::Intrinsic::fptoui_sat, {wide, type}, {value});
  const auto real = [&](double number) { return llvm::ConstantFP::get(type, number); };
  Value* isNan = ir_.CreateFCmpUNO(value, value);
  if (const Bounds bounds = boundsOf(source); bounds.low > -0x1p31 && bounds.high < 0x1p31) {
    // In this order, the choice becomes a mask on the conversion.
    Value* whole = ir_.CreateFPToSI(value, typeOf(kInt32.withLanes(to.lanes)));
    return ir_.CreateSExtOrTrunc(
        ir_.CreateSelect(isNan, llvm::Constant::getNullValue(whole->getType()), whole), typeOf(to));
  }
  Value* number = ir_.CreateSelect(isNan, real(0), value);
  // Written out, since x86 handles LLVM's saturating conversion one lane at a time.
  Value* result = ir_.CreateFPToSI(number, wide);
  result = ir_.CreateSelect(ir_.CreateFCmpOGE(number, real(0x1p63)),
                            llvm::ConstantInt::getSigned(wide, INT64_MAX), result);
  result = ir_.CreateSelect(ir_.CreateFCmpOLT(number, real(-0x1p63)),
                            llvm::ConstantInt::getSigned(wide, INT64_MIN), result);
  return ir_.CreateTrunc(result, typeOf(to));
}

Value* LlvmEmitter::reinterpreted(Value* value, llvm::Type* type) {
  if (const auto* structure = llvm::dyn_cast<llvm::StructType>(value->getType())) {
    const unsigned count = structure->getNumElements();
    llvm::Type* field = ir_.getIntNTy(structure->getElementType(0)->getPrimitiveSizeInBits().getFixedValue());
    Value* packed = llvm::PoisonValue::get(llvm::FixedVectorType::get(field, count));
    for (unsigned i = 0; i < count; ++i) {
      Value* part = reinterpreted(ir_.CreateExtractValue(value, i), field);
      if (!part) return nullptr;
      packed = ir_.CreateInsertElement(packed, part, i);
    }
    value = packed;
  }
  if (value->getType()->isIntegerTy() && type->isIntegerTy()) return ir_.CreateSExtOrTrunc(value, type);
  return llvm::CastInst::isBitCastable(value->getType(), type) ? ir_.CreateBitCast(value, type) : nullptr;
}

}  // namespace baton::codegen
