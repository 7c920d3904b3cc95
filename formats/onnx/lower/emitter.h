// Making calls of ONNX's operators for one opset. Every expression that goes in or comes out has its type.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "core/ir/expr.h"
#include "core/loop/scalar.h"
#include "core/support/function_ref.h"
#include "core/support/pointer_map.h"

namespace baton::onnx {
struct Signature;
}

namespace baton::onnx::lower {

using loop::Opcode;

inline DType dtypeOf(const Expr& x) { return x->type().dtype(); }
inline const Shape& shapeOf(const Expr& x) { return x->type().shape(); }
inline int rankOf(const Expr& x) { return x->type().rank(); }

Expr tupleOf(Exprs fields);
/// Stands for an input that is left out.
inline Expr omitted() { return tupleOf({}); }
/// The fields of a tuple, or else the value alone.
Exprs fieldsOf(const Expr& value);
/// The tensors within nested tuples, depth first.
Exprs tensorsOf(const Expr& value);
/// Nests the tensors as the type does.
Expr nested(Type type, std::span<const Expr> tensors);
/// The better known of each extent in two types of one value.
Type refinedType(Type own, Type other);
/// Gives the nodes that make a value's tensors what this type of it knows.
void refine(const Expr& value, Type type);

/// The position of the input that later opsets have in the place of this attribute.
std::optional<size_t> inputFor(const Signature& signature, std::string_view attribute);

class Emitter {
 public:
  explicit Emitter(int64_t version) : opset(version), blocks_(1) {}

  const int64_t opset;
  /// What is being written. New nodes get this range, by which they keep its layer's name.
  SourceRange range;
  Diagnostics warnings;

  /// Throws `ProgramError` at the range.
  [[noreturn]] void refuse(std::string message, std::string help = "") const;

  /// Makes an input of each attribute that this opset takes as one, such as `axes`.
  void moveAttributesToInputs(std::string_view op, Exprs& inputs, Attrs& attrs);
  /// A node with one output, or for a tuple type one for each field. Its attributes are moved as above.
  Expr node(std::string_view op, Exprs inputs, Attrs attrs, Type type);
  /// A node whose output has the type of its first input.
  Expr node(std::string_view op, Exprs inputs, Attrs attrs = {});

  /// Gives the value a `let` in the current graph. Without one it is computed in the innermost graph that
  /// holds all its uses, which may be the body of a loop.
  Expr bound(const Expr& value);
  void bind(const Expr& var, const Expr& value);
  /// What `body` gives, after the lets that it made.
  Expr block(FunctionRef<Expr()> body);
  /// The graph for the attribute `role` of a node, whose outputs `body` gives.
  Expr graph(const char* role, Exprs params, FunctionRef<Exprs()> body);
  /// The outputs of an `If`.
  Exprs branch(const Expr& condition, FunctionRef<Exprs()> onTrue, FunctionRef<Exprs()> onFalse);
  /// Gets the number of the round and the state. Gives whether to go on, or null for always, then the new
  /// state.
  using Round = FunctionRef<Exprs(const Expr& number, const Exprs& state)>;
  /// The last state of a `Loop`, which has these types. `count` or `proceeds` may be null.
  Exprs repeat(const Expr& count, const Expr& proceeds, Exprs state, const std::vector<Type>& types,
               Round round);

  Expr constant(const Tensor& value);
  Expr scalar(const loop::Scalar& number);
  Expr scalar(DType dtype, double value) { return constant(Tensor::realScalar(dtype, value)); }
  Expr integers(const Shape& values);
  /// The value of a constant, or of a variable that is bound to one; else null.
  const Tensor* known(const Expr& x) const;
  /// The same, and also the value of a parameter that is a weight.
  const Tensor* stored(const Expr& x) const;
  void noteWeight(const Expr& param, const Tensor& value) { weights_[param.get()] = &value; }

  // Sizes are int64 scalars. The following make no node where there is nothing to do. They are in shapes.cpp.
  Expr sizeOf(const Expr& x, int axis);
  Exprs sizesOf(const Expr& x);
  Expr vectorOf(const Exprs& sizes);
  /// The shape as a type has it, with `?` for what is not known.
  Shape shapeFrom(const Exprs& sizes) const;
  Expr reshape(const Expr& x, const Exprs& sizes);
  /// To a shape that has at most one open extent.
  Expr reshape(const Expr& x, const Shape& shape);
  Expr flattened(const Expr& x) { return reshape(x, Shape{elementCount(shapeOf(x)).value_or(kAnyDim)}); }
  /// The axes are those of the result for the first, and of `x` for the second. They rise from 0.
  Expr unsqueeze(const Expr& x, const Shape& axes);
  Expr squeeze(const Expr& x, const Shape& axes);
  Expr transpose(const Expr& x, const Shape& axes);
  Expr expand(const Expr& x, const Exprs& sizes);
  Expr concatenate(const Exprs& parts, int axis);
  Expr withSpareElement(const Expr& vector) {
    return concatenate({vector, constant(Tensor::zeros(dtypeOf(vector), {1}))}, 0);
  }
  Expr gather(const Expr& x, const Expr& indices, int axis);
  /// Zeros, with no elements on the axes that the type leaves open.
  Expr placeholder(Type type);

  // These mean what they do in the loop IR, for every dtype and opset. They are in arithmetic.cpp.
  Expr cast(const Expr& x, DType dtype);
  Expr apply(Opcode op, const Expr& x);
  Expr apply(Opcode op, const Expr& a, const Expr& b);
  Expr select(const Expr& condition, const Expr& a, const Expr& b);
  /// The axes rise from 0.
  Expr reduce(Opcode combiner, const Expr& x, const Shape& axes, bool keepsAxes);
  Expr matmul(const Expr& a, const Expr& b);

 private:
  struct Block {
    std::vector<std::pair<Expr, Expr>> lets;
    /// The `Shape` of a tensor, under the axis -1, and its sizes. Each entry holds the tensor too.
    std::map<std::pair<const ExprNode*, int>, std::pair<Expr, Expr>> sizes;
  };

  std::deque<Block> blocks_;
  /// Small constants by their contents, so that a model has each only once.
  std::unordered_map<std::string, Expr> constants_;
  /// Each entry holds its variable too, so that the address is not used again.
  PointerMap<std::pair<Expr, Expr>> boundConstants_;
  PointerMap<const Tensor*> weights_;
};

/// The type that values of this one are computed in. Many operators lack the other types in older opsets, and
/// in ONNX Runtime.
DType workingType(DType dtype);

/// The shape that a reduction over these axes leaves.
Shape reducedShape(const Shape& shape, const Shape& axes, bool keepsAxes);

}  // namespace baton::onnx::lower
