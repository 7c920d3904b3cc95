#include "compiler/schedule/cpu/schedule.h"

#include "compiler/schedule/contraction.h"
#include "compiler/schedule/cpu/bands.h"
#include "compiler/schedule/cpu/contract.h"
#include "compiler/schedule/cpu/map.h"
#include "compiler/schedule/math/expand.h"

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

void scheduleNest(Emitter& emitter, const loop::Map& map) {
  constexpr int64_t kFewLanes = 4;
  Nest nest = makeNest(map, emitter.simplifier);
  if (scheduleContraction(emitter, nest)) return;
  // The narrow groups of a convolution share vectors.
  if (!nest.axes.empty() && estimate(nest.axes.back().extent) < kFewLanes && findContraction(nest))
    nest = makeNest(map, emitter.simplifier, /*seeksContraction=*/false);
  scheduleMap(emitter, nest);
}

void scheduleBlock(Emitter& emitter, const loop::Block& block);

/// Independent loops around other statements, as irregular operators have.
void scheduleIndependent(Emitter& emitter, const Stmt& outermost) {
  Axes axes;
  const Stmt* last = &outermost;
  for (;; last = &last->body.front()) {
    axes.push_back({last->var, last->value});
    const Stmt* next = last->body.size() == 1 ? &last->body.front() : nullptr;
    if (!next || next->kind != Stmt::Kind::For || next->loop != loop::LoopKind::Independent ||
        next->value.node())
      break;
  }
  constexpr double kWorkOfInnerLoops = 1000, kWorkOfStatements = 10;
  emitter.spread(extentsOf(axes), hasLoops(last->body) ? kWorkOfInnerLoops : kWorkOfStatements,
                 [&](const Index& at) {
                   loop::Rewriter place;
                   place.replace(varsOf(axes), at);
                   scheduleBlock(emitter, place(last->body));
                 });
}

void scheduleBlock(Emitter& emitter, const loop::Block& block) {
  for (const Stmt& stmt : block) {
    const std::optional<loop::Map> map = asMap(stmt);
    if (map && (!map->axes.empty() || containsOp(map->store->value, Opcode::Reduce))) {
      if (product(map->extents).is(0)) continue;
      scheduleNest(emitter, *map);
    } else if (stmt.kind == Stmt::Kind::For && stmt.loop == loop::LoopKind::Independent) {
      scheduleIndependent(emitter, stmt);
    } else {
      // Threads are not worth waking for each round of a serial loop.
      const Emitter::SerialScope serial(emitter, stmt.kind != Stmt::Kind::If);
      const auto scheduled = [&](const loop::Block& inner) {
        return emitter.capture([&] { scheduleBlock(emitter, inner); });
      };
      emitter.append(withBodies(stmt, scheduled(stmt.body), scheduled(stmt.otherwise)));
    }
  }
}

}  // namespace

void scheduleForCpu(LoweredGraph& graph, const CompileOptions& options) {
  loop::Block scheduled;
  Emitter emitter(scheduled, options);
  emitter.simplifier.bindExtents(graph.kernel);
  const auto scheduleAll = [&](const loop::Block& block) { scheduleBlock(emitter, block); };
  if (options.optLevel < 3 || !scheduleInBands(emitter, graph.kernel, scheduleAll))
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
