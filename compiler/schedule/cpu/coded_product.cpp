#include "compiler/schedule/cpu/coded_product.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/cpu/operands.h"
#include "compiler/schedule/cpu/tuning.h"
#include "core/support/strings.h"

namespace baton::schedule {
namespace {

/// A shorter block would spend more on its scale than on its codes.
constexpr int64_t kShortestBlock = 8;
/// The segments whose sums are written out in full. Integer sums of the longer length are exact in float32.
constexpr int64_t kFloatSegment = 32, kLongestByteSegment = 128;
/// Up to this depth, adding the segments' sums one by one keeps their digits.
constexpr int64_t kDeepestInRegisters = int64_t{1} << 17;

Axis joinedAxis(const Axes& axes, Symbol name, loop::Simplifier& simplifier) {
  const Scalar extent = simplifier(product(extentsOf(axes)));
  return {simplifier.freshVar(name, extent), extent};
}

/// Codes that share a byte have an axis of their own, which may be too short for a dot instruction's group.
/// It joins the one before, if the left side runs on through both.
Contraction withWholeGroups(Contraction contraction, int group, loop::Simplifier& simplifier) {
  Axes& depth = contraction.depth;
  while (depth.size() > 1 && !(depth.back().extent % group).is(0)) {
    const Axes last(depth.end() - 2, depth.end());
    if (!dependsOnSum(contraction.left, last[0].var, last[1].extent, last[1].var, simplifier)) break;
    depth.pop_back();
    depth.back() = joinedAxis(last, "k", simplifier);
    const Scalar& k = depth.back().var;
    contraction.left = simplifier(substitute(contraction.left, varsOf(last), Index{0, k}));
    contraction.right = substitute(contraction.right, varsOf(last), unflatten(k, extentsOf(last)));
  }
  return contraction;
}

}  // namespace

std::optional<CodedProduct> CodedProduct::plan(ScheduleBuilder& builder, const Contraction& contraction,
                                               const Axes& batch, const Dot& dot) {
  Axes axes = batch;
  axes.push_back(contraction.columns.back());
  axes.insert(axes.end(), contraction.depth.begin(), contraction.depth.end());
  const Scalar size = product(extentsOf(axes));
  const bool sumsBytes = dot.sum == kInt32 && dot.group == 4;
  if ((dot.sum != kFloat32 && !sumsBytes) || !size.isConstant() ||
      !isConstantOver(contraction.right, varsOf(axes)))
    return std::nullopt;
  const bool isCoded = expandsCodes(dot.convertRight(contraction.right), axes);
  // Plain floats may hold no more than bfloat16 does. Narrowing them pays if they alone bound the speed.
  const bool mayNarrow = dot.right == kFloat32 && contraction.right.op() == Opcode::Load &&
                         size.integer() >= tuning::kLeastNarrowedWeights &&
                         fewestRows(builder.simplifier(product(extentsOf(contraction.rows)))) < kLowTileRows;
  if (!isCoded && !mayNarrow) return std::nullopt;
  CodedProduct coded(builder, contraction, batch, sumsBytes ? dot : Dot::plain(kFloat32));
  return coded.chooseWeights() || (isCoded && !sumsBytes) ? std::optional(std::move(coded)) : std::nullopt;
}

CodedProduct::CodedProduct(ScheduleBuilder& builder, const Contraction& contraction, const Axes& batch,
                           const Dot& dot)
    : builder_(builder),
      contraction_(withWholeGroups(contraction, dot.group, builder.simplifier)),
      batch_(batch) {
  loop::Simplifier& simplifier = builder.simplifier;
  LeftOperand left;
  leftPreparation_ = builder.capture([&] { left = prepareLeft(builder, contraction_, dot); });
  depth_ = left.depth;
  axes_ = {joinedAxis(batch, "batch", simplifier), contraction.columns.back(),
           joinedAxis(depth_, "k", simplifier)};
  rows_.row = joinedAxis(contraction.rows, "row", simplifier);
  rows_.value = joined(contraction_.left);
  rows_.scale = Scalar::ofReal(kFloat32, 1);
  rowStart_ = joined(left.start);
  product_ = {.batches = axes_.batch.extent,
              .rows = rows_.row.extent,
              .columns = axes_.column.extent,
              .depth = left.loops,
              .dot = dot,
              .left = left.buffer};
  // A panel is decoded by one thread, so each thread's share of the columns should be whole panels.
  product_.tile =
      chooseRegisterTile(builder, dot, product_.rows, ceilDiv(product_.columns, tuning::kPlannedThreads));
}

Scalar CodedProduct::joined(const Scalar& value) const {
  loop::Rewriter join;
  join.replace(varsOf(batch_), unflatten(axes_.batch.var, extentsOf(batch_)));
  join.replace(varsOf(contraction_.rows), unflatten(rows_.row.var, extentsOf(contraction_.rows)));
  join.replace(varsOf(depth_), unflatten(axes_.depth.var, extentsOf(depth_)));
  return builder_.simplifier(join(value));
}

int64_t CodedProduct::blockSizeOf(const Index& values) const {
  loop::Simplifier& simplifier = builder_.simplifier;
  const Axis& depth = axes_.depth;
  if (!anyMentions(values, depth.var)) return depth.extent.integer();
  // A value that is the same throughout a block divides the position by the block's size.
  std::set<int64_t, std::greater<>> sizes;
  loop::forEachNode(values, [&](const Scalar& part) {
    const bool divides = part.op() == Opcode::Div || part.op() == Opcode::FloorDiv;
    if (divides && part.dtype() == kInt64 && part.operand(1).known() >= kShortestBlock)
      sizes.insert(part.operand(1).integer());
  });
  for (const int64_t size : sizes) {
    const Scalar block = simplifier.freshVar("block", ceilDiv(depth.extent, size));
    const Scalar within = simplifier.freshVar("k", size);
    loop::Rewriter place;
    place.replace(depth.var, block * size + within);
    if (!anyMentions(simplifier(place(values)), within)) return size;
  }
  return 1;
}

/// The longest segment that lies within one block. One block for the whole depth may be padded.
int64_t CodedProduct::segmentFor(int64_t blockSize) const {
  const int64_t longest = std::gcd(blockSize, kLongestByteSegment);
  return axes_.depth.extent.is(blockSize) ? std::max(longest, kFloatSegment) : longest;
}

bool CodedProduct::chooseWeights() {
  const Decoding right = Decoding::of(joined(contraction_.right)), left = Decoding::of(rows_.value);
  const int64_t blockSize = blockSizeOf({right.scale, right.zero}), segment = segmentFor(blockSize);
  // The left side pads each run of its last axis to whole groups, and the codes pad only their end.
  const bool hasWholeGroups = depth_.size() == 1 || (depth_.back().extent % product_.dot.group).is(0);
  if (segment >= kShortestBlock && hasWholeGroups) weights_ = CodedWeights::find(builder_, right, axes_);
  if (weights_ && segment < weights_->codesInWord()) weights_.reset();
  if (!weights_) return false;

  rows_.segment = std::min(segment, kFloatSegment);
  if (!sumsIntegers() && left.code.dtype() == kInt8 && left.zero.is(0) &&
      multipliesBytes(builder_.cpu, weights_->bits()) &&
      axes_.depth.extent.integer() <= kDeepestInRegisters) {
    const int64_t shared = std::min(segment, segmentFor(blockSizeOf({left.scale})));
    if (shared >= weights_->codesInWord()) {
      rows_ = {rows_.row, left.code, left.scale, shared};
      product_.tile = tileForBytes(builder_);
    }
  }
  if (sharesInRegisters()) product_.tile = tileForFloats(builder_);
  weights_->pack(builder_, {blockSize, rows_.segment, product_.tile.panelWidth()});
  return true;
}

bool CodedProduct::sharesInRegisters() const {
  return !sumsIntegers() && rows_.value.dtype() == kFloat32 && tuning::hasSpareAdders(builder_.cpu) &&
         axes_.depth.extent.integer() <= kDeepestInRegisters;
}

Buffer CodedProduct::computePanel(const Scalar& batch, const Scalar& panel) {
  const int64_t width = product_.tile.panelWidth();
  const Axis within{builder_.simplifier.freshVar("column", width), width};
  const Scalar column = min(panel * width + within.var, product_.columns - 1);
  const Scalar value = substitute(readViewsInPlace(joined(contraction_.right), builder_.simplifier),
                                  Index{axes_.batch.var, axes_.column.var}, Index{batch, column});
  return builder_.stage({axes_.depth, within}, value, "decoded");
}

Buffer CodedProduct::decodePanel(const Scalar& batch, const Scalar& panel) {
  const RegisterTile& tile = product_.tile;
  const int group = product_.dot.group;
  const int64_t words = rows_.segment / weights_->codesInWord(), segments = weights_->wordsInStrip() / words;
  const int64_t stepsInWord = weights_->codesInWord() / group;
  const Buffer decoded = builder_.allocate({segments, words, stepsInWord, tile.vectors, tile.lanes * group},
                                           product_.dot.right, "decoded");
  builder_.count(Index{segments, tile.vectors}, [&](const Index& at) {
    const Scalar strip = weights_->stripOf(batch, panel * tile.vectors + at[1]),
                 first = at[0] * rows_.segment;
    const Scalar scale = builder_.let(weights_->scale(strip, first), "scale");
    const Scalar zero = builder_.let(weights_->zero(strip, first), "zero");
    weights_->prefetch(builder_, strip + tile.vectors, at[0] * words, words);
    for (int64_t index = 0; index < words; ++index) {
      const Scalar word = builder_.let(weights_->word(strip, at[0] * words + index), "word");
      for (int step = 0; step < stepsInWord; ++step) {
        builder_.store(decoded, {at[0], index, step, at[1], 0},
                       sumsIntegers() ? weights_->centredBytes(word, step, zero)
                                      : weights_->centred(word, step, zero) * scale);
      }
    }
  });
  return decoded;
}

void CodedProduct::emitPanels(const Product& product) {
  for (const loop::Stmt& stmt : leftPreparation_) builder_.append(stmt);
  const RegisterTile& tile = product.tile;
  const int64_t depth = axes_.depth.extent.integer();
  const int64_t most = std::max(tuning::chunkBytes(builder_.cpu) / (depth * product.dot.left.bytes()),
                                tuning::kRowsSharingPanel);
  const Scalar panels = ceilDiv(product.columns, tile.panelWidth());
  const Scalar chunks = builder_.decide(ceilDiv(product.rows, most));
  const Scalar chunkRows = builder_.decide(ceilDiv(product.rows, max(chunks, 1) * tile.rows) * tile.rows);
  const auto work = static_cast<double>(depth * tile.vectors * std::min(estimate(product.rows), most)) /
                    tuning::kMultiplyAddsPerCycle;
  builder_.spread({product.batches, chunks, panels}, work, [&](const Index& at) {
    const ScheduleBuilder::SerialScope serial(builder_);
    const Scalar firstRow = at[1] * chunkRows;
    Product part = product;
    part.batches = 1;
    part.rows = builder_.decide(clamp(product.rows - firstRow, 0, chunkRows), most + tile.rows);
    part.columns = tile.panelWidth();
    part.right = weights_ ? decodePanel(at[0], at[2]) : computePanel(at[0], at[2]);
    part.rowStart = [&](const Scalar& /*batch*/, const Scalar& row) {
      return substitute(rowStart_, Index{axes_.batch.var, rows_.row.var}, Index{at[0], firstRow + row});
    };
    part.finish = [&](const Scalar& /*batch*/, const Scalar& row, const Scalar& vector, const Scalar& sums) {
      product.finish(at[0], firstRow + row, at[2] * tile.vectors + vector, sums);
    };
    emitProduct(builder_, part);
  });
}

std::string CodedProduct::emit(const Product& product) {
  if (!weights_ || sumsIntegers() || axes_.depth.extent.integer() > kDeepestInRegisters) {
    emitPanels(product);
    return ", decoding its weights a panel at a time";
  }
  const bool areBytes = rows_.value.dtype() == kInt8;
  const auto inTiles = [&](const RegisterTile& shape) {
    emitCodedTiles(builder_, product, shape, axes_, *weights_, rows_);
  };
  const RegisterTile& tile = product.tile;
  const auto together = [&] {
    if (areBytes || sharesInRegisters()) return inTiles(tile);
    const RegisterTile low{kLowTileRows, 2, tile.lanes};
    const auto widthIn = [&](const RegisterTile& shape) {
      return ceilDiv(product.columns, shape.panelWidth()) * shape.panelWidth();
    };
    builder_.vary(
        widthIn(low) <= widthIn(tile) && product.rows <= tuning::kMostRowsInLowTiles, [&] { inTiles(low); },
        [&] { emitPanels(product); });
  };
  builder_.vary(
      product.rows < (areBytes ? tile.rows : kLowTileRows), [&] { inTiles({.lanes = tile.lanes}); },
      together);
  return strFormat(", {}{}", weights_->str(), areBytes ? ", by rows of int8" : "");
}

}  // namespace baton::schedule
