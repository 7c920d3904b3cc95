// Making values and calls.
#include "formats/onnx/builder/program_builder.h"

#include <algorithm>

#include "core/loop/walk.h"
#include "core/ops/registry.h"
#include "core/passes/transforms/dequantized.h"
#include "core/types/infer.h"

namespace baton::onnx {
namespace {

constexpr int64_t kMaxRunTimeNumbers = 4096;

/// Whether the elements are known and worth spelling out: floats are only if they are constants.
bool isKnown(const Facts& facts) {
  if (facts.isTuple) return std::all_of(facts.fields.begin(), facts.fields.end(), isKnown);
  const auto isPlain = [](const Scalar& element) {
    return element.isConstant() || (!element.dtype().isFloat() && isSimple(element));
  };
  return facts.elements && std::all_of(facts.elements->begin(), facts.elements->end(), isPlain);
}

}  // namespace

Type typeOf(const Facts& facts) {
  std::vector<Type> fields;
  for (const Facts& field : facts.fields) fields.push_back(typeOf(field));
  if (facts.isTuple) return Type::tuple(std::move(fields));
  Shape shape;
  for (const Scalar& extent : facts.info.shape) shape.push_back(extent.known().value_or(kAnyDim));
  return Type::tensor(std::move(shape), facts.info.dtype);
}

Expr typedVar(std::string name, Type type) {
  const Expr var = makeVar(std::move(name), type);
  var->setType(type);
  return var;
}

Value ProgramBuilder::add(Facts facts) {
  return Value(&values_.emplace_back(Value::Data{.builder = this, .facts = std::move(facts)}));
}

Value ProgramBuilder::input(const std::string& name, const TensorInfo& info, Type declared) {
  if (!takenNames_.insert(name).second) throw Refusal("two inputs are named `{}`", name);
  inputs_.push_back(makeVar(name, declared));
  inputs_.back()->setType(typeOf({info}));
  return adopt(inputs_.back(), {info});
}

Scalar ProgramBuilder::newExtent() {
  const Scalar var = baton::newExtent(simplifier_);
  sources_[var.node()] = {.var = var, .stamp = stamp()};
  return var;
}

Value ProgramBuilder::constant(Tensor contents, std::string name) {
  Facts facts{{loop::toIndex(contents.shape()), contents.dtype()}};
  if (contents.size() <= kMaxFollowedElements) facts.elements = elementsOf(contents);
  const Value value = add(std::move(facts));
  value.data().constant = std::move(contents);
  value.data().name = std::move(name);
  return value;
}

Value ProgramBuilder::known(const Facts& facts) {
  Values fields;
  for (const Facts& field : facts.fields) fields.push_back(known(field));
  if (facts.isTuple) return tuple(fields);
  const Value value = add(facts);
  value.data().constant = tensorOf(facts);
  return value;
}

Value ProgramBuilder::scalar(const Scalar& number) {
  return known({{{}, number.dtype()}, Index{simplify(number)}});
}

Value ProgramBuilder::vector(const Index& numbers, DType dtype) {
  Index elements;
  for (const Scalar& number : numbers) elements.push_back(simplify(cast(dtype, number)));
  return known({{{numbers.size()}, dtype}, elements});
}

Value ProgramBuilder::tuple(const Values& fields) {
  Facts facts{.isTuple = true};
  for (const Value field : fields) facts.fields.push_back(field.data().facts);
  const Value value = add(std::move(facts));
  value.data().fields = fields;
  value.data().isWeight =
      std::any_of(fields.begin(), fields.end(), [](Value field) { return field.data().isWeight; });
  return value;
}

Value ProgramBuilder::call(std::string_view name, const Values& args, const Attrs& attrs,
                           const Index* shape) {
  const OpDef& definition = op(name);
  // Elements are moved before they are widened, so that a product further on still finds its 16-bit floats.
  if (passes::onlyPicks(definition) && args[0].beforeWidening()) {
    Values narrowArgs = args;
    narrowArgs[0] = args[0].beforeWidening();
    return widened(call(name, narrowArgs, attrs, shape));
  }
  std::vector<Facts> given;
  for (const Value arg : args) given.push_back(arg.data().facts);
  Facts facts;
  try {
    facts = deduce(definition, given, attrs, simplifier_);
  } catch (const RelationError& error) {
    throw Refusal("as `{}`, {}", name, error.message);
  }
  if (shape) facts.info.shape = simplify(*shape);
  const bool usesWeight =
      std::any_of(args.begin(), args.end(), [](Value arg) { return arg.data().isWeight; });
  if (isKnown(facts) && !usesWeight) return known(facts);

  Exprs operands;
  for (const Value arg : args) operands.push_back(expr(arg));
  const Value value = adopt(typed(makeCall(definition, std::move(operands), attrs)), facts);
  Value::Data& data = value.data();
  data.op = &definition;
  data.args = args;
  data.attrs = attrs;
  if (!facts.isTuple) data.constant = tensorOf(facts);
  if (data.constant) {
    data.facts.elements = facts.elements;
    data.isWeight = true;
  }
  return value;
}

Value ProgramBuilder::adopt(const Expr& expr, const Facts& facts) {
  if (!stamps_.contains(expr.get())) stamps_[expr.get()] = stamp();
  if (facts.isTuple) {
    Values fields;
    for (size_t i = 0; i < facts.fields.size(); ++i) {
      const Expr field = makeProjection(expr, i);
      field->setType(expr->type().parts()[i]);
      fields.push_back(adopt(field, facts.fields[i]));
    }
    const Value value = tuple(fields);
    value.data().expr = expr;
    return value;
  }
  const Value value = add({facts.info});
  value.data().expr = expr;
  settleExtents(value);
  return refined(value);
}

void ProgramBuilder::settleExtents(Value value) {
  Index& shape = value.data().facts.info.shape;
  const Shape& declared = value.data().expr->type().shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (declared[axis] >= 0) shape[axis] = declared[axis];
    if (!isSimple(shape[axis])) shape[axis] = newExtent();
    Source* source = shape[axis].node() ? sources_.find(shape[axis].node()) : nullptr;
    if (!source || source->value) continue;
    source->value = value;
    source->position = static_cast<int64_t>(axis);
  }
}

/// Writes the extents that only the importer knows into the type, where the compiler can use them.
Value ProgramBuilder::refined(Value value) {
  Expr& current = value.data().expr;
  std::vector<int64_t> codes(value.rank(), 0);
  for (int axis = 0; axis < value.rank(); ++axis) {
    if (current->type().shape()[axis] < 0) codes[axis] = value.dim(axis).known().value_or(0);
  }
  if (std::all_of(codes.begin(), codes.end(), [](int64_t code) { return code == 0; })) return value;
  current = typed(makeCall("reshape", {current}, {{"newshape", codes}}));
  stamps_[current.get()] = stamp() - 1;
  return value;
}

Index ProgramBuilder::numbers(Value value) {
  const std::optional<int64_t> count = value.size().known();
  if (value.data().facts.elements) return *value.data().facts.elements;
  if (!count) throw Refusal("an input that lists axes or extents has no fixed length");
  if (*count > kMaxRunTimeNumbers)
    throw Refusal("an input that lists axes or extents has {} elements", *count);
  if (value.constant()) return elementsOf(*value.constant());
  if (const Index* earlier = runTimeNumbers_.find(&value.data())) return *earlier;
  Index vars;
  for (int64_t i = 0; i < *count; ++i) {
    vars.push_back(Scalar::var("v", value.dtype()));
    sources_[vars.back().node()] = {
        .var = vars.back(), .value = value, .position = i, .isElement = true, .stamp = stamp() - 1};
  }
  return runTimeNumbers_[&value.data()] = vars;
}

bool ProgramBuilder::predates(const Scalar& number, size_t time) const {
  bool older = true;
  forEachNode(number, [&](const Scalar& part) {
    if (const Source* source = sources_.find(part.node())) older = older && source->stamp < time;
  });
  return older;
}

}  // namespace baton::onnx
