#include "compiler/schedule/cpu/bands.h"

#include <algorithm>
#include "compiler/schedule/cpu/tuning.h"
#include "core/support/strings.h"

namespace baton::schedule {
namespace {

/// The part of a stage that a band computes.
struct Region {
  Index start, size;
};

/// In multiply-adds.
Scalar workOf(const loop::Map& stage, const Index& size) {
  int64_t work = tuning::kWorkOfElement;
  forEachNode(stage.store->value, [&](const Scalar& part) {
    if (part.op() == Opcode::Reduce) work += estimate(product(reduceExtents(part)));
  });
  return product(size) * work;
}

/// What passes between the stages, and the work of computing them.
struct Cost {
  Scalar bytes = 0, work = 0;

  void add(const loop::Map& stage, const Index& size) { work = work + workOf(stage, size); }
  void addPassed(const loop::Map& stage, const Index& size) {
    add(stage, size);
    bytes = bytes + product(size) * stage.store->buffer.dtype().bytes();
  }
};

Index indexOf(const Scalar& load) {
  const Index index(load.operands().begin(), load.operands().end() - 1);
  const Index& shape = load.node()->buffer.shape();
  return index.size() == shape.size() ? index : unflatten(index[0], shape);
}

/// Simplifies the stages while their axes still run over whole extents, since nothing shows the simplifier
/// that a band lies within an open one. A load from another stage keeps an index for each axis.
std::vector<loop::Stmt> simplifiedStores(const std::vector<loop::Map>& stages, loop::Simplifier& simplifier) {
  PointerSet passed;
  loop::Rewriter simplify([&](const Scalar& /*before*/, const Scalar& load) {
    if (load.op() != Opcode::Load) return load;
    const Buffer& buffer = load.node()->buffer;
    // An index that is itself loaded may come from another stage, whose load must not be flattened.
    const bool isIndirect = loadsOf(load).size() > 1;
    if (isIndirect) return load;
    if (!passed.contains(buffer.node())) return simplifier(load);
    return buffer.load(simplifier(indexOf(load)), 1, simplifier(load.operands().back()));
  });
  std::vector<loop::Stmt> stores;
  for (const loop::Map& stage : stages) {
    simplifier.bind(stage.axes, stage.extents);
    // This binds the reductions' axes.
    simplifier(stage.store->value);
    stores.emplace_back(*stage.store).value = simplify(stage.store->value);
    passed.insert(stage.store->buffer.node());
  }
  return stores;
}

/// Works back from a region of the last stage to the regions of the others.
class Band {
 public:
  Band(ScheduleBuilder& builder, const std::vector<loop::Map>& stages, const Region& last)
      : builder_(builder),
        simplifier_(builder.simplifier),
        stages_(stages),
        regions_(stages.size()),
        axes_(stages.size()),
        values_(stages.size()) {
    for (size_t i = stages.size(); i-- > 0;) {
      regions_[i] = i + 1 == stages.size() ? last : regionRead(i);
      loop::Rewriter place;
      for (size_t axis = 0; axis < stages[i].axes.size(); ++axis) {
        axes_[i].push_back(simplifier_.freshVar("i", regions_[i].size[axis]));
        locals_.replace(axes_[i].back(), 0);
        place.replace(stages[i].axes[axis], regions_[i].start[axis] + axes_[i].back());
      }
      values_[i] = place(stages[i].store->value);
      forEachNode(values_[i], [&](const Scalar& part) {
        if (part.op() != Opcode::Reduce) return;
        for (const Scalar& axis : reduceAxes(part)) locals_.replace(axis, 0);
      });
      // This binds the reductions' axes.
      simplifier_(values_[i]);
    }
  }

  Cost cost() const {
    Cost total;
    for (size_t i = 0; i + 1 < stages_.size(); ++i) total.addPassed(stages_[i], regions_[i].size);
    total.add(stages_.back(), regions_.back().size);
    return total;
  }

  /// The last stage computes only `resultSize` of its region, since the last band may be short.
  loop::Block statements(const Index& resultSize) const {
    loop::Block block;
    loop::Builder builder(block);
    PointerMap<std::pair<Buffer, const Index*>> windows;
    loop::Rewriter redirect([&](const Scalar& /*before*/, const Scalar& load) {
      const auto* window = load.op() == Opcode::Load ? windows.find(load.node()->buffer.node()) : nullptr;
      if (!window) return load;
      Index index = indexOf(load);
      for (size_t axis = 0; axis < index.size(); ++axis) index[axis] = index[axis] - (*window->second)[axis];
      return window->first.load(index, 1, load.operands().back());
    });
    for (size_t i = 0; i < stages_.size(); ++i) {
      const Buffer& whole = stages_[i].store->buffer;
      const bool isLast = i + 1 == stages_.size();
      const Buffer target = isLast ? whole : builder.allocate(regions_[i].size, whole.dtype(), "band");
      builder.forEach(isLast ? resultSize : regions_[i].size, [&](Index at) {
        const Scalar value = substitute(redirect(values_[i]), axes_[i], at);
        for (size_t axis = 0; isLast && axis < at.size(); ++axis)
          at[axis] = at[axis] + regions_[i].start[axis];
        builder.store(target, at, value);
      });
      windows[whole.node()] = {target, &regions_[i].start};
    }
    return block;
  }

 private:
  Region regionRead(size_t stage) {
    const Buffer& buffer = stages_[stage].store->buffer;
    Region region{Index(buffer.rank(), 0), buffer.shape()};
    std::vector<Index> reads;
    for (size_t later = stage + 1; later < stages_.size(); ++later) {
      for (const Scalar& load : loadsOf(values_[later])) {
        if (load.node()->buffer == buffer) reads.push_back(indexOf(load));
      }
    }
    for (int axis = 0; axis < buffer.rank() && !reads.empty(); ++axis) {
      const Scalar base = simplifier_(locals_(simplifier_(reads[0][axis])));
      const Scalar& extent = buffer.dim(axis);
      if (containsOp(base, Opcode::Load)) continue;
      const auto [low, high] = reachOf(reads, axis, base);
      const Scalar size = simplifier_(high - low + 1);
      const bool isOpen = !low.isConstant() || !high.isConstant() || !extent.isConstant();
      const bool coversAxis =
          isOpen ? base.isConstant() || !same(locals_(size), size)
                 : max(-low, high).integer() >= extent.integer() || (size > 1 && size >= extent).is(1);
      if (coversAxis) continue;
      // At an edge the window slides inward, so that it keeps its size and computes nothing out of range.
      region.size[axis] = size.is(1) ? size : simplifier_(min(size, extent));
      const Scalar slack = extent - region.size[axis];
      region.start[axis] =
          builder_.bounded(clamp(base + low, 0, slack), (size.is(1) || !isOpen ? slack : extent) + 1);
    }
    return region;
  }

  /// How far below and above `base` the reads go along an axis.
  std::pair<Scalar, Scalar> reachOf(const std::vector<Index>& reads, int axis, const Scalar& base) {
    Scalar low = 0, high = 0;
    for (const Index& index : reads) {
      const Scalar offset = simplifier_(index[axis] - base), highest = simplifier_.largest(offset);
      // The bounds are numbers, which is too coarse for a band of open size. `largest` needs a linear offset.
      const loop::Interval bounds = simplifier_.bounds(offset);
      const bool isOpen = !highest.isConstant() && same(locals_(highest), highest);
      const bool isUnbounded =
          bounds.low <= -loop::Interval::kUnbounded / 4 || bounds.high >= loop::Interval::kUnbounded / 4;
      if (isUnbounded && !isOpen) return {0, offset};
      low = simplifier_(min(low, isOpen ? -simplifier_.largest(-offset) : bounds.low));
      high = simplifier_(max(high, isOpen ? highest : bounds.high));
    }
    return {low, high};
  }

  ScheduleBuilder& builder_;
  loop::Simplifier& simplifier_;
  const std::vector<loop::Map>& stages_;
  std::vector<Region> regions_;
  std::vector<Index> axes_;
  Index values_;
  /// Sets to zero each variable that changes within a band.
  loop::Rewriter locals_;
};

/// Bands take one position of each axis before `axis`, `size` of that one, and all of the rest.
struct Cut {
  int axis;
  Scalar size;

  Index counts(const Index& shape) const {
    Index result(shape.begin(), shape.begin() + axis + 1);
    result.back() = ceilDiv(result.back(), size);
    return result;
  }

  /// A constant size divides a constant extent. Otherwise the last band may reach beyond the end.
  bool isEven(const Index& shape) const { return size.is(1) || (shape[axis] % size).is(0); }

  Region regionAt(ScheduleBuilder& builder, const Index& shape, const Index& band) const {
    Region region{band, shape};
    region.start.resize(shape.size(), 0);
    std::fill_n(region.size.begin(), axis, 1);
    region.size[axis] = size;
    const Scalar starts = isEven(shape) ? shape[axis] - size + 1 : shape[axis];
    region.start[axis] = size.is(1) ? band.back() : builder.bounded(band.back() * size, starts);
    return region;
  }
};

/// Chooses the bands for a chain of stages, and emits them.
class Chain {
 public:
  Chain(ScheduleBuilder& builder, std::vector<loop::Map> stages)
      : builder_(builder),
        stores_(simplifiedStores(stages, builder.simplifier)),
        stages_(std::move(stages)),
        shape_(stages_.back().extents) {
    for (size_t i = 0; i < stages_.size(); ++i) stages_[i].store = &stores_[i];
  }
  Chain(const Chain&) = delete;

  /// The best cut whose bands have a constant size.
  std::optional<Cut> chooseFixedCut() {
    // An open batch is planned for as one of a single image.
    const auto atLeast = [](const Scalar& count) { return estimate(count, /*openSize=*/1); };
    int64_t best = atLeast(workWithoutBands());
    std::optional<Cut> chosen;
    for (int axis = 0; axis < axesToCut(); ++axis) {
      const int64_t extent = shape_[axis].known().value_or(1);
      for (int64_t size = std::min(extent, tuning::kLongestBand); size >= 1; --size) {
        const Cut cut{axis, size};
        const Scalar bands = product(cut.counts(shape_));
        // Bands do not overlap, since two threads may not write the same place.
        if (extent % size != 0 || estimate(bands) < tuning::kPlannedThreads || size < shortestAlong(axis))
          continue;
        const Cost cost = costOf(cut);
        if (!cost.bytes.isConstant() || cost.bytes.integer() > tuning::residentBytes(builder_.cpu)) continue;
        const int64_t work = atLeast(cost.work) * tuning::roundUpToThreads(atLeast(bands));
        if (work > best) continue;
        best = work;
        chosen = cut;
      }
    }
    return chosen;
  }

  /// The first axis along which a band's memory grows no faster than the open sizes do, as a row's does.
  std::optional<int> findOpenAxis() {
    constexpr int64_t kSize = 1024;
    for (int axis = 0; axis < axesToCut(); ++axis) {
      const auto [one, two] = openCostsOf(axis);
      const bool isRowLike = estimate(one.bytes, 2 * kSize) < 3 * estimate(one.bytes, kSize);
      const bool isOpen = !one.bytes.isConstant() || (axis > 0 && !shape_[axis].isConstant());
      if (isRowLike && isOpen && estimate(one.bytes) < estimate(two.bytes)) return axis;
    }
    return std::nullopt;
  }

  /// `staged` emits the variant for more threads than these bands can keep busy.
  void emitFixed(const Cut& cut, ScheduleBand scheduleBand, loop::Builder::Body staged) {
    builder_.remarks.chose(strFormat("bands of {} along axis {}", cut.size.str(), cut.axis));
    const Scalar bands = product(cut.counts(shape_));
    builder_.vary(builder_.feedsThreads(bands), [&] { emit(cut, scheduleBand); }, staged);
  }

  /// Sizes the bands at run time. `staged` emits the variant for when they are too few for the threads, or
  /// recompute more than they save.
  void emitOpen(int axis, ScheduleBand scheduleBand, loop::Builder::Body staged) {
    const auto [one, two] = openCostsOf(axis);
    const Scalar &extent = shape_[axis], images = product(std::span(shape_).first(axis));
    const Scalar room = tuning::residentBytes(builder_.cpu) - one.bytes;
    const Scalar fitting =
        clamp(room / max(two.bytes - one.bytes, 1) + 1, shortestAlong(axis), tuning::kLongestBand);
    const Scalar fewest = builder_.decide(max(ceilDiv(extent, fitting), 1));
    const Scalar bands = max(builder_.evenParts(images, fewest), 1);
    const Cut cut{axis, builder_.decide(max(ceilDiv(extent, bands), 1), tuning::kLongestBand)};

    const bool recomputes = estimate(two.work) < 2 * estimate(one.work);
    const Scalar work = (one.work + (cut.size - 1) * (two.work - one.work)) * product(cut.counts(shape_));
    const Scalar feedsThreads = builder_.feedsThreads(builder_.decide(product(cut.counts(shape_))));
    const Scalar outgrowsCache = costWithoutBands().bytes >= images * tuning::leastChainedBytes(builder_.cpu);
    builder_.remarks.chose(strFormat("bands along axis {}, sized at run time", axis));
    builder_.vary(
        feedsThreads && (!recomputes || (outgrowsCache && work <= workWithoutBands())),
        [&] { emit(cut, scheduleBand); }, staged);
  }

 private:
  void emit(const Cut& cut, ScheduleBand scheduleBand) {
    builder_.spread(cut.counts(shape_), tuning::kCyclesWorthThreads, [&](const Index& at) {
      const Region region = cut.regionAt(builder_, shape_, at);
      Index size = region.size;
      if (!cut.isEven(shape_))
        size[cut.axis] =
            builder_.decide(min(cut.size, shape_[cut.axis] - region.start[cut.axis]), tuning::kLongestBand);
      scheduleBand(Band(builder_, stages_, region).statements(size));
    });
  }

  /// The last two axes belong to the register tiles, except that the rows of a matrix may be cut too.
  int axesToCut() const {
    const int rank = static_cast<int>(shape_.size());
    return std::max(rank - 2, std::min(2, rank - 1));
  }

  int64_t shortestAlong(int axis) const {
    return axis + 2 >= std::ssize(shape_) ? tuning::kShortestTiledBand : 1;
  }

  Cost costWithoutBands() const {
    Cost total;
    for (size_t i = 0; i + 1 < stages_.size(); ++i) total.addPassed(stages_[i], stages_[i].extents);
    total.add(stages_.back(), shape_);
    return total;
  }

  Scalar workWithoutBands() const {
    const Cost cost = costWithoutBands();
    return cost.work + cost.bytes * tuning::kWorkOfByte;
  }

  /// Of a band whose size is open, and turns out to be 1 or 2.
  std::pair<Cost, Cost> openCostsOf(int axis) {
    const Scalar size = builder_.simplifier.freshVar("size", tuning::kLongestBand + 1);
    const Cost cost = costOf({axis, size});
    const auto at = [&](int64_t value) {
      const auto given = [&](const Scalar& formula) {
        return builder_.simplifier(substitute(formula, Index{size}, Index{value}));
      };
      return Cost{given(cost.bytes), given(cost.work)};
    };
    return {at(1), at(2)};
  }

  /// Of one band. Emits nothing.
  Cost costOf(const Cut& cut) {
    Cost cost;
    builder_.capture([&] {
      builder_.count(cut.counts(shape_), [&](const Index& at) {
        cost = Band(builder_, stages_, cut.regionAt(builder_, shape_, at)).cost();
      });
    });
    return cost;
  }

  ScheduleBuilder& builder_;
  const std::vector<loop::Stmt> stores_;
  std::vector<loop::Map> stages_;
  const Index shape_;
};

}  // namespace

bool scheduleInBands(ScheduleBuilder& builder, const loop::Kernel& kernel, ScheduleBand scheduleBand) {
  std::vector<loop::Map> stages;
  loop::Block prologue;
  int contractions = 0;
  for (const loop::Stmt& stmt : kernel.body) {
    const std::optional<loop::Map> map = asMap(stmt);
    if (map && map->coversBuffer()) {
      stages.push_back(*map);
      contractions += containsOp(map->store->value, Opcode::Reduce);
    } else if (stmt.kind == loop::Stmt::Kind::Evaluate && !containsOp(stmt.value, Opcode::Load)) {
      prologue.push_back(stmt);
    } else if (stmt.kind != loop::Stmt::Kind::Allocate) {
      return false;
    }
  }
  if (contractions < 2 || kernel.results.size() != 1 || stages.back().store->buffer != kernel.results[0])
    return false;
  Chain chain(builder, stages);
  const std::optional<Cut> cut = chain.chooseFixedCut();
  const std::optional<int> openAxis = cut ? std::nullopt : chain.findOpenAxis();
  if (!cut && !openAxis)
    return builder.remarks.declined("bands", "no band fits in L2 without recomputing more than it saves");

  for (loop::Stmt& stmt : prologue) builder.append(std::move(stmt));
  builder.append({.kind = loop::Stmt::Kind::Allocate, .buffer = kernel.results[0]});
  loop::Block rest;
  std::ranges::copy_if(kernel.body, std::back_inserter(rest), [&](const loop::Stmt& stmt) {
    return stmt.kind != loop::Stmt::Kind::Evaluate &&
           !(stmt.kind == loop::Stmt::Kind::Allocate && stmt.buffer == kernel.results[0]);
  });
  const auto staged = [&] { scheduleBand(rest); };
  cut ? chain.emitFixed(*cut, scheduleBand, staged) : chain.emitOpen(*openAxis, scheduleBand, staged);
  return true;
}

}  // namespace baton::schedule
