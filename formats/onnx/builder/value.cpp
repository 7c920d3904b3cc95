#include "formats/onnx/builder/value.h"

#include "formats/onnx/builder/program_builder.h"

namespace baton::onnx {

ProgramBuilder& Value::builder() const { return *data_->builder; }

const TensorInfo& Value::info() const {
  if (!type().isTensor()) throw Refusal("a sequence is given where a tensor is needed");
  return data_->info;
}

int Value::axis(int64_t axis) const {
  if (axis < -rank() || axis >= rank())
    throw Misfit(Fault::AxisOutOfRange, "a tensor of shape {} has no axis {}", shapeText(shape()), axis);
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

Type Value::type() const { return data_->type; }

bool Value::isTuple() const { return type().isTuple(); }

const Values& Value::fields() const {
  if (!isTuple()) throw Refusal("a tensor is given where a sequence is needed");
  return data_->fields;
}

const Tensor* Value::constant() const { return data_->constant ? &*data_->constant : nullptr; }

bool Value::isInput() const { return data_->expr && data_->expr->is<Var>() && !data_->constant; }

bool Value::isCallOf(std::string_view name) const { return data_->op && data_->op->name == name; }

Value Value::beforeWidening() const { return data_->beforeWidening; }

Value Operand::like(Value other) const {
  return value ? value : other.builder().scalar(cast(other.dtype(), number));
}

Value call(std::string_view name, const Values& args, const Attrs& attrs) {
  return args.at(0).builder().call(name, args, attrs);
}

Value tupleOf(const Values& fields) {
  if (fields.empty()) throw Refusal("it needs at least one tensor");
  return fields[0].builder().tuple(fields);
}

Value arithmetic(std::string_view name, const Operand& a, const Operand& b) {
  const bool scales = name == "multiply" || name == "divide", shifts = name == "add" || name == "subtract";
  if (!b.value && ((scales && b.number.is(1)) || (shifts && b.number.is(0)))) return a.value;
  return call(name, {a.like(b.value), b.like(a.value)});
}

Value where(Value condition, const Operand& a, const Operand& b) {
  return call("where", {condition, a.like(b.value), b.like(a.value)});
}

Value clip(Value a, double low, double high) { return call("clip", {a}, {{"a_min", low}, {"a_max", high}}); }

Value converted(Value a, DType dtype) {
  return a.dtype() == dtype ? a : call("cast", {a}, {{"dtype", dtype}});
}

Value roundedToEven(Value a) {
  const Value away = call("round", {a});
  return where(equal(abs(away - a), 0.5), call("round", {a * 0.5}) * 2, away);
}

}  // namespace baton::onnx
