// Decoding the structure of an ONNX file.
#include <algorithm>

#include "core/support/system/files.h"
#include "formats/onnx/read/fields.h"
#include "formats/onnx/read/tensor_decoder.h"

namespace baton::onnx {
namespace {

constexpr int kMaxGraphNesting = 32;

bool isStandard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(const std::string& domain, const std::string& name) {
  return domain.empty() ? name : domain + "." + name;
}

/// Empty for the standard one, whose spelling is kept.
std::string readDomain(Message& message) {
  const std::string domain = message.name();
  if (!isStandard(domain)) return domain;
  message.keep();
  return "";
}

std::vector<Port::Extent> readShape(Message message) {
  using namespace fields::type;
  std::vector<Port::Extent> shape;
  while (message.next()) {
    if (message.field() != kDim) continue;
    Port::Extent& extent = shape.emplace_back();
    for (Message dim = message.message(); dim.next();) {
      if (dim.field() == kSize) extent.size = dim.integer();
      if (dim.field() == kDimName) extent.name = dim.name();
    }
  }
  return shape;
}

void readType(Message message, Port& port) {
  using namespace fields::type;
  if (port.containers.size() > kMaxGraphNesting)
    throw Error("a type in it nests more than {} deep", kMaxGraphNesting);
  while (message.next()) {
    const uint32_t kind = message.field();
    if (kind != kTensor && kind != kSequence && kind != kOptional) continue;
    port.hasTensors = kind == kTensor;
    if (kind != kTensor)
      port.containers.push_back(kind == kSequence ? Port::Container::Sequence : Port::Container::Optional);
    for (Message inner = message.message(); inner.next();) {
      if (inner.field() == kElement && kind != kTensor) readType(inner.message(), port);
      if (inner.field() == kElement && kind == kTensor) port.type = ElementType::numbered(inner.integer());
      if (inner.field() == kShape && kind == kTensor) port.shape = readShape(inner.message());
    }
  }
}

Port readPort(Message message) {
  Port port{.type = ElementType::numbered(0)};
  while (message.next()) {
    if (message.field() == fields::port::kName) port.name = message.name();
    if (message.field() == fields::port::kType)
      readType(Message(port.encodedType.emplace(message.bytes())), port);
  }
  port.rest = message.takeRest();
  return port;
}

class Decoder {
 public:
  explicit Decoder(TensorDecoder tensors) : tensors_(std::move(tensors)) {}

  Model model(Message message) {
    using namespace fields::model;
    Model model;
    bool hasVersion = false, hasGraph = false;
    while (message.next()) {
      const uint32_t field = message.field();
      hasVersion |= field == kIrVersion;
      hasGraph |= field == kGraph;
      if (field == kIrVersion) model.irVersion = message.integer();
      if (field == kGraph) model.graph = graph(message.message());
      if (field == kOpset) model.encodedOpsets.emplace_back(message.bytes());
      if (field == kFunction) addFunction(message.message(), model);
      if (field == kMetadata) model.metadata.push_back(message.entry());
      for (const auto& [number, name] : kDescriptions) {
        if (field != number) continue;
        const std::string_view text = message.bytes();
        text.empty() ? message.keep() : void(model.descriptions[std::string(name)] = text);
      }
    }
    if (!hasVersion || !hasGraph) throw Error("it is not an ONNX model: it holds no graph");
    model.opsets = parseOpsets(model.encodedOpsets);
    // Files older than the list of opsets have the first one.
    if (model.irVersion < 3) model.opsets.try_emplace("", 1);
    model.rest = message.takeRest();
    model.files = tensors_.paths();
    return model;
  }

  std::pair<std::string, Attribute> attribute(Message message) {
    using namespace fields::attribute;
    using Kind = Attribute::Kind;
    std::string name;
    Attribute attribute;
    std::optional<Kind> stated;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == kName) name = message.name();
      if (field == kFloat || field == kFloats) message.appendFloats(attribute.reals);
      if (field == kInt || field == kInts) message.appendIntegers(attribute.integers);
      if (field == kString || field == kStrings) attribute.texts.emplace_back(message.bytes());
      if (field == kTensor) attribute.tensor = tensors_.dense(message.message());
      if (field == kSparseTensor) attribute.tensor = tensors_.sparse(message.message());
      if (field == kSparseTensor) message.keep();
      if (field == kGraph) attribute.graph = std::make_shared<Graph>(graph(message.message()));
      if (field == kReference) attribute.reference = message.optionalName();
      if (field == kKind) stated = static_cast<Kind>(message.integer());
      // The oldest files state no kind, and the fields come in the order of the kinds.
      if (field >= kFloat && field <= kStrings) attribute.kind = static_cast<Kind>(field - 1);
    }
    if (stated && stated != Kind::Undefined) attribute.kind = *stated;
    attribute.rest = message.takeRest();
    return {name, std::move(attribute)};
  }

 private:
  Graph graph(Message message) {
    using namespace fields::graph;
    if (++depth_ > kMaxGraphNesting) throw Error("its graphs nest more than {} deep", kMaxGraphNesting);
    Graph graph;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == kNode) graph.nodes.push_back(node(message.message()));
      if (field == kName) graph.name = message.optionalName();
      if (field == kInitializer) graph.initializers.push_back(tensors_.dense(message.message()));
      if (field == kSparseInitializer) graph.initializers.push_back(tensors_.sparse(message.message()));
      if (field == kInput) graph.inputs.push_back(readPort(message.message()));
      if (field == kOutput) graph.outputs.push_back(readPort(message.message()));
      if (field == kValue) graph.values.push_back(readPort(message.message()));
    }
    graph.rest = message.takeRest();
    --depth_;
    return graph;
  }

  Node node(Message message) {
    using namespace fields::node;
    Node node;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == kInput) node.inputs.push_back(message.name());
      if (field == kOutput) node.outputs.push_back(message.name());
      if (field == kName) node.name = message.optionalName();
      if (field == kOp) node.op = message.name();
      if (field == kAttribute) addAttribute(message.message(), node.attributes);
      if (field == kDomain) node.domain = readDomain(message);
      if (field == kOverload) node.overload = message.optionalName();
    }
    node.op = qualified(node.domain, node.op);
    node.rest = message.takeRest();
    return node;
  }

  void addAttribute(Message message, Attributes& attributes) {
    auto [name, decoded] = attribute(std::move(message));
    decoded.position = attributes.size();
    attributes[name] = std::move(decoded);
  }

  void addFunction(Message message, Model& model) {
    using namespace fields::function;
    std::string name, overload;
    LocalFunction function{.position = model.functions.size()};
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == kName) name = message.name();
      if (field == kInput) function.body.inputs.push_back({message.name()});
      if (field == kOutput) function.body.outputs.push_back({message.name()});
      if (field == kAttribute) function.attributes.push_back(message.name());
      if (field == kNode) function.body.nodes.push_back(node(message.message()));
      if (field == kOpset) function.encodedOpsets.emplace_back(message.bytes());
      if (field == kDomain) function.domain = readDomain(message);
      if (field == kDefault) addAttribute(message.message(), function.defaults);
      if (field == kOverload) overload = message.optionalName();
    }
    function.opsets = parseOpsets(function.encodedOpsets);
    function.rest = message.takeRest();
    const Model::FunctionKey key{qualified(function.domain, name), overload};
    model.functions[key] = std::move(function);
  }

  TensorDecoder tensors_;
  int depth_ = 0;
};

/// For bytes that came out of a program's text.
template <class Decode>
auto orDamaged(Decode decode) {
  try {
    return decode();
  } catch (const protozero::exception&) {
    throw Error("it is damaged");
  }
}

template <class Map>
std::vector<const typename Map::value_type*> byPosition(const Map& map) {
  std::vector<const typename Map::value_type*> entries;
  for (const auto& entry : map) entries.push_back(&entry);
  std::ranges::stable_sort(entries, {}, [](const auto* entry) { return entry->second.position; });
  return entries;
}

}  // namespace

std::vector<const Attributes::value_type*> inOrder(const Attributes& attributes) {
  return byPosition(attributes);
}
std::vector<const Model::Functions::value_type*> inOrder(const Model::Functions& functions) {
  return byPosition(functions);
}

Opsets parseOpsets(const std::vector<std::string>& entries) {
  Opsets opsets;
  for (const std::string& entry : entries) {
    std::string domain;
    int64_t version = 0;
    for (Message message(entry); message.next();) {
      if (message.field() == fields::opset::kDomain) domain = readDomain(message);
      if (message.field() == fields::opset::kVersion) version = message.integer();
    }
    opsets[domain] = version;
  }
  return opsets;
}

std::string metadataOf(const Node& node, std::string_view key) {
  try {
    for (Message message(node.rest); message.next();) {
      if (message.field() != fields::node::kMetadata) {
        message.encoded();
      } else if (auto [found, value] = message.entry(); found == key) {
        return std::move(value);
      }
    }
  } catch (const protozero::exception&) {
    // Nothing that a model computes depends on its metadata.
  }
  return "";
}

Attribute parseAttribute(std::string_view bytes) {
  const auto copy = std::make_shared<std::string>(bytes);
  return orDamaged([&] {
    return Decoder(TensorDecoder(copy, std::nullopt, Elements::Read)).attribute(Message(*copy)).second;
  });
}

Model parseOutline(std::string_view bytes) {
  return orDamaged(
      [&] { return Decoder(TensorDecoder(nullptr, std::nullopt, Elements::Absent)).model(Message(bytes)); });
}

Model parseModel(std::string_view bytes, std::shared_ptr<const void> owner, const std::string& path) {
  if (bytes.empty()) throw Error("it is empty");
  if (bytes.starts_with("version https://git-lfs"))
    throw Error("it is a Git LFS pointer; fetch the file itself");
  // Writers put the version of the format first.
  const bool startsWell = bytes.front() == '\x08';
  try {
    return Decoder(TensorDecoder(std::move(owner), path, Elements::Read)).model(Message(bytes));
  } catch (const protozero::end_of_buffer_exception&) {
    throw Error(startsWell ? "it is cut short" : "it is not an ONNX model");
  } catch (const protozero::exception&) {
    throw Error(startsWell ? "it is damaged" : "it is not an ONNX model");
  }
}

Model readModel(const std::string& path) {
  const ByteReader file = mapFile(path);
  try {
    Model model = parseModel(file.rest(), file.shared(), path);
    model.files.push_back(path);
    return model;
  } catch (const Error& error) {
    throw Error("cannot import `{}`: {}", path, error.what());
  }
}

}  // namespace baton::onnx
