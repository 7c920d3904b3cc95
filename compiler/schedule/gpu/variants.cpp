#include "compiler/schedule/gpu/variants.h"

#include <numeric>

namespace baton::gpu {
namespace {

void branch(Grid& grid, std::span<const Variant> variants) {
  const Variant& first = variants.front();
  const auto scheduleFirst = [&] {
    grid.circumstances.push_back(first.sizes);
    first.schedule();
    grid.circumstances.pop_back();
  };
  if (variants.size() == 1) return scheduleFirst();
  grid.builder.ifThenElse(first.condition, scheduleFirst, [&] { branch(grid, variants.subspan(1)); });
}

/// Takes the declarations out of a variant, which runs where the condition holds.
void hoist(Block& variant, const Scalar& condition, Block& top, loop::Rewriter& rename) {
  for (Stmt& stmt : variant) {
    if (stmt.kind == Stmt::Kind::If) {
      hoist(stmt.body, condition && stmt.value, top, rename);
      hoist(stmt.otherwise, condition && !stmt.value, top, rename);
    } else if (stmt.kind == Stmt::Kind::Allocate) {
      // No position depends on the first extent.
      Index shape = stmt.buffer.shape();
      if (!shape.empty()) shape[0] = select(condition, shape[0], 0);
      const Buffer hoisted(stmt.buffer.name(), stmt.buffer.dtype(), shape);
      rename.replace(stmt.buffer, hoisted);
      top.push_back({.kind = Stmt::Kind::Allocate, .buffer = hoisted});
    }
  }
  std::erase_if(variant, [](const Stmt& stmt) { return stmt.kind == Stmt::Kind::Allocate; });
}

Nest withReplaced(Grid& grid, const Nest& nest, const Scalar& extent, const Scalar& equal) {
  loop::Rewriter rewrite;
  rewrite.replace(extent, equal);
  Axes axes;
  for (const Axis& axis : nest.axes) {
    const Scalar rewritten = grid.simplifier(rewrite(axis.extent));
    axes.push_back({grid.simplifier.freshVar(axis.var.node()->name, rewritten), rewritten});
    rewrite.replace(axis.var, axes.back().var);
  }
  const Index parts = grid.simplifier(rewrite(Index{nest.position, nest.value, nest.predicate}));
  return {std::move(axes), nest.target, parts[0], parts[1], parts[2]};
}

}  // namespace

void scheduleVariants(Grid& grid, std::span<const Variant> variants) {
  std::vector<Variant> reachable;
  for (const Variant& variant : variants) {
    const Scalar condition = grid.simplifier(variant.condition);
    if (condition.is(0) || !grid.isKnownToHost(condition)) continue;
    reachable.push_back({condition, variant.sizes, variant.schedule});
    if (condition.is(1)) break;
  }
  BATON_CHECK(!reachable.empty() && reachable.back().condition.is(1), "the last variant suits all sizes");
  reachable.size() == 1 ? reachable.front().schedule() : branch(grid, reachable);
}

Block withTemporariesHoisted(const Block& block) {
  Block result;
  for (const Stmt& stmt : block) {
    Block variants{stmt};
    if (stmt.kind == Stmt::Kind::If) {
      loop::Rewriter rename;
      const size_t before = result.size();
      hoist(variants, true, result, rename);
      if (result.size() > before) variants = rename(variants);
    }
    result.push_back(std::move(variants.front()));
  }
  return result;
}

bool canAlign(Grid& grid, const Scalar& extent) {
  // A sum is multiplied out in positions, where it can no longer be found.
  const bool isSum = extent.op() == Opcode::Add || extent.op() == Opcode::Sub;
  return !extent.isConstant() && !isSum && grid.isKnownToHost(extent);
}

Nest withMultiple(Grid& grid, const Nest& nest, const Scalar& extent, int64_t factor) {
  if (grid.divides(factor, extent)) return nest;
  // In a position, a constant factor stands apart from the rest of its extent.
  if (extent.op() == Opcode::Mul && extent.operand(1).isConstant()) {
    const int64_t missing = factor / std::gcd(factor, extent.operand(1).integer());
    return withMultiple(grid, nest, extent.operand(0), missing);
  }
  return withReplaced(grid, nest, extent, extent / factor * factor);
}

Nest withBounds(Grid& grid, const Nest& nest, const Scalar& extent, loop::Interval range) {
  const int width = grid.widthFor(extent, tuning::kMostLanes);
  const Scalar vectors = clamp(extent / width, range.low / width, range.high / width);
  return withReplaced(grid, nest, extent, vectors * width);
}

}  // namespace baton::gpu
