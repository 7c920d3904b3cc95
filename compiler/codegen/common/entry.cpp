#include "compiler/codegen/common/entry.h"

#include <algorithm>

#include "compiler/codegen/common/narrow.h"
#include "compiler/schedule/common/nest.h"

namespace baton::gpu {
namespace {

using loop::LoopKind;

/// Each check becomes a store ahead of its statement.
Block lowerChecks(const Block& block, CheckTable& table) {
  Block result;
  Builder builder(result);
  for (const Stmt& original : block) {
    loop::Rewriter strip([&](const Scalar& /*before*/, const Scalar& value) {
      if (value.op() != Opcode::Check) return value;
      const std::span<const Scalar> shown = value.operands().subspan(2);
      builder.ifThen(!value.operand(0), [&] {
        builder.store(table.status, {0}, checkNumber(*value.node(), table.checks));
        for (size_t i = 0; i < std::min<size_t>(shown.size(), kBatonMostShownOnDevice); ++i)
          builder.store(table.status, {1 + i}, shown[i]);
      });
      return value.operand(1);
    });
    Stmt stmt =
        withBodies(original, lowerChecks(original.body, table), lowerChecks(original.otherwise, table));
    stmt.index = strip(stmt.index);
    stmt.predicate = strip(stmt.predicate);
    stmt.value = strip(stmt.value);
    if (stmt.kind == Stmt::Kind::Store) stmt.index = {stmt.buffer.position(stmt.index)};
    builder.append(std::move(stmt));
  }
  return result;
}

/// Gives a load one position. If it is masked it reads the buffer's first element instead, so that loads stay
/// free of branches and can all be under way at once.
Scalar unmasked(const Scalar& /*before*/, const Scalar& value) {
  if (value.op() != Opcode::Load) return value;
  const Scalar& wanted = value.operands().back();
  const Scalar position =
      value.node()->buffer.position({value.operands().begin(), value.operands().end() - 1});
  const Scalar loaded = loop::withOperands(value, {select(wanted, position, 0), true});
  return select(wanted, loaded, Scalar::ofInteger(value.dtype(), 0));
}

void branchAroundStores(Block& block) {
  for (Stmt& stmt : block) {
    branchAroundStores(stmt.body);
    branchAroundStores(stmt.otherwise);
    if (stmt.kind != Stmt::Kind::Store || stmt.predicate.is(1)) continue;
    const Scalar condition = std::exchange(stmt.predicate, true);
    stmt = {.kind = Stmt::Kind::If, .value = condition, .body = {stmt}};
  }
}

/// Notes the fixed extents of the loops over the grid, and gives their body.
Block leaveGrid(Block block, Entry& entry) {
  Block result;
  while (block.size() == 1 && block[0].kind == Stmt::Kind::For && block[0].loop >= LoopKind::BlockX) {
    Stmt grid = std::move(block[0]);
    const int axis = grid.loop == LoopKind::BlockY ? 1 : 0;
    const bool isThread = grid.loop == LoopKind::ThreadX;
    if (isThread) entry.threads = grid.value.integer();
    if (axis == 1) entry.splits = grid.value.integer();
    const Scalar id =
        isThread ? call(Primitive::ThreadIndex, kInt32) : call(Primitive::BlockIndex, kInt32, {axis});
    result.push_back({.kind = Stmt::Kind::Let, .var = grid.var, .value = cast(kInt64, id)});
    block = std::move(grid.body);
  }
  std::move(block.begin(), block.end(), std::back_inserter(result));
  return result;
}

void placeSharedBuffers(const Block& block, int64_t offset, Entry& entry) {
  for (const Stmt& stmt : block) {
    if (stmt.kind == Stmt::Kind::Allocate && stmt.buffer.scope() == Scope::Shared) {
      offset = schedule::ceilingOf(offset, kSharedAlignment) * kSharedAlignment;
      entry.sharedOffsets[stmt.buffer.node()] = offset;
      offset += stmt.buffer.size().integer() * stmt.buffer.dtype().bytes();
      entry.sharedBytes = std::max(entry.sharedBytes, offset);
    }
    placeSharedBuffers(stmt.body, offset, entry);
    placeSharedBuffers(stmt.otherwise, offset, entry);
  }
}

void findArguments(Entry& entry) {
  PointerSet seen;
  const auto note = [&](const Buffer& buffer) {
    if (buffer && buffer.scope() == Scope::Global && seen.insert(buffer.node()))
      entry.buffers.push_back(buffer);
  };
  loop::forEachStmt(entry.body, [&](const Stmt& stmt) {
    if (stmt.var.node()) seen.insert(stmt.var.node());
  });
  loop::forEachNode(entry.body, [&](const Scalar& part) {
    note(part.node()->buffer);
    if (part.op() == Opcode::Var && seen.insert(part.node())) entry.extents.push_back(part);
  });
  loop::forEachStmt(entry.body, [&](const Stmt& stmt) { note(stmt.buffer); });
}

void findLaunches(const Stmt& stmt, const Scalar& condition, std::vector<Launch>& found) {
  if (stmt.kind == Stmt::Kind::For && stmt.loop == LoopKind::BlockX)
    found.push_back({&stmt, select(condition, stmt.value, 0)});
  if (stmt.kind != Stmt::Kind::If) return;
  const Scalar taken = condition && stmt.value, skipped = condition && !stmt.value;
  for (const Stmt& inner : stmt.body) findLaunches(inner, taken, found);
  for (const Stmt& inner : stmt.otherwise) findLaunches(inner, skipped, found);
}

}  // namespace

std::vector<Launch> launchesIn(const Stmt& stmt) {
  std::vector<Launch> found;
  findLaunches(stmt, true, found);
  return found;
}

Entry makeEntry(const Stmt& launch, const loop::Kernel& kernel, std::string name, CheckTable& table) {
  Entry entry{.name = std::move(name)};
  loop::Simplifier simplifier;
  simplifier.bindExtents(kernel);
  Block block = simplifier(lowerChecks(loop::expandReductions({launch}), table));
  block = narrowIndices(loop::Rewriter(unmasked)(block), simplifier);
  branchAroundStores(block);
  entry.body = leaveGrid(std::move(block), entry);
  placeSharedBuffers(entry.body, 0, entry);
  findArguments(entry);
  return entry;
}

}  // namespace baton::gpu
