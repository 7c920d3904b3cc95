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

double workOf(const loop::Map& stage, const Index& size) {
  double work = tuning::kWorkOfElement;
  forEachNode(stage.store->value, [&](const Scalar& part) {
    if (part.op() == Opcode::Reduce) work += static_cast<double>(estimate(product(reduceExtents(part))));
  });
  return work * static_cast<double>(estimate(product(size)));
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

  int64_t bytes() const {
    int64_t total = 0;
    for (size_t i = 0; i + 1 < stages_.size(); ++i)
      total += estimate(product(regions_[i].size)) * stages_[i].store->buffer.dtype().bytes();
    return total;
  }

  double work() const {
    double total = 0;
    for (size_t i = 0; i < stages_.size(); ++i) total += workOf(stages_[i], regions_[i].size);
    return total;
  }

  loop::Block statements() const {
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
      builder.forEach(regions_[i].size, [&](Index at) {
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
  static Index indexOf(const Scalar& load) {
    const Index index(load.operands().begin(), load.operands().end() - 1);
    const Index& shape = load.node()->buffer.shape();
    return index.size() == shape.size() ? index : unflatten(index[0], shape);
  }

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
      loop::Interval reach{0, 0};
      for (const Index& index : reads) {
        const loop::Interval offsets = simplifier_.bounds(index[axis] - base);
        reach = {std::min(reach.low, offsets.low), std::max(reach.high, offsets.high)};
      }
      if (containsOp(base, Opcode::Load) || std::max(-reach.low, reach.high) >= estimate(buffer.dim(axis)))
        continue;
      const int64_t size = reach.high - reach.low + 1;
      // At an edge the window slides inward, so that it keeps its size and computes nothing out of range.
      const Scalar slack = buffer.dim(axis) - size;
      if (size > 1 && !simplifier_(slack > 0).is(1)) continue;
      region.start[axis] = builder_.bounded(clamp(base + reach.low, 0, slack), slack + 1);
      region.size[axis] = size;
    }
    return region;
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
  int64_t size;

  Index counts(const Index& shape) const {
    Index result(shape.begin(), shape.begin() + axis + 1);
    result.back() = ceilDiv(result.back(), size);
    return result;
  }

  Region regionAt(ScheduleBuilder& builder, const Index& shape, const Index& band) const {
    Region region{band, shape};
    region.start.resize(shape.size(), 0);
    std::fill_n(region.size.begin(), axis, 1);
    region.size[axis] = size;
    region.start[axis] =
        size == 1 ? band.back() : builder.bounded(band.back() * size, shape[axis] - size + 1);
    return region;
  }
};

std::optional<Cut> chooseCut(ScheduleBuilder& builder, const std::vector<loop::Map>& stages) {
  const Index& shape = stages.back().extents;
  double best = 0;
  for (const loop::Map& stage : stages) {
    const auto bytes =
        static_cast<double>(estimate(stage.store->buffer.size()) * stage.store->buffer.dtype().bytes());
    best += workOf(stage, stage.extents) + (&stage == &stages.back() ? 0 : tuning::kWorkOfByte * bytes);
  }
  std::optional<Cut> chosen;
  // The last two axes belong to the register tiles.
  for (int axis = 0; axis + 2 < std::ssize(shape) || (axis < 2 && axis + 1 < std::ssize(shape)); ++axis) {
    const int64_t extent = shape[axis].known().value_or(1);
    for (int64_t size = std::min(extent, tuning::kLongestBand); size >= 1; --size) {
      const Cut cut{axis, size};
      const int64_t bands = estimate(product(cut.counts(shape)));
      // Bands do not overlap, since two threads may not write the same place.
      if (extent % size != 0 || bands < tuning::kPlannedThreads ||
          (axis + 2 == std::ssize(shape) && size < tuning::kShortestTiledBand))
        continue;
      int64_t bytes = 0;
      double work = 0;
      builder.capture([&] {
        builder.count(cut.counts(shape), [&](const Index& at) {
          const Band band(builder, stages, cut.regionAt(builder, shape, at));
          bytes = band.bytes();
          work = band.work() * static_cast<double>(tuning::roundUpToThreads(bands));
        });
      });
      if (bytes > tuning::residentBytes(builder.cpu) || work > best) continue;
      best = work;
      chosen = cut;
    }
  }
  return chosen;
}

}  // namespace

bool scheduleInBands(ScheduleBuilder& builder, const loop::Kernel& kernel,
                     FunctionRef<void(const loop::Block&)> scheduleBand) {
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
  const std::optional<Cut> cut = chooseCut(builder, stages);
  if (!cut)
    return builder.remarks.declined("bands", "no band fits in L2 without recomputing more than it saves");
  builder.remarks.chose(strFormat("bands of {} along axis {}", cut->size, cut->axis));

  for (loop::Stmt& stmt : prologue) builder.append(std::move(stmt));
  builder.append({.kind = loop::Stmt::Kind::Allocate, .buffer = kernel.results[0]});
  const Index& shape = stages.back().extents;
  builder.spread(cut->counts(shape), tuning::kCyclesWorthThreads, [&](const Index& at) {
    scheduleBand(Band(builder, stages, cut->regionAt(builder, shape, at)).statements());
  });
  return true;
}

}  // namespace baton::schedule
