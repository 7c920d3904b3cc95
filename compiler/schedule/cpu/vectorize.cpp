#include "compiler/schedule/cpu/vectorize.h"

#include <algorithm>
#include <bit>

namespace baton::schedule {
namespace {

/// No lane is this far from the first, so a farther bound compares the same.
constexpr int64_t kFar = 1 << 24;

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
    if (const std::optional<Line> gap = gapOf(value))
      return compareLanes(value.op(), *gap, laneNumbers(lanes_));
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

/// How far a comparison's second index lies above its first.
std::optional<Vectorizer::Line> Vectorizer::gapOf(const Scalar& comparison) {
  constexpr int64_t kLongestStride = kFar / 128;
  if (lanes_ == 1 || !mentions(comparison, lane_) || containsOp(comparison, Opcode::Load))
    return std::nullopt;
  const std::optional<Line> gap = asLine(simplifier_(comparison.operand(1) - comparison.operand(0)));
  return gap && std::abs(gap->stride) <= kLongestStride ? gap : std::nullopt;
}

/// Compares indices in 32-bit lanes, which take half the registers.
Scalar Vectorizer::compareLanes(Opcode comparison, const Line& gap, const Scalar& lanes) {
  return binary(comparison, lanes * -gap.stride, cast(kInt32, simplifier_(clamp(gap.first, -kFar, kFar))));
}

/// A clamped, mirrored or wrapped index, as padding and broadcasts of unknown extents have, reads a few runs.
Scalar Vectorizer::splitAtClamp(const Scalar& load) {
  constexpr size_t kMostClamps = 2;
  Index clamps;
  forEachNode(positionOf(load), [&](const Scalar& part) {
    const bool chooses = part.op() == Opcode::Min || part.op() == Opcode::Max || part.op() == Opcode::Abs ||
                         (part.op() == Opcode::Select && part.dtype() == kInt64);
    if (chooses && mentions(part.op() == Opcode::Select ? part.operand(0) : part, lane_))
      clamps.push_back(part);
  });
  if (clamps.empty() || clamps.size() > kMostClamps || containsOp(positionOf(load), Opcode::Load)) return {};
  // Of nested choices the outer goes first, since one of its sides is then free of the inner.
  const Scalar& clamp = clamps.back().op() == Opcode::Select ? clamps.back() : clamps.front();
  const auto split = [&](const Scalar& condition, const Scalar& a, const Scalar& b) {
    const auto taking = [&](const Scalar& side) { return substitute(load, Index{clamp}, Index{side}); };
    return simplifier_(when(condition, taking(a), taking(b)));
  };
  const Scalar &a = clamp.operand(0), &b = clamp.operands().back();
  if (clamp.op() == Opcode::Select) return split(a, clamp.operand(1), b);
  if (clamp.op() == Opcode::Abs) return split(a >= 0, a, -a);
  return split(clamp.op() == Opcode::Min ? a <= b : b <= a, a, b);
}

/// For lanes at `offsets`, which only rise or only fall, a mask of `width` elements that holds from the first
/// wanted lane's to the last one's. Null unless the predicate consists of bounds, which leave no gaps.
Scalar Vectorizer::maskOfRun(const Scalar& predicate, const std::vector<int>& offsets, int width) {
  if (const Scalar uniform = (*this)(predicate); uniform.lanes() == 1) return uniform;
  if (predicate.op() == Opcode::And) {
    const Scalar a = maskOfRun(predicate.operand(0), offsets, width),
                 b = maskOfRun(predicate.operand(1), offsets, width);
    return a.isNull() || b.isNull() ? Scalar() : a && b;
  }
  const bool isNegated = predicate.op() == Opcode::Not;
  const Scalar& bound = isNegated ? predicate.operand(0) : predicate;
  if ((bound.op() != Opcode::Lt && bound.op() != Opcode::Le) || bound.operand(0).dtype() != kInt64) return {};
  const std::optional<Line> gap = gapOf(bound);
  if (!gap) return {};
  // The wanted lanes start from one end. Each element is tested as the lane at which they would reach it.
  const bool startsLow = (gap->stride < 0) != isNegated;
  const int start = startsLow ? 0 : lanes_ - 1, end = lanes_ - 1 - start;
  const std::vector<int> reaching = lanesBy(width, [&](int element) {
    int lane = start;
    while (lane != end && std::abs(offsets[lane] - offsets[start]) < std::abs(element - offsets[start]))
      lane += startsLow ? 1 : -1;
    return lane;
  });
  const Scalar holds = compareLanes(bound.op(), *gap, loop::shuffle({laneNumbers(lanes_)}, reaching));
  return isNegated ? !holds : holds;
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
  const bool isMonotonic = std::ranges::is_sorted(offsets) || std::ranges::is_sorted(offsets, std::greater());
  Scalar wanted =
      isMonotonic || predicate.lanes() == 1 ? maskOfRun(load.operands().back(), offsets, width) : Scalar();
  // Two bounds may each leave one of the lanes that share an element, and together none.
  if (!wanted.isNull() && std::ranges::adjacent_find(offsets) != offsets.end())
    wanted = wanted && horizontal(Opcode::Or, predicate);
  wanted = wanted.isNull() ? scatterMask(predicate, offsets, width)
                           : wanted && laneNumbers(width) <= highest - lowest;
  const Scalar picked = loop::shuffle({load.node()->buffer.load({first}, width, wanted)}, offsets);
  return predicate.lanes() == 1 ? picked : select(predicate, picked, Scalar::ofInteger(load.dtype(), 0));
}

Scalar Vectorizer::vectorizeLoad(const Scalar& load) {
  const Buffer& buffer = load.node()->buffer;
  const Scalar predicate = (*this)(load.operands().back());
  const std::optional<Line> line = asLine(positionOf(load));
  if (line && line->stride == 1) {
    // A masked load that wants nothing is slow if it points at a page that is not there.
    const Scalar isWanted = predicate.lanes() == 1 ? true : uniformPartOf(load.operands().back());
    return buffer.load({select(isWanted, line->first, 0)}, lanes_, predicate);
  }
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
  const Scalar mask = (*this)(predicate);
  // As for a load, a store that wants nothing must not point beyond the buffer.
  const Scalar isWanted = mask.lanes() == 1 || index.lanes() > 1 ? true : uniformPartOf(predicate);
  builder.store(buffer, {select(isWanted, index, 0)}, broadcast(vector, lanes_), mask);
}

Scalar Vectorizer::uniformPartOf(const Scalar& predicate) {
  if (predicate.op() == Opcode::And)
    return uniformPartOf(predicate.operand(0)) && uniformPartOf(predicate.operand(1));
  const Scalar mask = (*this)(predicate);
  return mask.lanes() == 1 ? mask : true;
}

Index foldLanes(Opcode combiner, Index vectors) {
  for (int width = vectors.front().lanes(); width > 1; width /= 2) {
    const size_t together = std::min<size_t>(vectors.size(), 2);
    const int sourceLanes = static_cast<int>(together) * vectors.front().lanes();
    std::vector<int> even, odd;
    for (int lane = 0; lane < sourceLanes; lane += 2) {
      even.push_back(lane);
      odd.push_back(lane + 1);
    }
    Index folded;
    for (auto first = vectors.begin(); first != vectors.end(); first += together) {
      const Index sources(first, first + together);
      folded.push_back(binary(combiner, loop::shuffle(sources, even), loop::shuffle(sources, odd)));
    }
    vectors = std::move(folded);
  }
  return vectors;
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
