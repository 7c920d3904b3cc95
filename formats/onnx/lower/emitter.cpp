#include "formats/onnx/lower/emitter.h"

#include <algorithm>

#include "core/ops/dialect_operators.h"
#include "core/ops/registry.h"
#include "core/passes/rewrite/bindings.h"
#include "formats/onnx/schema/signature.h"
#include "formats/onnx/verbatim/forms.h"

namespace baton::onnx::lower {
namespace {

Expr withType(const Expr& expr, Type type) {
  expr->setType(type);
  return expr;
}

Expr nestedFrom(Type type, std::span<const Expr>& tensors) {
  if (!type.isTuple()) return std::exchange(tensors, tensors.subspan(1)).front();
  Exprs fields;
  for (const Type part : type.parts()) fields.push_back(nestedFrom(part, tensors));
  return tupleOf(std::move(fields));
}

/// The type with `?` wherever the other has another extent.
Type commonType(Type a, Type b) {
  Shape shape = a.shape();
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (shape[axis] != b.shape().at(axis)) shape[axis] = kAnyDim;
  }
  return Type::tensor(std::move(shape), a.dtype());
}

}  // namespace

Expr tupleOf(Exprs fields) {
  std::vector<Type> types;
  for (const Expr& field : fields) types.push_back(field->type());
  return withType(makeTuple(std::move(fields)), Type::tuple(std::move(types)));
}

Exprs fieldsOf(const Expr& value) {
  if (value->is<Tuple>()) return {value->children().begin(), value->children().end()};
  if (!value->type().isTuple()) return {value};
  Exprs fields;
  for (const Type part : value->type().parts())
    fields.push_back(withType(makeProjection(value, std::ssize(fields), value->range()), part));
  return fields;
}

Exprs tensorsOf(const Expr& value) {
  if (!value->type().isTuple()) return {value};
  Exprs tensors;
  for (const Expr& field : fieldsOf(value)) std::ranges::copy(tensorsOf(field), std::back_inserter(tensors));
  return tensors;
}

Expr nested(Type type, std::span<const Expr> tensors) { return nestedFrom(type, tensors); }

Type refinedType(Type own, Type other) {
  if (!own.isTensor() || !other.isTensor() || own.rank() != other.rank()) return own;
  Shape shape = own.shape();
  for (int axis = 0; axis < own.rank(); ++axis) {
    if (shape[axis] < 0 && other.shape()[axis] != kAnyDim) shape[axis] = other.shape()[axis];
  }
  return Type::tensor(std::move(shape), own.dtype());
}

void refine(const Expr& value, Type type) {
  if (isAtom(*value)) return;
  if (!value->is<Tuple>() || !type.isTuple()) return value->setType(refinedType(value->type(), type));
  for (size_t i = 0; i < type.parts().size(); ++i) refine(value->children()[i], type.parts()[i]);
}

void Emitter::refuse(std::string message, std::string help) const {
  throw ProgramError({Diagnostic{
      .code = "cannot-export", .message = std::move(message), .range = range, .help = std::move(help)}});
}

std::optional<size_t> inputFor(const Signature& signature, std::string_view attribute) {
  if (signature.op == "TopK" && attribute == "k") attribute = "K";
  if (signature.op == "Pad" && attribute == "value") attribute = "constant_value";
  const auto slot = std::ranges::find(signature.inputs, attribute, &Signature::Slot::name);
  return slot == signature.inputs.end() ? std::nullopt
                                        : std::optional<size_t>(slot - signature.inputs.begin());
}

void Emitter::moveAttributesToInputs(std::string_view op, Exprs& inputs, Attrs& attrs) {
  const Signature* signature = findSignature(op);
  BATON_CHECK(signature, "only operators that ONNX has are written");
  for (const auto& [name, value] : Attrs(attrs)) {
    const Signature::Setting* setting = signature->findAttribute(name.str());
    const std::optional<size_t> position = inputFor(*signature, name.str());
    if (!setting || setting->opsets.contains(opset) || !position) continue;
    inputs.resize(std::max(inputs.size(), *position + 1), omitted());
    if (setting->kind == Attribute::Kind::Real) {
      inputs[*position] =
          scalar(signature->inputs[*position].sameTypeAs == 0 ? dtypeOf(inputs[0]) : kFloat32, value.real());
    } else {
      inputs[*position] = name == "axis" ? scalar(value.integer()) : integers(value.integers());
    }
    attrs = attrs.without(name);
  }
}

Expr Emitter::node(std::string_view op, Exprs inputs, Attrs attrs, Type type) {
  moveAttributesToInputs(op, inputs, attrs);
  const bool hasOneField = type.isTuple() && type.parts().size() == 1;
  if (type.isTuple() && !hasOneField) attrs = attrs.with(kOutputCount, type.parts().size());
  const Expr call = withType(makeCall(strFormat("{}{}", kDialectPrefix, op), std::move(inputs), attrs, range),
                             hasOneField ? type.parts()[0] : type);
  return hasOneField ? tupleOf({call}) : call;
}

Expr Emitter::node(std::string_view op, Exprs inputs, Attrs attrs) {
  const Type type = inputs.at(0)->type();
  return node(op, std::move(inputs), std::move(attrs), type);
}

Expr Emitter::bound(const Expr& value) {
  if (isAtom(*value)) return value;
  const Ref<Var> var = makeVar("value");
  var->setType(value->type());
  bind(var, value);
  return var;
}

void Emitter::bind(const Expr& var, const Expr& value) {
  blocks_.back().lets.emplace_back(var, value);
  if (constantValue(value)) boundConstants_[var.get()] = {var, value};
  if (const auto* alias = boundConstants_.find(value.get())) {
    const Expr constant = alias->second;
    boundConstants_[var.get()] = {var, constant};
  }
}

Expr Emitter::block(FunctionRef<Expr()> body) {
  blocks_.emplace_back();
  Expr result = body();
  const std::vector<std::pair<Expr, Expr>>& lets = blocks_.back().lets;
  for (auto let = lets.rbegin(); let != lets.rend(); ++let)
    result = typedLet(let->first, let->second, result);
  blocks_.pop_back();
  return result;
}

Expr Emitter::graph(const char* role, Exprs params, FunctionRef<Exprs()> body) {
  const SourceRange owner = range;
  const Expr code = block([&] {
    const Exprs outputs = body();
    return outputs.size() == 1 ? outputs[0] : tupleOf(outputs);
  });
  range = owner;
  std::vector<Type> types;
  for (const Expr& param : params) types.push_back(param->type());
  return withType(makeFunction(std::move(params), code, {}, {}, {{kRole, role}}),
                  Type::function(std::move(types), code->type()));
}

Exprs Emitter::branch(const Expr& condition, FunctionRef<Exprs()> onTrue, FunctionRef<Exprs()> onFalse) {
  const Expr first = graph("then_branch", {}, onTrue), second = graph("else_branch", {}, onFalse);
  std::vector<Type> types = flattenTuple(first->type().result());
  const std::vector<Type> others = flattenTuple(second->type().result());
  if (types.empty()) return {};
  for (size_t i = 0; i < types.size(); ++i) types[i] = commonType(types[i], others.at(i));
  return fieldsOf(node("If", {condition, first, second}, {}, Type::tuple(std::move(types))));
}

Exprs Emitter::repeat(const Expr& count, const Expr& proceeds, Exprs state, const std::vector<Type>& types,
                      Round round) {
  if (state.empty()) return {};
  Exprs params{typedVar("round", Type::scalar(kInt64)), typedVar("proceeds", Type::scalar(kBool))};
  for (const Type type : types) params.push_back(typedVar("state", type));
  const Expr body = graph("body", params, [&] {
    Exprs outputs = round(params[0], {params.begin() + 2, params.end()});
    if (!outputs[0]) outputs[0] = params[1];
    return outputs;
  });
  state.insert(state.begin(), {count ? count : omitted(), proceeds ? proceeds : scalar(true)});
  state.push_back(body);
  return fieldsOf(node("Loop", std::move(state), {}, Type::tuple(types)));
}

Expr Emitter::constant(const Tensor& value) {
  constexpr int64_t kMostSharedBytes = 256;
  if (value.bytes() > kMostSharedBytes) return makeConstant(value);
  const Tensor dense = value.contiguous();
  Expr& shared = constants_[Type::of(value).str().append(dense.data<char>(), dense.bytes())];
  return shared ? shared : shared = makeConstant(dense);
}

Expr Emitter::scalar(const loop::Scalar& number) {
  const DType dtype = number.dtype();
  return dtype.isFloat() ? scalar(dtype, number.real())
                         : constant(Tensor::integerScalar(dtype, number.integer()));
}

Expr Emitter::integers(const Shape& values) {
  return constant(Tensor::ofIntegers(kInt64, {std::ssize(values)}, values));
}

const Tensor* Emitter::known(const Expr& x) const {
  const auto* bound = boundConstants_.find(x.get());
  const Tensor* value = constantValue(bound ? bound->second : x);
  return value && value->dtype().isComputable() ? value : nullptr;
}

const Tensor* Emitter::stored(const Expr& x) const {
  return weights_.contains(x.get()) ? weights_.get(x.get()) : known(x);
}

}  // namespace baton::onnx::lower
