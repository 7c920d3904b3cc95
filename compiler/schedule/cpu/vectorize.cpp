#include "compiler/schedule/cpu/vectorize.h"

#include <algorithm>
#include <bit>

namespace baton::schedule {
namespace {

std::vector<int> lanesBy(int count, FunctionRef<int(int)> source) {
  std::vector<int> lanes(count);
  for (int i = 0; i < count; ++i) lanes[i] = source(i);
  return lanes;
}

Scalar laneNumbers(int lanes) { return ramp(Scalar::ofInteger(kInt32, 0), 1, lanes); }

/// A mask of `width` lanes that holds at `offsets[i]` wherever lane i of the given one does.
Scalar scatterMask(const Scalar& mask, std::vector<int> offsets, int width) {
  constexpr int kDone = -1;
  Scalar result = false;
  // Each round moves one of the lanes that share an offset. The lane past the mask's last is false.
  while (std::ranges::max(offsets) != kDone) {
    std::vector<int> sources(width, mask.lanes());
    for (int lane = 0; lane < mask.lanes(); ++lane) {
      if (offsets[lane] != kDone && sources[offsets[lane]] == mask.lanes())
        sources[std::exchange(offsets[lane], kDone)] = lane;
    }
    result = result || loop::shuffle({mask, loop::broadcast(false, mask.lanes())}, sources);
  }
  return result;
}

}  // namespace

Vectorizer::Vectorizer(loop::Simplifier& simplifier, int lanes)
    : simplifier_(simplifier), lanes_(lanes), lane_(lanes == 1 ? 0 : simplifier.freshVar("lane", lanes)) {
  if (lanes > 1) answers_[lane_.node()] = {lane_, loop::ramp(0, 1, lanes)};
}

Scalar Vectorizer::standIn(const Scalar& vector) {
  Scalar var = Scalar::var("lanes", vector.dtype().element());
  answers_[var.node()] = {var, vector};
  return var;
}

Scalar Vectorizer::operator()(const Scalar& value) {
  if (!value.node()) return value;
  if (const auto* answer = answers_.find(value.node())) return answer->second;
  Scalar result = vectorizeNode(value);
  answers_[value.node()] = {value, result};
  return result;
}

std::optional<Vectorizer::Line> Vectorizer::asLine(const Scalar& value) {
  const Scalar stride = lanes_ == 1 ? 0 : simplifier_.stride(value, lane_);
  if (!stride.isConstant()) return std::nullopt;
  const Scalar first = (*this)(stride.is(0) ? value : simplifier_(value - lane_ * stride));
  return first.lanes() == 1 ? std::optional(Line{first, stride.integer()}) : std::nullopt;
}

Scalar Vectorizer::vectorizeNode(const Scalar& value) {
  if (value.op() == Opcode::Var) return value;
  if (value.op() == Opcode::Load) return vectorizeLoad(value);
  if (isComparison(value.op()) && value.operand(0).dtype() == kInt64) {
    if (Scalar mask = compareLine(value); !mask.isNull()) return mask;
  }
  Index operands;
  for (const Scalar& operand : value.operands()) operands.push_back((*this)(operand));
  if (value.op() == Opcode::Check) {
    // A message shows the number of a lane that failed.
    for (Scalar& shown : std::span(operands).subspan(2)) {
      if (shown.lanes() > 1)
        shown = horizontal(Opcode::Max, select(operands[0], loop::lowest(kInt64), shown));
    }
    operands[0] = horizontal(Opcode::And, operands[0]);
  }
  const auto isKept = [](const Scalar& a, const Scalar& b) { return a.node() == b.node(); };
  return std::equal(operands.begin(), operands.end(), value.operands().begin(), isKept)
             ? value
             : withOperands(value, operands);
}

/// Compares indices in 32-bit lanes, which take half the registers.
Scalar Vectorizer::compareLine(const Scalar& comparison) {
  constexpr int64_t kFar = 1 << 24, kLongestStride = kFar / 128;
  const Scalar &a = comparison.operand(0), &b = comparison.operand(1);
  if (lanes_ == 1 || !mentions(comparison, lane_) || containsOp(comparison, Opcode::Load)) return {};
  const std::optional<Line> gap = asLine(simplifier_(b - a));
  if (!gap || std::abs(gap->stride) > kLongestStride) return {};
  const Scalar limit = cast(kInt32, simplifier_(clamp(gap->first, -kFar, kFar)));
  return binary(comparison.op(), laneNumbers(lanes_) * -gap->stride, limit);
}

/// A clamped index, as edge padding and broadcasts of unknown extents have, reads a run and then one element.
Scalar Vectorizer::splitAtClamp(const Scalar& load) {
  Index clamps;
  forEachNode(positionOf(load), [&](const Scalar& part) {
    if ((part.op() == Opcode::Min || part.op() == Opcode::Max) && mentions(part, lane_))
      clamps.push_back(part);
  });
  if (clamps.empty() || clamps.size() > 2 || containsOp(positionOf(load), Opcode::Load)) return {};
  const Scalar &clamp = clamps.front(), &a = clamp.operand(0), &b = clamp.operand(1);
  const auto taking = [&](const Scalar& side) { return substitute(load, Index{clamp}, Index{side}); };
  return simplifier_(when(clamp.op() == Opcode::Min ? a <= b : b <= a, taking(a), taking(b)));
}

/// Lanes whose elements lie close together, in a fixed pattern, are shuffled out of one run. That is several
/// times faster than a gather. The run is masked where it may reach beyond the buffer.
Scalar Vectorizer::pickFromRun(const Scalar& load, const Scalar& predicate) {
  constexpr int kMostVectors = 4;
  const auto positionAt = [&](int lane) {
    return simplifier_(substitute(positionOf(load), Index{lane_}, Index{lane}));
  };
  if (lanes_ == 1) return {};
  const Scalar origin = positionAt(0);
  std::vector<int> offsets;
  for (int lane = 0; lane < lanes_; ++lane) {
    const std::optional<int64_t> offset = simplifier_(positionAt(lane) - origin).known();
    if (!offset || std::abs(*offset) >= kMostVectors * lanes_) return {};
    offsets.push_back(static_cast<int>(*offset));
  }
  const auto [lowest, highest] = std::ranges::minmax(offsets);
  const Scalar first = (*this)(simplifier_(origin + lowest));
  if (first.lanes() > 1) return {};
  for (int& offset : offsets) offset -= lowest;
  const int width = static_cast<int>(std::bit_ceil<unsigned>(highest - lowest + 1));
  const Scalar wanted = predicate.lanes() == 1 ? predicate && laneNumbers(width) <= highest - lowest
                                               : scatterMask(predicate, offsets, width);
  const Scalar picked = loop::shuffle({load.node()->buffer.load({first}, width, wanted)}, offsets);
  return predicate.lanes() == 1 ? picked : select(predicate, picked, Scalar::ofInteger(load.dtype(), 0));
}

Scalar Vectorizer::vectorizeLoad(const Scalar& load) {
  const Buffer& buffer = load.node()->buffer;
  const Scalar predicate = (*this)(load.operands().back());
  const std::optional<Line> line = asLine(positionOf(load));
  if (line && line->stride == 1) return buffer.load({line->first}, lanes_, predicate);
  if (line && line->stride == 0) {
    const Scalar one = buffer.load({line->first}, 1, horizontal(Opcode::Or, predicate));
    return predicate.lanes() == 1 ? one : select(predicate, one, Scalar::ofInteger(one.dtype(), 0));
  }
  if (const Scalar split = line ? Scalar() : splitAtClamp(load); !split.isNull()) return (*this)(split);
  if (const Scalar picked = pickFromRun(load, predicate); !picked.isNull()) return picked;
  const Scalar positions = line ? ramp(line->first, line->stride, lanes_) : (*this)(positionOf(load));
  return buffer.load({broadcast(positions, lanes_)}, lanes_, predicate);
}

void Vectorizer::store(loop::Builder& builder, const Buffer& buffer, const Scalar& position,
                       const Scalar& vector, const Scalar& predicate) {
  const std::optional<Line> line = asLine(position);
  const Scalar index =
      line && (line->stride == 1 || lanes_ == 1) ? line->first : broadcast((*this)(position), lanes_);
  builder.store(buffer, {index}, broadcast(vector, lanes_), (*this)(predicate));
}

Index transposeVectors(Index rows) {
  const int size = static_cast<int>(rows.size());
  // Each round swaps one bit of the row's number with the same bit of the lane's.
  for (int bit = 1; bit < size; bit *= 2) {
    for (int row = 0; row < size; ++row) {
      if (row & bit) continue;
      const Index pair{rows[row], rows[row + bit]};
      rows[row] = shuffle(pair, lanesBy(size, [&](int i) { return i & bit ? size + i - bit : i; }));
      rows[row + bit] = shuffle(pair, lanesBy(size, [&](int i) { return i & bit ? size + i : i + bit; }));
    }
  }
  return rows;
}

}  // namespace baton::schedule
