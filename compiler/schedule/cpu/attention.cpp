// A task takes a chunk of rows through a span of keys, a block of keys at a time. For each row it keeps the
// greatest score so far, and the sums of the weights and of the weighted values relative to that score. This
// is the online softmax. Where rows are too few to occupy the threads, as when one token is generated, the
// keys are cut into several spans whose sums are joined afterwards.
#include "compiler/schedule/cpu/attention.h"

#include <algorithm>
#include <cfloat>

#include "compiler/schedule/common/attention.h"
#include "compiler/schedule/cpu/attention_block.h"
#include "compiler/schedule/cpu/map.h"
#include "compiler/schedule/cpu/tuning.h"
#include "core/support/strings.h"

namespace baton::schedule {
namespace {

/// Rows that share each packed block of keys. With heads of 64, their queries, scores and sums fill 72 KiB.
constexpr int64_t kMostChunkRows = 96;
/// Keys are cut into spans until there are this many tasks, so that 8 threads get 3 each.
constexpr int64_t kEnoughTasks = 24;
/// The largest head whose block of keys stays in L2 beside its values.
constexpr int64_t kLargestHead = 1024;

class AttentionTasks {
 public:
  AttentionTasks(ScheduleBuilder& builder, const Attention& attention)
      : builder_(builder), attention_(attention), sizes_(builder, attention, kMostChunkRows) {
    rows_ = builder.decide(product(extentsOf(attention.rows)));
    batches_ = builder.decide(product(extentsOf(attention.batch)));
    keys_ = builder.decide(attention.keys.extent);
    const Scalar fewest = builder.decide(max(ceilDiv(rows_, kMostChunkRows), 1));
    const Scalar wanted =
        select(fewest > 1 && batches_ < kEnoughTasks, tuning::roundUpToThreads(fewest), fewest);
    const Scalar tiles = ceilDiv(ceilDiv(max(rows_, 1), wanted), kAttentionTileRows);
    chunkRows_ = builder.decide(min(tiles * kAttentionTileRows, max(rows_, 1)), kMostChunkRows);
    chunks_ = builder.decide(ceilDiv(rows_, chunkRows_));

    const Scalar blocks = ceilDiv(keys_, sizes_.blockKeys);
    const Scalar spans = builder.decide(min(blocks, kEnoughTasks / max(batches_ * chunks_, 1)));
    // Joining the spans of many rows would cost more than an idle thread does.
    const Scalar isCut = spans > 1 && chunks_ == 1 && rows_ <= 2 * kAttentionTileRows;
    spans_ = builder.decide(select(isCut, tuning::roundUpToThreads(spans), 1), 2 * kEnoughTasks);
    spanKeys_ = builder.decide(ceilDiv(ceilDiv(keys_, spans_), sizes_.lanes) * sizes_.lanes);
  }

  void emit() {
    const Scalar isCut = builder_.simplifier(spans_ > 1);
    if (!isCut.is(0)) {
      // A row of a span has its weighted values, and then a vector each for its total and its greatest score.
      const Scalar rows = builder_.decide(select(isCut, rows_, 0));
      parts_ = builder_.allocate({spans_, batches_, rows, sizes_.paddedColumns + 2 * sizes_.lanes}, kFloat32,
                                 "parts");
    }
    const Scalar tasks = builder_.decide(spans_ * batches_ * chunks_);
    builder_.spread({tasks}, tuning::kCyclesWorthThreads / 2, [&](const Index& task) {
      const Index at = unflatten(task[0], Index{spans_, batches_, chunks_});
      emitTask(builder_.bounded(at[0], spans_), builder_.bounded(at[1], batches_),
               builder_.bounded(at[2], chunks_));
    });
    builder_.ifThen(isCut, [&] {
      const ScheduleBuilder::SerialScope serial(builder_);
      builder_.count({batches_, rows_}, [&](const Index& at) { joinSpans(at[0], at[1]); });
    });
  }

  std::string describe() const {
    return strFormat("streamed attention, in blocks of {} keys and tiles of {}x{}", sizes_.blockKeys,
                     kAttentionTileRows, sizes_.tileVectors * sizes_.lanes);
  }

 private:
  void emitTask(const Scalar& span, const Scalar& batch, const Scalar& chunk) {
    const ScheduleBuilder::SerialScope serial(builder_);
    const Scalar firstRow = builder_.decide(chunk * chunkRows_), firstKey = builder_.decide(span * spanKeys_);
    const Scalar rows = builder_.decide(min(rows_ - firstRow, chunkRows_), kMostChunkRows);
    const Scalar keys = builder_.decide(clamp(keys_ - firstKey, 0, spanKeys_));
    const Attention placed = inBatch(batch);
    RunningSums sums(builder_, placed, sizes_, firstRow, rows);
    builder_.count(ceilDiv(keys, sizes_.blockKeys), [&](const Scalar& block) {
      const Scalar done = block * sizes_.blockKeys;
      sums.addBlock(builder_.decide(firstKey + done),
                    builder_.decide(min(keys - done, sizes_.blockKeys), sizes_.blockKeys));
    });
    builder_.count(rows, [&](const Scalar& row) {
      const Scalar total = builder_.let(sums.totalOf(row), "total");
      builder_.vary(
          spans_ > 1, [&] { savePart({span, batch, firstRow + row}, sums, row, total); },
          [&] { finishRow(placed, firstRow + row, sums.values(row, attention_.column.var), total); });
    });
  }

  Attention inBatch(const Scalar& batch) {
    loop::Rewriter place;
    placeAmong(builder_, attention_.batch, batch, place);
    Attention placed = attention_;
    for (Scalar* part :
         {&placed.query, &placed.key, &placed.value, &placed.product, &placed.score, &placed.weightedSum,
          &placed.nest.position, &placed.nest.value, &placed.nest.predicate})
      *part = place(*part);
    return placed;
  }

  Index inParts(Index row, int64_t column) const {
    row.emplace_back(column);
    return row;
  }

  void savePart(const Index& part, const RunningSums& sums, const Scalar& row, const Scalar& total) {
    for (int64_t column = 0; column < sizes_.paddedColumns; column += sizes_.lanes)
      builder_.store(parts_, inParts(part, column), sums.values.load({row, column}, sizes_.lanes, true));
    builder_.store(parts_, inParts(part, sizes_.paddedColumns), total);
    builder_.store(parts_, inParts(part, sizes_.paddedColumns + 1), sums.greatest(row));
  }

  void joinSpans(const Scalar& batch, const Scalar& row) {
    const auto part = [&](const Scalar& span, int64_t column, int lanes = 1) {
      return parts_.load({span, batch, row, column}, lanes, true);
    };
    const int64_t columns = sizes_.paddedColumns;
    const Buffer greatest = builder_.cell(Scalar::ofReal(kFloat32, -FLT_MAX), "greatest");
    builder_.count(spans_, [&](const Scalar& span) {
      builder_.set(greatest, greaterOf(part(span, columns + 1), greatest()));
    });
    const Buffer total = builder_.cell(Scalar::ofReal(kFloat32, 0), "total");
    const Buffer values = builder_.allocate({columns}, kFloat32, "values", loop::Scope::Local);
    for (int64_t column = 0; column < columns; column += sizes_.lanes)
      builder_.store(values, {column}, Scalar::ofReal(kFloat32.withLanes(sizes_.lanes), 0));
    builder_.count(spans_, [&](const Scalar& span) {
      const Scalar factor = builder_.let(exp(part(span, columns + 1) - greatest()), "factor");
      builder_.set(total, fma(part(span, columns), factor, total()));
      for (int64_t column = 0; column < columns; column += sizes_.lanes) {
        builder_.store(
            values, {column},
            fma(part(span, column, sizes_.lanes), factor, values.load({column}, sizes_.lanes, true)));
      }
    });
    finishRow(inBatch(batch), row, values(attention_.column.var), builder_.let(total(), "total"));
  }

  /// Divides a row's weighted values by its total, and stores what the kernel makes of them.
  void finishRow(const Attention& placed, const Scalar& row, const Scalar& weighted, const Scalar& total) {
    loop::Rewriter place;
    placeAmong(builder_, placed.rows, row, place);
    const Scalar mean = weighted * builder_.let(1.0 / total, "scale");
    // A sum over no keys is 0, but a softmax of scores that are all hidden is NaN.
    const Scalar isDefined = placed.zeroesUndefinedRows ? total > 0.0 : keys_ > 0;
    place.replace(placed.weightedSum, select(isDefined, mean, 0.0));
    const Nest& nest = placed.nest;
    storeOver(builder_, {placed.column}, nest.target, place(nest.position), place(nest.value),
              place(nest.predicate));
  }

  ScheduleBuilder& builder_;
  const Attention& attention_;
  const AttentionSizes sizes_;
  Scalar batches_, rows_, keys_;
  Scalar chunks_, chunkRows_, spans_, spanKeys_;
  Buffer parts_;
};

}  // namespace

bool scheduleAttention(ScheduleBuilder& builder, const loop::Kernel& kernel) {
  std::optional<Attention> attention = findAttention(kernel, builder.simplifier, builder.remarks);
  if (!attention) return false;
  for (const Axis& axis : {attention->depth, attention->column}) {
    const int64_t size = axis.extent.known().value_or(0);
    if (size < 1 || size > kLargestHead)
      return builder.remarks.declined("streamed attention", "the size of a head is open, or too large");
  }
  // With the open axes outermost, a row finds its place by dividing by constants.
  std::ranges::stable_partition(attention->rows, [](const Axis& axis) { return !axis.extent.isConstant(); });
  for (loop::Stmt& stmt : attention->prologue) builder.append(std::move(stmt));
  if (product(extentsOf(attention->nest.axes)).is(0)) return true;
  AttentionTasks tasks(builder, *attention);
  tasks.emit();
  builder.remarks.chose(tasks.describe());
  return true;
}

}  // namespace baton::schedule
