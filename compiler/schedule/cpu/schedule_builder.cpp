#include "compiler/schedule/cpu/schedule_builder.h"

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
  count(extents.front(), [&](const Scalar& first) {
    count(Index(extents.begin() + 1, extents.end()), [&](Index at) {
      at.insert(at.begin(), first);
      body(at);
    });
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

void ScheduleBuilder::spread(const Index& extents, double work, NestBody body) {
  const Scalar all = product(extents);
  if (serial_ || all.is(1) || work * static_cast<double>(estimate(all)) < tuning::kCyclesWorthThreads)
    return count(extents, body);
  auto cut = extents.begin();
  // An unknown extent may well be 1, so it does not count.
  for (int64_t rounds = 1; cut != extents.end() && rounds < tuning::kEnoughRounds; ++cut)
    rounds *= cut->known().value_or(1);
  const Index shared(extents.begin(), cut), inner(cut, extents.end());
  const SerialScope serial(*this);
  loop(
      product(shared),
      [&](const Scalar& round) {
        if (round.node()) simplifier.bind(round, product(shared));
        Index outer = simplifier(unflatten(round, shared));
        for (size_t i = 0; i < outer.size(); ++i) outer[i] = bounded(outer[i], shared[i]);
        count(inner, [&](Index at) {
          at.insert(at.begin(), outer.begin(), outer.end());
          body(at);
        });
      },
      loop::LoopKind::Parallel, "task");
}

Buffer ScheduleBuilder::stage(const Axes& axes, const Scalar& value, Symbol name) {
  const Buffer result(name, value.dtype(), extentsOf(axes));
  if (result.isStatic() && isConstantOver(value, varsOf(axes)))
    return Buffer(computeConstant(axes, value), name);
  append({.kind = loop::Stmt::Kind::Allocate, .buffer = result});
  const loop::Stmt write{.kind = loop::Stmt::Kind::Store,
                         .value = value,
                         .buffer = result,
                         .index = varsOf(axes),
                         .predicate = true};
  scheduleMap(*this, makeNest({varsOf(axes), extentsOf(axes), &write}, simplifier));
  return result;
}

}  // namespace baton::schedule
