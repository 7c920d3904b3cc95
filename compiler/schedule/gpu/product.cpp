#include "compiler/schedule/gpu/product.h"

#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/common/decoding.h"
#include "compiler/schedule/gpu/access_vectorizer.h"

namespace baton::gpu {
namespace {

Axes joined(std::initializer_list<Axes> parts) {
  Axes all;
  for (const Axes& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// The value before it was widened.
Scalar narrowest(const Scalar& value) {
  const bool widens = value.op() == Opcode::Cast && value.operand(0).dtype().bits < value.dtype().bits;
  return widens ? value.operand(0) : value;
}

/// The type that tensor cores can multiply the factors in, or void.
DType tensorCoreType(const Target& target, const schedule::Contraction& contraction) {
  if (!target.isCuda() || contraction.reduction.dtype() != kFloat32) return kVoid;
  const DType type = narrowest(contraction.left).dtype();
  if (type == narrowest(contraction.right).dtype() &&
      (type == kFloat16 || (type == kBFloat16 && target.architecture >= 80)))
    return type;
  if (target.precision == Precision::BFloat16) return kBFloat16;
  return target.precision == Precision::TensorFloat32 ? kFloat32 : kVoid;
}

/// Lays the weights out with the depth last, padded with zeros to whole vectors.
void packWeights(Grid& grid, const Axes& batch, Operand& operand) {
  const Axes outer = joined({batch, operand.own});
  const int64_t count = grid.sizeOf(outer).integer(), depth = grid.sizeOf(operand.depth).integer();
  const int64_t lanes = vectorLanes(operand.value.dtype()), padded = ceilingOf(depth, lanes) * lanes;
  // Weights that are multiplied in a wider type are still stored in their own.
  const Scalar stored = narrowest(operand.value);
  Tensor table = schedule::computeConstant(joined({outer, operand.depth}), stored);
  if (padded != depth) {
    Tensor wider = Tensor::zeros(table.dtype(), {count, padded});
    table.reshaped({count, depth}).copyInto(wider.sliced(1, 0, depth));
    table = std::move(wider);
  }
  const Axis step{grid.simplifier.freshVar("k", padded), padded};
  const Scalar position = flatten(outer) * padded + step.var;
  operand.value = cast(operand.value.dtype(), Buffer(table, "packed").at({position}));
  operand.depth = {step};
}

Operand makeOperand(Grid& grid, const schedule::Contraction& contraction, const Scalar& factor,
                    const Axes& own, DType dtype) {
  Operand operand{cast(dtype, narrowest(factor).dtype() == dtype ? narrowest(factor) : factor), own,
                  contraction.depth};
  const Axes all = joined({contraction.batch, own, contraction.depth});
  operand.isConstant = schedule::isConstantOver(factor, varsOf(all)) && grid.sizeOf(all).isConstant();
  // Quantised weights stay as they are, and each thread decodes those that it stages.
  if (operand.isConstant && !schedule::expandsCodes(narrowest(operand.value), all))
    packWeights(grid, contraction.batch, operand);

  const int lanes = vectorLanes(dtype);
  const Scalar depth = grid.sizeOf(operand.depth);
  const Scalar vector = grid.simplifier.freshVar("k", ceilDiv(depth, lanes));
  Index values;
  for (int lane = 0; lane < lanes; ++lane)
    values.push_back(Point().at(operand.depth, vector * lanes + lane)(operand.value));
  operand.isCopied = grid.target.copiesAsync() && grid.divides(lanes, depth) &&
                     !AccessVectorizer(grid).asWideLoad(values).isNull();
  operand.isTransposed = !operand.isCopied && !grid.isContiguousAlong(operand.value, operand.depth.back()) &&
                         grid.isContiguousAlong(operand.value, own.back());
  return operand;
}

}  // namespace

std::optional<MatrixProduct> findMatrixProduct(Grid& grid, const Nest& nest) {
  std::optional<schedule::Contraction> found = schedule::findContraction(nest);
  if (!found || found->reduction.dtype().bits < 32) return std::nullopt;
  for (const Axes* axes : {&found->rows, &found->columns, &found->depth}) {
    const Scalar size = grid.sizeOf(*axes);
    if (grid.simplifier.bounds(size).high >= tuning::kThinnestProduct && !containsOp(size, Opcode::Load))
      continue;
    // A depthwise convolution has no columns, and was never a candidate.
    if (!found->columns.empty())
      grid.remarks.declined("a tiled product", "it has too few rows, columns or terms");
    return std::nullopt;
  }
  if (same(found->rows.back().var, nest.axes.back().var)) {
    std::swap(found->left, found->right);
    std::swap(found->rows, found->columns);
  }
  const DType coreType = tensorCoreType(grid.target, *found);
  const DType dtype = coreType.isVoid() ? found->reduction.dtype() : coreType;
  MatrixProduct product{.reduction = found->reduction,
                        .batch = found->batch,
                        .left = makeOperand(grid, *found, found->left, found->rows, dtype),
                        .right = makeOperand(grid, *found, found->right, found->columns, dtype),
                        .onTensorCores = !coreType.isVoid()};
  const ProductExtents& extents = product.extents = {.batch = grid.sizeOf(product.batch),
                                                     .rows = grid.sizeOf(product.left.own),
                                                     .columns = grid.sizeOf(product.right.own),
                                                     .depth = grid.sizeOf(product.left.depth)};
  product.size = {.batch = grid.plannedSize(extents.batch, 1),
                  .rows = grid.plannedSize(extents.rows, 1),
                  .columns = grid.plannedSize(extents.columns, 1),
                  .depth = grid.plannedSize(extents.depth, 1),
                  .greatestDepth = grid.simplifier.bounds(extents.depth).high};
  return product;
}

}  // namespace baton::gpu
