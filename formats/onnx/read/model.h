// An ONNX file in memory. The fields that Baton has no use for stay encoded, in the `rest` of their message,
// so that a model is written as it was read.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/expr.h"
#include "core/support/error.h"

namespace baton::onnx {

/// The model asks for something that makes no sense, or that Relay cannot express.
class Refusal : public Error {
 public:
  using Error::Error;
};

/// A refusal that is Baton's limit, and no mistake of the model.
class Unsupported : public Refusal {
 public:
  using Refusal::Refusal;
};

/// One of ONNX's numbered element types.
struct ElementType {
  std::string_view name;
  /// Void if Baton cannot hold it.
  DType dtype;
  /// For integers that are packed several to a byte, their width; Baton widens them to 8 bits.
  int packedBits = 0;
  /// The width of an element in the file. Strings have none.
  int bits = 0;
  int64_t number = 0;

  static ElementType numbered(int64_t number);
  /// The type that has this `spelling`; the undefined one, number 0, if there is none.
  static ElementType spelled(DType dtype);
  /// The dtype that stands for it in text, even if Baton cannot compute with it.
  DType spelling() const;
  bool isComputable() const { return !dtype.isVoid() && packedBits == 0; }
  [[noreturn]] void refuse() const;
  /// Throws `Unsupported` for a type that is packed or that Baton cannot hold.
  DType computable() const;
};

struct StoredTensor {
  /// Where the file has the elements.
  enum class Storage : uint8_t { Raw, Numbers, External, Sparse };

  std::string name;
  ElementType type;
  Shape shape;
  /// A vector of bytes: the elements as `raw_data` has them, or for strings their encoded fields.
  Tensor bytes;
  Storage storage = Storage::Raw;
  /// For a sparse tensor, its whole message.
  std::string rest;

  static StoredTensor of(std::string name, const Tensor& value);
  /// Empty if Baton cannot hold the type. The elements may be unaligned. Only packed integers are copied.
  std::optional<Tensor> value() const;
  std::string_view byteView() const { return {bytes.data<char>(), static_cast<size_t>(bytes.size())}; }
};

struct Graph;

struct Attribute {
  /// By their numbers in the file. The value of any other kind is in `rest`.
  enum class Kind : uint8_t { Undefined, Real, Integer, Text, Tensor, Graph, Reals, Integers, Texts };

  /// Inside a function, the attribute of the call that this one stands for.
  std::string reference;
  /// A single number is a list of one.
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string> texts;
  std::optional<StoredTensor> tensor;
  std::shared_ptr<const Graph> graph;
  Kind kind = Kind::Undefined;
  /// Its place among those of its node.
  size_t position = 0;
  std::string rest;
};
using Attributes = std::map<std::string, Attribute, std::less<>>;
/// The entries in the order of the file.
std::vector<const Attributes::value_type*> inOrder(const Attributes& attributes);

struct Node {
  std::string name;
  /// With its domain in front unless that is the standard one: `Conv`, `com.microsoft.QGemm`.
  std::string op;
  /// Empty for the standard one.
  std::string domain;
  std::string overload;
  /// An empty name stands for an optional value that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
  std::string rest;
  /// What it was made from, if it comes from a module. With no `op`, the node stands for that piece of Relay.
  Expr source;

  std::string_view opType() const { return std::string_view(op).substr(domain.size() + !domain.empty()); }
};

/// A named value with its type: an input or output of a graph, or an entry of its `value_info`.
struct Port {
  struct Extent {
    /// Negative if it is not fixed.
    int64_t size = -1;
    std::string name;
    bool operator==(const Extent&) const = default;
  };
  enum class Container : uint8_t { Sequence, Optional };

  std::string name;
  /// It is a tensor, or has tensors within `containers`.
  bool hasTensors = false;
  ElementType type;
  std::optional<std::vector<Extent>> shape;
  /// Outermost first.
  std::vector<Container> containers;
  /// The type's message, if it was read from a file. It is written in place of the fields above.
  std::optional<std::string> encodedType;
  std::string rest;
  /// For the input of a graph that comes from a module, its parameter.
  Expr source;

  bool isTensor() const { return hasTensors && containers.empty(); }
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Port> values;
  std::string name;
  std::string rest;
};

/// The version of each domain's operators. The standard domain is the empty string.
using Opsets = std::map<std::string, int64_t>;

struct LocalFunction {
  /// Its `name` and `rest` are not used.
  Graph body;
  /// The attributes that have no default.
  std::vector<std::string> attributes;
  Attributes defaults;
  /// Domains that it leaves out have the model's version.
  Opsets opsets;
  /// The list as the file has it, which is written while it says the same as `opsets`.
  std::vector<std::string> encodedOpsets;
  std::string domain;
  /// Its place among the model's functions.
  size_t position = 0;
  std::string rest;
};

struct Model {
  /// An operator and an overload, as nodes name them.
  using FunctionKey = std::pair<std::string, std::string>;
  using Functions = std::map<FunctionKey, LocalFunction>;

  /// The version of the file format.
  int64_t irVersion = 0;
  Graph graph;
  Opsets opsets;
  std::vector<std::string> encodedOpsets;
  Functions functions;
  /// Such as `producer_name`, by the names of their fields.
  std::map<std::string, std::string> descriptions;
  std::vector<std::pair<std::string, std::string>> metadata;
  std::string rest;
  /// The files that it was read from: its own, and those of its external data.
  std::vector<std::string> files;
};
std::vector<const Model::Functions::value_type*> inOrder(const Model::Functions& functions);

/// Tensors are views of the mapped files. Throws `Error`, naming the file and the cause.
Model readModel(const std::string& path);

/// The same for the bytes of a file that `owner` keeps alive. External data is looked for beside `path`.
Model parseModel(std::string_view bytes, std::shared_ptr<const void> owner, const std::string& path);

/// A model whose dense tensors were written without their elements.
Model parseOutline(std::string_view bytes);
/// The message of one attribute, and what a list of opsets says. They throw `Error` for damaged bytes.
Attribute parseAttribute(std::string_view bytes);
Opsets parseOpsets(const std::vector<std::string>& entries);

/// The value of an entry of the node's `metadata_props`; empty if there is none.
std::string metadataOf(const Node& node, std::string_view key);

}  // namespace baton::onnx
