// What the converter of one ONNX operator sees.
#pragma once

#include "formats/onnx/builder/sequences.h"
#include "formats/onnx/expand/obstacles.h"

namespace baton::onnx {

/// Thrown out of a branch of an `If` whose nodes do not fit the sizes that they get.
struct UnfitBranch {
  Obstacles obstacles;
};

/// A node with its inputs. Anything that is missing or senseless throws `Refusal`.
class Layer {
 public:
  using GraphRunner = FunctionRef<Values(const Graph&, const Values&)>;

  Layer(ProgramBuilder& program, const Node& node, const Attributes& attributes, Values inputs,
        int64_t version, GraphRunner runGraph)
      : builder(program),
        opset(version),
        node_(node),
        attributes_(attributes),
        inputs_(std::move(inputs)),
        runGraph_(runGraph) {}

  ProgramBuilder& builder;
  const int64_t opset;

  /// The node's outputs. Unless the converter `takesHalves`, it sees 16-bit floats as float32, and each
  /// float32 that it gives is then rounded to the type of the first input.
  Values convert();
  /// An input's type in the model, and a way to give an output another type than the first input's.
  DType declaredType(size_t input) const;
  void setOutputType(size_t output, DType dtype) { outputTypes_[output] = dtype; }

  const std::string& op() const { return node_.op; }
  bool has(size_t input) const { return input < inputs_.size() && inputs_[input]; }
  Value operator[](size_t input) const;
  /// The inputs from `first` on, none of which may be left out.
  Values inputs(size_t first = 0) const;
  size_t inputCount() const { return inputs_.size(); }
  /// A small input's elements as int64, and the only element of one.
  Index integersIn(size_t input) const;
  Scalar integerIn(size_t input) const;
  /// An input of one element, without its axes.
  Value scalarIn(size_t input) const { return reshape((*this)[input], {}); }
  /// A list that older versions give as an attribute, and newer ones as an input.
  std::optional<Index> list(std::string_view attribute, size_t input) const;

  size_t outputCount() const { return node_.outputs.size(); }
  bool wants(size_t output) const { return output < outputCount() && !node_.outputs[output].empty(); }

  const Attribute* find(std::string_view name) const;
  const Attribute& attribute(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t otherwise) const {
    return find(name) ? integer(name) : otherwise;
  }
  bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise) != 0; }
  /// A float attribute, as the shortest decimal that float32 reads back.
  double real(std::string_view name, double otherwise) const;
  Integers integers(std::string_view name, Integers otherwise = {}) const;
  /// One of the choices, of which the first is the default.
  std::string choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  DType dtype(std::string_view name, DType otherwise) const;
  /// Converts the graph that an attribute holds.
  Values run(std::string_view graph, const Values& inputs);

 private:
  const Node& node_;
  const Attributes& attributes_;
  Values inputs_;
  GraphRunner runGraph_;
  std::map<size_t, DType> outputTypes_;
};

/// A stored tensor as a value.
Value storedValue(ProgramBuilder& builder, const StoredTensor& stored);

struct Converter {
  /// Gives the node's output, or a tuple of them if it has several.
  using Function = Value (*)(Layer&);
  Converter& operator=(Function given) {
    function = given;
    return *this;
  }

  Function function = nullptr;
  /// It gets 16-bit floats as they are, because it rounds at most once or widens them itself.
  bool takesHalves = false;
};
using Converters = std::map<std::string, Converter, std::less<>>;

/// No operator of ONNX: it reads a vector of bytes as the packed integers of the type `to` and the `shape`.
inline constexpr const char* kUnpackOperator = "#Unpack";

/// By operator, as nodes name them.
const Converters& converters();

}  // namespace baton::onnx
