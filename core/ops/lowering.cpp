#include "core/ops/lowering.h"

#include "core/ops/registry.h"

namespace baton {
namespace {

Type typeOf(const Lowered& value) {
  if (!value.isTuple()) return Type::tensor(value.buffer.staticShape(), value.buffer.dtype());
  std::vector<Type> fields;
  for (const Lowered& field : value.fields) fields.push_back(typeOf(field));
  return Type::tuple(std::move(fields));
}

void requireLowerable(const OpDef& op, const Attrs& attrs, SourceRange range) {
  const auto refuse = [&](const std::string& message) {
    throw ProgramError("cannot-compile", message, range);
  };
  if (op.unknown)
    refuse(strFormat("`{}` is not an operator that Baton knows, so it cannot be computed", op.name));
  if (!op.lower && !op.view)
    refuse(strFormat("`{}` has a type, but no computation that Baton can run", op.name));
  for (const Attr& attr : attrs) {
    if (!op.findAttr(attr.name.str())) {
      refuse(strFormat("`{}` has no attribute `{}`, so this call cannot be computed", op.name, attr.name));
    }
    if (attr.value.kind() == AttrValue::Kind::Opaque && op.findAttr(attr.name.str())->kind != AttrKind::Any) {
      refuse(strFormat("the value of `{}` is missing: the file does not hold `{}`", attr.name, attr.value));
    }
  }
}

}  // namespace

Lowered Lowered::tuple(const std::vector<Buffer>& buffers) {
  Lowered value;
  value.fields.assign(buffers.begin(), buffers.end());
  return value;
}

Lowered Lowering::lowerCall(loop::Block& block, const OpDef& op, std::vector<Lowered> args,
                            const Attrs& attrs, SourceRange range, ExtentChoice choose) {
  if (op.identity) return args.at(0);
  requireLowerable(op, attrs, range);
  try {
    Lowering lowering(block, op, std::move(args), attrs, range);
    lowering.choose_ = std::move(choose);
    return lowering.run();
  } catch (const RelationError& error) {
    throw ProgramError(std::string(faultCode(error.fault)), strFormat("`{}`: {}", op.name, error.message),
                       range);
  } catch (const RelationPending&) {
    throw ProgramError("cannot-compile", strFormat("the result of this `{}` cannot be worked out", op.name),
                       range);
  }
}

Lowered Lowering::run() {
  op().relate(*this);
  if (op().view) return reshaped(arg(0), output().shape);
  op().lower(*this);
  BATON_CHECK(yielded_.size() == outputs_.size(),
              "an operator gives every result that its relation promises");
  return returnsTuple_ ? Lowered::tuple(yielded_) : Lowered(yielded_.front());
}

const Buffer& Lowering::arg(int index) const {
  if (args_.at(index).isTuple())
    fail(Fault::TypeMismatch, onArg(index), "argument {} must be a tensor", index + 1);
  return args_[index].buffer;
}

std::vector<Buffer> Lowering::args(int tupleIndex) const {
  std::vector<Buffer> buffers;
  for (const Lowered& field : args_.at(tupleIndex).fields) buffers.push_back(field.buffer);
  return buffers;
}

Buffer Lowering::define(loop::IndexFn element) {
  const TensorInfo& next = outputs_.at(yielded_.size());
  yield(compute(next.shape, [&](const Index& at) { return cast(next.dtype, element(at)); }, "out"));
  return yielded_.back();
}

Buffer Lowering::defineByStores() {
  const TensorInfo& next = outputs_.at(yielded_.size());
  yield(allocate(next.shape, next.dtype, "out"));
  return yielded_.back();
}

Buffer Lowering::call(std::string_view name, std::vector<Lowered> args, const Attrs& attrs) {
  return lowerCall(currentBlock(), baton::op(name), std::move(args), attrs, range_).buffer;
}

Buffer Lowering::reshaped(const Buffer& buffer, const Index& shape) {
  if (same(buffer.shape(), shape)) return buffer;
  const Buffer layout("layout", buffer.dtype(), shape);
  if (buffer.contents() && layout.isStatic())
    return Buffer(buffer.contents()->reshaped(layout.staticShape()));
  return compute(shape, [&](const Index& at) { return buffer(layout.position(at)); });
}

Scalar Lowering::withCheck(const Scalar& condition, const Scalar& value, std::string_view message,
                           const Index& shown) const {
  if (condition.is(1)) return value;
  return check(condition, value, strFormat("`{}`: {}", op().name, message), range_, shown);
}

Type Lowering::type(int arg) { return typeOf(args_.at(arg)); }

TensorInfo Lowering::tensor(int index) { return {arg(index).shape(), arg(index).dtype()}; }

std::vector<TensorInfo> Lowering::tensors(int tupleArg) {
  std::vector<TensorInfo> fields;
  for (const Buffer& buffer : args(tupleArg)) fields.push_back({buffer.shape(), buffer.dtype()});
  return fields;
}

void Lowering::addOutput(TensorInfo tensor) {
  if (!tensor.dtype.isComputable()) {
    throw ProgramError("cannot-compile", strFormat("values of type {} cannot be computed", tensor.dtype),
                       range_);
  }
  for (Scalar& extent : tensor.shape) extent = cast(kInt64, extent);
  const Index computed = tensor.shape;
  for (size_t axis = 0; axis < computed.size(); ++axis) {
    require(computed[axis] >= 0, Fault::ShapeMismatch, onCall(),
            "the result would have shape {}, with a negative extent", shapeText(computed));
    if (choose_ && computed[axis].node()) tensor.shape[axis] = choose_(outputs_.size(), axis, computed[axis]);
  }
  // The elements of an empty view do not tell its shape, so there its type has the last word.
  const Scalar isEmptyView = op().view ? product(computed) == 0 && tensor.size() == 0 : false;
  for (size_t axis = 0; axis < computed.size(); ++axis) {
    const Scalar& chosen = tensor.shape[axis];
    if (same(chosen, computed[axis])) continue;
    require(chosen == computed[axis] || (isEmptyView && chosen >= 0), Fault::ShapeMismatch, onCall(),
            "the result has extent {} on axis {}, but its type has {}", computed[axis], axis, chosen);
  }
  outputs_.push_back(std::move(tensor));
}

void Lowering::result(TensorInfo tensor) { addOutput(std::move(tensor)); }

void Lowering::results(std::vector<TensorInfo> fields) {
  returnsTuple_ = true;
  for (TensorInfo& field : fields) addOutput(std::move(field));
}

void Lowering::resultType(Type type) {
  returnsTuple_ = type.isTuple();
  for (const Type leaf : flattenTuple(type)) addOutput(TensorInfo::of(leaf));
}

OpContext::Verdict Lowering::judge(const Scalar& condition, Fault /*fault*/) {
  return condition.isConstant() ? Verdict::Fails : Verdict::LeftToRunTime;
}

void Lowering::checkAtRunTime(const Scalar& condition, const std::string& message, const Index& shown) {
  evaluate(withCheck(condition, true, message, shown));
}

}  // namespace baton
