// The parts of an ONNX file that the importer uses.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/tensor.h"
#include "core/support/error.h"

namespace baton::onnx {

/// The model asks for something that Relay cannot express, or that makes no sense.
class Refusal : public Error {
 public:
  using Error::Error;
};

/// One of ONNX's numbered element types.
struct ElementType {
  std::string_view name;
  /// Void if Baton cannot hold it.
  DType dtype;
  /// For integers that are packed several to a byte, their width; Baton widens them to 8 bits.
  int packedBits = 0;

  static ElementType numbered(int64_t number);
  [[noreturn]] void refuse() const;
  /// Throws `Refusal` for a type that is packed or that Baton cannot hold.
  DType computable() const;
};

struct StoredTensor {
  std::string name;
  ElementType type;
  /// Empty if Baton cannot hold the type. The elements may be unaligned.
  std::optional<Tensor> value;
};

struct Graph;

struct Attribute {
  /// Inside a function, the attribute of the call that this one stands for.
  std::string reference;
  /// A single number is a list of one.
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<std::string> texts;
  std::optional<StoredTensor> tensor;
  std::shared_ptr<const Graph> graph;
};
using Attributes = std::map<std::string, Attribute, std::less<>>;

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
};

/// An input or output of a graph.
struct Port {
  struct Extent {
    /// Negative if it is not fixed.
    int64_t size = -1;
    std::string name;
  };
  std::string name;
  bool isTensor = false;
  ElementType type;
  std::optional<std::vector<Extent>> shape;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<StoredTensor> initializers;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

/// The version of each domain's operators. The standard domain is the empty string.
using Opsets = std::map<std::string, int64_t>;

struct LocalFunction {
  Graph body;
  Attributes defaults;
  /// Domains that it leaves out have the model's version.
  Opsets opsets;
};

struct Model {
  /// The version of the file format.
  int64_t irVersion = 0;
  Graph graph;
  Opsets opsets;
  /// By operator and overload, as nodes name them.
  std::map<std::pair<std::string, std::string>, LocalFunction> functions;
  /// The files that it was read from: its own, and those of its external data.
  std::vector<std::string> files;
};

/// Tensors are views of the mapped files. Throws `Error`, naming the file and the cause.
Model readModel(const std::string& path);

/// The same for the bytes of a file that `owner` keeps alive. External data is looked for in `folder`.
Model parseModel(std::string_view bytes, std::shared_ptr<const void> owner, const std::string& folder);

}  // namespace baton::onnx
