#include "compiler/codegen/common/narrow.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "compiler/schedule/gpu/primitives.h"
#include "core/loop/walk.h"

namespace baton::gpu {
namespace {

/// The low 32 bits. A constant term is added last in 64 bits, where it can become part of an address.
Scalar lowHalf(const Scalar& value) {
  if (value.op() == Opcode::Cast && value.operand(0).dtype() == kInt32) return value.operand(0);
  if (value.op() == Opcode::Add && value.operand(1).isConstant())
    return lowHalf(value.operand(0)) + lowHalf(value.operand(1));
  return cast(kInt32, value);
}

class Narrower {
 public:
  explicit Narrower(loop::Simplifier& ranges) : ranges_(ranges) {}

  Scalar operator()(const Scalar& before, const Scalar& value) {
    const Opcode op = value.op();
    if (op != before.op() || value.operands().size() < 2 || value.operand(1).dtype() != kInt64) return value;
    if (op == Opcode::Select) {
      if (!fits(before)) return value;
      return cast(kInt64, select(value.operand(0), lowHalf(value.operand(1)), lowHalf(value.operand(2))));
    }
    if (!isBinary(op) || op == Opcode::Shl || op == Opcode::Shr) return value;
    const Scalar &left = before.operand(0), &right = before.operand(1);
    if (op == Opcode::Add && right.isConstant()) return value;
    const bool wraps = op == Opcode::Add || op == Opcode::Sub || op == Opcode::Mul;
    if (wraps ? !fits(before) : !fits(left) || !fits(right)) return value;
    const Scalar a = lowHalf(value.operand(0)), b = lowHalf(value.operand(1));
    if (isComparison(op)) return binary(op, a, b);
    if (op < Opcode::Div || op > Opcode::FloorMod) return cast(kInt64, binary(op, a, b));
    const bool isUnsigned = ranges_.bounds(left).low >= 0 && ranges_.bounds(right).low >= 0;
    return cast(kInt64, divided(op, a, b, isUnsigned ? kUInt32 : kInt32));
  }

 private:
  /// The lowest value is left out, so that no quotient overflows.
  bool fits(const Scalar& value) {
    constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
    const loop::Interval range = ranges_.bounds(value);
    return range.low >= -kLargest && range.high <= kLargest;
  }

  static Scalar divided(Opcode op, const Scalar& a, const Scalar& b, DType dividedAs) {
    if (op == Opcode::FloorMod && b.isConstant() && std::has_single_bit(static_cast<uint64_t>(b.integer())))
      return a & (b - 1);
    if (dividedAs.isSigned()) return binary(op, a, b);
    const bool wantsQuotient = op == Opcode::Div || op == Opcode::FloorDiv;
    return cast(kInt32,
                binary(wantsQuotient ? Opcode::Div : Opcode::Rem, cast(kUInt32, a), cast(kUInt32, b)));
  }

  loop::Simplifier& ranges_;
};

}  // namespace

Block narrowIndices(const Block& block, loop::Simplifier& ranges) {
  return loop::Rewriter(Narrower(ranges))(block);
}

}  // namespace baton::gpu
