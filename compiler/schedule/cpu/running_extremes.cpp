#include "compiler/schedule/cpu/running_extremes.h"

#include <utility>

namespace baton::schedule {

using loop::Stmt;

RunningExtremes::RunningExtremes(loop::Kernel& kernel, const CpuTarget& cpu)
    : lanes_(cpu.vectorBytes / static_cast<int>(kFloat32.bytes())) {
  if (kernel.results.size() < 2) return;
  source_ = kernel.results.front();
  // Each is declared and then stored.
  for (loop::Block& body = kernel.body; body.size() > 2; body.resize(body.size() - 2)) {
    const Stmt &declaration = body.end()[-2], &store = body.back();
    const bool isScalar = store.kind == Stmt::Kind::Store && store.index.empty() && store.predicate.is(1) &&
                          declaration.kind == Stmt::Kind::Allocate && declaration.buffer == store.buffer;
    const std::optional<Extreme> extreme = isScalar ? Extreme::of(store.value) : std::nullopt;
    if (!extreme || extreme->source != source_ || store.buffer != kernel.results.back() ||
        !storesEachOnce(kernel, source_))
      break;
    wanted_.insert(wanted_.begin(), {*extreme, store.buffer});
    kernel.results.pop_back();
  }
}

void RunningExtremes::weaveInto(loop::Kernel& kernel) const {
  if (isEmpty()) return;
  const loop::Block scheduled = std::exchange(kernel.body, {});
  loop::Builder builder(kernel.body);
  for (const Wanted& wanted : wanted_) {
    builder.append({.kind = Stmt::Kind::Allocate, .buffer = wanted.result});
    kernel.results.push_back(wanted.result);
  }
  const Cells cells = makeCells(builder);
  weave(builder, scheduled, cells);
  for (size_t i = 0; i < wanted_.size(); ++i) builder.set(wanted_[i].result, totalOf(cells, i));
}

RunningExtremes::Cells RunningExtremes::makeCells(loop::Builder& builder) const {
  const DType vector = kFloat32.withLanes(lanes_);
  Cells cells{.squares = builder.cell(Scalar::ofReal(vector, 0), "squares")};
  for (const Wanted& wanted : wanted_)
    cells.extremes.push_back(builder.cell(identityOf(wanted.extreme.combiner, vector), "extreme"));
  return cells;
}

/// Notes some terms for one of the extremes. Those for the first are also searched for NaNs.
void RunningExtremes::take(loop::Builder& builder, const Cells& cells, size_t wanted, const Scalar& value,
                           const Scalar& exists) const {
  const Extreme& extreme = wanted_[wanted].extreme;
  Scalar term = select(exists, value, identityOf(extreme.combiner, kFloat32));
  if (term.lanes() != lanes_) term = horizontal(extreme.combiner, term);
  const Buffer& cell = cells.extremes[wanted];
  builder.set(cell, select(extreme.combiner == Opcode::Min ? term < cell() : term > cell(), term, cell()));
  if (wanted == 0) builder.set(cells.squares, fma(term, term, cells.squares()));
}

Scalar RunningExtremes::totalOf(const Cells& cells, size_t wanted) const {
  const Scalar squares = cells.squares();
  return horizontal(wanted_[wanted].extreme.combiner,
                    select(isNan(squares), squares, cells.extremes[wanted]()));
}

void RunningExtremes::weave(loop::Builder& builder, const loop::Block& block, const Cells& cells) const {
  for (const Stmt& stmt : block) {
    bool writes = false;
    loop::forEachStmt({&stmt, 1}, [&](const Stmt& inner) {
      writes |= inner.kind == Stmt::Kind::Store && inner.buffer == source_;
    });
    if (!writes) {
      builder.append(stmt);
    } else if (stmt.kind == Stmt::Kind::Store) {
      weaveStore(builder, stmt, cells);
    } else if (stmt.kind == Stmt::Kind::For && stmt.loop == loop::LoopKind::Parallel) {
      weaveTasks(builder, stmt, cells);
    } else {
      const auto woven = [&](const loop::Block& inner) {
        return builder.capture([&] { weave(builder, inner, cells); });
      };
      builder.append(withBodies(stmt, woven(stmt.body), woven(stmt.otherwise)));
    }
  }
}

void RunningExtremes::weaveStore(loop::Builder& builder, Stmt store, const Cells& cells) const {
  store.value = builder.let(store.value);
  for (size_t i = 0; i < wanted_.size(); ++i)
    take(builder, cells, i, wanted_[i].extreme.termFor(store.value), store.predicate);
  builder.append(std::move(store));
}

/// Each task leaves one number for each extreme, which keeps what passes between the cores small.
void RunningExtremes::weaveTasks(loop::Builder& builder, const Stmt& tasks, const Cells& cells) const {
  std::vector<Buffer> parts;
  for (const Wanted& wanted : wanted_)
    parts.push_back(builder.allocate({tasks.value}, wanted.result.dtype(), "parts"));
  const loop::Block body = builder.capture([&] {
    const Cells own = makeCells(builder);
    weave(builder, tasks.body, own);
    for (size_t i = 0; i < parts.size(); ++i) builder.store(parts[i], {tasks.var}, totalOf(own, i));
  });
  builder.append(withBodies(tasks, body, {}));
  builder.loop(ceilDiv(tasks.value, lanes_), [&](const Scalar& vector) {
    const Scalar exists = ramp(vector * lanes_, 1, lanes_) < tasks.value;
    for (size_t i = 0; i < parts.size(); ++i)
      take(builder, cells, i, parts[i].load({vector * lanes_}, lanes_, exists), exists);
  });
}

}  // namespace baton::schedule
