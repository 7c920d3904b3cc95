// Making values and calls.
#include "formats/onnx/builder/program_builder.h"

#include <algorithm>

#include "core/ops/registry.h"
#include "core/passes/transforms/dequantized.h"
#include "core/types/call_form.h"
#include "core/types/extent_names.h"
#include "core/types/infer.h"
#include "core/types/relation.h"
#include "core/types/symbolic_run.h"

namespace baton::onnx {
namespace {

constexpr int64_t kMaxRunTimeNumbers = 4096;

/// Whether the elements are worth spelling out: floats are only if they are constants.
bool arePlain(const Index& elements) {
  return std::ranges::all_of(
      elements, [](const Scalar& element) { return element.isConstant() || !element.dtype().isFloat(); });
}

bool isSmall(Type type) {
  if (type.isTuple()) return std::ranges::all_of(type.parts(), isSmall);
  const auto isShort = [](int64_t extent) { return extent <= kMaxFollowedElements; };
  return type.isStatic() && std::ranges::all_of(type.shape(), isShort) &&
         elementCount(type.shape()).value_or(INT64_MAX) <= kMaxFollowedElements;
}

/// Null unless every element is known.
const FollowedValue* knownElements(Value value, std::deque<FollowedValue>& storage) {
  if (!value.isTuple() && !value.data().elements) return nullptr;
  FollowedValue& result = storage.emplace_back();
  if (!value.isTuple()) result.elements = *value.data().elements;
  for (const Value field : value.data().fields) result.fields.push_back(knownElements(field, storage));
  return std::ranges::count(result.fields, nullptr) == 0 ? &result : nullptr;
}

/// The elements of each tensor of a call's result; none unless those of all its arguments tell them.
std::vector<Index> foldedElements(const OpDef& op, const Values& args, const Attrs& attrs, Type result) {
  if (!isSmall(result)) return {};
  std::deque<FollowedValue> storage;
  std::vector<Type> types;
  std::vector<const FollowedValue*> values;
  for (const Value arg : args) {
    types.push_back(arg.type());
    values.push_back(knownElements(arg, storage));
    if (!values.back()) return {};
  }
  std::vector<Index> tensors = runSymbolically(op, attrs, types, values);
  for (Index& elements : tensors) {
    elements = simplified(std::move(elements));
    if (!std::ranges::all_of(elements, isSimple)) return {};
  }
  return tensors;
}

std::vector<Type> typesOf(const Exprs& exprs) {
  std::vector<Type> types;
  for (const Expr& expr : exprs) types.push_back(expr->type());
  return types;
}

Type resultTypeOf(const OpDef& op, const Values& args, const Exprs& operands, const Attrs& attrs) {
  ValueFollower follower;
  const RelationOutcome outcome = runRelation({op, attrs, typesOf(operands), operands, &follower});
  if (outcome.error) {
    Misfit misfit(outcome.error->fault, "{}", outcome.error->message);
    misfit.op = &op;
    misfit.args = args;
    misfit.blame = outcome.error->blame;
    throw std::move(misfit);
  }
  BATON_CHECK(outcome.result, "the relation has all that it waits for");
  return withFreshNames(outcome.result);
}

}  // namespace

Type withFreshNames(Type type) { return ExtentNames(nullptr).nameUnknowns(hideAnonymousNames(type)); }

Type written(Type type) {
  return hideNames(type, [](Extent name) { return name.hasFreshName(); });
}

Expr variable(std::string name, Type type) {
  const Expr var = makeVar(std::move(name), written(type));
  var->setType(type);
  return var;
}

Value ProgramBuilder::add(Type type) {
  Value::Data& data = values_.emplace_back(Value::Data{.builder = this, .type = type});
  if (type.isTensor()) data.info = TensorInfo::of(type);
  return Value(&data);
}

Value ProgramBuilder::input(const std::string& name, Type type) {
  if (!takenNames_.insert(name).second) throw Refusal("two inputs are named `{}`", name);
  return adopt(inputs_.emplace_back(variable(name, type)));
}

Value ProgramBuilder::standIn(const std::string& name, Type type, const FollowedValue* followed) {
  if (!followed || !type.isTensor() || !std::ranges::all_of(followed->elements, isSimple)) {
    const Value value = input(name, type);
    if (!type.isTuple()) value.data().expr->setFollowed(followed);
    Values fields;
    for (size_t i = 0; followed && i < followed->fields.size(); ++i)
      fields.push_back(standIn(uniqueName(name), type.parts()[i], followed->fields[i]));
    return fields.empty() ? value : tuple(fields);
  }
  return known(type, followed->elements);
}

Value ProgramBuilder::constant(Tensor contents, std::string name) {
  const Value value = add(Type::of(contents));
  if (contents.size() <= kMaxFollowedElements) value.data().elements = elementsOf(contents);
  value.data().constant = std::move(contents);
  value.data().name = std::move(name);
  return value;
}

Value ProgramBuilder::known(Type type, Index elements) {
  const Value value = add(type);
  value.data().constant = tensorOf(type, elements);
  value.data().elements = std::move(elements);
  return value;
}

Value ProgramBuilder::scalar(const Scalar& number) {
  return known(Type::scalar(number.dtype()), {simplified(number)});
}

Value ProgramBuilder::vector(const Index& numbers, DType dtype) {
  Index elements;
  for (const Scalar& number : numbers) elements.push_back(simplified(cast(dtype, number)));
  return known(Type::tensor({std::ssize(numbers)}, dtype), std::move(elements));
}

Value ProgramBuilder::tuple(const Values& fields) {
  std::vector<Type> types;
  for (const Value field : fields) types.push_back(field.type());
  const Value value = add(Type::tuple(std::move(types)));
  value.data().fields = fields;
  value.data().isWeight = std::ranges::any_of(fields, [](Value field) { return field.data().isWeight; });
  value.data().readsInputs =
      std::ranges::any_of(fields, [](Value field) { return field.data().readsInputs; });
  return value;
}

Exprs ProgramBuilder::exprs(const Values& values) {
  Exprs result;
  for (const Value value : values) result.push_back(expr(value));
  return result;
}

/// Ties what the call needs to agree, and gives its arguments in the names that are left. Two names for one
/// size would lengthen every later formula.
Values ProgramBuilder::tiedArguments(const OpDef& op, Values args, const Attrs& attrs) {
  const Exprs operands = exprs(args);
  ValueFollower follower;
  for (const Scalar& condition : requirementsOf({op, attrs, typesOf(operands), operands, &follower}))
    ties_.demand(condition);
  for (Value& arg : args) arg = withTies(arg);
  return args;
}

Value ProgramBuilder::call(std::string_view name, Values args, const Attrs& attrs) {
  const OpDef& definition = op(name);
  // Elements are moved before they are widened, so that a product further on still finds its 16-bit floats.
  if (passes::onlyPicks(definition) && args[0].beforeWidening()) {
    args[0] = args[0].beforeWidening();
    return widened(call(name, std::move(args), attrs));
  }
  if (const std::optional<FormFault> fault = checkCallForm(definition, args.size(), attrs))
    throw Refusal("as `{}`, {}", name, fault->message);
  if (ties_.hasAxes()) args = tiedArguments(definition, std::move(args), attrs);
  Exprs operands = exprs(args);
  const Type type = resultTypeOf(definition, args, operands, attrs);
  std::vector<Index> elements = foldedElements(definition, args, attrs, type);
  const bool usesWeight = std::ranges::any_of(args, [](Value arg) { return arg.data().isWeight; });
  if (!elements.empty() && !usesWeight && std::ranges::all_of(elements, arePlain)) {
    if (type.isTensor()) return known(type, std::move(elements[0]));
    Values fields;
    for (size_t i = 0; i < elements.size(); ++i)
      fields.push_back(known(type.parts()[i], std::move(elements[i])));
    return tuple(fields);
  }

  const Expr made = makeCall(definition, std::move(operands), attrs, range_);
  made->setType(type);
  const Value value = adopt(made);
  Value::Data& data = value.data();
  data.op = &definition;
  data.args = args;
  data.attrs = attrs;
  data.readsInputs = std::ranges::any_of(args, [](Value arg) { return arg.data().readsInputs; });
  if (type.isTensor() && !elements.empty()) {
    data.constant = tensorOf(type, elements[0]);
    data.isWeight = data.constant.has_value();
    data.elements = std::move(elements[0]);
  }
  return value;
}

Value ProgramBuilder::adopt(const Expr& expr) {
  if (!stamps_.contains(expr.get())) stamps_[expr.get()] = stamp();
  const Type type = expr->type();
  Values fields;
  for (size_t i = 0; type.isTuple() && i < type.parts().size(); ++i) {
    const Expr field = makeProjection(expr, i, expr->range());
    field->setType(type.parts()[i]);
    fields.push_back(adopt(field));
  }
  const Value value = type.isTuple() ? tuple(fields) : add(type);
  for (const Value field : fields) field.data().isSequence = field.isTuple();
  value.data().expr = expr;
  value.data().readsInputs = true;
  for (int axis = 0; type.isTensor() && axis < type.rank(); ++axis) {
    const Extent extent = extentAt(type, axis);
    if (extent.isName()) sourcesOfNames_.try_emplace(extent, value, axis, stamps_.get(expr.get()));
  }
  return value;
}

Value ProgramBuilder::declared(Value value, Type stated) {
  const Type type = withFreshNames(stated);
  const Expr tensor = expr(value), copy = makeCall("copy", {tensor});
  copy->setType(type);
  const std::string name = tensor->is<Var>() ? tensor->as<Var>().name : labels_.get(tensor.get()).name;
  labels_[copy.get()] = {copy, name.empty() ? layer_ : name, stamp(), written(type)};
  const Value result = adopt(copy);
  result.data().readsInputs = value.data().readsInputs;
  return result;
}

Value ProgramBuilder::widening(Value wide, Value narrow) {
  expr(wide);
  Value::Data& data = values_.emplace_back(wide.data());
  data.beforeWidening = narrow;
  return Value(&data);
}

Value ProgramBuilder::withTies(Value value) {
  const Type type = mapOpenExtents(value.type(), [&](Extent extent) { return ties_.settled(extent); });
  if (value.isTuple()) {
    if (type == value.type()) return value;
    Values fields;
    for (const Value field : value.fields()) fields.push_back(withTies(field));
    const Value result = tuple(fields);
    result.data().isSequence = value.data().isSequence;
    return result;
  }
  if (type != value.type()) return declared(value, type);
  if (!value.data().elements || value.constant()) return value;
  Index elements = *value.data().elements;
  for (Scalar& element : elements) element = ties_.settled(element);
  return same(elements, *value.data().elements) ? value : known(type, std::move(elements));
}

Index ProgramBuilder::numbers(Value value) {
  const std::optional<int64_t> count = value.size().known();
  if (value.data().elements) return *value.data().elements;
  if (!count) throw Unsupported("an input that lists axes or extents has no fixed length");
  if (*count > kMaxRunTimeNumbers)
    throw Unsupported("an input that lists axes or extents has {} elements", *count);
  if (value.constant()) return elementsOf(*value.constant());
  if (const Index* earlier = runTimeNumbers_.find(&value.data())) return *earlier;
  // A shape may be only partly made of data.
  const FollowedValue* followed = followedValue(expr(value));
  Index numbers;
  for (int64_t i = 0; i < *count; ++i) {
    const bool isFollowed = followed && !followed->elements[i].isUnknown();
    numbers.push_back(isFollowed ? followed->elements[i] : Scalar::var("v", value.dtype()));
    if (!isFollowed) sourcesOfVariables_[numbers.back().node()] = {value, i};
  }
  return runTimeNumbers_[&value.data()] = numbers;
}

bool ProgramBuilder::predates(Extent extent, size_t time) const {
  bool older = true;
  forEachName(extent, [&](Extent name) { older = older && sourcesOfNames_.at(name).stamp < time; });
  return older;
}

}  // namespace baton::onnx
