// What the converter of one operator sees, and the table of converters.
#pragma once

#include <functional>
#include <map>

#include "formats/onnx/builder/shapes.h"
#include "formats/tflite/read/model.h"

namespace baton::tflite {

using onnx::axisRange;
using onnx::call;
using onnx::concatenate;
using onnx::constantsOf;
using onnx::Integers;
using onnx::ProgramBuilder;
using onnx::Refusal;
using onnx::simplified;
using onnx::tupleOf;
using onnx::Value;
using onnx::Values;
using ops::concatenated;
using ops::entries;
using ops::withEntry;

/// A tensor's element type, and how its integers stand for real numbers.
struct Encoding {
  DType dtype;
  Quantization quantization;

  static Encoding of(DType dtype, double scale, int64_t zero) {
    return {dtype, {{static_cast<float>(scale)}, {zero}}};
  }
  /// Wider integers may have a scale too, but kernels compute with them as they are.
  bool isQuantized() const { return !quantization.scales.empty() && dtype.bits <= 16; }
  /// These refuse a tensor that does not have one for all its elements. The scale is a float32, but kernels
  /// work out their multipliers in float64.
  double scale() const;
  int64_t zero() const;
  int64_t lowest() const { return loop::lowest(dtype).integer(); }
  int64_t highest() const { return loop::highest(dtype).integer(); }
};

/// An input of an operator. A complex tensor is a tuple of its real and imaginary parts.
struct Input : Encoding {
  Value value;
};

/// What operators need of the graph around them.
class Surroundings {
 public:
  /// The outputs of a subgraph. `isCertain` says that it runs exactly once, whatever the data.
  virtual Values run(int64_t subgraph, const Values& inputs, bool isCertain) = 0;
  /// The value that a tensor of the operator's subgraph has now.
  virtual Value valueOf(int64_t tensor) = 0;
  /// Gives a variable tensor its next value.
  virtual void update(int64_t tensor, Value value) = 0;

 protected:
  ~Surroundings() = default;
};

class Layer {
 public:
  Layer(ProgramBuilder& program, Surroundings& surroundings, const Subgraph& graph,
        const Operation& operation, std::string name)
      : builder(program),
        around(surroundings),
        options(operation.options),
        graph_(graph),
        operation_(operation),
        name_(std::move(name)) {}

  const Operation& operation() const { return operation_; }
  size_t inputCount() const { return operation_.inputs.size(); }
  bool has(size_t input) const { return input < inputCount() && operation_.inputs[input] >= 0; }
  /// These refuse an input or an output that is left out.
  Value operator[](size_t input) const { return around.valueOf(positionOf(input)); }
  Input input(size_t input) const;
  Encoding output(size_t index = 0) const;
  Encoding intermediate(size_t index) const;
  /// Null if the input is left out.
  Value optional(size_t input) const { return has(input) ? (*this)[input] : Value(); }
  Values inputs() const;
  void update(size_t input, Value value) const { around.update(positionOf(input), value); }

  /// The elements of an input that lists axes or extents, as int64.
  Index numbers(size_t input) const;
  /// The same, but it refuses those that are known only at run time, or that are not `count` if that is
  /// given.
  Integers constants(size_t input, std::optional<size_t> count = std::nullopt) const;
  int64_t constant(size_t input) const { return constants(input, 1)[0]; }

  /// A tensor that the layer needs, which becomes a weight named after the layer and its `role`.
  Value table(Tensor contents, std::string_view role) const;
  Value scalar(DType dtype, double number) const { return builder.scalar(loop::cast(dtype, number)); }

  ProgramBuilder& builder;
  Surroundings& around;
  const Table& options;

 private:
  int64_t positionOf(size_t input) const;
  Encoding encodingAt(int64_t tensor) const;

  const Subgraph& graph_;
  const Operation& operation_;
  std::string name_;
};

/// An operator with several outputs gives a tuple.
using Converter = std::function<Value(const Layer&)>;
using Converters = std::map<std::string, Converter, std::less<>>;

void addActivations(Converters& all);
void addArithmetic(Converters& all);
void addControl(Converters& all);
void addDetection(Converters& all);
void addIndexing(Converters& all);
void addNormalization(Converters& all);
void addProducts(Converters& all);
void addRecurrent(Converters& all);
void addReductions(Converters& all);
void addResize(Converters& all);
void addShapes(Converters& all);
void addSignal(Converters& all);
void addWindows(Converters& all);

/// Refuses the layer if the tensor is quantised.
Value unquantized(const Input& input);
/// Refuses a tensor of another rank.
Value ofRank(Value x, int rank);
/// Refuses an extent that is open.
int64_t fixedExtent(const Scalar& extent);

}  // namespace baton::tflite
