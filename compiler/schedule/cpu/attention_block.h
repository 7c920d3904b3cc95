// The inner step of streamed attention: one block of keys meets one chunk of rows.
#pragma once

#include "compiler/schedule/common/attention.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// With 2 or 4 vectors across, this many rows of sums leave registers for the operands.
inline constexpr int64_t kAttentionTileRows = 6;

struct AttentionSizes {
  AttentionSizes(const ScheduleBuilder& builder, const Attention& attention, int64_t mostChunkRows);

  int lanes, tileVectors;
  int64_t blockKeys, depth, paddedColumns;
  /// The height of the tiles that take what whole ones leave. One token's group of heads fills them.
  int64_t lowTileRows;
  /// The rows that a chunk's buffers have, which its last tile may run into.
  int64_t paddedRows;
};

/// The online softmax of `rows` rows from `firstRow` on, within one batch.
class RunningSums {
 public:
  RunningSums(ScheduleBuilder& builder, const Attention& attention, const AttentionSizes& sizes,
              Scalar firstRow, Scalar rows);

  void addBlock(const Scalar& firstKey, const Scalar& count);
  /// The sum of the row's weights.
  Scalar totalOf(const Scalar& row) const;

  /// For each row, its greatest score, and its weighted values when that score has the weight 1.
  Buffer greatest, values;

 private:
  /// Gives `lanes` numbers from a `column` on, for one `step` of a product's depth.
  using Operand = FunctionRef<Scalar(const Scalar& step, const Scalar& column)>;
  using Finish = FunctionRef<void(const Scalar& row, const Scalar& column, const Scalar& sums)>;
  /// Some columns of the product of each row of `left` with a matrix.
  struct Panel {
    Buffer left;
    Scalar depth, firstColumn;
    int64_t vectors;
  };

  Buffer allocate(const Index& shape, Symbol name);
  /// Whether the block can be passed over, since it would add nothing to any row.
  Scalar isHidden();
  Scalar areScoresNegligible(const Scalar& ceiling);
  Scalar areOperandsModest();
  /// Replaces the axes of the rows and the keys by one row and the block's `key`.
  loop::Rewriter placeInBlock(const Scalar& row, const Scalar& key);
  void prefetch(const Scalar& operand, const Axis& axis, const Scalar& key, const Scalar& element);
  void multiply(const Panel& panel, Operand right, Finish finish);
  void multiplyTile(const Panel& panel, const Scalar& firstRow, int64_t rows, Operand right, Finish finish);
  void multiplyPackedKeys();
  void multiplyKeysInPlace();
  void finishScores();
  void weigh();
  void addValues(Operand value);
  void addPackedValues();
  void addValuesInPlace();
  /// A vector of a key's or a value's elements, which is zero beyond the end of `axis`.
  Scalar elementsOf(const Scalar& operand, const Axis& axis, const Scalar& key, const Scalar& first);

  ScheduleBuilder& builder_;
  const Attention& attention_;
  const AttentionSizes& sizes_;
  const int lanes_;
  const Scalar firstRow_, rows_;
  /// The block, and the vectors that its keys fill.
  Scalar firstKey_, count_, vectors_;
  /// `scores_` holds the block's products, then its scores, and then their weights. `totals_` has a vector
  /// for each row. `factors_` holds the new greatest scores, and then what the old sums shrink by.
  Buffer queries_, scores_, totals_, factors_;
};

/// Has `place` replace the axes by the row-major `position` among them.
void placeAmong(ScheduleBuilder& builder, const Axes& axes, const Scalar& position, loop::Rewriter& place);
/// Schedules a store for each point of the axes.
void storeOver(ScheduleBuilder& builder, const Axes& axes, const Buffer& target, const Scalar& position,
               const Scalar& value, const Scalar& predicate = true);
/// One instruction, unlike `max`, since it need not keep a NaN. That reaches the result through its weight.
inline Scalar greaterOf(const Scalar& a, const Scalar& b) { return select(a > b, a, b); }

}  // namespace baton::schedule
