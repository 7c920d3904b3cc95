// Functions of elements that NumPy's broadcasting pairs up.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

enum class Family : uint8_t { Arithmetic, Division, Bits, Comparison };

struct Binary {
  std::string_view name;
  std::string_view doc;
  Scalar (*compute)(const Scalar&, const Scalar&);
  Family family = Family::Arithmetic;
};

template <Opcode Operation>
Scalar apply(const Scalar& a, const Scalar& b) {
  return binary(Operation, a, b);
}

template <Opcode Operation>
Scalar applyToTruths(const Scalar& a, const Scalar& b) {
  return binary(Operation, cast(kBool, a), cast(kBool, b));
}

/// By repeated squaring, which is exact where a float would round.
Scalar integerPower(const Scalar& base, const Scalar& exponent) {
  const Scalar one = Scalar::ofInteger(base.dtype(), 1);
  Scalar result = one, square = base;
  for (int bit = 0; bit < base.dtype().bits; ++bit) {
    result = select((exponent >> bit) & 1, result * square, result);
    square = square * square;
  }
  return select(exponent < 0 && abs(base) != 1, Scalar::ofInteger(base.dtype(), 0), result);
}

Scalar power(const Scalar& base, const Scalar& exponent) {
  if (base.dtype().isInteger()) return integerPower(base, exponent);
  const Scalar wide = widened(base);
  return exponent.is(2) ? wide * wide : exponent.is(3) ? wide * wide * wide : pow(base, exponent);
}

constexpr Binary kBinaries[] = {
    {"add", "The sum of each pair of elements.", apply<Opcode::Add>},
    {"subtract", "Each element of `lhs` less its partner in `rhs`.", apply<Opcode::Sub>},
    {"multiply", "The product of each pair of elements.", apply<Opcode::Mul>},
    {"power", "Each element of `lhs` raised to its partner in `rhs`.", power},
    {"maximum", "The greater of each pair of elements; NaN if either is.", apply<Opcode::Max>},
    {"minimum", "The lesser of each pair of elements; NaN if either is.", apply<Opcode::Min>},
    {"divide", "Each element of `lhs` over its partner in `rhs`. Integers round toward zero.",
     apply<Opcode::Div>, Family::Division},
    {"trunc_divide", "Division that rounds toward zero.",
     [](const Scalar& a, const Scalar& b) { return unary(Opcode::Trunc, a / b); }, Family::Division},
    {"floor_divide", "Division that rounds down.", apply<Opcode::FloorDiv>, Family::Division},
    {"mod", "The remainder of division toward zero, which has the sign of `lhs`.", apply<Opcode::Rem>,
     Family::Division},
    {"trunc_mod", "The remainder of `trunc_divide`, which has the sign of `lhs`.", apply<Opcode::Rem>,
     Family::Division},
    {"floor_mod", "The remainder of `floor_divide`, which has the sign of `rhs`.", apply<Opcode::FloorMod>,
     Family::Division},
    {"logical_and", "True where both elements are.", applyToTruths<Opcode::And>},
    {"logical_or", "True where either element is.", applyToTruths<Opcode::Or>},
    {"logical_xor", "True where exactly one of the elements is.", applyToTruths<Opcode::Xor>},
    {"bitwise_and", "The bits that are set in both integers.", apply<Opcode::And>, Family::Bits},
    {"bitwise_or", "The bits that are set in either integer.", apply<Opcode::Or>, Family::Bits},
    {"bitwise_xor", "The bits that are set in exactly one of the integers.", apply<Opcode::Xor>,
     Family::Bits},
    {"left_shift", "Shifts the bits of `lhs` up by `rhs` places, modulo the width of the type.",
     apply<Opcode::Shl>, Family::Bits},
    {"right_shift",
     "Shifts the bits of `lhs` down by `rhs` places, modulo the width of the type. The sign is kept.",
     apply<Opcode::Shr>, Family::Bits},
    {"equal", "True where the elements are equal.", apply<Opcode::Eq>, Family::Comparison},
    {"not_equal", "True where the elements differ.", apply<Opcode::Ne>, Family::Comparison},
    {"less", "True where `lhs` is below `rhs`.", apply<Opcode::Lt>, Family::Comparison},
    {"less_equal", "True where `lhs` is at most `rhs`.", apply<Opcode::Le>, Family::Comparison},
    {"greater", "True where `lhs` is above `rhs`.", [](const Scalar& a, const Scalar& b) { return a > b; },
     Family::Comparison},
    {"greater_equal", "True where `lhs` is at least `rhs`.",
     [](const Scalar& a, const Scalar& b) { return a >= b; }, Family::Comparison},
};

void relateBinary(OpContext& ctx, Family family) {
  const TensorInfo lhs = ctx.tensor(0), rhs = ctx.tensor(1);
  if (lhs.dtype != rhs.dtype) ctx.requireSameDtype(1, 0);
  if (family == Family::Bits && !lhs.dtype.isBool()) beyondTvm([&] { ctx.requireInteger(0); });
  ctx.result({ctx.broadcast(lhs.shape, rhs.shape), family == Family::Comparison ? kBool : lhs.dtype});
}

void lowerBinary(Lowering& k, const Binary& row) {
  k.define([&](const Index& at) {
    const Scalar lhs = k.arg(0).broadcastAt(at), rhs = k.arg(1).broadcastAt(at);
    const Scalar result = row.compute(lhs, rhs);
    if (row.family != Family::Division || rhs.dtype().isFloat()) return result;
    return k.checked(rhs != 0, result, "integer division by zero");
  });
}

void relateWhere(OpContext& ctx) {
  const TensorInfo condition = ctx.tensor(0), x = ctx.tensor(1), y = ctx.tensor(2);
  ctx.requireSameDtype(2, 1);
  ctx.result({ctx.broadcast(ctx.broadcast(x.shape, y.shape, 2, 1), condition.shape, 0, 1), x.dtype});
}

void lowerWhere(Lowering& k) {
  k.define([&](const Index& at) {
    return select(k.arg(0).broadcastAt(at), k.arg(1).broadcastAt(at), k.arg(2).broadcastAt(at));
  });
}

}  // namespace

void add_binary_ops(OperatorSet& operators) {
  for (const Binary& row : kBinaries) {
    operators.add({
        .name = row.name,
        .doc = row.doc,
        .args = {{"lhs", "Tensor of any shape."},
                 {"rhs", "Tensor of the same dtype that broadcasts with `lhs`."}},
        .fusion = Fusion::Broadcast,
        .relate = [&row](OpContext& ctx) { relateBinary(ctx, row.family); },
        .lower = [&row](Lowering& k) { lowerBinary(k, row); },
    });
  }
  operators.add({
      .name = "where",
      .doc = "Takes each element from `x` where the condition holds, and from `y` elsewhere. All three "
             "broadcast.",
      .args = {{"condition", "Tensor in which any value but zero is true."},
               {"x", "The values where it is true."},
               {"y", "The values where it is false."}},
      .fusion = Fusion::Broadcast,
      .relate = relateWhere,
      .lower = lowerWhere,
  });
}

}  // namespace baton::ops
