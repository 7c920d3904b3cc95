// ONNX's element types, and stored tensors as Baton's.
#include <algorithm>

#include "formats/onnx/read/model.h"

namespace baton::onnx {
namespace {

constexpr ElementType holdable(std::string_view name, DType dtype) { return {name, dtype, 0, dtype.bits}; }
constexpr ElementType packed(std::string_view name, DType dtype, int bits) {
  return {name, dtype, bits, bits};
}
constexpr ElementType other(std::string_view name, int bits) { return {name, kVoid, 0, bits}; }

constexpr ElementType kElementTypes[] = {
    other("undefined", 0),       holdable("float", kFloat32),     holdable("uint8", kUInt8),
    holdable("int8", kInt8),     holdable("uint16", kUInt16),     holdable("int16", kInt16),
    holdable("int32", kInt32),   holdable("int64", kInt64),       other("string", 0),
    holdable("bool", kBool),     holdable("float16", kFloat16),   holdable("double", kFloat64),
    holdable("uint32", kUInt32), holdable("uint64", kUInt64),     other("complex64", 64),
    other("complex128", 128),    holdable("bfloat16", kBFloat16), other("float8e4m3fn", 8),
    other("float8e4m3fnuz", 8),  other("float8e5m2", 8),          other("float8e5m2fnuz", 8),
    packed("uint4", kUInt8, 4),  packed("int4", kInt8, 4),        other("float4e2m1", 4),
    other("float8e8m0", 8),      packed("uint2", kUInt8, 2),      packed("int2", kInt8, 2),
};

/// A type of a later ONNX goes by this and its number.
constexpr std::string_view kLaterType = "custom[onnx";

Tensor unpacked(std::string_view bytes, const ElementType& type, const Shape& shape) {
  Tensor tensor = Tensor::uninitialized(type.dtype, shape);
  const int bits = type.packedBits, perByte = 8 / bits, signBit = type.dtype.isSigned() ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int field = static_cast<uint8_t>(bytes[i / perByte]) >> (i % perByte * bits) & ((1 << bits) - 1);
    tensor.mutableData<uint8_t>()[i] = static_cast<uint8_t>((field ^ signBit) - signBit);
  }
  return tensor;
}

}  // namespace

ElementType ElementType::numbered(int64_t number) {
  ElementType type =
      number >= 0 && number < std::ssize(kElementTypes) ? kElementTypes[number] : other("unknown", 0);
  type.number = number;
  return type;
}

DType ElementType::spelling() const {
  if (!dtype.isVoid()) return {dtype.code, static_cast<uint8_t>(bits)};
  const std::string text = name == "unknown" ? strFormat("{}{}]8", kLaterType, static_cast<uint64_t>(number))
                                             : strFormat("custom[{}]{}", name, bits == 0 ? 8 : bits);
  const std::optional<DType> custom = DType::parse(text);
  if (!custom) throw Error("it has more kinds of element than Baton can tell apart");
  return *custom;
}

ElementType ElementType::spelled(DType dtype) {
  const bool isCustom = dtype.code >= DType::FirstCustom;
  for (int64_t number = 1; number < std::ssize(kElementTypes); ++number) {
    const ElementType& type = kElementTypes[number];
    if (type.dtype.isVoid() == isCustom && type.spelling() == dtype) return numbered(number);
  }
  const std::string text = dtype.str();
  return numbered(text.starts_with(kLaterType) ? std::strtoll(&text[kLaterType.size()], nullptr, 10) : 0);
}

void ElementType::refuse() const { throw Unsupported("the element type `{}` is not supported", name); }

DType ElementType::computable() const {
  if (!isComputable()) refuse();
  return dtype;
}

StoredTensor StoredTensor::of(std::string name, const Tensor& value) {
  const Tensor elements = value.contiguous();
  return {std::move(name), ElementType::spelled(value.dtype()), value.shape(),
          Tensor(kUInt8, {elements.bytes()}, elements.storage())};
}

std::optional<Tensor> StoredTensor::value() const {
  if (type.dtype.isVoid()) return std::nullopt;
  if (type.packedBits != 0) return unpacked(byteView(), type, shape);
  return bytes.size() == 0 ? Tensor::zeros(type.dtype, shape) : Tensor(type.dtype, shape, bytes.storage());
}

}  // namespace baton::onnx
