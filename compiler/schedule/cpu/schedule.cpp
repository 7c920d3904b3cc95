#include "compiler/schedule/cpu/schedule.h"

#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/common/math/expand.h"
#include "compiler/schedule/common/math/float32.h"
#include "compiler/schedule/cpu/attention.h"
#include "compiler/schedule/cpu/bands.h"
#include "compiler/schedule/cpu/contract.h"
#include "compiler/schedule/cpu/dot.h"
#include "compiler/schedule/cpu/index_tables.h"
#include "compiler/schedule/cpu/lookups.h"
#include "compiler/schedule/cpu/map.h"
#include "compiler/schedule/cpu/running_extremes.h"
#include "compiler/schedule/cpu/table_math.h"
#include "compiler/schedule/cpu/tuning.h"
#include "compiler/schedule/cpu/whole_reductions.h"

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

/// A value that is saturated to a byte and widened again within one kernel need not be narrowed at all. Null
/// for any other.
Scalar withoutNarrowing(const Scalar& value) {
  if (value.op() != Opcode::Cast || value.operand(0).op() != Opcode::Cast) return {};
  const Scalar &narrow = value.operand(0), &wide = narrow.operand(0);
  const bool isLossless = wide.dtype() == value.dtype() && wide.dtype().element() == kInt32 &&
                          narrow.dtype().isInteger() && narrow.dtype().bits < 32 &&
                          fits(rangeOf(wide), narrow.dtype().element());
  return isLossless ? wide : Scalar();
}

/// A part of a nest's value, and what it comes to if a condition on the open extents holds.
struct Shortcut {
  Scalar part, condition, simpler;
};

/// A choice between indices that depends on open extents alone, or an index that wraps round at most once.
/// Either can save each element a division.
std::optional<Shortcut> findShortcut(const loop::Map& map, loop::Simplifier& simplifier) {
  const Scalar& value = map.store->value;
  std::optional<Shortcut> choice, wrap;
  forEachNode(value, [&](const Scalar& part) {
    if (part.dtype() != kInt64) return;
    if (part.op() == Opcode::Select && containsOp(part, Opcode::FloorMod) &&
        isInvariant(part.operand(0), value, map.axes))
      choice = {part.operand(0), part.operand(0), true};
    if (part.op() != Opcode::FloorMod || map.axes.empty() || containsOp(part, Opcode::Load)) return;
    const Scalar &index = part.operand(0), &period = part.operand(1), &last = map.axes.back();
    const Scalar first = simplifier(substitute(index, Index{last}, Index{0}));
    if (!simplifier(index - first - last).is(0) || !isInvariant(first + period, value, map.axes)) return;
    wrap = {part, first >= -period && first + map.extents.back() <= 2 * period,
            select(index < 0, index + period, select(index < period, index, index - period))};
  });
  return choice ? choice : wrap;
}

void scheduleAsItIs(ScheduleBuilder& builder, const loop::Map& given) {
  Stmt store = *given.store;
  if (!given.axes.empty()) store.value = tabulateByteFunctions(builder, store.value);
  const loop::Map map{given.axes, given.extents, &store};
  Nest nest = makeNest(map, builder.simplifier);
  if (nest.axes.empty() && nest.predicate.is(1)) nest.value = shareOutReductions(builder, nest.value);
  nest.value = tabulateIndices(builder, nest);
  const auto untiled = [&] {
    // The narrow groups of a convolution share vectors.
    const bool isNarrow =
        !nest.axes.empty() && estimate(nest.axes.back().extent) < tuning::kShortAxis && findContraction(nest);
    builder.remarks.chose(
        scheduleMap(builder, isNarrow ? makeNest(map, builder.simplifier, LastAxis::KeptLong) : nest));
  };
  if (!scheduleContraction(builder, nest, untiled)) untiled();
}

void scheduleNest(ScheduleBuilder& builder, const loop::Map& map) {
  const std::optional<Shortcut> shortcut = findShortcut(map, builder.simplifier);
  if (!shortcut) return scheduleAsItIs(builder, map);
  const auto scheduleWith = [&](const Scalar& replacement) {
    Stmt store = *map.store;
    store.value = substitute(store.value, Index{shortcut->part}, Index{replacement});
    scheduleNest(builder, {map.axes, map.extents, &store});
  };
  const bool isChoice = shortcut->part.dtype() == kBool;
  builder.vary(
      shortcut->condition, [&] { scheduleWith(shortcut->simpler); },
      [&] { isChoice ? scheduleWith(false) : scheduleAsItIs(builder, map); });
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

/// Gives a loop a variable whose range the simplifier knows, so that it can undo the reshapes within.
Stmt withKnownRange(const Stmt& stmt, loop::Simplifier& simplifier) {
  if (stmt.kind != Stmt::Kind::For || stmt.var.dtype() != kInt64 || containsOp(stmt.value, Opcode::Load) ||
      containsOp(stmt.value, Opcode::Check))
    return stmt;
  const Scalar var = simplifier.freshVar(stmt.var.node()->name, stmt.value);
  loop::Rewriter rename;
  rename.replace(stmt.var, var);
  Stmt renamed = withBodies(stmt, rename(stmt.body), {});
  renamed.var = var;
  return renamed;
}

void scheduleBlock(ScheduleBuilder& builder, const loop::Block& block) {
  for (const Stmt& stmt : block) {
    const std::optional<loop::Map> map = asMap(stmt);
    if (map && (!map->axes.empty() || containsOp(map->store->value, Opcode::Reduce))) {
      if (product(map->extents).is(0)) continue;
      Stmt store = *map->store;
      store.value = progressionsAsFormulas(store.value);
      scheduleNest(builder, {map->axes, map->extents, &store});
    } else if (stmt.kind == Stmt::Kind::For && stmt.loop == loop::LoopKind::Independent) {
      scheduleIndependent(builder, stmt);
    } else {
      // Threads are not worth waking for each round of a serial loop, unless it is a recurrent layer's.
      bool contracts = false;
      forEachNode(stmt.body, [&](const Scalar& part) { contracts |= isProductSum(part); });
      std::optional<ScheduleBuilder::SerialScope> serial;
      if (stmt.kind != Stmt::Kind::If && !contracts) serial.emplace(builder);
      const auto scheduled = [&](const loop::Block& inner) {
        return builder.capture([&] { scheduleBlock(builder, inner); });
      };
      const Stmt known = withKnownRange(stmt, builder.simplifier);
      builder.append(withBodies(known, scheduled(known.body), scheduled(known.otherwise)));
    }
  }
}

}  // namespace

void scheduleForCpu(LoweredGraph& graph, const ScheduleContext& context) {
  loop::Block scheduled;
  ScheduleBuilder builder(scheduled, context);
  builder.simplifier.bindExtents(graph.kernel);
  const RunningExtremes extremes(graph.kernel, builder.cpu);
  const auto scheduleAll = [&](const loop::Block& block) { scheduleBlock(builder, block); };
  const bool isScheduled = (context.techniques.attention && scheduleAttention(builder, graph.kernel)) ||
                           (context.techniques.bands && scheduleInBands(builder, graph.kernel, scheduleAll));
  if (!isScheduled) scheduleAll(graph.kernel.body);
  if (!extremes.isEmpty()) builder.remarks.chose("to find the range of its result while storing it");
  graph.kernel.body = std::move(scheduled);
  extremes.weaveInto(graph.kernel);
  refreshParams(graph);
}

void finishForCpu(loop::Kernel& kernel, const CpuTarget& cpu) {
  loop::Simplifier simplifier;
  simplifier.bindExtents(kernel);
  const bool fusesMultiplyAdd = cpu.has("fma") || cpu.has("neon");
  loop::Rewriter expand([&](const Scalar& /*before*/, const Scalar& part) {
    if (part.dtype() == kFloat32.withLanes(16) && cpu.has("avx512f")) {
      if (part.op() == Opcode::Exp) return float32::exponentialWithAvx512(part.operand(0));
      if (part.op() == Opcode::Erf) return errorFunctionByTable(part.operand(0));
    }
    if (Scalar wide = withoutNarrowing(part); !wide.isNull()) return wide;
    if (Scalar permuted = gatherByPermuting(part, cpu); !permuted.isNull()) return permuted;
    return fusesMultiplyAdd && isSlowInLibm(part) ? expandInFloat64(part) : expandMath(part);
  });
  kernel.body = expand(simplifier(loop::expandReductions(kernel.body)));
}

}  // namespace baton::schedule
