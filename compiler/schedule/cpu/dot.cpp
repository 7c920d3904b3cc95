#include "compiler/schedule/cpu/dot.h"

#include <algorithm>

namespace baton::schedule {

using loop::Interval;

Interval rangeOf(const Scalar& value) {
  constexpr int64_t kSmallTable = 1 << 14;
  const DType dtype = value.dtype().element();
  if (!dtype.isInteger() || dtype.bits > 32) return {};
  if (value.isConstant()) return {value.integer(), value.integer()};
  const Interval whole{loop::lowest(dtype).integer(), loop::highest(dtype).integer()};
  Interval range = whole;
  if (value.op() == Opcode::Cast || value.op() == Opcode::Broadcast) range = rangeOf(value.operand(0));
  if (value.op() == Opcode::And && value.operand(1).known() >= 0) range = {0, value.operand(1).integer()};
  if (value.op() == Opcode::Sub || value.op() == Opcode::Select) {
    const auto sides = value.operands().last(2);
    const Interval a = rangeOf(sides[0]), b = rangeOf(sides[1]);
    range = value.op() == Opcode::Sub ? Interval{a.low - b.high, a.high - b.low}
                                      : Interval{std::min(a.low, b.low), std::max(a.high, b.high)};
  }
  if (value.op() == Opcode::Min || value.op() == Opcode::Max) {
    const Interval a = rangeOf(value.operand(0)), b = rangeOf(value.operand(1));
    range = value.op() == Opcode::Min ? Interval{std::min(a.low, b.low), std::min(a.high, b.high)}
                                      : Interval{std::max(a.low, b.low), std::max(a.high, b.high)};
  }
  const Tensor* table =
      value.op() == Opcode::Load && dtype.bits > 8 ? value.node()->buffer.contents() : nullptr;
  if (table && table->size() <= kSmallTable) {
    range = {0, 0};
    for (const int64_t entry : table->integers())
      range = {std::min(range.low, entry), std::max(range.high, entry)};
  }
  return range.low >= whole.low && range.high <= whole.high ? range : whole;
}

bool fits(Interval range, DType dtype) {
  return range.low >= loop::lowest(dtype).integer() && range.high <= loop::highest(dtype).integer();
}

namespace {

/// A cast that undoes a widening one, so that a plain load stays plain.
Scalar narrowed(DType dtype, const Scalar& value) {
  return value.op() == Opcode::Cast && value.operand(0).dtype() == dtype ? value.operand(0)
                                                                         : cast(dtype, value);
}

bool hasVnni(const CpuTarget& cpu) {
  return cpu.has("avx512vnni") || (cpu.has("avxvnni") && cpu.vectorBytes <= 32);
}

std::optional<Dot> dotOfHalves(const CpuTarget& cpu) {
  if (hasVnni(cpu))
    return Dot{kInt16, kInt16, kInt32, 2, "llvm.x86.avx512.vpdpwssd." + std::to_string(cpu.vectorBytes * 8)};
  if (cpu.has("avx512bw") && cpu.vectorBytes == 64)
    return Dot{kInt16, kInt16, kInt32, 2, "llvm.x86.avx512.pmaddw.d.512", true};
  if (cpu.has("avx2") && cpu.vectorBytes == 32)
    return Dot{kInt16, kInt16, kInt32, 2, "llvm.x86.avx2.pmadd.wd", true};
  return std::nullopt;
}

Dot chooseForIntegers(const Contraction& contraction, const CpuTarget& cpu) {
  const Interval left = rangeOf(contraction.left), right = rangeOf(contraction.right);
  if (std::optional<Dot> dot = Dot::ofBytes(cpu); dot && left.high - left.low <= 255 && fits(right, kInt8)) {
    dot->leftOffset = loop::lowest(dot->left).integer() - left.low;
    return *dot;
  }
  // Bytes stay bytes in memory, and are widened as they are loaded.
  const DType stored = fits(right, kInt8) ? kInt8 : fits(right, kInt16) ? kInt16 : kInt32;
  if (std::optional<Dot> dot = dotOfHalves(cpu); dot && fits(left, kInt16) && stored != kInt32) {
    dot->right = stored;
    return *dot;
  }
  return {kInt32, stored, kInt32};
}

}  // namespace

std::optional<Dot> Dot::ofBytes(const CpuTarget& cpu) {
  if (hasVnni(cpu))
    return Dot{kUInt8, kInt8, kInt32, 4, "llvm.x86.avx512.vpdpbusd." + std::to_string(cpu.vectorBytes * 8)};
  if (cpu.has("dotprod") && cpu.vectorBytes == 16)
    return Dot{kInt8, kInt8, kInt32, 4, "llvm.aarch64.neon.sdot"};
  return std::nullopt;
}

Dot Dot::choose(const Contraction& contraction, const CompileOptions& options) {
  const DType dtype = contraction.reduction.dtype();
  if (dtype == kInt32) return chooseForIntegers(contraction, options.cpu);
  if (dtype == kFloat32 && options.precision == Precision::BFloat16 && options.cpu.has("avx512bf16")) {
    return {kBFloat16, kBFloat16, kFloat32, 2,
            "llvm.x86.avx512bf16.dpbf16ps." + std::to_string(options.cpu.vectorBytes * 8)};
  }
  return plain(dtype);
}

Scalar Dot::convertLeft(const Scalar& value) const {
  if (leftOffset == 0) return narrowed(left, value);
  const bool cancels = value.op() == Opcode::Sub && value.operand(1).is(leftOffset);
  return narrowed(left, cancels ? value.operand(0) : value + leftOffset);
}

Scalar Dot::convertRight(const Scalar& value) const { return narrowed(right, value); }

Scalar Dot::apply(const Scalar& total, const Scalar& one, const Scalar& many) const {
  if (instruction.empty()) return fma(one, many, total);
  const Scalar repeated =
      bitcast(left.withLanes(many.lanes()), broadcast(bitcast(kInt32, one), total.lanes()));
  return add(total, repeated, right.bits < left.bits ? cast(left, many) : many);
}

Scalar Dot::add(const Scalar& total, const Scalar& lefts, const Scalar& rights) const {
  if (addsAfter) return total + loop::intrinsic(instruction, total.dtype(), {lefts, rights});
  return loop::intrinsic(instruction, total.dtype(), {total, lefts, rights});
}

Scalar addNarrowProduct(const Scalar& total, const Scalar& term, const CpuTarget& cpu) {
  const int lanes = cpu.vectorBytes / static_cast<int>(kInt32.bytes());
  if (term.op() != Opcode::Mul || term.dtype() != kInt32.withLanes(lanes)) return {};
  const std::optional<Dot> dot = dotOfHalves(cpu);
  const auto isNarrow = [](const Scalar& factor) { return fits(rangeOf(factor), kInt16); };
  if (!dot || !std::ranges::all_of(term.operands(), isNarrow)) return {};
  // The instruction also multiplies the upper halves, so one of those must be clear. A scalar's costs least.
  Index factors(term.operands().begin(), term.operands().end());
  if (std::ranges::none_of(factors, [](const Scalar& factor) { return rangeOf(factor).low >= 0; })) {
    const bool isScalar = factors[0].lanes() == 1 || factors[0].op() == Opcode::Broadcast;
    Scalar& cleared = factors[isScalar ? 0 : 1];
    cleared = cleared & UINT16_MAX;
  }
  const auto halves = [&](const Scalar& factor) {
    return bitcast(kInt16.withLanes(2 * lanes), broadcast(factor, lanes));
  };
  return dot->add(total, halves(factors[0]), halves(factors[1]));
}

}  // namespace baton::schedule
