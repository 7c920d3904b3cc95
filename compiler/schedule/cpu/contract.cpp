#include "compiler/schedule/cpu/contract.h"

#include <algorithm>

#include "compiler/schedule/common/costs.h"
#include "compiler/schedule/cpu/coded_product.h"
#include "compiler/schedule/cpu/copy_bands.h"
#include "compiler/schedule/cpu/map.h"
#include "compiler/schedule/cpu/operands.h"
#include "compiler/schedule/cpu/prefetch.h"
#include "compiler/schedule/cpu/tile.h"
#include "compiler/schedule/cpu/tuning.h"
#include "compiler/schedule/cpu/winograd.h"
#include "compiler/schedule/cpu/zero_points.h"

namespace baton::schedule {
namespace {

bool readsOnlyWeights(const Scalar& value) {
  return std::ranges::all_of(loadsOf(value),
                             [](const Scalar& load) { return load.node()->buffer.contents(); });
}

Scalar repaysPacking(const Contraction& contraction) {
  return readsOnlyWeights(contraction.right)
             ? true
             : product(extentsOf(contraction.rows)) >= tuning::kLeastRowsToPack;
}

/// Null if a register tile would speed the contraction up.
const char* objectionToTiling(const Contraction& contraction) {
  const DType dtype = contraction.reduction.dtype();
  if (dtype != kFloat32 && dtype != kFloat64 && dtype != kInt32)
    return "the sums are not float32, float64 or int32";
  if (product(extentsOf(contraction.depth)).is(0)) return "there is nothing to sum";
  if (containsOp(contraction.reduction, Opcode::Check)) return "its operands are checked as they are read";
  // Narrow groups can share a vector, unless each has long rows of its own.
  const auto isLong = [](const Axis& axis) { return estimate(axis.extent) >= tuning::kLongRow; };
  if (!contraction.batch.empty() && estimate(contraction.columns.back().extent) < tuning::kLeastColumns &&
      std::ranges::none_of(contraction.depth, isLong))
    return "each group has too few columns";
  if (repaysPacking(contraction).is(0))
    return "there are too few rows to repay packing the other side, which is not a constant";
  return nullptr;
}

/// Whether the epilogue may be repeated for each register of a tile without swelling the code.
bool isShort(const loop::Block& epilogue) {
  int size = 0;
  forEachNode(epilogue, [&](const Scalar& part) {
    size += isCostly(part.op()) ? tuning::kShortEpilogue : part.lanes() > 1;
  });
  return size <= tuning::kShortEpilogue;
}

/// Puts the result's last axis along the columns if the stores matter most, even though that side must then
/// be packed at run time.
void favourStores(const Nest& nest, Contraction& contraction) {
  if (contraction.rows.empty() || !contraction.batch.empty() ||
      !same(contraction.rows.back().var, nest.axes.back().var) ||
      estimate(nest.axes.back().extent) < tuning::kLongRow ||
      estimate(product(extentsOf(contraction.depth))) > tuning::kShallowDepth)
    return;
  std::swap(contraction.left, contraction.right);
  std::swap(contraction.rows, contraction.columns);
}

/// Makes the last two column axes one, if only a constant right side tells them apart. Packing it undoes
/// that, and the panels are fuller.
bool joinColumns(Nest& nest, Contraction& contraction, loop::Simplifier& simplifier) {
  Axes& columns = contraction.columns;
  if (columns.size() < 2 || !readsOnlyWeights(contraction.right)) return false;
  const Axis outer = columns.end()[-2], inner = columns.back();
  const Scalar sum = Scalar::var("sum", contraction.reduction.dtype());
  Index rest{nest.position, nest.predicate, substitute(nest.value, Index{contraction.reduction}, Index{sum})};
  const auto runsThrough = [&](const Scalar& value) {
    return dependsOnSum(value, outer.var, inner.extent, inner.var, simplifier);
  };
  if (!std::ranges::all_of(rest, runsThrough)) return false;
  const Scalar extent = simplifier(outer.extent * inner.extent), var = simplifier.freshVar("column", extent);
  for (Scalar& value : rest)
    value = substitute(value, Index{outer.var, inner.var, sum}, Index{0, var, contraction.reduction});
  nest = {{}, nest.target, rest[0], rest[2], rest[1]};
  contraction.right = substitute(contraction.right, Index{outer.var, inner.var},
                                 Index{var / inner.extent, var % inner.extent});
  columns.pop_back();
  columns.back() = {var, extent};
  return true;
}

void scheduleTiledProduct(ScheduleBuilder& builder, Nest nest, Contraction contraction) {
  loop::Simplifier& simplifier = builder.simplifier;
  while (joinColumns(nest, contraction, simplifier)) {
  }
  const Axis column = contraction.columns.back();
  Axes batch = contraction.batch;
  batch.insert(batch.end(), contraction.columns.begin(), contraction.columns.end() - 1);
  const ZeroPoints zeroPoints = ZeroPoints::takeFrom(contraction);
  const Dot dot = Dot::choose(contraction, builder.options);
  std::optional<CodedProduct> coded = CodedProduct::plan(builder, contraction, batch, dot);
  Product product = coded ? coded->outline() : prepareOperands(builder, contraction, batch, dot);
  const RegisterTile& tile = product.tile;

  // The epilogue is vectorised once, at any batch, row and vector, and then copied for each.
  const Index place{simplifier.freshVar("batch", product.batches), simplifier.freshVar("row", product.rows),
                    simplifier.freshVar("vector", ceilDiv(column.extent, tile.panelWidth()) * tile.vectors),
                    Scalar::var("sums", dot.sum.withLanes(tile.lanes))};
  Index axes = varsOf(batch), at = unflatten(place[0], extentsOf(batch));
  for (const Scalar& var : varsOf(contraction.rows)) axes.push_back(var);
  for (const Scalar& value : unflatten(place[1], extentsOf(contraction.rows))) at.push_back(value);

  const EpilogueLines lines(builder, nest, contraction.reduction, column.var);
  if (!lines.isEmpty()) {
    product.prefetchFinish = [&, axes, at](const Scalar& b, const Scalar& row, const Scalar& vector) {
      Index allAxes = axes, values;
      for (const Scalar& value : at)
        values.push_back(substitute(value, Index{place[0], place[1]}, Index{b, row}));
      allAxes.push_back(column.var);
      values.emplace_back();
      for (int64_t i = 0; i < tile.vectors; i += ceilingOf(lines.columnsInLine(), tile.lanes)) {
        values.back() = (vector + i) * tile.lanes;
        lines.prefetch(allAxes, values);
      }
    };
  }

  const Scalar sum = Scalar::var("sum", dot.sum);
  const Scalar value = substitute(nest.value, Index{contraction.reduction},
                                  Index{zeroPoints.corrected(builder, contraction, dot, sum)});
  const loop::Block epilogue = builder.capture([&] {
    VectorTile one(builder, tile.lanes);
    axes.push_back(column.var);
    at.push_back(place[2] * tile.lanes + one.lane());
    one.addPoint(axes, at, at.back() < column.extent);
    one.provide(sum, {place[3]});
    one.store(nest.target, nest.position, value, nest.predicate);
  });
  product.finish = [&](const Scalar& b, const Scalar& row, const Scalar& vector, const Scalar& sums) {
    loop::Rewriter copy;
    copy.replace(place, Index{b, row, vector, sums});
    for (loop::Stmt& stmt : copy(epilogue)) builder.append(std::move(stmt));
  };
  product.finishIsShort = isShort(epilogue);
  std::string instruction = product.dot.instruction.empty() ? "" : ", by " + product.dot.instruction;
  if (product.dot.isPaired) instruction += ", by paired terms";
  if (product.taps && !product.taps->padding.isNull()) instruction += ", skipping padding";
  builder.remarks.chose(strFormat("a tiled product, {}{}{}", tile.str(), instruction,
                                  coded ? coded->emit(product) : emitProduct(builder, product)));
}

}  // namespace

bool scheduleContraction(ScheduleBuilder& builder, const Nest& nest, loop::Builder::Body untiled) {
  std::optional<Contraction> contraction = findContraction(nest);
  // A depthwise convolution has no columns, and nothing for a tile to share.
  if (!builder.techniques.tiledProduct || !contraction || contraction->columns.empty()) return false;
  if (const char* objection = objectionToTiling(*contraction))
    return builder.remarks.declined("a tiled product", objection);
  const Scalar isWorthwhile = repaysPacking(*contraction);
  if (contraction->reduction.dtype().isFloat()) favourStores(nest, *contraction);
  const Dot dot = Dot::choose(*contraction, builder.options);
  const auto scheduleBand = [&](const Nest& band) {
    const std::optional<Contraction> part = findContraction(band);
    if (part && !part->columns.empty()) return scheduleTiledProduct(builder, band, *part);
    scheduleMap(builder, band);
  };
  const auto whole = [&] { scheduleTiledProduct(builder, nest, *contraction); };
  const auto direct = [&] { scheduleInCopyBands(builder, nest, *contraction, dot, scheduleBand, whole); };
  const auto tiled = [&] {
    if (!scheduleWinograd(builder, nest, *contraction, direct)) direct();
  };
  builder.vary(isWorthwhile, tiled, untiled);
  return true;
}

}  // namespace baton::schedule
