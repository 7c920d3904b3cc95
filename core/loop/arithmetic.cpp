#include "core/loop/arithmetic.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/loop/evaluate.h"
#include "core/loop/walk.h"
#include "core/support/error.h"

namespace baton::loop {
namespace {

Scalar make(Opcode op, DType dtype, std::vector<Scalar> operands) {
  const auto isUnknown = [](const Scalar& operand) { return operand.isUnknown(); };
  if (std::any_of(operands.begin(), operands.end(), isUnknown)) return Scalar::unknown(dtype);
  return Scalar::of(Node(op, dtype, std::move(operands)));
}

DType commonType(const Scalar& a, const Scalar& b) {
  const DType x = a.dtype().element(), y = b.dtype().element();
  const auto order = [](DType dtype) { return dtype.isFloat() ? 2 : dtype.isInteger() ? 1 : 0; };
  const auto isLiteral = [](const Scalar& value) {
    return value.isConstant() && (value.dtype() == kInt64 || value.dtype() == kFloat64);
  };
  if (x == y || order(x) != order(y)) return order(x) >= order(y) ? x : y;
  if (isLiteral(a) != isLiteral(b)) return isLiteral(a) ? y : x;
  if (x.bits != y.bits) return x.bits > y.bits ? x : y;
  return x.isFloat() ? kFloat32 : kInt64;
}

void unify(Scalar& a, Scalar& b, int lanes = 1) {
  BATON_CHECK(!a.isNull() && !b.isNull(), "operands have values");
  if (a.dtype() == b.dtype() && a.lanes() >= lanes) return;
  const DType dtype = commonType(a, b);
  lanes = std::max({lanes, a.lanes(), b.lanes()});
  a = broadcast(cast(dtype, a), lanes);
  b = broadcast(cast(dtype, b), lanes);
}

/// Such results are left unfolded, so that an extent which overflows is never taken for a number.
bool overflows(Opcode op, const Scalar& a, const Scalar& b) {
  int64_t result = 0;
  return a.dtype() == kInt64 &&
         ((op == Opcode::Add && __builtin_add_overflow(a.integer(), b.integer(), &result)) ||
          (op == Opcode::Sub && __builtin_sub_overflow(a.integer(), b.integer(), &result)) ||
          (op == Opcode::Mul && __builtin_mul_overflow(a.integer(), b.integer(), &result)) ||
          ((op == Opcode::Div || op == Opcode::FloorDiv) && a.is(INT64_MIN) && b.is(-1)));
}

Scalar fold(Opcode op, DType result, const Scalar& a, const Scalar& b) {
  if (a.dtype().isFloat()) return Scalar::ofReal(result, evaluateReal(op, a.real(), b.real()));
  return Scalar::ofInteger(result, evaluateInteger(op, a.dtype(), a.integer(), b.integer()));
}

/// The rules that hold for integers but not for floats. A constant, if there is one, is `b` where order
/// allows.
Scalar integerIdentity(Opcode op, const Scalar& a, const Scalar& b) {
  const DType dtype = a.dtype();
  const auto truth = [&](bool value) { return Scalar::ofInteger(kBool.withLanes(dtype.lanes), value); };
  switch (op) {
    case Opcode::Sub:
      return b.is(0) ? a : same(a, b) ? Scalar::ofInteger(dtype, 0) : Scalar();
    case Opcode::Add:
    case Opcode::Xor:
    case Opcode::Shl:
    case Opcode::Shr:
      return b.is(0) ? a : Scalar();
    case Opcode::Mul:
      return b.is(1) ? a : b.is(0) ? b : Scalar();
    case Opcode::Div:
    case Opcode::FloorDiv:
      return b.is(1) ? a : a.is(0) ? a : Scalar();
    case Opcode::Rem:
    case Opcode::FloorMod:
      return b.is(1) || a.is(0) ? Scalar::ofInteger(dtype, 0) : Scalar();
    case Opcode::And:
      return b.is(0) ? b : (dtype.isBool() && b.is(1)) || same(a, b) ? a : Scalar();
    case Opcode::Or:
      return dtype.isBool() && b.is(1) ? b : b.is(0) || same(a, b) ? a : Scalar();
    case Opcode::Min:
    case Opcode::Max:
      return same(a, b) ? a : Scalar();
    case Opcode::Eq:
    case Opcode::Le:
      return same(a, b) ? truth(true) : Scalar();
    case Opcode::Ne:
    case Opcode::Lt:
      return same(a, b) ? truth(false) : Scalar();
    default:
      return {};
  }
}

bool commutes(Opcode op) {
  return op == Opcode::Add || op == Opcode::Mul || op == Opcode::Min || op == Opcode::Max ||
         op == Opcode::And || op == Opcode::Or || op == Opcode::Xor || op == Opcode::Eq || op == Opcode::Ne;
}

Scalar foldBitcast(DType dtype, const Scalar& value) {
  const DType from = value.dtype();
  const uint64_t bits = from == kFloat64    ? std::bit_cast<uint64_t>(value.real())
                        : from == kFloat32  ? std::bit_cast<uint32_t>(static_cast<float>(value.real()))
                        : from == kFloat16  ? floatToFloat16(value.real())
                        : from == kBFloat16 ? floatToBFloat16(static_cast<float>(value.real()))
                                            : value.integer();
  if (!dtype.isFloat()) return Scalar::ofInteger(dtype, static_cast<int64_t>(bits));
  return Scalar::ofReal(dtype, dtype == kFloat64   ? std::bit_cast<double>(bits)
                               : dtype == kFloat32 ? std::bit_cast<float>(static_cast<uint32_t>(bits))
                               : dtype == kFloat16 ? float16ToFloat(bits)
                                                   : bfloat16ToFloat(bits));
}

}  // namespace

Scalar binary(Opcode op, Scalar a, Scalar b) {
  unify(a, b);
  const DType dtype = a.dtype();
  if (dtype.isBool() && op >= Opcode::Add && op <= Opcode::Pow) {
    // Arithmetic on bools is that of 0 and 1, with any non-zero result true.
    return cast(kBool, binary(op, cast(kInt32, a), cast(kInt32, b)));
  }
  if (dtype.isFloat() && op == Opcode::FloorDiv) return floor(a / b);
  if (dtype.isFloat() && op == Opcode::FloorMod) return a - floor(a / b) * b;
  if (!dtype.isFloat() && op == Opcode::Pow)
    return cast(dtype, round(pow(cast(kFloat64, a), cast(kFloat64, b))));
  const DType result = isComparison(op) ? kBool.withLanes(dtype.lanes) : dtype;
  if (a.isConstant() && b.isConstant()) {
    return overflows(op, a, b) ? make(op, result, {a, b}) : fold(op, result, a, b);
  }
  if (a.isConstant() && commutes(op)) std::swap(a, b);
  if (!dtype.isFloat()) {
    if (Scalar simpler = integerIdentity(op, a, b); !simpler.isNull()) return simpler;
  } else if ((op == Opcode::Mul || op == Opcode::Div) && b.is(1)) {
    return a;
  }
  return make(op, result, {std::move(a), std::move(b)});
}

Scalar unary(Opcode op, Scalar a) {
  if (op >= Opcode::Floor && !a.dtype().isFloat()) {
    if (op <= Opcode::RoundEven) return a;
    a = cast(kFloat32, a);
  }
  if (a.dtype().isBool() && (op == Opcode::Neg || op == Opcode::Abs)) return a;
  const bool overflows = (op == Opcode::Neg || op == Opcode::Abs) && a.dtype() == kInt64 && a.is(INT64_MIN);
  if (a.isConstant() && !overflows) return fold(op, a.dtype(), a, a);
  if ((op == Opcode::Not || op == Opcode::Neg) && a.op() == op) return a.operand(0);
  return make(op, a.dtype(), {a});
}

Scalar operator&&(const Scalar& a, const Scalar& b) { return cast(kBool, a) & cast(kBool, b); }
Scalar operator||(const Scalar& a, const Scalar& b) { return cast(kBool, a) | cast(kBool, b); }
Scalar operator!(const Scalar& a) { return ~cast(kBool, a); }

Scalar cast(DType dtype, const Scalar& value) {
  dtype = dtype.withLanes(value.lanes());
  if (dtype == value.dtype()) return value;
  if (value.isSymbolic() && dtype == kInt64) return Scalar::unknown(dtype, value.integer());
  if (!value.isConstant()) return make(Opcode::Cast, dtype, {value});
  const bool fitsInteger = !value.dtype().isFloat() && !(dtype.isFloat() && value.dtype().isUnsigned());
  return fitsInteger ? Scalar::ofInteger(dtype, value.integer()) : Scalar::ofReal(dtype, value.real());
}

Scalar bitcast(DType dtype, const Scalar& value) {
  if (dtype.lanes == 1 && dtype.bits == value.dtype().bits) dtype = dtype.withLanes(value.lanes());
  if (dtype == value.dtype()) return value;
  BATON_CHECK(dtype.bytes() == value.dtype().bytes(), "a bitcast keeps the size");
  if (value.isConstant() && dtype.lanes == 1 && value.lanes() == 1) return foldBitcast(dtype, value);
  if (value.op() == Opcode::Bitcast) return bitcast(dtype, value.operand(0));
  return make(Opcode::Bitcast, dtype, {value});
}

Scalar select(const Scalar& condition, Scalar a, Scalar b) {
  const Scalar truth = cast(kBool, condition);
  unify(a, b, truth.lanes());
  if (truth.isConstant()) return truth.is(1) ? a : b;
  if (same(a, b)) return a;
  return make(Opcode::Select, a.dtype(), {truth, a, b});
}

Scalar when(const Scalar& condition, const Scalar& a, const Scalar& b) {
  return select(condition, guarded(condition, a), guarded(!condition, b));
}

Scalar guarded(const Scalar& condition, const Scalar& value) {
  if (condition.is(1) || condition.isUnknown()) return value;
  // The condition's own loads have already happened.
  PointerSet evaluated;
  forEachNode(condition, [&](const Scalar& part) { evaluated.insert(part.node()); });
  return Rewriter([&](const Scalar& before, const Scalar& rebuilt) {
    if (evaluated.contains(before.node())) return before;
    if (rebuilt.op() != before.op() || (rebuilt.op() != Opcode::Load && rebuilt.op() != Opcode::Check))
      return rebuilt;
    std::vector<Scalar> operands = rebuilt.node()->operands;
    if (rebuilt.op() == Opcode::Load) operands.back() = operands.back() && condition;
    if (rebuilt.op() == Opcode::Check) operands.front() = operands.front() || !condition;
    return withOperands(rebuilt, std::move(operands));
  })(value);
}

Scalar check(const Scalar& condition, const Scalar& value, Symbol message, SourceRange range,
             const Index& shown) {
  if (condition.is(1) || condition.isUnknown() || value.isUnknown()) return value;
  Node node(Opcode::Check, value.dtype(), {cast(kBool, condition), value});
  node.operands.insert(node.operands.end(), shown.begin(), shown.end());
  node.name = message;
  node.range = range;
  return Scalar::of(std::move(node));
}

Scalar fma(Scalar a, Scalar b, Scalar c) {
  unify(a, b, c.lanes());
  unify(a, c);
  unify(a, b);
  if (!a.dtype().isFloat() || (a.isConstant() && b.isConstant())) return a * b + c;
  return make(Opcode::Fma, a.dtype(), {a, b, c});
}

Scalar lowest(DType dtype) {
  if (dtype.isFloat()) return Scalar::ofReal(dtype, -std::numeric_limits<double>::infinity());
  return Scalar::ofInteger(dtype,
                           dtype.isSigned() ? static_cast<int64_t>(uint64_t{1} << (dtype.bits - 1)) : 0);
}

Scalar highest(DType dtype) { return dtype.isFloat() ? -lowest(dtype) : ~lowest(dtype); }

Scalar identityOf(Opcode combiner, DType dtype) {
  if (combiner == Opcode::Min) return highest(dtype);
  if (combiner == Opcode::Max) return lowest(dtype);
  return Scalar::ofInteger(dtype, combiner == Opcode::Mul ? 1 : combiner == Opcode::And ? -1 : 0);
}

Scalar reduce(Opcode combiner, const Index& extents, IndexFn element) {
  Index axes = indexVars(extents.size(), "r");
  std::vector<Scalar> operands(1);
  for (size_t i = 0; i < extents.size(); ++i) {
    if (extents[i].is(1)) {
      axes[i] = 0;
    } else {
      operands.insert(operands.end(), {axes[i], cast(kInt64, extents[i])});
    }
  }
  const Scalar value = element(axes);
  const DType dtype = value.dtype();
  if (operands.size() == 1) return value;
  const bool accumulates = combiner == Opcode::Add || combiner == Opcode::Mul;
  if (dtype.isBool()) {
    combiner = combiner == Opcode::Add || combiner == Opcode::Max || combiner == Opcode::Or ? Opcode::Or
                                                                                            : Opcode::And;
  }
  operands[0] = accumulates && dtype.isFloat() && dtype.bits < 32 ? cast(kFloat32, value) : value;
  Node node(Opcode::Reduce, operands[0].dtype(), operands);
  node.combiner = combiner;
  return cast(dtype, Scalar::of(std::move(node)));
}

Scalar product(std::span<const Scalar> values) {
  Scalar result = 1;
  for (const Scalar& value : values) result = result * value;
  return result;
}

Index unflatten(Scalar position, std::span<const Scalar> shape) {
  Index index(shape.size());
  Scalar stride = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = axis == 0 ? position / stride : position / stride % shape[axis];
    stride = stride * shape[axis];
  }
  return index;
}

Index indexVars(size_t count, std::string_view stem) {
  Index vars;
  for (size_t i = 0; i < count; ++i) vars.push_back(Scalar::var(std::string(stem) + std::to_string(i)));
  return vars;
}

Index toIndex(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

Scalar broadcast(const Scalar& value, int lanes) {
  if (value.lanes() == lanes) return value;
  BATON_CHECK(value.lanes() == 1, "vectors that meet have the same number of lanes");
  const DType dtype = value.dtype().withLanes(lanes);
  if (!value.isConstant()) return make(Opcode::Broadcast, dtype, {value});
  return dtype.isFloat() ? Scalar::ofReal(dtype, value.real()) : Scalar::ofInteger(dtype, value.integer());
}

Scalar ramp(const Scalar& base, const Scalar& stride, int lanes) {
  if (lanes == 1 || stride.is(0)) return broadcast(base, lanes);
  return make(Opcode::Ramp, base.dtype().withLanes(lanes), {base, cast(base.dtype(), stride)});
}

Scalar shuffle(std::vector<Scalar> vectors, std::vector<int> lanes) {
  const DType dtype = vectors.at(0).dtype().withLanes(static_cast<int>(lanes.size()));
  Node node(Opcode::Shuffle, dtype, std::move(vectors));
  node.lanes = std::move(lanes);
  return Scalar::of(std::move(node));
}

Scalar horizontal(Opcode combiner, const Scalar& vector) {
  if (vector.lanes() == 1) return vector;
  Node node(Opcode::Horizontal, vector.dtype().element(), {vector});
  node.combiner = combiner;
  return Scalar::of(std::move(node));
}

Scalar intrinsic(Symbol name, DType dtype, std::vector<Scalar> operands) {
  Node node(Opcode::Intrinsic, dtype, std::move(operands));
  node.name = name;
  return Scalar::of(std::move(node));
}

Scalar withOperands(const Scalar& original, std::vector<Scalar> operands) {
  const Node& node = *original.node();
  if (isBinary(node.op)) return binary(node.op, operands[0], operands[1]);
  if (isUnary(node.op)) return unary(node.op, operands[0]);
  switch (node.op) {
    case Opcode::Select:
      return select(operands[0], operands[1], operands[2]);
    case Opcode::Cast:
      return cast(node.dtype, operands[0]);
    case Opcode::Bitcast:
      return bitcast(node.dtype, operands[0]);
    case Opcode::Fma:
      return fma(operands[0], operands[1], operands[2]);
    case Opcode::Broadcast:
      return broadcast(operands[0], node.dtype.lanes);
    case Opcode::Check:
      return check(operands[0], operands[1], node.name, node.range, {operands.begin() + 2, operands.end()});
    case Opcode::Load: {
      const Scalar predicate = operands.back();
      operands.pop_back();
      return node.buffer.load(std::move(operands), node.dtype.lanes / node.buffer.dtype().lanes, predicate);
    }
    default: {
      Node copy = node;
      copy.operands = std::move(operands);
      if (node.op == Opcode::Reduce) copy.dtype = copy.operands[0].dtype();
      return Scalar::of(std::move(copy));
    }
  }
}

}  // namespace baton::loop
