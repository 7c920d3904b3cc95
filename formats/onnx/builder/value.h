// A value of the program that is being built, and arithmetic on such values.
#pragma once

#include <string>
#include <vector>

#include "core/ir/expr.h"
#include "formats/onnx/builder/scalars.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx {

class ProgramBuilder;
class Value;
using Values = std::vector<Value>;

/// A handle to a tensor or a tuple, which its builder owns. The default one is null.
class Value {
 public:
  struct Data;
  Value() = default;
  explicit Value(Data* data) : data_(data) {}

  explicit operator bool() const { return data_ != nullptr; }
  Data& data() const { return *data_; }
  ProgramBuilder& builder() const;

  /// An extent that depends on data has a fresh name, so none is `?`.
  Type type() const;
  /// These refuse a sequence.
  const Index& shape() const { return info().shape; }
  DType dtype() const { return info().dtype; }
  int rank() const { return info().rank(); }
  Scalar size() const { return simplified(info().size()); }
  /// A negative axis counts from the end. Refuses one that is out of range.
  int axis(int64_t axis) const;
  const Scalar& dim(int64_t index) const { return shape()[axis(index)]; }

  bool isTuple() const;
  const Values& fields() const;
  Value field(size_t index) const { return fields().at(index); }
  /// The contents, if they are known.
  const Tensor* constant() const;
  /// Whether it is a parameter that a run gives.
  bool isInput() const;
  bool isCallOf(std::string_view name) const;
  /// The 16-bit floats that `widened` made this from, if it did.
  Value beforeWidening() const;

 private:
  const TensorInfo& info() const;
  Data* data_ = nullptr;
};

struct Value::Data {
  ProgramBuilder* builder = nullptr;
  Type type;
  TensorInfo info;
  /// Those of a small tensor, in row-major order, if they are made of constants and extents.
  std::optional<Index> elements;
  Values fields;
  /// Null until it is needed, if the contents are known.
  Expr expr;
  std::optional<Tensor> constant;
  /// What a constant is called if it becomes a parameter.
  std::string name;
  /// It is, or comes from, learned numbers, so calls on it stay in the program even though they could fold.
  bool isWeight = false;
  /// It may depend on the elements of an input, and not only on weights and sizes.
  bool readsInputs = false;
  /// The file stores it in fewer than 8 bits.
  bool isPacked = false;
  /// A tuple that is one value in the file, not the several outputs of a node.
  bool isSequence = false;
  Value beforeWidening;
  /// What a node of 16-bit floats would give if neither it nor the chain of nodes before it rounded. It is
  /// used only where such a chain ends in a `Cast` to float32.
  Value beforeRounding;
  /// The call that made it, if any.
  const OpDef* op = nullptr;
  Values args;
  Attrs attrs;
};

/// A refusal of values that do not fit each other.
class Misfit : public Refusal {
 public:
  template <class... Args>
  Misfit(Fault kind, std::string_view pattern, const Args&... arguments)
      : Refusal(pattern, arguments...), fault(kind) {}

  Fault fault;
  /// If a Relay operator found it: that operator, its arguments, and those that it blames.
  const OpDef* op = nullptr;
  Values args;
  Blame blame;
};

/// A value, or a number that takes the dtype of the value beside it.
struct Operand {
  Operand(Value given) : value(given) {}
  Operand(Scalar given) : number(std::move(given)) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Operand(Number given) : number(given) {}

  Value like(Value other) const;
  Value value;
  Scalar number;
};

/// A call of a Relay operator. There must be an argument.
Value call(std::string_view name, const Values& args, const Attrs& attrs = {});
Value tupleOf(const Values& fields);
Value arithmetic(std::string_view name, const Operand& a, const Operand& b);

inline Value operator+(const Operand& a, const Operand& b) { return arithmetic("add", a, b); }
inline Value operator-(const Operand& a, const Operand& b) { return arithmetic("subtract", a, b); }
inline Value operator*(const Operand& a, const Operand& b) { return arithmetic("multiply", a, b); }
inline Value operator/(const Operand& a, const Operand& b) { return arithmetic("divide", a, b); }
inline Value operator-(Value a) { return call("negative", {a}); }
inline Value less(const Operand& a, const Operand& b) { return arithmetic("less", a, b); }
inline Value lessEqual(const Operand& a, const Operand& b) { return arithmetic("less_equal", a, b); }
inline Value equal(const Operand& a, const Operand& b) { return arithmetic("equal", a, b); }
inline Value maximum(const Operand& a, const Operand& b) { return arithmetic("maximum", a, b); }
inline Value minimum(const Operand& a, const Operand& b) { return arithmetic("minimum", a, b); }
inline Value power(const Operand& a, const Operand& b) { return arithmetic("power", a, b); }
inline Value both(Value a, Value b) { return call("logical_and", {a, b}); }
inline Value either(Value a, Value b) { return call("logical_or", {a, b}); }
inline Value abs(Value a) { return call("abs", {a}); }
inline Value exp(Value a) { return call("exp", {a}); }
inline Value log(Value a) { return call("log", {a}); }
inline Value sqrt(Value a) { return call("sqrt", {a}); }
inline Value floor(Value a) { return call("floor", {a}); }

/// At least one of `a` and `b` must be a value.
Value where(Value condition, const Operand& a, const Operand& b);
Value clip(Value a, double low, double high);
Value converted(Value a, DType dtype);
/// In float32 if it is a narrower float, so that a calculation of several steps is rounded once.
Value widened(Value a);
/// The result of such a calculation as `dtype`. One step that rounds once by itself is left in 16 bits.
Value narrowed(Value a, DType dtype);
/// A convolution or a matrix product. It reads the 16-bit floats behind widened operands, and the integers
/// behind dequantised ones, since products of those are faster and no less exact.
Value contraction(std::string_view name, Value data, Value weight, const Attrs& attrs = {});
/// To the nearest whole number, with ties going to the even one.
Value roundedToEven(Value a);

}  // namespace baton::onnx
