// Decoding the tensors of an ONNX file, wherever their elements are.
#include <algorithm>
#include <charconv>
#include <filesystem>

#include "core/ir/type.h"
#include "formats/onnx/read/wire.h"
#include "project/tensors/tensor_file.h"

namespace baton::onnx {
namespace {

constexpr ElementType kElementTypes[] = {
    {"undefined"},        {"float", kFloat32},     {"uint8", kUInt8},
    {"int8", kInt8},      {"uint16", kUInt16},     {"int16", kInt16},
    {"int32", kInt32},    {"int64", kInt64},       {"string"},
    {"bool", kBool},      {"float16", kFloat16},   {"double", kFloat64},
    {"uint32", kUInt32},  {"uint64", kUInt64},     {"complex64"},
    {"complex128"},       {"bfloat16", kBFloat16}, {"float8e4m3fn"},
    {"float8e4m3fnuz"},   {"float8e5m2"},          {"float8e5m2fnuz"},
    {"uint4", kUInt8, 4}, {"int4", kInt8, 4},      {"float4e2m1"},
    {"float8e8m0"},       {"uint2", kUInt8, 2},    {"int2", kInt8, 2},
};

/// A sparse tensor is stored in full, so a few bytes must not ask for more than this.
constexpr int64_t kMaxSparseElements = int64_t{1} << 28;

uint64_t byteCount(const std::string& text) {
  uint64_t count = 0;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (fault != std::errc() || end != text.data() + text.size())
    throw Error("`{}` is no number of bytes", text);
  return count;
}

Tensor unpacked(std::string_view bytes, const ElementType& type, const Shape& shape) {
  Tensor tensor = Tensor::uninitialized(type.dtype, shape);
  const int bits = type.packedBits, perByte = 8 / bits, signBit = type.dtype.isSigned() ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int field = static_cast<uint8_t>(bytes[i / perByte]) >> (i % perByte * bits) & ((1 << bits) - 1);
    tensor.mutableData<uint8_t>()[i] = static_cast<uint8_t>((field ^ signBit) - signBit);
  }
  return tensor;
}

/// Numbers stand for the bits of every type but float and double.
ByteReader lowBytes(const std::vector<int64_t>& values, size_t width) {
  const auto bytes = std::make_shared<std::string>();
  for (const int64_t& value : values) bytes->append(reinterpret_cast<const char*>(&value), width);
  return ByteReader(*bytes, bytes);
}

}  // namespace

ElementType ElementType::numbered(int64_t number) {
  return number >= 0 && number < std::ssize(kElementTypes) ? kElementTypes[number] : ElementType{"unknown"};
}

void ElementType::refuse() const { throw Refusal("the element type `{}` is not supported", name); }

DType ElementType::computable() const {
  if (dtype.isVoid() || packedBits != 0) refuse();
  return dtype;
}

struct TensorDecoder::Fields {
  ElementType type = ElementType::numbered(0);
  Shape shape;
  std::optional<std::string_view> raw;
  std::vector<int64_t> integers;
  std::vector<double> reals;
  bool isExternal = false;
  std::map<std::string, std::string> external;
};

StoredTensor TensorDecoder::dense(Message message) {
  enum : uint8_t {
    kDims = 1,
    kType = 2,
    kFloats = 4,
    kInt32s = 5,
    kInt64s = 7,
    kName = 8,
    kRaw = 9,
    kDoubles = 10,
    kUInt64s = 11,
    kExternal = 13,
    kLocation = 14
  };
  enum : uint8_t { kEntryKey = 1, kEntryValue = 2 };
  std::string name;
  Fields fields;
  while (message.next()) {
    const uint32_t field = message.field();
    if (field == kDims) message.appendIntegers(fields.shape);
    if (field == kType) fields.type = ElementType::numbered(message.integer());
    if (field == kFloats) message.appendFloats(fields.reals);
    if (field == kDoubles) message.appendDoubles(fields.reals);
    if (field == kInt32s || field == kInt64s || field == kUInt64s) message.appendIntegers(fields.integers);
    if (field == kName) name = message.name();
    if (field == kRaw) fields.raw = message.bytes();
    if (field == kLocation) fields.isExternal = message.integer() != 0;
    if (field != kExternal) continue;
    std::string key, value;
    for (Message entry = message.message(); entry.next();) {
      if (entry.field() == kEntryKey) key = entry.name();
      if (entry.field() == kEntryValue) value = entry.name();
    }
    fields.external[key] = value;
  }
  if (fields.type.dtype.isVoid()) return {name, fields.type};
  try {
    return {name, fields.type, decode(fields)};
  } catch (const Error& error) {
    throw Error("tensor `{}`: {}", name, error.what());
  }
}

Tensor TensorDecoder::decode(const Fields& fields) {
  const DType dtype = fields.type.dtype;
  const std::optional<int64_t> count = elementCount(fields.shape);
  if (!count || *count > INT64_MAX / 8) throw Error("its shape ({}) is impossible", join(fields.shape));
  if (!fields.reals.empty()) {
    if (fields.reals.size() == *count) return Tensor::ofReals(dtype, fields.shape, fields.reals);
    throw Error("it holds {}, but has shape {}", counted(fields.reals.size(), "number"),
                shapeText(fields.shape));
  }
  const int bits = fields.type.packedBits;
  const uint64_t needed = bits != 0 ? (*count * bits + 7) / 8 : *count * dtype.bytes();
  ByteReader bytes = fields.isExternal ? externalBytes(fields.external)
                     : fields.raw      ? ByteReader(*fields.raw, owner_)
                                       : lowBytes(fields.integers, dtype.bytes());
  if (fields.isExternal && !fields.external.contains("length")) bytes = bytes.part(needed);
  if (bytes.rest().size() != needed) {
    throw Error("it holds {}, but {} of shape {} takes {}", counted(bytes.rest().size(), "byte"),
                fields.type.name, shapeText(fields.shape), needed);
  }
  if (bits != 0) return unpacked(bytes.rest(), fields.type, fields.shape);
  return *count == 0 ? Tensor::zeros(dtype, fields.shape) : Tensor(dtype, fields.shape, bytes.shared());
}

ByteReader TensorDecoder::externalBytes(const std::map<std::string, std::string>& entries) {
  namespace fs = std::filesystem;
  const std::string location = entries.contains("location") ? entries.at("location") : "";
  if (!files_.contains(location)) {
    const fs::path root = fs::weakly_canonical(folder_), path = root / fs::path(location).lexically_normal();
    std::error_code fault;
    // Links are followed, so that one cannot lead to a file that the user did not mean to share.
    const fs::path relative = fs::weakly_canonical(path, fault).lexically_relative(root);
    if (fs::path(location).is_absolute() || relative.empty() || *relative.begin() == "..") {
      throw Error("its external data `{}` is outside the model's folder", location);
    }
    if (!fs::is_regular_file(path, fault)) throw Error("its external data `{}` is missing", path.string());
    files_.emplace(location, mapFile(paths_.emplace_back(path.string())));
  }
  try {
    ByteReader bytes =
        files_.at(location).after(entries.contains("offset") ? byteCount(entries.at("offset")) : 0);
    return entries.contains("length") ? bytes.part(byteCount(entries.at("length"))) : bytes;
  } catch (const Error& error) {
    throw Error("its external data `{}`: {}", location, error.what());
  }
}

StoredTensor TensorDecoder::sparse(Message message) {
  enum : uint8_t { kValues = 1, kIndices = 2, kDims = 3 };
  StoredTensor values, indices;
  Shape shape;
  while (message.next()) {
    if (message.field() == kValues) values = dense(message.message());
    if (message.field() == kIndices) indices = dense(message.message());
    if (message.field() == kDims) message.appendIntegers(shape);
  }
  if (!values.value) return values;
  const int64_t count = values.value->size(), size = elementCount(shape).value_or(INT64_MAX);
  const Shape extents = indices.value && indices.value->rank() == 2 ? shape : Shape{size};
  if (size > kMaxSparseElements || !indices.value || indices.value->size() != count * std::ssize(extents)) {
    throw Error("sparse tensor `{}`: it is too large, or its indices do not fit its values", values.name);
  }
  Tensor full = Tensor::zeros(values.type.dtype, shape);
  const int64_t width = full.dtype().bytes();
  for (int64_t i = 0, next = 0; i < count; ++i) {
    int64_t position = 0;
    for (const int64_t extent : extents) {
      const int64_t index = indices.value->integer(next++);
      if (index < 0 || index >= extent)
        throw Error("sparse tensor `{}`: an index is out of range", values.name);
      position = position * extent + index;
    }
    std::copy_n(values.value->data() + i * width, width, full.mutableData() + position * width);
  }
  return {values.name, values.type, full};
}

}  // namespace baton::onnx
