#include "compiler/schedule/gpu/access_vectorizer.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "compiler/schedule/gpu/compensation.h"

namespace baton::gpu {
namespace {

/// A simplified access.
struct Access {
  Buffer buffer;
  Scalar position;
  Scalar predicate;
};

/// Divides the accesses into groups that are one aligned vector each, in order of lanes. Some have just one.
std::vector<std::vector<size_t>> groupIntoVectors(const std::vector<Access>& accesses,
                                                  loop::Simplifier& simplifier) {
  constexpr size_t kMissing = -1;
  std::vector<std::vector<size_t>> groups;
  std::vector<bool> taken(accesses.size());
  for (int width = kVectorBytes; width > 1; width /= 2) {
    std::map<std::tuple<const void*, const void*, int64_t, const void*>, std::vector<size_t>> candidates;
    for (size_t i = 0; i < accesses.size(); ++i) {
      const auto& [buffer, position, predicate] = accesses[i];
      if (taken[i] || buffer.dtype().isBool() || width > vectorLanes(buffer.dtype())) continue;
      const std::optional<int64_t> lane = simplifier(floorMod(position, width)).known();
      if (!lane) continue;
      const Scalar base = simplifier(position - *lane);
      std::vector<size_t>& members =
          candidates[{buffer.node(), base.node(), base.known().value_or(0), predicate.node()}];
      members.resize(width, kMissing);
      members[*lane] = i;
      if (std::find(members.begin(), members.end(), kMissing) != members.end()) continue;
      for (const size_t member : members) taken[member] = true;
      groups.push_back(std::exchange(members, {}));
    }
  }
  for (size_t i = 0; i < accesses.size(); ++i) {
    if (!taken[i]) groups.push_back({i});
  }
  return groups;
}

Access accessOf(const Scalar& load) {
  return {load.node()->buffer, positionOf(load), load.operands().back()};
}

/// How many neighbours along each axis to write out: all of the last axes, and part of the one before.
Shape unrolledExtents(Grid& grid, const Axes& axes, int64_t reductions) {
  Shape counts(axes.size(), 1);
  int64_t room = tuning::kMostUnrolledTerms / reductions;
  for (size_t i = axes.size(); i-- > 0;) {
    const int64_t extent = axes[i].extent.known().value_or(room + 1);
    if (extent > room || extent < 1) {
      counts[i] = grid.widthFor(axes[i].extent, std::min(room, tuning::kUnrolledTermsOfLongAxis));
      break;
    }
    counts[i] = extent;
    room /= extent;
  }
  return counts;
}

}  // namespace

Write writeAt(const Nest& nest, const Point& point, const Scalar& valid) {
  return {point(nest.position), point(nest.value), point(nest.predicate) && valid};
}

void AccessVectorizer::define(const Scalar& expression, const Scalar& result) {
  if (const Scalar key = grid_.simplifier(expression); key.node()) known_[key.node()] = result;
}

void AccessVectorizer::loop(const Scalar& extent, Builder::LoopBody body) {
  if (grid_.simplifier(extent).is(1)) return body(0);
  const Scalar rounds = evaluate({extent})[0];
  const PointerMap<Scalar> outside = known_;
  grid_.loop(rounds, body);
  known_ = outside;
}

Index AccessVectorizer::evaluate(const Index& values) {
  const Index simplified = grid_.simplifier(values);
  // Each value's first reduction is taken together with the others' first, and so on.
  std::vector<Index> stages;
  for (const Scalar& value : simplified) {
    const Index reductions = outerReductions(value);
    stages.resize(std::max(stages.size(), reductions.size()));
    for (size_t i = 0; i < reductions.size(); ++i) stages[i].push_back(reductions[i]);
  }
  for (const Index& stage : stages) {
    for (const Scalar& first : stage) {
      if (known_.contains(first.node())) continue;
      Index alike;
      PointerSet seen;
      std::copy_if(stage.begin(), stage.end(), std::back_inserter(alike), [&](const Scalar& other) {
        return !known_.contains(other.node()) && same(reduceExtents(other), reduceExtents(first)) &&
               seen.insert(other.node());
      });
      reduceTogether(alike);
    }
  }
  planLoads(simplified);
  Index results;
  for (const Scalar& value : simplified) results.push_back(inRegisters(value));
  return results;
}

void AccessVectorizer::reduceTogether(const Index& reductions) {
  Builder& builder = grid_.builder;
  const Axes axes = axesOf(reductions[0]);
  const Shape counts = unrolledExtents(grid_, axes, std::ssize(reductions));
  const int64_t unrolled = elementCount(counts).value();
  std::vector<Buffer> totals;
  std::vector<Compensation> compensations;
  for (const Scalar& reduction : reductions) {
    const Opcode combiner = reduction.node()->combiner;
    totals.push_back(builder.cell(identityOf(combiner, reduction.dtype()), "total"));
    compensations.emplace_back(grid_, totals.back(), combiner, grid_.sizeOf(axes));
  }

  const auto addTerms = [&](const Index& first) {
    Index terms;
    for (int64_t step = 0; step < unrolled; ++step) {
      Index index = unflatten(step, loop::toIndex(counts));
      for (size_t axis = 0; axis < axes.size(); ++axis) index[axis] = first[axis] + index[axis];
      for (const Scalar& reduction : reductions)
        terms.push_back(Point().at(axesOf(reduction), index)(reduction.operand(0)));
    }
    terms = evaluate(terms);
    for (size_t i = 0; i < terms.size(); ++i) {
      const size_t which = i % totals.size();
      builder.set(totals[which], accumulated(reductions[which].node()->combiner, totals[which](), terms[i]));
    }
    for (Compensation& compensation : compensations) compensation.carry();
  };
  Index first(axes.size());
  const std::function<void(size_t)> loopOver = [&](size_t axis) {
    if (axis == axes.size()) return addTerms(first);
    const Index earlier(first.begin(), first.begin() + axis);
    const Scalar extent = Point().at(Axes(axes.begin(), axes.begin() + axis), earlier)(axes[axis].extent);
    loop(extent / counts[axis], [&](const Scalar& round) {
      first[axis] = round * counts[axis];
      loopOver(axis + 1);
    });
  };
  loopOver(0);
  for (Compensation& compensation : compensations) compensation.finish();
  for (size_t i = 0; i < totals.size(); ++i) known_[reductions[i].node()] = builder.let(totals[i]());
}

void AccessVectorizer::planLoads(const Index& values) {
  Index loads;
  PointerSet seen;
  for (Index pending = values; !pending.empty();) {
    const Scalar value = std::move(pending.back());
    pending.pop_back();
    if (!value.node() || known_.contains(value.node()) || !seen.insert(value.node())) continue;
    if (value.op() == Opcode::Load) loads.push_back(value);
    pending.insert(pending.end(), value.operands().begin(), value.operands().end());
  }
  std::vector<Access> accesses;
  std::transform(loads.begin(), loads.end(), std::back_inserter(accesses), accessOf);
  widened_ = {};
  for (const std::vector<size_t>& group : groupIntoVectors(accesses, grid_.simplifier)) {
    if (group.size() == 1) continue;
    const Access& first = accesses[group[0]];
    const Scalar wide =
        grid_.simplifier(first.buffer.load({first.position}, std::ssize(group), first.predicate));
    for (size_t lane = 0; lane < group.size(); ++lane) widened_[loads[group[lane]].node()] = {wide, lane};
  }
}

Scalar AccessVectorizer::inRegisters(const Scalar& value) {
  if (value.operands().empty()) return value;
  if (const Scalar* known = known_.find(value.node())) return *known;
  Scalar result;
  if (const auto* part = widened_.find(value.node())) {
    result = lane(inRegisters(part->first), part->second);
  } else {
    Index operands;
    for (const Scalar& operand : value.operands()) operands.push_back(inRegisters(operand));
    const auto isSameNode = [](const Scalar& a, const Scalar& b) { return a.node() == b.node(); };
    const bool changed = !std::equal(operands.begin(), operands.end(), value.operands().begin(), isSameNode);
    result = changed ? withOperands(value, std::move(operands)) : value;
    if (value.op() == Opcode::Load) result = grid_.builder.let(result);
  }
  return known_[value.node()] = result;
}

Scalar AccessVectorizer::asWideLoad(const Index& values) {
  std::vector<Access> accesses;
  for (const Scalar& value : grid_.simplifier(values)) {
    if (value.op() != Opcode::Load) return {};
    accesses.push_back(accessOf(value));
  }
  std::vector<size_t> inOrder(values.size());
  std::iota(inOrder.begin(), inOrder.end(), 0);
  if (groupIntoVectors(accesses, grid_.simplifier).front() != inOrder) return {};
  return accesses[0].buffer.load({accesses[0].position}, std::ssize(values), accesses[0].predicate);
}

void AccessVectorizer::store(const Buffer& buffer, const std::vector<Write>& writes) {
  Index parts;
  for (const Write& write : writes) parts.insert(parts.end(), {write.position, write.value, write.predicate});
  parts = evaluate(parts);
  std::vector<Write> evaluated;
  for (size_t i = 0; i < parts.size(); i += 3) evaluated.push_back({parts[i], parts[i + 1], parts[i + 2]});
  storeEvaluated(buffer, evaluated);
}

void AccessVectorizer::storeEvaluated(const Buffer& buffer, const std::vector<Write>& writes) {
  std::vector<Access> accesses;
  Index values;
  for (const Write& write : writes) {
    const Scalar predicate = grid_.simplifier(write.predicate);
    if (predicate.is(0)) continue;
    accesses.push_back({buffer, grid_.simplifier(write.position), predicate});
    values.push_back(cast(buffer.dtype(), write.value));
  }
  for (const std::vector<size_t>& group : groupIntoVectors(accesses, grid_.simplifier)) {
    Index lanes;
    for (const size_t member : group) lanes.push_back(values[member]);
    grid_.builder.store(buffer, {accesses[group[0]].position}, pack(std::move(lanes)),
                        accesses[group[0]].predicate);
  }
}

}  // namespace baton::gpu
