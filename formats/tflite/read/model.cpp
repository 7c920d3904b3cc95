#include "formats/tflite/read/model.h"

#include <algorithm>
#include <cmath>

#include "core/ir/type.h"
#include "core/support/error.h"
#include "core/types/limits.h"
#include "formats/tflite/read/operator_names.h"
#include "formats/tflite/read/stored_tensor.h"

namespace baton::tflite {
namespace {

// The positions of the fields that are read. A union takes two: its type, then its table.
enum ModelField : uint8_t { kVersion, kOperatorCodes, kSubgraphs, kBuffers = 4 };
enum CodeField : uint8_t { kShortCode, kCustomName, kCode = 3 };
enum SubgraphField : uint8_t { kTensors, kGraphInputs, kGraphOutputs, kOperators };
enum TensorField : uint8_t {
  kShape,
  kType,
  kBuffer,
  kName,
  kQuantization,
  kIsVariable,
  kSparsity,
  kShapeSignature,
  kExternalBuffer = 10
};
enum QuantizationField : uint8_t { kScales = 2, kZeros, kDetailsType, kAxis = 6 };
enum BufferField : uint8_t { kData, kOffset, kSize };
enum OperatorField : uint8_t {
  kCodeIndex,
  kInputs,
  kOutputs,
  kOptions = 4,
  kCustomOptions,
  kIntermediates = 8,
  kLaterOptions = 12
};

constexpr uint32_t kSchemaVersion = 3;

std::string nameOfCode(const Table& code) {
  // Numbers outgrew their first field, and a writer may fill either.
  const int64_t number = std::max<int64_t>(code.number<int8_t>(kShortCode), code.integer(kCode));
  return number == kCustomOperator ? code.text(kCustomName) : operatorName(number);
}

Quantization readQuantization(const Table& table, const Shape& shape) {
  Quantization result{table.numbers<float>(kScales), table.numbers<int64_t>(kZeros), table.integer(kAxis)};
  if (result.scales.empty()) return {};
  if (result.zeros.empty()) result.zeros = {0};
  if (std::ranges::count(result.zeros, result.zeros[0]) == std::ssize(result.zeros)) result.zeros.resize(1);
  // Early converters gave a depthwise convolution's bias the axis of its weight.
  if (shape.size() == 1) result.axis = 0;
  const bool hasAxis = result.axis >= 0 && result.axis < std::ssize(shape);
  for (const size_t count : {result.scales.size(), result.zeros.size()}) {
    if (count > 1 && (!hasAxis || shape[result.axis] != count))
      throw Error("it has {} scales or zero points for axis {} of the shape {}", count, result.axis,
                  shapeText(shape));
  }
  if (!std::ranges::all_of(result.zeros, [](int64_t zero) { return std::in_range<int32_t>(zero); }))
    throw Error("its zero point is too large");
  return result;
}

class Reader {
 public:
  Reader(std::string_view bytes, std::shared_ptr<const void> owner)
      : bytes_(bytes), owner_(std::move(owner)), root_(Table::rootOf(bytes)) {}

  Model read() {
    if (const auto version = root_.number<uint32_t>(kVersion); version != kSchemaVersion)
      throw Error("it has version {} of the format, and Baton reads version {}", version, kSchemaVersion);
    buffers_ = root_.tables(kBuffers);
    for (const Table& code : root_.tables(kOperatorCodes)) operatorNames_.push_back(nameOfCode(code));
    Model model{.owner = owner_};
    for (const Table& subgraph : root_.tables(kSubgraphs)) model.subgraphs.push_back(readSubgraph(subgraph));
    if (model.subgraphs.empty()) throw Error("it holds no graph");
    return model;
  }

 private:
  Subgraph readSubgraph(const Table& table) const {
    Subgraph graph;
    for (const Table& tensor : table.tables(kTensors)) graph.tensors.push_back(readTensor(tensor));
    const auto positions = [&](const Table& holder, int field, int64_t least = 0) {
      std::vector<int64_t> found = holder.integers(field);
      for (const int64_t position : found) {
        if (position < least || position >= std::ssize(graph.tensors))
          throw Error("it refers to tensor {} of {}", position, graph.tensors.size());
      }
      return found;
    };
    graph.inputs = positions(table, kGraphInputs);
    graph.outputs = positions(table, kGraphOutputs);
    for (const Table& op : table.tables(kOperators)) {
      const auto code = op.number<uint32_t>(kCodeIndex);
      if (code >= operatorNames_.size())
        throw Error("it refers to operator code {} of {}", code, operatorNames_.size());
      op.charge(operatorNames_[code].size());
      const Table options = op.table(kOptions);
      graph.operations.push_back({operatorNames_[code], positions(op, kInputs, -1), positions(op, kOutputs),
                                  positions(op, kIntermediates), options ? options : op.table(kLaterOptions),
                                  op.bytes(kCustomOptions)});
    }
    return graph;
  }

  TensorDef readTensor(const Table& table) const {
    TensorDef def{.name = table.text(kName),
                  .type = ElementType::numbered(table.choice(kType)),
                  .shape = table.integers(kShape),
                  .hasOpenExtents = std::ranges::count(table.integers(kShapeSignature), -1) > 0,
                  .isVariable = table.flag(kIsVariable)};
    try {
      readContents(table, def);
    } catch (const Error& error) {
      throw Error("the tensor `{}` cannot be read: {}", def.name, error.what());
    }
    return def;
  }

  void readContents(const Table& table, TensorDef& def) const {
    if (std::ranges::any_of(def.shape, [](int64_t extent) { return extent < 0; }))
      throw Error("its shape has a negative extent");
    if (const std::optional<std::string> excess = shapePastLimit(def.shape)) throw Error("{}", *excess);
    const Table quantization = table.table(kQuantization);
    if (def.type.dtype.isInteger()) def.quantization = readQuantization(quantization, def.shape);
    const auto isScale = [](float scale) { return std::isfinite(scale) && scale >= 0; };
    if (def.type.dtype.isVoid()) {
      def.obstacle = strFormat("tensors of {} are not supported", def.type.name);
    } else if (quantization.choice(kDetailsType) != 0) {
      def.obstacle = "quantisation by blocks or by a custom scheme is not supported";
    } else if (!std::ranges::all_of(def.quantization.scales, isScale)) {
      def.obstacle = "a scale is negative or not finite";
    } else if (table.number<uint32_t>(kExternalBuffer) != 0) {
      def.obstacle = "weights in another file are not supported";
    } else if (const std::string_view bytes = bufferAt(table.number<uint32_t>(kBuffer)); !bytes.empty()) {
      def.contents = storedTensor(def, bytes, owner_, table, table.table(kSparsity));
    }
  }

  std::string_view bufferAt(size_t index) const {
    if (index == 0) return {};
    if (index >= buffers_.size()) throw Error("it refers to buffer {} of {}", index, buffers_.size());
    const auto offset = buffers_[index].number<uint64_t>(kOffset),
               size = buffers_[index].number<uint64_t>(kSize);
    // Writers put 1 here until they know the place.
    if (offset <= 1) return buffers_[index].bytes(kData);
    if (offset > bytes_.size() || size > bytes_.size() - offset)
      throw Error("it lies past the end of the file");
    return bytes_.substr(offset, size);
  }

  std::string_view bytes_;
  std::shared_ptr<const void> owner_;
  Table root_;
  std::vector<Table> buffers_;
  std::vector<std::string> operatorNames_;
};

}  // namespace

ElementType ElementType::numbered(int number) {
  static constexpr ElementType kTypes[] = {
      {"float32", kFloat32},   {"float16", kFloat16}, {"int32", kInt32},
      {"uint8", kUInt8},       {"int64", kInt64},     {"strings"},
      {"bool", kBool},         {"int16", kInt16},     {"complex64"},
      {"int8", kInt8},         {"float64", kFloat64}, {"complex128"},
      {"uint64", kUInt64},     {"resources"},         {"variants"},
      {"uint32", kUInt32},     {"uint16", kUInt16},   {"int4", kInt8, 4},
      {"bfloat16", kBFloat16}, {"int2", kInt8, 2},    {"uint4", kUInt8, 4}};
  return number < std::ssize(kTypes) ? kTypes[number] : ElementType{"this element type"};
}

Model parseModel(std::string_view bytes, std::shared_ptr<const void> owner) {
  // The format's mark follows the offset of the root table.
  if (bytes.size() < 8 || bytes.substr(4, 4) != "TFL3") {
    throw Error("{}", bytes.starts_with("version https://git-lfs")
                          ? "it is a Git LFS pointer; `git lfs pull` fetches the model"
                          : "it is not a TensorFlow Lite model");
  }
  return Reader(bytes, std::move(owner)).read();
}

}  // namespace baton::tflite
