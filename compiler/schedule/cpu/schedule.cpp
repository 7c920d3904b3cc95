#include "compiler/schedule/cpu/schedule.h"

#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/common/math/expand.h"
#include "compiler/schedule/cpu/bands.h"
#include "compiler/schedule/cpu/contract.h"
#include "compiler/schedule/cpu/map.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

using loop::Stmt;

bool hasLoops(const loop::Block& block) {
  bool found = false;
  loop::forEachStmt(block, [&](const Stmt& stmt) {
    found |= stmt.kind == Stmt::Kind::For || stmt.kind == Stmt::Kind::While;
  });
  return found;
}

/// What libm takes several times longer over than float64 vectors do, where those are as precise.
bool isSlowInLibm(const Scalar& value) {
  return value.dtype().isFloat() && value.op() == (value.dtype().bits == 64 ? Opcode::Tanh : Opcode::Rem);
}

/// The condition of a choice between indices that depends on open extents alone, and that can save each
/// element a division; or null.
Scalar findCostlyChoice(const loop::Map& map) {
  Scalar found;
  forEachNode(map.store->value, [&](const Scalar& part) {
    if (part.op() != Opcode::Select || part.dtype() != kInt64 || !containsOp(part, Opcode::FloorMod)) return;
    const Scalar& condition = part.operand(0);
    if (isInvariant(condition, map.store->value, map.axes)) found = condition;
  });
  return found;
}

void scheduleNest(ScheduleBuilder& builder, const loop::Map& map) {
  if (const Scalar condition = findCostlyChoice(map); !condition.isNull()) {
    const auto scheduleWhere = [&](bool holds) {
      Stmt store = *map.store;
      store.value = substitute(store.value, Index{condition}, Index{holds});
      scheduleNest(builder, {map.axes, map.extents, &store});
    };
    return builder.vary(condition, [&] { scheduleWhere(true); }, [&] { scheduleWhere(false); });
  }
  const Nest nest = makeNest(map, builder.simplifier);
  const auto untiled = [&] {
    // The narrow groups of a convolution share vectors.
    const bool isNarrow =
        !nest.axes.empty() && estimate(nest.axes.back().extent) < tuning::kShortAxis && findContraction(nest);
    builder.remarks.chose(
        scheduleMap(builder, isNarrow ? makeNest(map, builder.simplifier, LastAxis::KeptLong) : nest));
  };
  if (!scheduleContraction(builder, nest, untiled)) untiled();
}

void scheduleBlock(ScheduleBuilder& builder, const loop::Block& block);

/// Independent loops around other statements, as irregular operators have.
void scheduleIndependent(ScheduleBuilder& builder, const Stmt& outermost) {
  Axes axes;
  const Stmt* last = &outermost;
  for (;; last = &last->body.front()) {
    axes.push_back({last->var, last->value});
    const Stmt* next = last->body.size() == 1 ? &last->body.front() : nullptr;
    if (!next || next->kind != Stmt::Kind::For || next->loop != loop::LoopKind::Independent ||
        next->value.node())
      break;
  }
  builder.remarks.chose("plain loops, whose outer rounds are independent");
  builder.spread(extentsOf(axes),
                 hasLoops(last->body) ? tuning::kCyclesOfInnerLoops : tuning::kCyclesOfStatements,
                 [&](const Index& at) {
                   loop::Rewriter place;
                   place.replace(varsOf(axes), at);
                   scheduleBlock(builder, place(last->body));
                 });
}

void scheduleBlock(ScheduleBuilder& builder, const loop::Block& block) {
  for (const Stmt& stmt : block) {
    const std::optional<loop::Map> map = asMap(stmt);
    if (map && (!map->axes.empty() || containsOp(map->store->value, Opcode::Reduce))) {
      if (product(map->extents).is(0)) continue;
      scheduleNest(builder, *map);
    } else if (stmt.kind == Stmt::Kind::For && stmt.loop == loop::LoopKind::Independent) {
      scheduleIndependent(builder, stmt);
    } else {
      // Threads are not worth waking for each round of a serial loop.
      std::optional<ScheduleBuilder::SerialScope> serial;
      if (stmt.kind != Stmt::Kind::If) serial.emplace(builder);
      const auto scheduled = [&](const loop::Block& inner) {
        return builder.capture([&] { scheduleBlock(builder, inner); });
      };
      builder.append(withBodies(stmt, scheduled(stmt.body), scheduled(stmt.otherwise)));
    }
  }
}

}  // namespace

void scheduleForCpu(LoweredGraph& graph, const ScheduleContext& context) {
  loop::Block scheduled;
  ScheduleBuilder builder(scheduled, context);
  builder.simplifier.bindExtents(graph.kernel);
  const auto scheduleAll = [&](const loop::Block& block) { scheduleBlock(builder, block); };
  if (!context.techniques.bands || !scheduleInBands(builder, graph.kernel, scheduleAll))
    scheduleAll(graph.kernel.body);
  graph.kernel.body = std::move(scheduled);
  refreshParams(graph);
}

void finishForCpu(loop::Kernel& kernel, const CpuTarget& cpu) {
  loop::Simplifier simplifier;
  simplifier.bindExtents(kernel);
  const bool fusesMultiplyAdd = cpu.has("fma") || cpu.has("neon");
  loop::Rewriter expand([&](const Scalar& /*before*/, const Scalar& part) {
    return fusesMultiplyAdd && isSlowInLibm(part) ? expandInFloat64(part) : expandMath(part);
  });
  kernel.body = expand(simplifier(loop::expandReductions(kernel.body)));
}

}  // namespace baton::schedule
