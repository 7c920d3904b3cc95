#include "compiler/schedule/gpu/product_choice.h"

#include <algorithm>

#include "compiler/schedule/gpu/cost_model.h"
#include "compiler/schedule/gpu/matrix.h"
#include "compiler/schedule/gpu/row_choice.h"
#include "compiler/schedule/gpu/tiling_ranges.h"
#include "compiler/schedule/gpu/variants.h"
#include "core/support/strings.h"

namespace baton::gpu {
namespace {

bool scheduleFixed(Grid& grid, const Nest& nest, const MatrixProduct& product) {
  const std::vector<Tiling> tilings = rankTilings(grid.target, product);
  if (tilings.empty()) return false;
  launchProduct(grid, nest, product, chooseTiling(grid.target, product, tilings));
  return true;
}

/// The nest, reading the weights that were packed for tiles, so that the program holds them only once.
Nest withPackedWeights(Grid& grid, Nest nest, const MatrixProduct& product) {
  if (!product.left.isConstant && !product.right.isConstant) return nest;
  // Packed weights are padded, so the other operand has the true depth.
  const Axes& depth = (product.left.isConstant ? product.right : product.left).depth;
  const Scalar total = loop::sum({grid.sizeOf(depth)}, [&](const Index& step) {
    const auto factor = [&](const Operand& operand) {
      return cast(product.sumType(), Point().at(operand.depth, step[0])(operand.value));
    };
    return factor(product.left) * factor(product.right);
  });
  nest.value = grid.simplifier(Point().with(product.reduction, total)(nest.value));
  return nest;
}

/// The blocks of quantised weights also cut the depth into several axes, but the data runs on through those.
bool readsWindow(Grid& grid, const Operand& operand) {
  const Axes& depth = operand.depth;
  for (size_t i = 1; i < depth.size() && !operand.isConstant; ++i) {
    if (!schedule::dependsOnSum(operand.value, depth[i - 1].var, depth[i].extent, depth[i].var,
                                grid.simplifier))
      return true;
  }
  return false;
}

/// A matrix times a few vectors, as in a decoder's steps, is computed as it would be at that fixed size.
Variant thinVariant(Grid& grid, const Nest& nest, const MatrixProduct& product, const LeadingSize& leading) {
  constexpr int64_t kMost = tuning::kThinnestProduct - 1;
  // A window's input is hardly ever so small.
  const bool isWindow = readsWindow(grid, product.left) || readsWindow(grid, product.right);
  const bool canBeThin = leading.isSide && !isWindow && grid.plannedSize(leading.extent, 1) <= kMost;
  return {canBeThin && leading.extent <= kMost, strFormat("up to {} {}", kMost, leading.unit), [&] {
            const Nest thin =
                withBounds(grid, withPackedWeights(grid, nest, product), leading.extent, {0, kMost});
            scheduleFewRows(grid, thin);
          }};
}

/// Open extents along memory rule out wide accesses and asynchronous copies, which large products need.
Variant alignedVariant(Grid& grid, const Nest& nest, const MatrixProduct& product, const TilingRange& range) {
  const int lanes = std::min(std::max(vectorLanes(product.operandType()), vectorLanes(nest.target.dtype())),
                             tuning::kMostLanes);
  Index extents;
  Scalar condition = true;
  for (const Scalar& extent : {product.left.depth.back().extent, nest.axes.back().extent}) {
    if (!canAlign(grid, extent) || grid.divides(lanes, extent)) continue;
    extents.push_back(extent);
    condition = condition && extent % lanes == 0;
  }
  const bool hasWeights = product.left.isConstant || product.right.isConstant;
  return {!extents.empty() && !hasWeights && condition, "whole vectors", [&, extents, lanes] {
            Nest aligned = nest;
            for (const Scalar& extent : extents) aligned = withMultiple(grid, aligned, extent, lanes);
            std::optional<MatrixProduct> wide = findMatrixProduct(grid, aligned);
            if (!wide) return launchProduct(grid, nest, product, range.tiling);
            wide->size = range.typical;
            const Splitting splitting = range.tiling.splits > 1 ? Splitting::Allowed : Splitting::Forbidden;
            launchProduct(grid, aligned, *wide, fastestTiling(grid.target, *wide, splitting).value());
          }};
}

bool scheduleOpen(Grid& grid, const Nest& nest, const MatrixProduct& product,
                  const schedule::Techniques& techniques) {
  const std::vector<TilingRange> ranges = chooseTilingRanges(grid, product);
  if (ranges.empty()) return false;
  const LeadingSize leading = LeadingSize::of(product.extents);
  std::vector<Variant> variants;
  if (techniques.rowReduction) variants.push_back(thinVariant(grid, nest, product, leading));
  for (const TilingRange& range : ranges) {
    const auto launch = [&] { launchProduct(grid, nest, product, range.tiling); };
    if (&range != &ranges.back()) {
      variants.push_back(
          {leading.extent <= range.most, strFormat("up to {} {}", range.most, leading.unit), launch});
    } else {
      variants.push_back(alignedVariant(grid, nest, product, range));
      variants.push_back({true, "other sizes", launch});
    }
  }
  scheduleVariants(grid, variants);
  return true;
}

}  // namespace

bool scheduleMatrixProduct(Grid& grid, const Nest& nest, const schedule::Techniques& techniques) {
  const std::optional<MatrixProduct> product = findMatrixProduct(grid, nest);
  if (!product) return false;
  const bool fits = product->extents.isStatic() ? scheduleFixed(grid, nest, *product)
                                                : scheduleOpen(grid, nest, *product, techniques);
  return fits || grid.remarks.declined("a tiled product", "no tile fits in shared memory");
}

}  // namespace baton::gpu
