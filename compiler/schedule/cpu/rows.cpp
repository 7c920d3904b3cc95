#include "compiler/schedule/cpu/rows.h"

#include <algorithm>
#include <bit>

#include "compiler/schedule/common/costs.h"
#include "compiler/schedule/cpu/map.h"
#include "compiler/schedule/cpu/tile.h"
#include "compiler/schedule/cpu/tuning.h"
#include "core/support/strings.h"

namespace baton::schedule {
namespace {

/// Gives a vector whose lanes are yet to be folded together.
Scalar partialTotals(ScheduleBuilder& builder, const Scalar& reduction) {
  const std::optional<size_t> chosen =
      builder.techniques.rowReduction ? contiguousAxisOf(reduction, builder.simplifier) : std::nullopt;
  if (!chosen) {
    VectorTile tile(builder, 1);
    tile.addPoint({}, {});
    return tile.evaluate(reduction).front();
  }
  Axes others = axesOf(reduction);
  const Axis axis = others[*chosen];
  others.erase(others.begin() + static_cast<int64_t>(*chosen));
  const Opcode combiner = reduction.node()->combiner;
  const int lanes = lanesForValue(builder, reduction.operand(0), axis.extent);
  Scalar total = identityOf(combiner, reduction.dtype().withLanes(lanes));

  // Folds `steps` times `vectors` vectors, which keeps that many chains of additions in flight.
  const auto fold = [&](const Scalar& start, const Scalar& steps, int vectors, const Scalar& end) {
    if (steps.is(0)) return;
    const Scalar offset = Scalar::var("offset"), step = Scalar::var("r"),
                 at = start + step * (vectors * lanes) + offset;
    Scalar term = substitute(reduction.operand(0), Index{axis.var}, Index{at});
    if (!end.isNull()) term = when(at < end, term, identityOf(combiner, reduction.dtype()));
    Index operands{term};
    for (const Axis& other : others) operands.insert(operands.end(), {other.var, other.extent});
    operands.insert(operands.end(), {step, steps});
    VectorTile tile(builder, lanes);
    for (int i = 0; i < vectors; ++i) tile.addPoint({offset}, {tile.lane() + i * lanes});
    for (const Scalar& part : tile.evaluate(withOperands(reduction, operands)))
      total = total.isConstant() ? part : binary(combiner, total, part);
  };
  const int wideStep = tuning::kAccumulators * lanes;
  const Scalar wideSteps = builder.simplifier(axis.extent / wideStep), done = wideSteps * wideStep;
  const Scalar unmasked, end = (axis.extent % lanes).is(0) ? unmasked : axis.extent;
  if (wideSteps.isConstant()) {
    fold(0, wideSteps, tuning::kAccumulators, unmasked);
  } else {
    // An open row may well be short, and then it should not pay for joining the accumulators.
    const Buffer wide = builder.cell(total, "wide");
    builder.ifThen(wideSteps > 0, [&] {
      fold(0, wideSteps, tuning::kAccumulators, unmasked);
      builder.set(wide, total);
    });
    total = builder.let(wide());
  }
  fold(done, ceilDiv(floorMod(axis.extent, wideStep), lanes), 1, end);
  return total;
}

/// Rows go through each step in groups. Their lanes are then folded together, and no row waits for its own
/// total, which would take longer than a short row's work.
class RowGroups {
 public:
  RowGroups(ScheduleBuilder& builder, const Nest& nest, const RowSpace& space)
      : builder_(builder),
        simplifier_(builder.simplifier),
        nest_(nest),
        reductions_(space.reductions),
        outer_(space.rows),
        inner_(space.columns) {
    if (outer_.empty()) return;
    rows_ = outer_.back();
    outer_.pop_back();
    size_ = builder.decide(groupSize(), tuning::kMostGroupedRows);
    capacity_ = static_cast<int64_t>(std::bit_ceil<uint64_t>(simplifier_.bounds(size_).high));
  }

  void emit() {
    const double work =
        (cyclesOf(nest_.value) + 4.0 * static_cast<double>(estimate(product(extentsOf(inner_))))) /
        builder_.lanesFor(kFloat32);
    Index extents = extentsOf(outer_);
    extents.push_back(simplifier_(ceilDiv(rows_.extent, size_)));
    builder_.spread(extents, work * static_cast<double>(capacity_), [&](const Index& at) {
      at_ = at;
      const bool isWhole = size_.isConstant() && simplifier_(rows_.extent % size_).is(0);
      count_ = isWhole ? size_ : builder_.decide(min(rows_.extent - at.back() * size_, size_), capacity_);
      for (const Scalar& reduction : reductions_) {
        keepCostlyPart(reduction);
        computeTotals(reduction);
      }
      if (!inner_.empty()) keepCostlyPartsOfRows(nest_.value);
      storeRows(
          nest_.target, [&](const Scalar& /*row*/) { return nest_.position; }, nest_.value, nest_.predicate);
    });
  }

  std::string describe() const {
    const std::string rows = size_.is(1)          ? "1 row"
                             : size_.isConstant() ? size_.str() + " rows"
                                                  : "as many rows as fit L1";
    return strFormat("row reductions in vectors of {}, {} at a time", widestPartial_, rows);
  }

 private:
  /// A part of the nest's value that a buffer holds for each row of the group, or for each `column` of each.
  struct Stored {
    Scalar part;
    Buffer buffer;
    Scalar column;
  };

  /// A group stays in the first-level cache from one step to the next.
  Scalar groupSize() const {
    Scalar length = product(extentsOf(inner_));
    for (const Scalar& reduction : reductions_) length = max(length, product(reduceExtents(reduction)));
    // A length that changes from row to row can only be guessed.
    if (!isInvariant(length, nest_.value, varsOf(nest_.axes))) length = estimate(length);
    const Scalar fitting = tuning::rowGroupBytes(builder_.cpu) / kFloat32.bytes() / max(length, 1);
    const Scalar size = clamp(min(fitting, estimate(rows_.extent)), 1, tuning::kMostGroupedRows);
    return size.isConstant() ? Scalar(std::bit_floor<uint64_t>(size.integer())) : size;
  }

  Index inRow(const Scalar& row, const Index& values) {
    loop::Rewriter place;
    place.replace(varsOf(outer_), at_);
    if (rows_.var.node()) place.replace(rows_.var, at_.back() * size_ + row);
    for (const auto& [part, buffer, column] : stored_) place.replace(part, buffer(row, column));
    return simplifier_(place(values));
  }

  void storeRows(const Buffer& target, FunctionRef<Scalar(const Scalar&)> position, const Scalar& value,
                 const Scalar& predicate) {
    Axes axes = inner_;
    const Scalar row = count_.is(1) ? 0 : simplifier_.freshVar("row", count_);
    if (row.node()) axes.insert(axes.begin(), {row, count_});
    const Index parts = inRow(row, {position(row), value, predicate});
    scheduleMap(builder_, {axes, target, parts[0], parts[1], parts[2]});
  }

  /// Stores what both the reduction and the result would compute, such as softmax's exponentials.
  void keepCostlyPart(const Scalar& reduction) {
    const Axes axes = axesOf(reduction);
    if (inner_.size() != 1 || axes.size() != 1 || !same(axes[0].extent, inner_[0].extent)) return;
    const Axis& column = inner_[0];
    if (estimate(column.extent) * kFloat32.bytes() > builder_.cpu.l2Bytes) return;
    Scalar inTerm, inResult;
    forEachNode(reduction.operand(0), [&](const Scalar& part) {
      if (!isTranscendental(part.op()) || !mentions(part, axes[0].var)) return;
      const Scalar twin = simplifier_(substitute(part, Index{axes[0].var}, Index{column.var}));
      if (twin.node() && mentions(nest_.value, twin)) {
        inTerm = part;
        inResult = twin;
      }
    });
    if (inTerm.isNull()) return;
    const int lanes = builder_.lanesFor(inTerm.dtype());
    const Buffer kept = builder_.allocate({size_, simplifier_(ceilDiv(column.extent, lanes) * lanes)},
                                          inTerm.dtype(), "kept");
    storeRows(kept, [&](const Scalar& row) { return kept.position({row, column.var}); }, inResult, true);
    stored_.push_back({inTerm, kept, axes[0].var});
    stored_.push_back({inResult, kept, column.var});
  }

  /// Computes once for each row what its columns would each compute from its totals, such as a logarithm.
  void keepCostlyPartsOfRows(const Scalar& value) {
    PointerSet inReductions;
    for (const Scalar& reduction : reductions_)
      forEachNode(reduction, [&](const Scalar& part) { inReductions.insert(part.node()); });
    forEachNode(value, [&](const Scalar& part) {
      const auto varies = [&](const Axis& axis) { return mentions(part, axis.var); };
      if (!isCostly(part.op()) || inReductions.contains(part.node()) || std::ranges::any_of(inner_, varies))
        return;
      const Buffer kept = builder_.allocate({capacity_, 1}, part.dtype(), "kept", loop::Scope::Local);
      const Scalar row = builder_.simplifier.freshVar("row", count_);
      builder_.fill(kept, {{row, count_}}, {row, 0}, inRow(row, {part}).front());
      stored_.push_back({part, kept, 0});
    });
  }

  void computeTotals(const Scalar& reduction) {
    Buffer partial;
    // The body runs first, since only it can tell how wide the partial totals are.
    loop::Block rounds = builder_.capture([&] {
      builder_.count(count_, [&](const Scalar& row) {
        const Scalar placed = inRow(row, {reduction}).front();
        const Scalar vector = placed.op() == Opcode::Reduce ? partialTotals(builder_, placed) : placed;
        partial = Buffer("partial", reduction.dtype(), {capacity_, vector.lanes()}, loop::Scope::Local);
        builder_.store(partial, {row, 0}, vector);
      });
    });
    builder_.append({.kind = loop::Stmt::Kind::Allocate, .buffer = partial});
    for (loop::Stmt& stmt : rounds) builder_.append(std::move(stmt));
    const int lanes = static_cast<int>(partial.dim(1).integer());
    widestPartial_ = std::max(widestPartial_, lanes);
    Index vectors;
    for (int64_t row = 0; row < capacity_; ++row) vectors.push_back(partial.load({row, 0}, lanes, true));
    const Buffer totals = builder_.allocate({capacity_, 1}, reduction.dtype(), "totals", loop::Scope::Local);
    int64_t row = 0;
    for (const Scalar& folded : foldLanes(reduction.node()->combiner, vectors)) {
      builder_.store(totals, {row, 0}, folded);
      row += folded.lanes();
    }
    stored_.push_back({reduction, totals, 0});
  }

  ScheduleBuilder& builder_;
  loop::Simplifier& simplifier_;
  const Nest& nest_;
  const Index reductions_;
  /// The reductions depend on `outer_` and `rows_`, and not on `inner_`.
  Axes outer_, inner_;
  Axis rows_{{}, 1};
  /// The rows in a group, and a power of two that they never exceed.
  Scalar size_ = 1;
  int64_t capacity_ = 1;
  int widestPartial_ = 1;
  /// The group: its place along the outer axes and then the rows, and how many rows it has.
  Index at_;
  Scalar count_;
  std::vector<Stored> stored_;
};

}  // namespace

std::optional<size_t> contiguousAxisOf(const Scalar& reduction, loop::Simplifier& simplifier) {
  const Axes axes = axesOf(reduction);
  for (size_t i = axes.size(); i-- > 0;) {
    bool boundsAnother = false;
    forEachNode(reduction, [&](const Scalar& part) {
      if (part.op() != Opcode::Reduce) return;
      for (const Axis& axis : axesOf(part)) {
        boundsAnother |= mentions(axis.extent, axes[i].var) ||
                         (part.node() == reduction.node() && !axis.extent.isConstant() && axes.size() > 1 &&
                          mentions(axes[i].extent, axis.var));
      }
    });
    if (!boundsAnother && estimate(axes[i].extent) >= tuning::kShortestReducedAxis &&
        isContiguousAlong(reduction.operand(0), axes[i].var, simplifier))
      return i;
  }
  return std::nullopt;
}

std::string scheduleRows(ScheduleBuilder& builder, const Nest& nest, const RowSpace& space) {
  RowGroups groups(builder, nest, space);
  groups.emit();
  return groups.describe();
}

}  // namespace baton::schedule
