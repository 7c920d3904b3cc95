// Building expressions of the loop IR. Every function folds what is constant.
#pragma once

#include "core/loop/scalar.h"
#include "core/support/function_ref.h"

namespace baton::loop {

Scalar binary(Opcode op, Scalar a, Scalar b);
/// An operation that takes only floats computes an integer's result in float32, and gives that.
Scalar unary(Opcode op, Scalar a);
/// The same operation on other operands.
Scalar withOperands(const Scalar& original, std::vector<Scalar> operands);

inline Scalar operator+(const Scalar& a, const Scalar& b) { return binary(Opcode::Add, a, b); }
inline Scalar operator-(const Scalar& a, const Scalar& b) { return binary(Opcode::Sub, a, b); }
inline Scalar operator*(const Scalar& a, const Scalar& b) { return binary(Opcode::Mul, a, b); }
inline Scalar operator/(const Scalar& a, const Scalar& b) { return binary(Opcode::Div, a, b); }
inline Scalar operator%(const Scalar& a, const Scalar& b) { return binary(Opcode::Rem, a, b); }
inline Scalar operator&(const Scalar& a, const Scalar& b) { return binary(Opcode::And, a, b); }
inline Scalar operator|(const Scalar& a, const Scalar& b) { return binary(Opcode::Or, a, b); }
inline Scalar operator^(const Scalar& a, const Scalar& b) { return binary(Opcode::Xor, a, b); }
inline Scalar operator<<(const Scalar& a, const Scalar& b) { return binary(Opcode::Shl, a, b); }
inline Scalar operator>>(const Scalar& a, const Scalar& b) { return binary(Opcode::Shr, a, b); }
inline Scalar operator==(const Scalar& a, const Scalar& b) { return binary(Opcode::Eq, a, b); }
inline Scalar operator!=(const Scalar& a, const Scalar& b) { return binary(Opcode::Ne, a, b); }
inline Scalar operator<(const Scalar& a, const Scalar& b) { return binary(Opcode::Lt, a, b); }
inline Scalar operator<=(const Scalar& a, const Scalar& b) { return binary(Opcode::Le, a, b); }
inline Scalar operator>(const Scalar& a, const Scalar& b) { return b < a; }
inline Scalar operator>=(const Scalar& a, const Scalar& b) { return b <= a; }
inline Scalar operator-(const Scalar& a) { return unary(Opcode::Neg, a); }
inline Scalar operator~(const Scalar& a) { return unary(Opcode::Not, a); }
/// These three take any non-zero value as true, and evaluate both sides.
Scalar operator&&(const Scalar& a, const Scalar& b);
Scalar operator||(const Scalar& a, const Scalar& b);
Scalar operator!(const Scalar& a);

inline Scalar min(const Scalar& a, const Scalar& b) { return binary(Opcode::Min, a, b); }
inline Scalar max(const Scalar& a, const Scalar& b) { return binary(Opcode::Max, a, b); }
inline Scalar clamp(const Scalar& a, const Scalar& low, const Scalar& high) { return max(min(a, high), low); }
inline Scalar floorDiv(const Scalar& a, const Scalar& b) { return binary(Opcode::FloorDiv, a, b); }
inline Scalar floorMod(const Scalar& a, const Scalar& b) { return binary(Opcode::FloorMod, a, b); }
/// For a positive divisor.
inline Scalar ceilDiv(const Scalar& a, const Scalar& b) { return floorDiv(a + (b - 1), b); }
inline Scalar pow(const Scalar& a, const Scalar& b) { return binary(Opcode::Pow, a, b); }
inline Scalar abs(const Scalar& a) { return unary(Opcode::Abs, a); }
inline Scalar floor(const Scalar& a) { return unary(Opcode::Floor, a); }
inline Scalar ceil(const Scalar& a) { return unary(Opcode::Ceil, a); }
inline Scalar round(const Scalar& a) { return unary(Opcode::Round, a); }
inline Scalar sqrt(const Scalar& a) { return unary(Opcode::Sqrt, a); }
inline Scalar exp(const Scalar& a) { return unary(Opcode::Exp, a); }
inline Scalar log(const Scalar& a) { return unary(Opcode::Log, a); }
inline Scalar isNan(const Scalar& a) { return a != a; }  // NOLINT(misc-redundant-expression)
inline Scalar inRange(const Scalar& index, const Scalar& extent) { return index >= 0 && index < extent; }

/// Keeps the value's number of lanes.
Scalar cast(DType dtype, const Scalar& value);
Scalar bitcast(DType dtype, const Scalar& value);
/// Evaluates both values, so their loads must be in range whatever the condition.
Scalar select(const Scalar& condition, Scalar a, Scalar b);
/// A `select` whose loads and checks take place only on the side that is chosen.
Scalar when(const Scalar& condition, const Scalar& a, const Scalar& b);
/// The same value where the condition holds, with its loads and checks masked where it does not.
Scalar guarded(const Scalar& condition, const Scalar& value);
Scalar check(const Scalar& condition, const Scalar& value, Symbol message, SourceRange range,
             const Index& shown = {});
Scalar fma(Scalar a, Scalar b, Scalar c);

/// The extremes of a type; for floats, the infinities.
Scalar lowest(DType dtype);
Scalar highest(DType dtype);
/// The value that `Add`, `Mul`, `Min`, `Max`, `And` or `Or` leaves others unchanged by.
Scalar identityOf(Opcode combiner, DType dtype);

using IndexFn = FunctionRef<Scalar(const Index&)>;
/// Folds `element` over every index below `extents`, which may depend on outer variables. Sums and
/// products of 16-bit floats are kept in float32 until the end; those of bools are `Or` and `And`.
Scalar reduce(Opcode combiner, const Index& extents, IndexFn element);
inline Scalar sum(const Index& extents, IndexFn element) { return reduce(Opcode::Add, extents, element); }

Scalar product(std::span<const Scalar> values);
/// The index at a row-major position.
Index unflatten(Scalar position, std::span<const Scalar> shape);
Index indexVars(size_t count, std::string_view stem = "i");
Index toIndex(std::span<const int64_t> values);

Scalar broadcast(const Scalar& value, int lanes);
Scalar ramp(const Scalar& base, const Scalar& stride, int lanes);
Scalar shuffle(std::vector<Scalar> vectors, std::vector<int> lanes);
Scalar horizontal(Opcode combiner, const Scalar& vector);
Scalar intrinsic(Symbol name, DType dtype, std::vector<Scalar> operands);

}  // namespace baton::loop
