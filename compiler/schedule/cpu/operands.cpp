#include "compiler/schedule/cpu/operands.h"

#include <algorithm>

#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/tied_weights.h"
#include "compiler/schedule/common/windows.h"
#include "compiler/schedule/cpu/paired.h"
#include "compiler/schedule/cpu/pixels.h"
#include "compiler/schedule/cpu/tuning.h"

namespace baton::schedule {
namespace {

std::optional<LeftOperand> readInPlace(const Scalar& value, Axes depth, int group,
                                       loop::Simplifier& simplifier) {
  if (value.op() != Opcode::Load || !value.operands().back().is(1)) return std::nullopt;
  const Scalar& position = positionOf(value);
  std::stable_sort(depth.begin(), depth.end(), [&](const Axis& a, const Axis& b) {
    return distanceAlong(value, a.var, simplifier) > distanceAlong(value, b.var, simplifier);
  });
  LeftOperand left{value.node()->buffer, substitute(position, varsOf(depth), Index(depth.size(), 0)), depth};
  for (const Axis& axis : depth) {
    const Scalar stride = simplifier.stride(position, axis.var);
    if (stride.isNull() || containsOp(stride, Opcode::Load)) return std::nullopt;
    left.loops.push_back({axis.extent, stride});
  }
  if (group == 1) return left;
  DepthLoop& last = left.loops.back();
  if (!last.stride.is(1) || !(last.extent % group).is(0)) return std::nullopt;
  last = {last.extent / group, group};
  return left;
}

/// Reads a copy at an index whose entries are each linear in the depth axes, and hold at most one of them.
/// The strides come from the copy's shape, since a position over many unknown extents is too large to
/// simplify.
LeftOperand readCopy(const Buffer& copy, const Index& index, const Axes& depth,
                     loop::Simplifier& simplifier) {
  LeftOperand left{copy, substitute(copy.position(index), varsOf(depth), Index(depth.size(), 0))};
  for (size_t i = 0; i < index.size(); ++i) {
    for (const Axis& axis : depth) {
      if (!mentions(index[i], axis.var)) continue;
      const Scalar step = simplifier.stride(index[i], axis.var);
      left.depth.push_back(axis);
      left.loops.push_back({axis.extent, simplifier(step * product(std::span(copy.shape()).subspan(i + 1)))});
    }
  }
  return left;
}

/// One axis of the left side's copy.
struct CopyAxis {
  Axis axis;
  /// Its value in terms of the contraction's axes.
  Scalar index;
  int64_t sourceStride;
  /// The depth axis that steps along it one element at a time, if there is one.
  Scalar tap;
};

}  // namespace

bool needsCopyOfLeft(ScheduleBuilder& builder, const Contraction& contraction, const Dot& dot) {
  loop::Simplifier& simplifier = builder.simplifier;
  return !readInPlace(simplifier(dot.convertLeft(contraction.left)), contraction.depth, dot.group,
                      simplifier);
}

LeftOperand prepareLeft(ScheduleBuilder& builder, const Contraction& contraction, const Dot& dot) {
  loop::Simplifier& simplifier = builder.simplifier;
  Scalar value = simplifier(dot.convertLeft(contraction.left));
  if (auto direct = readInPlace(value, contraction.depth, dot.group, simplifier)) return *direct;

  // The copy keeps the source's order of axes, and each window stays one axis, so it is no larger than the
  // padded source.
  std::vector<CopyAxis> axes;
  PointerSet merged;
  std::vector<SlidingWindow> windows =
      findWindows(contraction.left, contraction.rows, contraction.depth, simplifier);
  if (dot.group > 1 && windows.size() == contraction.depth.size()) windows.pop_back();
  for (const SlidingWindow& window : windows) {
    const Scalar length = simplifier(window.length()), var = simplifier.freshVar("x", length);
    value = window.at(value, var);
    // A group may run past the window's last tap only if what it then reads, times zero, is zero.
    const bool canEnd = window.dilation.is(1) && dot.sum.isInteger();
    axes.push_back({{var, length},
                    window.row.var * window.stride + window.tap.var * window.dilation,
                    0,
                    canEnd ? window.tap.var : Scalar()});
    merged.insert(window.row.var.node());
    merged.insert(window.tap.var.node());
  }
  for (const Axes* list : {&contraction.batch, &contraction.rows, &contraction.depth}) {
    for (const Axis& axis : *list) {
      const bool isDepth = list == &contraction.depth;
      if (!merged.contains(axis.var.node()) && (isDepth || mentions(value, axis.var)))
        axes.push_back({axis, axis.var, 0, isDepth ? axis.var : Scalar()});
    }
  }
  value = simplifier(value);
  for (CopyAxis& axis : axes) axis.sourceStride = distanceAlong(value, axis.axis.var, simplifier);
  std::stable_sort(axes.begin(), axes.end(),
                   [](const CopyAxis& a, const CopyAxis& b) { return a.sourceStride > b.sourceStride; });

  if (dot.group > 1) {
    const auto last =
        std::find_if(axes.rbegin(), axes.rend(), [](const CopyAxis& axis) { return !axis.tap.isNull(); });
    std::rotate(last.base() - 1, last.base(), axes.end());
    const Axis& grouped = *std::ranges::find_if(
        contraction.depth, [&](const Axis& axis) { return same(axis.var, axes.back().tap); });
    const Scalar spare = simplifier(ceilDiv(grouped.extent, dot.group) * dot.group - grouped.extent);
    Axis& padded = axes.back().axis;
    const Scalar var = simplifier.freshVar("x", padded.extent + spare);
    value = when(var < padded.extent, substitute(value, Index{padded.var}, Index{var}),
                 Scalar::ofInteger(dot.left, 0));
    padded = {var, simplifier(padded.extent + spare)};
  }
  Axes shape;
  Index index;
  for (const CopyAxis& axis : axes) {
    shape.push_back(axis.axis);
    index.push_back(axis.index);
  }
  Buffer copy;
  if (const Index room = builder.boundedShape(extentsOf(shape)); same(room, extentsOf(shape))) {
    copy = builder.stage(shape, simplifier(value), "left");
  } else {
    copy = builder.allocate(room, value.dtype(), "left");
    builder.fill(copy, shape, varsOf(shape), simplifier(value));
  }
  LeftOperand left = readCopy(copy, index, contraction.depth, simplifier);
  if (dot.group > 1)
    left.loops.back() = {simplifier(ceilDiv(left.depth.back().extent, dot.group)), dot.group};
  return left;
}

namespace {

class OperandPlanner {
 public:
  OperandPlanner(ScheduleBuilder& builder, const Contraction& contraction, const Axes& batch, const Dot& dot)
      : builder_(builder),
        contraction_(contraction),
        batch_(batch),
        product_{.batches = builder.simplifier(product(extentsOf(batch))),
                 .rows = builder.simplifier(product(extentsOf(contraction.rows))),
                 .columns = contraction.columns.back().extent,
                 .dot = dot} {
    product_.tile = tileFor(dot);
  }

  Product run() {
    if (!readInPairs() && !readWithoutPadding()) readInLoops();
    return product_;
  }

 private:
  RegisterTile tileFor(const Dot& dot) const {
    return chooseRegisterTile(builder_, dot, product_.rows, product_.columns);
  }

  Buffer packRightFor(const RegisterTile& tile, const Axes& depth) const {
    return packRight(builder_, product_.dot.convertRight(contraction_.right), batch_,
                     contraction_.columns.back(), depth, tile.panelWidth(), product_.dot.group);
  }

  /// Turns a value over the batch and row axes into a function of the product's batch and row.
  std::function<Scalar(const Scalar&, const Scalar&)> byBatchAndRow(const Scalar& value) const {
    loop::Simplifier& simplifier = builder_.simplifier;
    const Index place{simplifier.freshVar("batch", product_.batches),
                      simplifier.freshVar("row", product_.rows)};
    loop::Rewriter move;
    move.replace(varsOf(batch_), unflatten(place[0], extentsOf(batch_)));
    move.replace(varsOf(contraction_.rows), unflatten(place[1], extentsOf(contraction_.rows)));
    return [place, placed = simplifier(move(value))](const Scalar& batch, const Scalar& row) {
      return substitute(placed, place, Index{batch, row});
    };
  }

  void readInLoops() {
    const LeftOperand left = prepareLeft(builder_, contraction_, product_.dot);
    product_.left = left.buffer;
    product_.depth = left.loops;
    product_.rowStart = byBatchAndRow(left.start);
    product_.right = packRightFor(product_.tile, left.depth);
  }

  std::optional<PixelOperand> findPixels(const RegisterTile& tile) const {
    const Dot& dot = product_.dot;
    const int64_t longest = tuning::depthBlockBytes(builder_.cpu) / (tile.panelWidth() * dot.right.bytes());
    return PixelOperand::of(builder_, contraction_, dot.convertLeft(contraction_.left), longest, dot.group);
  }

  void readByTaps(const PixelOperand& pixels) {
    const int group = product_.dot.group;
    product_.depth = {{pixels.taps(), 1}, {pixels.partLength() / group, group}};
    product_.left = pixels.allocate(builder_);
    const Scalar anyTap = builder_.simplifier.freshVar("tap", pixels.taps());
    product_.taps = {
        .rowOf = [anyTap, rowOf = byBatchAndRow(pixels.rowAt(anyTap))](
                     const Scalar& batch, const Scalar& row,
                     const Scalar& tap) { return substitute(rowOf(batch, row), Index{anyTap}, Index{tap}); },
        .padding = pixels.paddingRow()};
  }

  bool readWithoutPadding() {
    // The padding of a quantised image is its zero point, which a dot instruction's operand need not have at
    // 0.
    if (!builder_.techniques.skipsPadding || !product_.dot.sum.isFloat()) return false;
    const std::optional<PixelOperand> pixels = findPixels(product_.tile);
    if (!pixels || pixels->paddedShare() < tuning::kLeastPaddedShare ||
        pixels->partLength() < tuning::kLeastPixelChannels)
      return false;
    readByTaps(*pixels);
    pixels->copyInto(builder_, product_.left);
    product_.right = packRightFor(product_.tile, pixels->depth());
    return true;
  }

  bool repaysPairing(const PixelOperand& pixels, const RegisterTile& tile) const {
    const auto taps = static_cast<double>(pixels.taps()), length = static_cast<double>(pixels.partLength());
    const double columns = product_.columns.real();
    const double plain = streamingCycles(product_.tile, taps * length, columns);
    const double paired = streamingCycles(tile, taps * (length + tuning::kStepsToCorrect), columns);
    // Windows read each pixel at several taps, and strides pass over some.
    constexpr int64_t kLarge = 4096;
    const double copiesOfRow = static_cast<double>(estimate(pixels.rows(), kLarge)) /
                               static_cast<double>(estimate(product_.rows * product_.batches, kLarge));
    const double copying = copiesOfRow * static_cast<double>(typicalRows(product_.rows)) *
                           tuning::cyclesToScaleRow(pixels.partLength());
    return paired + copying < tuning::kPairedMargin * plain;
  }

  bool readInPairs() {
    Index rightAxes = varsOf(batch_);
    std::ranges::copy(varsOf(contraction_.depth), std::back_inserter(rightAxes));
    rightAxes.push_back(contraction_.columns.back().var);
    if (!builder_.techniques.pairedTerms || !tuning::hasSpareAdders(builder_.cpu) ||
        product_.dot.left != kFloat32 || !(product_.batches * product_.columns).isConstant() ||
        !isConstantOver(contraction_.right, rightAxes))
      return false;
    // A lookup could not read its table from scaled weights.
    if (builder_.tiedWeights.isLookedUp(contraction_.right)) return false;
    const RegisterTile tile = tileFor(Dot::paired());
    const std::optional<PixelOperand> pixels = findPixels(tile);
    if (!pixels || !repaysPairing(*pixels, tile)) return false;
    const Tensor packed = *packRightFor(tile, pixels->depth()).contents();
    const int64_t length = pixels->partLength(), width = tile.panelWidth();
    const std::optional<PairedWeights> weights = pairWeights(
        packed.reshaped({packed.size() / length / width, length, width}), pixels->parts(), builder_.remarks);
    if (!weights) return false;

    product_.dot = Dot::paired();
    product_.tile = tile;
    product_.right = weights->scaled;
    if (product_.batches.is(1) && pixels->isMatrix(contraction_) && pixels->hasContiguousChannels(builder_)) {
      scaleByChunks(*pixels, *weights);
    } else {
      scaleAtOnce(*pixels, *weights);
    }
    product_.taps->columnTerms = weights->columnTerms;
    return true;
  }

  void scaleAtOnce(const PixelOperand& pixels, const PairedWeights& weights) {
    readByTaps(pixels);
    const bool isContiguous = pixels.hasContiguousChannels(builder_);
    if (!isContiguous) pixels.copyInto(builder_, product_.left);
    const Buffer terms = product_.taps->rowTerms = rowTermsFor(product_.left);
    builder_.append({.kind = loop::Stmt::Kind::Allocate, .buffer = terms});
    if (!pixels.paddingRow().isNull()) setTermsOfZeros(builder_, terms, pixels.paddingRow());
    scaleRows(builder_, weights, product_.left, terms, {0, builder_.simplifier(pixels.rows())},
              [&](const Scalar& row, const Scalar& channel) {
                return isContiguous ? pixels.element(row, channel) : product_.left(row, channel);
              });
  }

  void scaleByChunks(const PixelOperand& pixels, const PairedWeights& weights) {
    const int64_t parts = pixels.parts(), height = product_.tile.rows;
    const int64_t fitting =
        2 * tuning::chunkBytes(builder_.cpu) / (height * parts * pixels.partLength() * kFloat32.bytes());
    const int64_t tiles =
        std::min(std::clamp(fitting, 2 * tuning::kLeastCopiedTiles, tuning::kMostChunkTiles),
                 ceilDiv(product_.rows, height).known().value_or(INT64_MAX));
    const Buffer rows = product_.left = pixels.bufferFor(builder_, tiles * height * parts),
                 terms = rowTermsFor(rows);
    const auto fill = [&builder = builder_, pixels, weights, rows, terms, parts](
                          const Scalar& first, const Scalar& count, const Scalar& slot) {
      scaleRows(builder, weights, rows, terms, {slot * parts, count * parts},
                [&](const Scalar& row, const Scalar& channel) {
                  return pixels.element((first - slot) * parts + row, channel);
                });
    };
    product_.depth = {{parts, 1}, {pixels.partLength(), 1}};
    product_.taps = {.rowOf = [parts](const Scalar& /*batch*/, const Scalar& row,
                                      const Scalar& part) { return row * parts + part; },
                     .rowTerms = terms,
                     .copy = ChunkCopy{tiles, {rows, terms}, fill}};
  }

  ScheduleBuilder& builder_;
  const Contraction& contraction_;
  const Axes& batch_;
  Product product_;
};

}  // namespace

Product prepareOperands(ScheduleBuilder& builder, const Contraction& contraction, const Axes& batch,
                        const Dot& dot) {
  return OperandPlanner(builder, contraction, batch, dot).run();
}

Buffer packRight(ScheduleBuilder& builder, const Scalar& value, const Axes& outer, const Axis& column,
                 const Axes& depth, int panelWidth, int group) {
  loop::Simplifier& simplifier = builder.simplifier;
  Axes axes = outer;
  const auto add = [&](const Scalar& extent) {
    axes.push_back({simplifier.freshVar("i", extent), simplifier(extent)});
    return axes.back().var;
  };
  const Scalar panel = add(ceilDiv(column.extent, panelWidth));
  axes.insert(axes.end(), depth.begin(), depth.end() - 1);
  const Scalar step = add(ceilDiv(depth.back().extent, group));
  const Scalar at = panel * panelWidth + add(panelWidth), tap = step * group + add(group);
  const Scalar placed =
      substitute(readViewsInPlace(value, simplifier), Index{column.var, depth.back().var}, Index{at, tap});
  const Scalar inside = simplifier(at < column.extent && tap < depth.back().extent),
               masked = guarded(inside, placed);
  const Buffer packed = builder.stage(
      axes,
      simplifier(masked.op() == Opcode::Load ? masked
                                             : select(inside, masked, Scalar::ofInteger(value.dtype(), 0))),
      "packed");
  if (packed.contents()) {
    const Scalar& last = depth.back().var;
    Index index = varsOf(axes);
    index[outer.size()] = column.var / panelWidth;
    index.resize(index.size() - 3);
    index.insert(index.end(), {last / group, column.var % panelWidth, last % group});
    axes = outer;
    axes.push_back(column);
    axes.insert(axes.end(), depth.begin(), depth.end());
    builder.tiedWeights.noteCopy(value, axes, packed.at(index), simplifier);
  }
  return packed;
}

}  // namespace baton::schedule
