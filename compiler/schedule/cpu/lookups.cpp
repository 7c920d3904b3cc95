#include "compiler/schedule/cpu/lookups.h"

#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/costs.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

constexpr int64_t kByteValues = 256;
constexpr int kLanes = 16, kBytesInRegister = 64;

bool isByte(DType dtype) { return dtype.isInteger() && dtype.bits == 8; }
bool permutesBytes(const CpuTarget& cpu) {
  return cpu.has("avx512vbmi") && cpu.vectorBytes == kBytesInRegister;
}

class Tabulator {
 public:
  explicit Tabulator(ScheduleBuilder& builder)
      : builder_(builder),
        leastCost_(permutesBytes(builder.cpu) ? tuning::kCostOfPermutedLookup
                                              : tuning::kCostOfGatheredLookup) {}

  /// Takes the parts of a value from the leaves up, so a table may take in those that were made before it.
  Scalar step(const Scalar& part) {
    if (!isByte(part.dtype())) return part;
    const Origin origin = originOfOperands(part);
    if (origin.isMixed || origin.byte.isNull() || part.op() == Opcode::Load || origin.cost <= leastCost_)
      return part;
    const int64_t least = loop::lowest(origin.byte.dtype()).integer();
    const Axis entry{builder_.simplifier.freshVar("entry", kByteValues), kByteValues};
    const Scalar value =
        substitute(part, Index{origin.byte}, Index{cast(origin.byte.dtype(), entry.var + least)});
    return Buffer(computeConstant({entry}, value), "table")(cast(kInt64, origin.byte) - least);
  }

 private:
  /// What a value is computed from: constants alone, one byte besides, or a mix of other things.
  struct Origin {
    Scalar byte;
    bool isMixed = false;
    /// Of the longest path from that byte, in simple operations.
    int cost = 0;
  };

  Origin originOf(const Scalar& value) {
    if (!value.node()) return {};
    if (const auto* known = origins_.find(value.node())) return known->second;
    Origin origin = originOfOperands(value);
    if (origin.isMixed && isByte(value.dtype())) origin = {value};
    origins_[value.node()] = {value, origin};
    return origin;
  }

  Origin originOfOperands(const Scalar& value) {
    const Opcode op = value.op();
    if (op == Opcode::Var || op == Opcode::Reduce || op == Opcode::Check) return {.isMixed = true};
    Origin all;
    for (const Scalar& operand : value.operands()) {
      const Origin one = originOf(operand);
      all.isMixed |= one.isMixed || (!one.byte.isNull() && !all.byte.isNull() && !same(one.byte, all.byte));
      if (!one.byte.isNull()) all.byte = one.byte;
      all.cost = std::max(all.cost, one.cost);
    }
    if (op == Opcode::Load) {
      // A shorter table may rely on some values of the byte never coming up.
      const Tensor* table = value.node()->buffer.contents();
      all.isMixed |= !table || (!all.byte.isNull() && table->size() != kByteValues);
    }
    all.cost += isTranscendental(op) || op == Opcode::Load ? leastCost_ : 1;
    return all.byte.isNull() ? Origin{.isMixed = all.isMixed} : all;
  }

  ScheduleBuilder& builder_;
  const int leastCost_;
  /// Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Scalar, Origin>> origins_;
};

/// Each lane's position is in its lowest byte, and so is the entry that it gets.
Scalar pickBytes(const Buffer& table, const Scalar& positions) {
  const DType bytes = kInt8.withLanes(kBytesInRegister);
  const auto fromHalf = [&](int64_t first) {
    const auto quarter = [&](int64_t start) {
      return bitcast(bytes, table.load({start}, kBytesInRegister, true));
    };
    return bitcast(positions.dtype(), loop::intrinsic("llvm.x86.avx512.vpermi2var.qi.512", bytes,
                                                      {quarter(first), bitcast(bytes, positions),
                                                       quarter(first + kBytesInRegister)}));
  };
  return cast(table.dtype(), select(positions < kByteValues / 2, fromHalf(0), fromHalf(kByteValues / 2)));
}

}  // namespace

Scalar tabulateByteFunctions(ScheduleBuilder& builder, const Scalar& value) {
  Tabulator tabulator(builder);
  const Scalar result = loop::Rewriter([&](const Scalar& /*before*/, const Scalar& part) {
    return part.node() ? tabulator.step(part) : part;
  })(value);
  if (result.node() != value.node()) builder.remarks.chose("a table for a function of one byte");
  return result;
}

Scalar gatherByPermuting(const Scalar& value, const CpuTarget& cpu) {
  if (value.op() != Opcode::Load || value.lanes() != kLanes || value.operands().size() != 2 ||
      value.operand(0).lanes() != kLanes)
    return {};
  const Buffer& table = value.node()->buffer;
  const Scalar positions = cast(kInt32, value.operand(0));
  Scalar picked;
  if (table.dtype() == kFloat32 && table.size().is(kLanes) && cpu.has("avx512f")) {
    picked = pickFloats(table.load({0}, kLanes, true), positions);
  } else if (isByte(table.dtype()) && table.size().is(kByteValues) && permutesBytes(cpu)) {
    picked = pickBytes(table, positions);
  } else {
    return {};
  }
  return select(value.operand(1), picked, Scalar::ofInteger(picked.dtype(), 0));
}

Scalar pickFloats(const Scalar& table, const Scalar& positions) {
  return loop::intrinsic("llvm.x86.avx512.permvar.sf.512", table.dtype(),
                         {table, bitcast(kInt32.withLanes(kLanes), positions)});
}

}  // namespace baton::schedule
