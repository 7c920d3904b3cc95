#include "compiler/schedule/cpu/schedule_builder.h"

#include <cmath>
#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/cpu/map.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {

void ScheduleBuilder::count(const Scalar& extent, LoopBody body, Symbol name) {
  loop(
      simplifier(extent),
      [&](const Scalar& var) {
        if (var.node()) simplifier.bind(var, extent);
        body(var);
      },
      loop::LoopKind::Serial, name);
}

void ScheduleBuilder::count(const Index& extents, NestBody body) {
  if (extents.empty()) return body({});
  count(extents.front(),
        [&](const Scalar& first) { countWithin({first}, {extents.begin() + 1, extents.end()}, body); });
}

void ScheduleBuilder::countWithin(const Index& outer, const Index& inner, NestBody body) {
  count(inner, [&](Index at) {
    at.insert(at.begin(), outer.begin(), outer.end());
    body(at);
  });
}

Scalar ScheduleBuilder::bounded(const Scalar& value, const Scalar& extent) {
  if (extent.is(1)) return 0;
  const Scalar simplified = simplifier(value);
  const bool isTight = simplified.op() == Opcode::Var && simplifier(simplified < extent).is(1);
  if (simplified.isConstant() || isTight) return simplified;
  Scalar var = simplifier.freshVar("i", extent);
  append({.kind = loop::Stmt::Kind::Let, .var = var, .value = simplified});
  return var;
}

Scalar ScheduleBuilder::threads() {
  constexpr int64_t kMostThreads = 1 << 16;
  if (serial_) return 1;
  if (!techniques.manyThreads) return tuning::kPlannedThreads;
  return bounded(loop::intrinsic("threads", kInt64, {}) - 1, kMostThreads) + 1;
}

Scalar ScheduleBuilder::feedsThreads(const Scalar& tasks) {
  const Scalar plenty = simplifier(serial_ || !techniques.manyThreads || tasks >= tuning::kPlentyOfTasks);
  if (plenty.is(1)) return true;
  const Scalar count = threads();
  return plenty || 4 * tasks >= 3 * count * decide(ceilDiv(tasks, count));
}

Scalar ScheduleBuilder::evenParts(const Scalar& things, const Scalar& fewest) {
  const Scalar count = threads(), tasks = decide(things * fewest);
  const Scalar more = ceilDiv(decide(ceilDiv(tasks, count)) * count, max(things, 1));
  return decide(select(things > 1 && feedsThreads(tasks), fewest, more));
}

Index ScheduleBuilder::boundedShape(Index shape) {
  constexpr int64_t kLargestBound = 1 << 20;
  for (Scalar& extent : shape) {
    if (const int64_t bound = simplifier.bounds(extent).high; bound <= kLargestBound)
      extent = std::max<int64_t>(bound, 0);
  }
  return shape;
}

Index ScheduleBuilder::placeOf(const Scalar& round, const Index& extents) {
  Index place = simplifier(unflatten(round, extents));
  for (size_t i = 0; i < place.size(); ++i) place[i] = bounded(place[i], extents[i]);
  return place;
}

void ScheduleBuilder::parallel(const Scalar& rounds, LoopBody body) {
  const SerialScope serial(*this);
  const auto bindAndRun = [&](const Scalar& round) {
    if (round.node()) simplifier.bind(round, rounds);
    body(round);
  };
  loop(rounds, bindAndRun, loop::LoopKind::Parallel, "task");
}

void ScheduleBuilder::spread(const Index& extents, double work, NestBody body) {
  const Scalar all = product(extents);
  if (serial_ || all.is(1) ||
      work * static_cast<double>(simplifier.bounds(all).high) < tuning::kCyclesWorthThreads)
    return count(extents, body);
  auto cut = extents.begin();
  // An open extent may well be 1, so it does not count.
  for (int64_t rounds = 1; cut != extents.end() && rounds < tuning::kEnoughRounds; ++cut)
    rounds *= cut->known().value_or(1);
  const Index shared(extents.begin(), cut), inner(cut, extents.end());
  if (!all.isConstant()) return spreadOpen(shared, inner, work, body);
  parallel(product(shared), [&](const Scalar& round) { countWithin(placeOf(round, shared), inner, body); });
}

/// Whether threads pay is decided at run time. A task takes several rounds if one would not repay finding its
/// place, or if there are plenty.
void ScheduleBuilder::spreadOpen(Index shared, Index inner, double work, NestBody body) {
  const auto roundsFor = [](double cycles, double each) {
    return static_cast<int64_t>(std::ceil(cycles / std::max(each, 1.0)));
  };
  const Scalar usesThreads = product(shared) * product(inner) >= roundsFor(tuning::kCyclesWorthThreads, work);
  double roundWork = work * static_cast<double>(estimate(product(inner)));
  while (shared.size() > 1 && shared.back().isConstant() &&
         roundWork * shared.back().real() <= tuning::kLeastTaskCycles) {
    roundWork *= shared.back().real();
    inner.insert(inner.begin(), shared.back());
    shared.pop_back();
  }
  std::vector<size_t> moving;
  Index extents;
  for (size_t i = 0; i < shared.size(); ++i) {
    if (shared[i].is(1)) continue;
    moving.push_back(i);
    extents.push_back(shared[i]);
  }
  // These are variables, so that their product is not multiplied out.
  Index sizes = extents;
  for (Scalar& size : sizes) size = decide(size);
  const Scalar all = decide(product(sizes));
  const Scalar least = roundsFor(tuning::kLeastTaskCycles, roundWork);
  const Scalar roundsInTask = decide(max(select(usesThreads, max(all / tuning::kOpenTasks, least), all), 1));
  parallel(decide(ceilDiv(all, roundsInTask)), [&](const Scalar& task) {
    const Scalar first = decide(task * roundsInTask);
    countFrom(first, decide(min(all - first, roundsInTask)), sizes, [&](const Index& at) {
      Index place(shared.size(), 0);
      for (size_t i = 0; i < at.size(); ++i) place[moving[i]] = bounded(at[i], extents[i]);
      countWithin(place, inner, body);
    });
  });
}

void ScheduleBuilder::countFrom(const Scalar& first, const Scalar& rounds, const Index& extents,
                                NestBody body) {
  if (extents.size() <= 1)
    return count(rounds, [&](const Scalar& round) { body(Index(extents.size(), first + round)); });
  std::vector<Buffer> place;
  for (const Scalar& position : unflatten(first, extents)) place.push_back(cell(position, "place"));
  const Buffer left = cell(rounds, "left");
  loopWhile(left() > 0, [&] {
    Index at;
    for (const Buffer& position : place) at.push_back(decide(position()));
    const Scalar start = at.back(), length = decide(min(extents.back() - start, left()));
    count(length, [&](const Scalar& round) {
      Index point = at;
      point.back() = start + round;
      body(point);
    });
    set(left, left() - length);
    set(place.back(), 0);
    Scalar carries = true;
    for (size_t i = place.size() - 1; i-- > 0;) {
      const Scalar next = at[i] + cast(kInt64, carries);
      carries = next == extents[i];
      set(place[i], select(carries, 0, next));
    }
  });
}

Buffer ScheduleBuilder::stage(const Axes& axes, const Scalar& value, Symbol name) {
  const Buffer result(name, value.dtype(), extentsOf(axes));
  if (result.isStatic() && isConstantOver(value, varsOf(axes)))
    return Buffer(computeConstant(axes, value), name);
  append({.kind = loop::Stmt::Kind::Allocate, .buffer = result});
  fill(result, axes, varsOf(axes), value);
  return result;
}

void ScheduleBuilder::fill(const Buffer& buffer, const Axes& axes, const Index& index, const Scalar& value) {
  const loop::Stmt write{
      .kind = loop::Stmt::Kind::Store, .value = value, .buffer = buffer, .index = index, .predicate = true};
  scheduleMap(*this, makeNest({varsOf(axes), extentsOf(axes), &write}, simplifier));
}

}  // namespace baton::schedule
