#include "compiler/schedule/common/decoding.h"

#include <algorithm>
#include <bit>

#include "compiler/schedule/common/constants.h"
#include "core/analysis/casts.h"
#include "core/analysis/decodings.h"

namespace baton::schedule {
namespace {

int64_t largestBufferOf(const Scalar& value) {
  int64_t largest = 0;
  for (const Scalar& load : loadsOf(value)) largest = std::max(largest, estimate(load.node()->buffer.size()));
  return largest;
}

/// Moves the outermost operation of the code into the zero point or the scale, if it belongs there.
bool peel(Decoding& found) {
  const Scalar value = found.code;
  const DType dtype = value.dtype();
  if (value.op() == Opcode::Cast && (dtype.isFloat() || isLosslessCast(value.operand(0).dtype(), dtype))) {
    found.code = value.operand(0);
  } else if (value.op() == Opcode::Mul && dtype.isFloat() && found.zero.is(0)) {
    const int side = largestBufferOf(value.operand(1)) > largestBufferOf(value.operand(0));
    found.code = value.operand(side);
    found.scale = found.scale * cast(kFloat32, value.operand(1 - side));
  } else if (value.op() == Opcode::Sub && (dtype.isFloat() || dtype == kInt32) && found.zero.is(0)) {
    found.code = value.operand(0);
    found.zero = cast(kFloat32, value.operand(1));
  } else {
    return false;
  }
  return true;
}

}  // namespace

Decoding Decoding::of(const Scalar& value) {
  const Scalar zero = Scalar::ofReal(kFloat32, 0), one = Scalar::ofReal(kFloat32, 1);
  for (Decoding found{value, zero, one}; peel(found);) {
    if (found.hasIntegerCodes()) return found;
  }
  const bool widens = value.op() == Opcode::Cast && value.operand(0).dtype().bits < value.dtype().bits;
  return {widens ? value.operand(0) : value, zero, one};
}

bool expandsCodes(const Scalar& value, const Axes& axes) {
  const int64_t elements = estimate(product(extentsOf(axes)));
  int64_t stored = 0;
  bool readsNarrow = false;
  PointerSet seen;
  for (const Scalar& load : loadsOf(value)) {
    const Buffer& buffer = load.node()->buffer;
    if (seen.insert(buffer.node())) stored += estimate(buffer.size()) * buffer.dtype().bytes();
    readsNarrow |= buffer.dtype().bits <= 16;
  }
  // Half as much again is well beyond what padding adds.
  return readsNarrow && elements >= kLeastCodedElements && 2 * elements * value.dtype().bytes() > 3 * stored;
}

std::optional<StoredFields> StoredFields::of(const Scalar& value, const Axes& axes,
                                             loop::Simplifier& simplifier) {
  Scalar load = readViewsInPlace(value, simplifier), shift = 0;
  int bits = value.dtype().bits;
  if (load.op() == Opcode::And && load.dtype() == kUInt8 && load.operand(0).op() == Opcode::Shr) {
    const uint64_t mask = load.operand(1).known().value_or(0);
    const Scalar count = load.operand(0).operand(1);
    if ((mask != 1 && mask != 3 && mask != 15) || count.op() != Opcode::Cast ||
        count.operand(0).dtype() != kInt64)
      return std::nullopt;
    bits = std::popcount(mask);
    shift = count.operand(0);
    load = Scalar(load.operand(0).operand(0));
  }
  const Tensor* source = load.op() == Opcode::Load ? load.node()->buffer.contents() : nullptr;
  if (!source || !load.operands().back().is(1) || !simplifier(inRange(shift, 8)).is(1)) return std::nullopt;

  const Scalar bit = simplifier(positionOf(load) * source->dtype().bits + shift);
  Index terms{simplifier(substitute(bit, varsOf(axes), Index(axes.size(), 0)))};
  for (const Axis& axis : axes) terms.push_back(simplifier.stride(bit, axis.var));
  Shape fields;
  for (const Scalar& term : terms) {
    if (!term.isConstant() || term.integer() % bits != 0) return std::nullopt;
    fields.push_back(term.integer() / bits);
  }
  return StoredFields{*source, bits, fields.front(), {fields.begin() + 1, fields.end()}};
}

}  // namespace baton::schedule
