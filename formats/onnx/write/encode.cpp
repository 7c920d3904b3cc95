#include "formats/onnx/write/encode.h"

#include <cstring>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "formats/onnx/read/fields.h"

namespace baton::onnx {
namespace {

using Storage = StoredTensor::Storage;

/// Smaller tensors are copied, so that a file is written in few calls.
constexpr int64_t kLeastPieceBytes = 1 << 16;
/// External tensors start on a page of their own from this size on, so that runtimes can map them.
constexpr uint64_t kLeastAlignedBytes = 1 << 20, kPageBytes = 1 << 16;

/// One message. Its uninterpreted rest goes first, since of two fields with one number the last counts.
class Fields {
 public:
  explicit Fields(std::string_view rest = {}) { encoded_.append(rest); }

  void integer(uint32_t field, int64_t value) { numbers(field << 3, value); }
  void real(uint32_t field, float value) {
    constexpr int kFourBytes = 5;
    std::string bytes;
    protozero::add_varint_to_buffer(&bytes, field << 3 | kFourBytes);
    encoded_.append(bytes.append(reinterpret_cast<const char*>(&value), sizeof value));
  }
  void text(uint32_t field, std::string_view bytes) {
    start(field, bytes.size());
    encoded_.append(bytes);
  }
  void textIfAny(uint32_t field, std::string_view bytes) {
    if (!bytes.empty()) text(field, bytes);
  }
  void bytes(uint32_t field, const Tensor& bytes) {
    start(field, bytes.size());
    encoded_.append(bytes);
  }
  void message(uint32_t field, const Fields& inner) {
    start(field, inner.encoded_.size());
    encoded_.append(inner.encoded_);
  }
  void entry(uint32_t field, std::string_view key, std::string_view value) {
    Fields pair;
    pair.text(fields::entry::kKey, key);
    pair.text(fields::entry::kValue, value);
    message(field, pair);
  }
  Encoded& encoded() { return encoded_; }

 private:
  void start(uint32_t field, uint64_t length) { numbers(field << 3 | 2, length); }
  void numbers(uint64_t tag, uint64_t value) {
    std::string bytes;
    protozero::add_varint_to_buffer(&bytes, tag);
    protozero::add_varint_to_buffer(&bytes, value);
    encoded_.append(bytes);
  }

  Encoded encoded_;
};

Fields encodeType(const Port& port, size_t depth = 0) {
  using namespace fields::type;
  Fields type, inner;
  if (depth < port.containers.size()) {
    inner.message(kElement, encodeType(port, depth + 1));
    type.message(port.containers[depth] == Port::Container::Sequence ? kSequence : kOptional, inner);
    return type;
  }
  inner.integer(kElement, port.type.number);
  if (port.shape) {
    Fields shape;
    for (const Port::Extent& extent : *port.shape) {
      Fields dim;
      extent.size >= 0 ? dim.integer(kSize, extent.size) : dim.textIfAny(kDimName, extent.name);
      shape.message(kDim, dim);
    }
    inner.message(kShape, shape);
  }
  type.message(kTensor, inner);
  return type;
}

Fields encodePort(const Port& port) {
  Fields message(port.rest);
  message.text(fields::port::kName, port.name);
  if (port.encodedType) {
    message.text(fields::port::kType, *port.encodedType);
  } else if (port.hasTensors) {
    message.message(fields::port::kType, encodeType(port));
  }
  return message;
}

void addOpsets(Fields& message, uint32_t field, const Opsets& opsets,
               const std::vector<std::string>& encoded) {
  if (parseOpsets(encoded) == opsets) {
    for (const std::string& entry : encoded) message.text(field, entry);
    return;
  }
  for (const auto& [domain, version] : opsets) {
    Fields entry;
    entry.text(fields::opset::kDomain, domain);
    entry.integer(fields::opset::kVersion, version);
    message.message(field, entry);
  }
}

void addListedElements(Fields& message, const StoredTensor& tensor) {
  using namespace fields::tensor;
  const uint32_t field = listOf(tensor.type);
  if (field == kStrings) return message.encoded().append(tensor.bytes);
  if (tensor.bytes.size() == 0) return;
  if (field == kFloats || field == kDoubles) return message.bytes(field, tensor.bytes);
  const size_t width = std::max(tensor.type.bits / 8, 1), unusedBits = 64 - 8 * width;
  const bool isSigned = tensor.type.isComputable() && tensor.type.dtype.isSigned();
  const std::string_view bytes = tensor.byteView();
  std::string numbers;
  for (size_t at = 0; at + width <= bytes.size(); at += width) {
    uint64_t number = 0;
    std::memcpy(&number, &bytes[at], width);
    if (isSigned) number = static_cast<int64_t>(number << unusedBits) >> unusedBits;
    protozero::add_varint_to_buffer(&numbers, number);
  }
  message.text(field, numbers);
}

class Encoder {
 public:
  /// Without external data it writes an outline, whose tensors only say where their elements were.
  explicit Encoder(ExternalData* external) : external_(external) {}

  Fields model(const Model& model) {
    using namespace fields::model;
    // Readers that guess a file's format look for the version at its start.
    Fields message;
    message.integer(kIrVersion, model.irVersion);
    message.encoded().append(model.rest);
    for (const auto& [number, name] : kDescriptions) {
      const auto found = model.descriptions.find(std::string(name));
      if (found != model.descriptions.end()) message.text(number, found->second);
    }
    message.message(kGraph, graph(model.graph));
    const bool predatesOpsets =
        model.irVersion < 3 && model.encodedOpsets.empty() && model.opsets == Opsets{{"", 1}};
    if (!predatesOpsets) addOpsets(message, kOpset, model.opsets, model.encodedOpsets);
    for (const auto& [key, value] : model.metadata) message.entry(kMetadata, key, value);
    for (const auto* entry : inOrder(model.functions))
      message.message(kFunction, function(entry->first, entry->second));
    return message;
  }

  Fields attribute(std::string_view name, const Attribute& attribute) {
    using namespace fields::attribute;
    using Kind = Attribute::Kind;
    const Kind kind = attribute.kind;
    Fields message(attribute.rest);
    message.textIfAny(kName, name);
    for (const double real : attribute.reals)
      message.real(kind == Kind::Real ? kFloat : kFloats, static_cast<float>(real));
    for (const int64_t integer : attribute.integers)
      message.integer(kind == Kind::Integer ? kInt : kInts, integer);
    for (const std::string& text : attribute.texts)
      message.text(kind == Kind::Text ? kString : kStrings, text);
    if (attribute.tensor && kind == Kind::Tensor) message.message(kTensor, tensor(*attribute.tensor));
    if (attribute.graph) message.message(kGraph, graph(*attribute.graph));
    message.integer(kKind, static_cast<int64_t>(kind));
    message.textIfAny(kReference, attribute.reference);
    return message;
  }

 private:
  Fields graph(const Graph& graph) {
    using namespace fields::graph;
    Fields message(graph.rest);
    for (const Node& each : graph.nodes) message.message(kNode, node(each));
    message.textIfAny(kName, graph.name);
    for (const StoredTensor& stored : graph.initializers) {
      stored.storage == Storage::Sparse ? message.text(kSparseInitializer, stored.rest)
                                        : message.message(kInitializer, tensor(stored));
    }
    for (const Port& port : graph.inputs) message.message(kInput, encodePort(port));
    for (const Port& port : graph.outputs) message.message(kOutput, encodePort(port));
    for (const Port& port : graph.values) message.message(kValue, encodePort(port));
    return message;
  }

  Fields node(const Node& node) {
    using namespace fields::node;
    Fields message(node.rest);
    for (const std::string& name : node.inputs) message.text(kInput, name);
    for (const std::string& name : node.outputs) message.text(kOutput, name);
    message.textIfAny(kName, node.name);
    if (!node.op.empty()) message.text(kOp, node.opType());
    for (const auto* entry : inOrder(node.attributes))
      message.message(kAttribute, attribute(entry->first, entry->second));
    message.textIfAny(kDomain, node.domain);
    message.textIfAny(kOverload, node.overload);
    return message;
  }

  Fields function(const Model::FunctionKey& key, const LocalFunction& function) {
    using namespace fields::function;
    Fields message(function.rest);
    message.text(kName, Node{.op = key.first, .domain = function.domain}.opType());
    for (const Port& port : function.body.inputs) message.text(kInput, port.name);
    for (const Port& port : function.body.outputs) message.text(kOutput, port.name);
    for (const std::string& name : function.attributes) message.text(kAttribute, name);
    for (const Node& each : function.body.nodes) message.message(kNode, node(each));
    addOpsets(message, kOpset, function.opsets, function.encodedOpsets);
    message.textIfAny(kDomain, function.domain);
    for (const auto* entry : inOrder(function.defaults))
      message.message(kDefault, attribute(entry->first, entry->second));
    message.textIfAny(kOverload, key.second);
    return message;
  }

  Fields tensor(const StoredTensor& tensor) {
    using namespace fields::tensor;
    Fields message(tensor.rest);
    for (const int64_t extent : tensor.shape) message.integer(kDims, extent);
    message.integer(kType, tensor.type.number);
    message.textIfAny(kName, tensor.name);
    const bool isExternal = tensor.storage == Storage::External, isText = listOf(tensor.type) == kStrings;
    if (!external_) {
      if (isExternal) message.integer(kLocation, 1);
      if (tensor.storage == Storage::Raw) message.text(kRaw, "");
    } else if (!external_->location.empty() && !isText &&
               (isExternal || tensor.bytes.size() >= external_->leastBytesToMove)) {
      addExternalElements(message, tensor.bytes);
    } else {
      tensor.storage == Storage::Numbers || isText ? addListedElements(message, tensor)
                                                   : message.bytes(kRaw, tensor.bytes);
    }
    return message;
  }

  void addExternalElements(Fields& message, const Tensor& bytes) {
    using namespace fields::tensor;
    Encoded& contents = external_->contents;
    if (bytes.size() >= kLeastAlignedBytes) contents.append(std::string(-contents.size() % kPageBytes, '\0'));
    message.entry(kExternal, "location", external_->location);
    message.entry(kExternal, "offset", std::to_string(contents.size()));
    message.entry(kExternal, "length", std::to_string(bytes.size()));
    message.integer(kLocation, 1);
    contents.append(bytes);
    external_->isUsed = true;
  }

  ExternalData* external_;
};

}  // namespace

void Encoded::append(std::string_view bytes) {
  if (pieces_.empty() || !std::holds_alternative<std::string>(pieces_.back())) pieces_.emplace_back();
  std::get<std::string>(pieces_.back()) += bytes;
  size_ += bytes.size();
}

void Encoded::append(const Tensor& bytes) {
  if (bytes.size() < kLeastPieceBytes) return append(std::string_view(bytes.data<char>(), bytes.size()));
  pieces_.emplace_back(bytes);
  size_ += bytes.size();
}

void Encoded::append(const Encoded& other) {
  for (const auto& piece : other.pieces_) std::visit([&](const auto& bytes) { append(bytes); }, piece);
}

void Encoded::forEachPiece(FunctionRef<void(std::string_view)> visit) const {
  for (const auto& piece : pieces_) {
    const Tensor* bytes = std::get_if<Tensor>(&piece);
    visit(bytes ? std::string_view(bytes->data<char>(), bytes->size()) : std::get<std::string>(piece));
  }
}

std::string Encoded::str() const {
  std::string whole;
  forEachPiece([&](std::string_view piece) { whole += piece; });
  return whole;
}

Encoded encodeModel(const Model& model, ExternalData& external) {
  return std::move(Encoder(&external).model(model).encoded());
}

std::string encodeOutline(const Model& model) { return Encoder(nullptr).model(model).encoded().str(); }

std::string encodeAttribute(const Attribute& attribute) {
  ExternalData none;
  return Encoder(&none).attribute("", attribute).encoded().str();
}

}  // namespace baton::onnx
