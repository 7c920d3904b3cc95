#include "core/ops/tensor/sort.h"

#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

/// Up to this many leaders are found by insertion, which looks at most keys only once.
constexpr int64_t kMaxInsertionCount = 128;
/// Insertion passes over a block of this many keys if even the best of them is no leader.
constexpr int64_t kBlockLength = 32;

/// A signed integer of 32 or 64 bits that orders as the key does.
Scalar rankOf(const Scalar& key) {
  const DType dtype = key.dtype(), rank = dtype.bits == 64 ? kInt64 : kInt32;
  if (dtype.isUnsigned()) return cast(rank, key) ^ loop::lowest(rank);
  if (!dtype.isFloat()) return cast(rank, key);
  const Scalar magnitude = bitcast(rank, cast(workingFloat(dtype), key)) & loop::highest(rank);
  return select(isNan(key), loop::highest(rank), select(key < 0, -magnitude, magnitude));
}

/// A key with its position. A narrow key shares one int64 with its position, which halves the work.
struct Item {
  Scalar rank;
  Scalar position;
};

/// Sorts one row at a time in working memory that has two sides for each row.
class Sorter {
 public:
  Sorter(loop::Builder& k, const Buffer& keys, bool ascending, const Scalar& capacity)
      : k_(k), keys_(keys), ascending_(ascending), length_(keys.dim(-1)) {
    const Index shape = concatenated(withoutEntry(keys.shape(), keys.rank() - 1), {2, capacity});
    ranks_ = k.allocate(shape, kInt64, "ranks");
    if (keys.dtype().bits == 64) positions_ = k.allocate(shape, kInt32, "positions");
  }

  /// The least rank in each whole block of every row.
  Buffer findBlockBests() {
    const int axis = keys_.rank() - 1;
    return k_.compute(withEntry(keys_.shape(), axis, length_ / kBlockLength), [&](const Index& at) {
      return reduce(Opcode::Min, {kBlockLength}, [&](const Index& within) {
        return rankAt(withEntry(at, axis, at[axis] * kBlockLength + within[0]));
      });
    });
  }

  void startRow(const Index& row) { row_ = row; }

  Scalar positionAt(const Scalar& side, const Scalar& slot) const {
    return cast(kInt32, (positions_ ? positions_ : ranks_).at(place(side, slot)));
  }

  /// Gives the side that holds the sorted row.
  Scalar mergeSort() {
    k_.loop(length_, [&](const Scalar& i) { put(0, i, read(i)); });
    const Buffer side = k_.cell(0, "side"), width = k_.cell(1, "width");
    k_.loopWhile(width() < length_, [&] {
      const Scalar from = k_.let(side(), "from"), run = k_.let(width(), "run");
      k_.loop(ceilDiv(length_, run * 2), [&](const Scalar& pair) { merge(from, pair * run * 2, run); });
      k_.set(side, 1 - from);
      k_.set(width, run * 2);
    });
    return k_.let(side(), "side");
  }

  /// Leaves the first `count` items, at least one, on side 0.
  Scalar insertLeaders(const Scalar& count, const Buffer& blockBests) {
    k_.loop(count, [&](const Scalar& i) { insert(read(i), i); });
    const Scalar last = ranks_.at(place(0, count - 1));
    k_.loop(ceilDiv(length_, kBlockLength), [&](const Scalar& block) {
      const Scalar best = blockBests.atOr(concatenated(row_, {block}), loop::lowest(blockBests.dtype()));
      const Scalar first = max(block * kBlockLength, count), end = min((block + 1) * kBlockLength, length_);
      k_.ifThen(packed(best, 0) < last && first < end, [&] {
        k_.loop(end - first, [&](const Scalar& i) {
          const Item item = read(first + i);
          k_.ifThen(item.rank < last, [&] { insert(item, count - 1); });
        });
      });
    });
    return 0;
  }

 private:
  Index place(const Scalar& side, const Scalar& slot) const { return concatenated(row_, {side, slot}); }

  Scalar rankAt(const Index& index) const {
    return ascending_ ? rankOf(keys_.at(index)) : ~rankOf(keys_.at(index));
  }

  Scalar packed(const Scalar& rank, const Scalar& position) const {
    return positions_ ? rank : cast(kInt64, rank) << 32 | position;
  }

  Item read(const Scalar& position) {
    return {k_.let(packed(rankAt(concatenated(row_, {position})), position), "rank"), position};
  }

  Item get(const Scalar& side, const Scalar& slot) {
    return {k_.let(ranks_.at(place(side, slot)), "rank"),
            positions_ ? k_.let(positionAt(side, slot), "position") : Scalar(0)};
  }

  void put(const Scalar& side, const Scalar& slot, const Item& item) {
    k_.store(ranks_, place(side, slot), item.rank);
    if (positions_) k_.store(positions_, place(side, slot), item.position);
  }

  /// Merges the two runs that follow `first` onto the other side, without branches.
  void merge(const Scalar& side, const Scalar& first, const Scalar& run) {
    const Scalar middle = k_.let(min(first + run, length_), "middle");
    const Scalar end = k_.let(min(middle + run, length_), "end");
    const Buffer leftCursor = k_.cell(first, "left"), rightCursor = k_.cell(middle, "right");
    k_.loop(end - first, [&](const Scalar& i) {
      const Scalar left = k_.let(leftCursor(), "left"), right = k_.let(rightCursor(), "right");
      const Item a = get(side, left), b = get(side, min(right, end - 1));
      const Scalar takesLeft = k_.let(right >= end || (left < middle && a.rank <= b.rank), "takes_left");
      put(1 - side, first + i,
          {select(takesLeft, a.rank, b.rank), select(takesLeft, a.position, b.position)});
      k_.set(leftCursor, left + cast(kInt64, takesLeft));
      k_.set(rightCursor, right + cast(kInt64, !takesLeft));
    });
  }

  /// Moves the item down from the free slot to its place.
  void insert(const Item& item, const Scalar& freeSlot) {
    const Buffer slot = k_.cell(freeSlot, "slot");
    k_.loopWhile(slot() > 0 && item.rank < ranks_.at(place(0, max(slot() - 1, 0))), [&] {
      put(0, slot(), get(0, slot() - 1));
      k_.set(slot, slot() - 1);
    });
    put(0, slot(), item);
  }

  loop::Builder& k_;
  Buffer keys_;
  bool ascending_;
  Scalar length_;
  Buffer ranks_;
  /// Null if the positions are the low halves of the ranks.
  Buffer positions_;
  Index row_;
};

}  // namespace

Buffer sortedPositions(loop::Builder& k, const Buffer& keys, bool ascending, const Scalar& count) {
  const Index rows = withoutEntry(keys.shape(), keys.rank() - 1);
  const Buffer sorted = k.allocate(concatenated(rows, {count}), kInt32, "sorted");
  const Scalar &kept = sorted.dim(-1), &length = keys.dim(-1);
  const Scalar few = kept > 0 && kept <= kMaxInsertionCount && kept * 4 <= length;
  Sorter sorter(k, keys, ascending, select(few, kept, length));
  const Buffer blockBests = few.is(0) ? Buffer() : sorter.findBlockBests();
  k.forEach(rows, [&](const Index& row) {
    sorter.startRow(row);
    const auto copyFrom = [&](const Scalar& side) {
      k.loop(kept,
             [&](const Scalar& i) { k.store(sorted, concatenated(row, {i}), sorter.positionAt(side, i)); });
    };
    k.ifThenElse(
        few, [&] { copyFrom(sorter.insertLeaders(kept, blockBests)); },
        [&] { copyFrom(sorter.mergeSort()); });
  });
  return sorted;
}

}  // namespace baton::ops
