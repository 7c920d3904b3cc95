// The numbers of the fields of ONNX's messages, as onnx.proto gives them.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "formats/onnx/read/model.h"

namespace baton::onnx::fields {

namespace model {
enum : uint8_t { kIrVersion = 1, kGraph = 7, kOpset = 8, kMetadata = 14, kFunction = 25 };
inline constexpr std::pair<uint8_t, std::string_view> kDescriptions[] = {
    {2, "producer_name"}, {3, "producer_version"}, {4, "domain"}, {6, "doc_string"}};
}  // namespace model

namespace opset {
enum : uint8_t { kDomain = 1, kVersion = 2 };
}

namespace entry {
enum : uint8_t { kKey = 1, kValue = 2 };
}

namespace function {
enum : uint8_t {
  kName = 1,
  kInput = 4,
  kOutput = 5,
  kAttribute = 6,
  kNode = 7,
  kOpset = 9,
  kDomain = 10,
  kDefault = 11,
  kOverload = 13
};
}

namespace graph {
enum : uint8_t {
  kNode = 1,
  kName = 2,
  kInitializer = 5,
  kInput = 11,
  kOutput = 12,
  kValue = 13,
  kSparseInitializer = 15
};
}

namespace node {
enum : uint8_t {
  kInput = 1,
  kOutput = 2,
  kName = 3,
  kOp = 4,
  kAttribute = 5,
  kDomain = 7,
  kOverload = 8,
  kMetadata = 9
};
}

namespace attribute {
enum : uint8_t {
  kName = 1,
  kFloat = 2,
  kInt = 3,
  kString = 4,
  kTensor = 5,
  kGraph = 6,
  kFloats = 7,
  kInts = 8,
  kStrings = 9,
  kKind = 20,
  kReference = 21,
  kSparseTensor = 22
};
}

namespace port {
enum : uint8_t { kName = 1, kType = 2 };
}

/// `TypeProto` and the messages within it.
namespace type {
enum : uint8_t { kTensor = 1, kSequence = 4, kOptional = 9 };
enum : uint8_t { kElement = 1, kShape = 2 };
enum : uint8_t { kDim = 1, kSize = 1, kDimName = 2 };
}  // namespace type

namespace tensor {
enum : uint8_t {
  kDims = 1,
  kType = 2,
  kFloats = 4,
  kInt32s = 5,
  kStrings = 6,
  kInt64s = 7,
  kName = 8,
  kRaw = 9,
  kDoubles = 10,
  kUInt64s = 11,
  kExternal = 13,
  kLocation = 14
};

/// The field that holds elements of this type when they are not raw bytes.
inline uint32_t listOf(const ElementType& type) {
  if (type.name == "string") return kStrings;
  if (type.dtype == kFloat32 || type.name == "complex64") return kFloats;
  if (type.dtype == kFloat64 || type.name == "complex128") return kDoubles;
  if (type.dtype == kUInt32 || type.dtype == kUInt64) return kUInt64s;
  return type.dtype == kInt64 ? kInt64s : kInt32s;
}
}  // namespace tensor

namespace sparse {
enum : uint8_t { kValues = 1, kIndices = 2, kDims = 3 };
}

}  // namespace baton::onnx::fields
