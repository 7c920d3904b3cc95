// Decoding the structure of an ONNX file.
#include <filesystem>

#include "formats/onnx/read/wire.h"
#include "project/tensors/tensor_file.h"

namespace baton::onnx {
namespace {

constexpr int kMaxGraphNesting = 32;

bool isStandard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(const std::string& domain, const std::string& name) {
  return isStandard(domain) ? name : domain + "." + name;
}

void readOpset(Message message, Opsets& opsets) {
  enum : uint8_t { kDomain = 1, kVersion = 2 };
  std::string domain;
  int64_t version = 0;
  while (message.next()) {
    if (message.field() == kDomain) domain = message.name();
    if (message.field() == kVersion) version = message.integer();
  }
  opsets[isStandard(domain) ? "" : domain] = version;
}

std::vector<Port::Extent> readShape(Message message) {
  enum : uint8_t { kDim = 1, kValue = 1, kParam = 2 };
  std::vector<Port::Extent> shape;
  while (message.next()) {
    if (message.field() != kDim) continue;
    Port::Extent& extent = shape.emplace_back();
    for (Message dim = message.message(); dim.next();) {
      if (dim.field() == kValue) extent.size = dim.integer();
      if (dim.field() == kParam) extent.name = dim.name();
    }
  }
  return shape;
}

void readType(Message message, Port& port) {
  enum : uint8_t { kTensorType = 1, kElementType = 1, kShape = 2 };
  while (message.next()) {
    if (message.field() != kTensorType) continue;
    port.isTensor = true;
    for (Message tensor = message.message(); tensor.next();) {
      if (tensor.field() == kElementType) port.type = ElementType::numbered(tensor.integer());
      if (tensor.field() == kShape) port.shape = readShape(tensor.message());
    }
  }
}

Port readPort(Message message) {
  enum : uint8_t { kName = 1, kType = 2 };
  Port port{.type = ElementType::numbered(0)};
  while (message.next()) {
    if (message.field() == kName) port.name = message.name();
    if (message.field() == kType) readType(message.message(), port);
  }
  return port;
}

class Decoder {
 public:
  explicit Decoder(TensorDecoder tensors) : tensors_(std::move(tensors)) {}

  Model model(Message message) {
    enum : uint8_t { kIrVersion = 1, kGraph = 7, kOpset = 8, kFunction = 25 };
    Model model;
    bool hasVersion = false, hasGraph = false;
    while (message.next()) {
      hasVersion |= message.field() == kIrVersion;
      hasGraph |= message.field() == kGraph;
      if (message.field() == kIrVersion) model.irVersion = message.integer();
      if (message.field() == kGraph) model.graph = graph(message.message());
      if (message.field() == kOpset) readOpset(message.message(), model.opsets);
      if (message.field() == kFunction) addFunction(message.message(), model);
    }
    if (!hasVersion || !hasGraph) throw Error("it is not an ONNX model: it holds no graph");
    // Files older than the list of opsets have the first one.
    if (model.irVersion < 3) model.opsets.try_emplace("", 1);
    model.files = tensors_.paths();
    return model;
  }

 private:
  Graph graph(Message message) {
    enum : uint8_t { kNode = 1, kInitializer = 5, kInput = 11, kOutput = 12, kSparseInitializer = 15 };
    if (++depth_ > kMaxGraphNesting) throw Error("its graphs nest more than {} deep", kMaxGraphNesting);
    Graph graph;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == kNode) graph.nodes.push_back(node(message.message()));
      if (field == kInitializer) graph.initializers.push_back(tensors_.dense(message.message()));
      if (field == kSparseInitializer) graph.initializers.push_back(tensors_.sparse(message.message()));
      if (field == kInput) graph.inputs.push_back(readPort(message.message()));
      if (field == kOutput) graph.outputs.push_back(readPort(message.message()));
    }
    --depth_;
    return graph;
  }

  Node node(Message message) {
    enum : uint8_t {
      kInput = 1,
      kOutput = 2,
      kName = 3,
      kOp = 4,
      kAttribute = 5,
      kDomain = 7,
      kOverload = 8
    };
    Node node;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == kInput) node.inputs.push_back(message.name());
      if (field == kOutput) node.outputs.push_back(message.name());
      if (field == kName) node.name = message.name();
      if (field == kOp) node.op = message.name();
      if (field == kAttribute) addAttribute(message.message(), node.attributes);
      if (field == kDomain) node.domain = message.name();
      if (field == kOverload) node.overload = message.name();
    }
    if (isStandard(node.domain)) node.domain.clear();
    node.op = qualified(node.domain, node.op);
    return node;
  }

  void addAttribute(Message message, Attributes& attributes) {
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
      kReference = 21,
      kSparseTensor = 22
    };
    std::string name;
    Attribute attribute;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == kName) name = message.name();
      if (field == kFloat || field == kFloats) message.appendFloats(attribute.reals);
      if (field == kInt || field == kInts) message.appendIntegers(attribute.integers);
      if (field == kString || field == kStrings) attribute.texts.emplace_back(message.bytes());
      if (field == kTensor) attribute.tensor = tensors_.dense(message.message());
      if (field == kSparseTensor) attribute.tensor = tensors_.sparse(message.message());
      if (field == kGraph) attribute.graph = std::make_shared<Graph>(graph(message.message()));
      if (field == kReference) attribute.reference = message.name();
    }
    attributes[name] = std::move(attribute);
  }

  void addFunction(Message message, Model& model) {
    enum : uint8_t {
      kName = 1,
      kInput = 4,
      kOutput = 5,
      kNode = 7,
      kOpset = 9,
      kDomain = 10,
      kDefault = 11,
      kOverload = 13
    };
    std::string name, domain, overload;
    LocalFunction function;
    while (message.next()) {
      const uint32_t field = message.field();
      if (field == kName) name = message.name();
      if (field == kInput) function.body.inputs.push_back({message.name()});
      if (field == kOutput) function.body.outputs.push_back({message.name()});
      if (field == kNode) function.body.nodes.push_back(node(message.message()));
      if (field == kOpset) readOpset(message.message(), function.opsets);
      if (field == kDomain) domain = message.name();
      if (field == kDefault) addAttribute(message.message(), function.defaults);
      if (field == kOverload) overload = message.name();
    }
    model.functions[{qualified(domain, name), overload}] = std::move(function);
  }

  TensorDecoder tensors_;
  int depth_ = 0;
};

}  // namespace

Model parseModel(std::string_view bytes, std::shared_ptr<const void> owner, const std::string& folder) {
  if (bytes.empty()) throw Error("it is empty");
  if (bytes.starts_with("version https://git-lfs"))
    throw Error("it is a Git LFS pointer; fetch the file itself");
  // Writers put the version of the format first.
  const bool startsWell = bytes.front() == '\x08';
  try {
    return Decoder(TensorDecoder(std::move(owner), folder)).model(Message(bytes));
  } catch (const protozero::end_of_buffer_exception&) {
    throw Error(startsWell ? "it is cut short" : "it is not an ONNX model");
  } catch (const protozero::exception&) {
    throw Error(startsWell ? "it is damaged" : "it is not an ONNX model");
  }
}

Model readModel(const std::string& path) {
  const ByteReader file = mapFile(path);
  try {
    Model model =
        parseModel(file.rest(), file.shared(), std::filesystem::absolute(path).parent_path().string());
    model.files.push_back(path);
    return model;
  } catch (const Error& error) {
    throw Error("cannot import `{}`: {}", path, error.what());
  }
}

}  // namespace baton::onnx
