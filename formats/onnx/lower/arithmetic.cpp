// The operations of the loop IR, on whole tensors that broadcast.
#include "core/loop/arithmetic.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formats/onnx/lower/emitter.h"
#include "formats/onnx/read/model.h"

namespace baton::onnx::lower {
namespace {

using loop::Scalar;
using enum loop::Opcode;

// The opsets that bring these.
constexpr int64_t kIntegerExtremes = 12, kLessOrEqual = 12, kBitwiseOperators = 18;

Shape broadcastShape(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  b.insert(b.begin(), a.size() - b.size(), 1);
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (a[axis] == b[axis] || b[axis] == 1) continue;
    a[axis] = a[axis] == 1 ? b[axis] : std::max({a[axis], b[axis], kAnyDim});
  }
  return a;
}

/// Operations on tensors of one working type.
class Arithmetic {
 public:
  Arithmetic(Emitter& emitter, DType dtype) : e_(emitter), dtype_(dtype) {}

  Expr unary(Opcode op, const Expr& x) {
    switch (op) {
      case Not:
        return dtype_.isBool() ? e_.node("Not", {x}) : binary(Sub, number(-1), x);
      case RoundEven:
        return e_.node("Round", {x});
      case Trunc:
        return e_.select(binary(Lt, x, number(0)), unary(Ceil, x), unary(Floor, x));
      case Round: {
        // Adding a half before truncating would carry the float just below it up to 1.
        const Expr whole = unary(Trunc, x), fraction = binary(Sub, x, whole);
        const Expr away = binary(Add, whole, e_.node("Sign", {x}));
        return e_.select(binary(Le, number(0.5), unary(Abs, fraction)), away, whole);
      }
      case Log2:
        return binary(Div, unary(Log, x), number(std::numbers::ln2));
      case Log10:
        return binary(Div, unary(Log, x), number(std::numbers::ln10));
      case Clz:
        e_.refuse("ONNX cannot count the leading zeros of an integer");
      default:
        std::string name(loop::opcodeName(op));
        name[0] = static_cast<char>(name[0] - 'a' + 'A');
        return e_.node(name, {x});
    }
  }

  Expr binary(Opcode op, const Expr& a, const Expr& b) {
    static const std::map<Opcode, std::string_view> kPlain = {
        {Add, "Add"}, {Sub, "Sub"}, {Mul, "Mul"}, {Div, "Div"}, {Pow, "Pow"}, {Eq, "Equal"}, {Lt, "Less"}};
    if (kPlain.contains(op)) return pair(kPlain.at(op), a, b, loop::isComparison(op) ? kBool : dtype_);
    switch (op) {
      case Ne:
        return e_.node("Not", {binary(Eq, a, b)});
      case Le:
        if (e_.opset >= kLessOrEqual) return pair("LessOrEqual", a, b, kBool);
        return pair("Or", binary(Lt, a, b), binary(Eq, a, b), kBool);
      case Min:
      case Max:
        if (dtype_.isFloat() || e_.opset >= kIntegerExtremes)
          return pair(op == Min ? "Min" : "Max", a, b, dtype_);
        return e_.select(op == Min ? binary(Lt, a, b) : binary(Lt, b, a), a, b);
      case Rem:
        // Runtimes take `fmod` of integers through a double, which drops the low bits of an int64.
        if (!dtype_.isFloat()) return binary(Sub, a, binary(Mul, binary(Div, a, b), b));
        return pair("Mod", a, b, dtype_, {{"fmod", 1}});
      case FloorMod:
        return pair("Mod", a, b, dtype_);
      case FloorDiv:
        return floorDivide(a, b);
      default:
        return op == Shl || op == Shr ? shift(op, a, b) : bitwise(op, a, b);
    }
  }

 private:
  Expr number(double value) { return e_.scalar(dtype_, value); }
  Expr pair(std::string_view op, const Expr& a, const Expr& b, DType result, Attrs attrs = {}) {
    return e_.node(op, {a, b}, std::move(attrs),
                   Type::tensor(broadcastShape(shapeOf(a), shapeOf(b)), result));
  }

  /// Subtracting the remainder cannot wrap for a power of two, which divides the lowest value.
  Expr floorDivideByPower(const Expr& a, const Expr& power) {
    return binary(Div, binary(Sub, a, binary(FloorMod, a, power)), power);
  }

  Expr floorDivide(const Expr& a, const Expr& b) {
    const Expr quotient = binary(Div, a, b);
    if (dtype_.isFloat()) return unary(Floor, quotient);
    const Expr remainder = binary(Sub, a, binary(Mul, quotient, b));
    return binary(Sub, quotient, e_.cast(binary(Ne, remainder, binary(FloorMod, a, b)), dtype_));
  }

  /// Every power of two that the type has bits for. The last wraps to its lowest value.
  Tensor powers() const {
    Shape values;
    for (int bit = 0; bit < dtype_.bits; ++bit)
      values.push_back(wrapTo(dtype_, static_cast<int64_t>(uint64_t{1} << bit)));
    return Tensor::ofIntegers(dtype_, {dtype_.bits}, values);
  }

  Expr twoTo(const Expr& count) {
    const Tensor table = powers();
    const Tensor* counts = e_.known(count);
    if (!counts) return e_.gather(e_.constant(table), count, 0);
    Shape values = counts->integers();
    for (int64_t& value : values) value = table.integer(value);
    return e_.constant(Tensor::ofIntegers(dtype_, counts->shape(), values));
  }

  /// ONNX shifts only unsigned integers. The count is below the width.
  Expr shift(Opcode op, const Expr& a, const Expr& count) {
    if (op == Shl) return binary(Mul, a, twoTo(count));
    const Shape counts = e_.known(count) ? e_.known(count)->integers() : Shape{dtype_.bits - 1};
    if (std::ranges::count(counts, dtype_.bits - 1) == 0) return floorDivideByPower(a, twoTo(count));
    // The highest power of two is negative, so that shift takes two steps.
    const Expr first = e_.apply(Div, count, number(2));
    return floorDivideByPower(floorDivideByPower(a, twoTo(first)), twoTo(e_.apply(Sub, count, first)));
  }

  Expr bitwise(Opcode op, const Expr& a, const Expr& b) {
    const std::string_view name = op == And ? "And" : op == Or ? "Or" : "Xor";
    if (dtype_.isBool()) return pair(name, a, b, kBool);
    if (e_.opset >= kBitwiseOperators) return pair(strFormat("Bitwise{}", name), a, b, dtype_);
    const Expr common = commonBits(a, b);
    if (op == And) return common;
    const Expr either = binary(Sub, binary(Add, a, b), common);
    return op == Or ? either : binary(Sub, either, common);
  }

  /// `a & b` in an opset that has no such operator.
  Expr commonBits(const Expr& a, const Expr& b) {
    const Tensor* mask = e_.known(b);
    const int64_t low = mask && mask->rank() == 0 ? mask->integer(0) : -1;
    if (low >= 0 && low < loop::highest(dtype_).integer() && (low & (low + 1)) == 0)
      return binary(FloorMod, a, e_.scalar(Scalar::ofInteger(dtype_, low + 1)));
    // Each bit but the sign lies along a new last axis, and a product with their values adds them up.
    const Expr weights = e_.constant(powers().sliced(0, 0, dtype_.bits - 1));
    const auto bitsOf = [&](const Expr& x) {
      return binary(FloorMod, floorDivideByPower(e_.unsqueeze(x, {rankOf(x)}), weights), number(2));
    };
    const Expr both = binary(Mul, bitsOf(a), bitsOf(b));
    const Expr magnitude =
        e_.node("MatMul", {both, weights}, {}, Type::tensor(broadcastShape(shapeOf(a), shapeOf(b)), dtype_));
    const Expr isNegative = binary(Lt, binary(Max, a, b), number(0));
    return e_.select(isNegative, binary(Add, magnitude, e_.scalar(loop::lowest(dtype_))), magnitude);
  }

  Emitter& e_;
  DType dtype_;
};

Scalar elementOf(const Tensor& tensor, int64_t position) {
  return tensor.dtype().isFloat() ? Scalar::ofReal(tensor.dtype(), tensor.real(position))
                                  : Scalar::ofInteger(tensor.dtype(), tensor.integer(position));
}

/// The result for two small constants, of which one is a scalar or both have one shape; else nothing.
std::optional<Tensor> folded(Opcode op, const Tensor* a, const Tensor* b) {
  constexpr int64_t kMostFolded = 4096;
  if (!a || !b || (a->rank() > 0 && b->rank() > 0 && a->shape() != b->shape())) return std::nullopt;
  const Tensor& larger = a->rank() > 0 ? *a : *b;
  if (larger.size() > kMostFolded) return std::nullopt;
  Tensor result = Tensor::uninitialized(loop::isComparison(op) ? kBool : a->dtype(), larger.shape());
  for (int64_t i = 0; i < result.size(); ++i) {
    const Scalar value =
        loop::binary(op, elementOf(*a, a->rank() > 0 ? i : 0), elementOf(*b, b->rank() > 0 ? i : 0));
    if (!value.isConstant()) return std::nullopt;
    value.dtype().isFloat() ? result.setReal(i, value.real()) : result.setInteger(i, value.integer());
  }
  return result;
}

/// An int64 tensor that is ordered as this uint64 one is, or the other way round.
Expr withTopBitFlipped(Emitter& e, const Expr& x) {
  return e.apply(Add, e.cast(x, kInt64), e.scalar(loop::lowest(kInt64)));
}

/// The operations for which an int64 cannot stand in for a uint64; null for the others.
Expr applyToUnsigned(Emitter& e, Opcode op, const Expr& a, const Expr& b) {
  const Type type = Type::tensor(broadcastShape(shapeOf(a), shapeOf(b)), kUInt64);
  if (op == Lt || op == Le) return e.apply(op, withTopBitFlipped(e, a), withTopBitFlipped(e, b));
  if (op == Min || op == Max) return e.select(op == Min ? e.apply(Lt, a, b) : e.apply(Lt, b, a), a, b);
  if (op == Div || op == FloorDiv) return e.node("Div", {a, b}, {}, type);
  if (op == Rem || op == FloorMod) return e.node("Mod", {a, b}, {}, type);
  return op == Shr ? e.node("BitShift", {a, b}, {{"direction", "RIGHT"}}, type) : Expr();
}

}  // namespace

DType workingType(DType dtype) {
  if (dtype == kBFloat16) return kFloat32;
  if (dtype.isFloat() || dtype == kInt32 || dtype == kInt64) return dtype;
  return dtype.bits < 32 ? kInt32 : kInt64;
}

Expr Emitter::cast(const Expr& x, DType dtype) {
  const DType from = dtypeOf(x);
  if (from == dtype) return x;
  if (known(x)) return constant(known(x)->converted(dtype));
  // ONNX leaves open what a float becomes that an integer type cannot hold, but says that integers wrap.
  const bool wraps = from.isFloat() && dtype.isInteger() && dtype != kUInt64;
  return node("Cast", {wraps && workingType(dtype) != dtype ? cast(x, workingType(dtype)) : x},
              {{"to", ElementType::spelled(dtype).number}}, Type::tensor(shapeOf(x), dtype));
}

Expr Emitter::apply(Opcode op, const Expr& x) {
  const DType dtype = dtypeOf(x), working = dtype.isBool() && op == Not ? kBool : workingType(dtype);
  if (op == Abs && dtype.isUnsigned()) return x;
  return cast(Arithmetic(*this, working).unary(op, cast(x, working)), dtype);
}

Expr Emitter::apply(Opcode op, const Expr& a, const Expr& b) {
  if (const std::optional<Tensor> value = folded(op, known(a), known(b))) return constant(*value);
  const DType dtype = dtypeOf(a);
  const bool isLogical = dtype.isBool() && (op == And || op == Or || op == Xor || op == Eq || op == Ne);
  const DType working = isLogical ? kBool : workingType(dtype);
  const Expr right = op == Shl || op == Shr ? apply(FloorMod, b, scalar(dtype, dtype.bits)) : b;
  if (const Expr result = dtype == kUInt64 ? applyToUnsigned(*this, op, a, right) : Expr()) return result;
  const Expr result = Arithmetic(*this, working).binary(op, cast(a, working), cast(right, working));
  return loop::isComparison(op) ? result : cast(result, dtype);
}

Expr Emitter::select(const Expr& condition, const Expr& a, const Expr& b) {
  const DType working = workingType(dtypeOf(a));
  const Type type =
      Type::tensor(broadcastShape(shapeOf(condition), broadcastShape(shapeOf(a), shapeOf(b))), working);
  return cast(node("Where", {cast(condition, kBool), cast(a, working), cast(b, working)}, {}, type),
              dtypeOf(a));
}

Expr Emitter::reduce(Opcode combiner, const Expr& x, const Shape& axes, bool keepsAxes) {
  if (axes.empty()) return x;
  const DType dtype = dtypeOf(x), working = workingType(dtype);
  const Type type = Type::tensor(reducedShape(shapeOf(x), axes, keepsAxes), working);
  if (dtype.isBool()) combiner = combiner == And || combiner == Mul || combiner == Min ? Min : Max;
  if (dtype == kUInt64 && (combiner == Min || combiner == Max))
    return cast(withTopBitFlipped(*this, reduce(combiner, withTopBitFlipped(*this, x), axes, keepsAxes)),
                dtype);
  static const std::map<Opcode, std::string_view> kNames = {
      {Add, "ReduceSum"}, {Mul, "ReduceProd"}, {Min, "ReduceMin"}, {Max, "ReduceMax"}};
  if (!kNames.contains(combiner)) refuse("ONNX cannot fold the bits of integers along an axis");
  const Expr result =
      node(kNames.at(combiner), {cast(x, working)}, {{"axes", axes}, {"keepdims", keepsAxes ? 1 : 0}}, type);
  // The greatest of no values is the lowest integer, which must come out as false.
  return dtype.isBool() ? apply(Lt, scalar(working, 0), result) : cast(result, dtype);
}

Expr Emitter::matmul(const Expr& a, const Expr& b) {
  const DType working = workingType(dtypeOf(a));
  const Shape &left = shapeOf(a), &right = shapeOf(b);
  const int rows = std::min(rankOf(a), 2);
  Shape shape = broadcastShape({left.begin(), left.end() - rows}, {right.begin(), right.end() - 2});
  if (rows == 2) shape.push_back(left[left.size() - 2]);
  shape.push_back(right.back());
  return cast(node("MatMul", {cast(a, working), cast(b, working)}, {}, Type::tensor(shape, working)),
              dtypeOf(a));
}

}  // namespace baton::onnx::lower
