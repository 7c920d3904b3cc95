#include "compiler/schedule/gpu/schedule.h"

#include "compiler/schedule/gpu/attention.h"
#include "compiler/schedule/gpu/elementwise.h"
#include "compiler/schedule/gpu/product_choice.h"
#include "compiler/schedule/gpu/row_choice.h"

namespace baton::gpu {
namespace {

void scheduleNest(Grid& grid, const Nest& nest, const schedule::Techniques& techniques) {
  const auto isEmpty = [](const Axis& axis) { return axis.extent.is(0); };
  if (std::any_of(nest.axes.begin(), nest.axes.end(), isEmpty) || nest.predicate.is(0)) return;
  if (techniques.tiledProduct && scheduleMatrixProduct(grid, nest, techniques)) return;
  if (techniques.rowReduction && scheduleRows(grid, nest)) return;
  scheduleElementwise(grid, nest);
}

void scheduleEach(Grid& grid, const Block& block, const schedule::Techniques& techniques) {
  for (const Stmt& stmt : block) {
    if (const std::optional<loop::Map> map = asMap(stmt)) {
      scheduleNest(grid, makeNest(*map, grid.simplifier), techniques);
    } else if (stmt.kind == Stmt::Kind::For) {
      grid.chose("plain loops, with a thread for each outer round");
      scheduleLoops(grid, stmt);
    } else {
      grid.builder.append(stmt);
    }
  }
}

/// The host evaluates the variables at the top of a kernel for the sake of shapes; threads do so again.
Block withVariablesInlined(const Block& block) {
  loop::Rewriter inliner;
  Block result;
  for (const Stmt& stmt : block) {
    if (stmt.kind == Stmt::Kind::Let) inliner.replace(stmt.var, inliner(stmt.value));
    const bool isDeclaration = stmt.kind == Stmt::Kind::Let || stmt.kind == Stmt::Kind::Allocate;
    result.push_back(isDeclaration ? stmt : inliner(Block{stmt}).front());
  }
  return result;
}

/// Each reference to a buffer whose extents use those variables has one position, which needs no shape.
Block withFlatPositions(Block block) {
  loop::Rewriter flatten([](const Scalar& /*before*/, const Scalar& part) {
    if (part.op() != Opcode::Load || part.node()->buffer.isStatic()) return part;
    const Index index(part.operands().begin(), part.operands().end() - 1);
    return withOperands(part, {part.node()->buffer.position(index), part.operands().back()});
  });
  const std::function<void(Block&)> flattenStores = [&](Block& inner) {
    for (Stmt& stmt : inner) {
      if (stmt.kind == Stmt::Kind::Store && !stmt.buffer.isStatic())
        stmt.index = {stmt.buffer.position(stmt.index)};
      flattenStores(stmt.body);
      flattenStores(stmt.otherwise);
    }
  };
  flattenStores(block);
  return flatten(block);
}

}  // namespace

void scheduleForGpu(LoweredGraph& graph, const schedule::ScheduleContext& context) {
  loop::Kernel& kernel = graph.kernel;
  Block scheduled;
  Builder builder(scheduled);
  loop::Simplifier simplifier;
  simplifier.bindExtents(kernel);
  Grid grid{Target::of(context.options), builder, simplifier, context.remarks};
  for (const Buffer& param : kernel.params)
    loop::forEachNode(param.shape(), [&](const Scalar& extent) { grid.extents.insert(extent.node()); });

  const Block body = withVariablesInlined(withFlatPositions(kernel.body));
  std::vector<Variant> variants;
  if (context.techniques.attention) variants = attentionVariants(grid, kernel, body);
  // What only the separate launches need becomes part of their variant, so that attention goes without it.
  Block separate;
  for (const Stmt& stmt : body) {
    const bool isCommon =
        stmt.kind == Stmt::Kind::Let || stmt.kind == Stmt::Kind::Evaluate ||
        (stmt.kind == Stmt::Kind::Allocate && std::ranges::count(kernel.results, stmt.buffer) > 0);
    (isCommon && !variants.empty() ? scheduled : separate).push_back(stmt);
  }
  variants.push_back({true, "separate launches", [&] { scheduleEach(grid, separate, context.techniques); }});
  scheduleVariants(grid, variants);
  kernel.body = withTemporariesHoisted(scheduled);
  refreshParams(graph);
}

}  // namespace baton::gpu
