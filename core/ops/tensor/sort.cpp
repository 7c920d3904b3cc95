#include "core/ops/tensor/sort.h"

#include <limits>

#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

/// Up to this many leaders are found by insertion, which looks at most keys only once.
constexpr int64_t kMaxInsertionCount = 128;
/// The search for leaders passes over a block of this many keys if even the best of them is none.
constexpr int64_t kBlockLength = 32;

/// From this length on, a row is sorted by its bytes, which takes linear time, and not by merging.
constexpr int64_t kLeastRadixLength = 128;
/// Positions are int32.
constexpr int64_t kLastPosition = std::numeric_limits<int32_t>::max();

/// A signed integer of 32 or 64 bits that orders as the key does.
Scalar rankOf(const Scalar& key) {
  const DType dtype = key.dtype(), rank = dtype.bits == 64 ? kInt64 : kInt32;
  if (dtype.isUnsigned()) return cast(rank, key) ^ loop::lowest(rank);
  if (!dtype.isFloat()) return cast(rank, key);
  const Scalar magnitude = bitcast(rank, cast(workingFloat(dtype), key)) & loop::highest(rank);
  return select(isNan(key), loop::highest(rank), select(key < 0, -magnitude, magnitude));
}

Scalar rankOf(const Scalar& key, bool ascending) { return ascending ? rankOf(key) : ~rankOf(key); }

/// The position of each row's first key, by two reductions, which vectorise.
Buffer firstPositions(loop::Builder& k, const Buffer& keys, bool ascending) {
  const size_t axis = keys.rank() - 1;
  const Index shape = withEntry(keys.shape(), axis, 1), length{keys.dim(-1)};
  const auto rank = [&](const Index& at, const Index& r) {
    return rankOf(keys.at(withEntry(at, axis, r[0])), ascending);
  };
  const Buffer best = k.compute(shape, [&](const Index& at) {
    return reduce(Opcode::Min, length, [&](const Index& r) { return rank(at, r); });
  });
  return k.compute(shape, [&](const Index& at) {
    return reduce(Opcode::Min, length, [&](const Index& r) {
      return select(rank(at, r) == best.at(at), cast(kInt32, r[0]), kLastPosition);
    });
  });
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

  /// Puts the whole row on side 0, and gives its length.
  Scalar takeAll() {
    k_.loop(length_, [&](const Scalar& i) { put(0, i, read(i)); });
    return length_;
  }

  /// Puts on side 0 the items that can be among the first `count`, and gives their number. There must be that
  /// many whole blocks: the bests of the first `count` of them are items, so nothing worse is needed.
  Scalar takeContenders(const Scalar& count, const Buffer& blockBests) {
    const Scalar& blocks = blockBests.dim(-1);
    k_.loop(blocks, [&](const Scalar& i) {
      put(0, i, {packed(blockBests.at(concatenated(row_, {i})), kLastPosition), 0});
    });
    const Scalar worst = k_.let(ranks_.at(place(radixSort(blocks), count - 1)), "worst");
    const Buffer taken = k_.cell(0, "taken");
    forEachPassing(
        blockBests, 0, [&](const Scalar& rank) { return rank <= worst; },
        [&](const Item& item) { put(0, advance(taken, 0, 1), item); });
    return k_.let(taken(), "taken");
  }

  /// Sorts the first `size` items of side 0, and gives the side that then holds them.
  Scalar sort(const Scalar& size) {
    const Buffer side = k_.cell(0, "side");
    k_.ifThenElse(
        size >= kLeastRadixLength, [&] { k_.set(side, radixSort(size)); },
        [&] { k_.set(side, mergeSort(size)); });
    return k_.let(side(), "side");
  }

  /// Leaves the first `count` items, at least one, on side 0.
  void insertLeaders(const Scalar& count, const Buffer& blockBests) {
    k_.loop(count, [&](const Scalar& i) { insert(read(i), i); });
    const Scalar last = ranks_.at(place(0, count - 1));
    forEachPassing(
        blockBests, count, [&](const Scalar& rank) { return rank < last; },
        [&](const Item& item) { insert(item, count - 1); });
  }

 private:
  Index place(const Scalar& side, const Scalar& slot) const { return concatenated(row_, {side, slot}); }

  Scalar rankAt(const Index& index) const { return rankOf(keys_.at(index), ascending_); }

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

  /// Visits the items from position `start` on whose rank passes, and skips each block whose best does not.
  void forEachPassing(const Buffer& blockBests, const Scalar& start,
                      FunctionRef<Scalar(const Scalar&)> passes, FunctionRef<void(const Item&)> visit) {
    k_.loop(ceilDiv(length_, kBlockLength), [&](const Scalar& block) {
      const Scalar best = blockBests.atOr(concatenated(row_, {block}), loop::lowest(blockBests.dtype()));
      const Scalar first = max(block * kBlockLength, start), end = min((block + 1) * kBlockLength, length_);
      k_.ifThen(passes(packed(best, 0)) && first < end, [&] {
        k_.loop(end - first, [&](const Scalar& i) {
          const Item item = read(first + i);
          k_.ifThen(passes(item.rank), [&] { visit(item); });
        });
      });
    });
  }

  /// Sorts by each byte of the key in turn, from the lowest. Their number is even, so the items end on side
  /// 0.
  Scalar radixSort(const Scalar& size) {
    constexpr int kDigitBits = 8, kDigits = 1 << kDigitBits;
    const int lowestBit = positions_ ? 0 : 32;
    const Buffer slots = k_.allocate({kDigits}, kInt32, "slots", loop::Scope::Local);
    k_.loop((64 - lowestBit) / kDigitBits, [&](const Scalar& round) {
      const Scalar from = round & 1;
      const auto digitOf = [&](const Scalar& rank) {
        return k_.let(((rank ^ loop::lowest(kInt64)) >> (round * kDigitBits + lowestBit)) & (kDigits - 1),
                      "digit");
      };
      k_.loop(kDigits, [&](const Scalar& digit) { k_.store(slots, {digit}, 0); });
      k_.loop(size, [&](const Scalar& i) { advance(slots, digitOf(ranks_.at(place(from, i))), 1); });
      const Buffer filled = k_.cell(loop::cast(kInt32, 0), "filled");
      k_.loop(kDigits,
              [&](const Scalar& digit) { k_.store(slots, {digit}, advance(filled, 0, slots(digit))); });
      k_.loop(size, [&](const Scalar& i) {
        const Item item = get(from, i);
        put(1 - from, advance(slots, digitOf(item.rank), 1), item);
      });
    });
    return 0;
  }

  Scalar mergeSort(const Scalar& size) {
    const Buffer side = k_.cell(0, "side"), width = k_.cell(1, "width");
    k_.loopWhile(width() < size, [&] {
      const Scalar from = k_.let(side(), "from"), run = k_.let(width(), "run");
      k_.loop(ceilDiv(size, run * 2), [&](const Scalar& pair) { merge(from, pair * run * 2, run, size); });
      k_.set(side, 1 - from);
      k_.set(width, run * 2);
    });
    return side();
  }

  /// Adds to a counter, and gives the value that it had.
  Scalar advance(const Buffer& counters, const Scalar& which, const Scalar& amount) {
    Scalar before = k_.let(counters(which), "before");
    k_.store(counters, {which}, before + amount);
    return before;
  }

  /// Merges the two runs that follow `first` onto the other side, without branches.
  void merge(const Scalar& side, const Scalar& first, const Scalar& run, const Scalar& size) {
    const Scalar middle = k_.let(min(first + run, size), "middle");
    const Scalar end = k_.let(min(middle + run, size), "end");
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
  if (count.is(1)) return firstPositions(k, keys, ascending);
  const Index rows = withoutEntry(keys.shape(), keys.rank() - 1);
  const Buffer sorted = k.allocate(concatenated(rows, {count}), kInt32, "sorted");
  const Scalar &kept = sorted.dim(-1), &length = keys.dim(-1);
  const Scalar isPartial = !same(count, length) && kept > 0;
  const Scalar few = isPartial && kept <= kMaxInsertionCount && kept * 4 <= length;
  const Scalar some = isPartial && kept <= length / kBlockLength;
  Sorter sorter(k, keys, ascending, select(few, kept, length));
  const Buffer blockBests = (few || some).is(0) ? Buffer() : sorter.findBlockBests();
  k.forEach(rows, [&](const Index& row) {
    sorter.startRow(row);
    const auto copyFrom = [&](const Scalar& side) {
      k.loop(kept,
             [&](const Scalar& i) { k.store(sorted, concatenated(row, {i}), sorter.positionAt(side, i)); });
    };
    const auto byInsertion = [&] {
      sorter.insertLeaders(kept, blockBests);
      copyFrom(0);
    };
    const auto bySorting = [&] {
      if (some.is(0)) return copyFrom(sorter.sort(sorter.takeAll()));
      const Buffer size = k.cell(0, "size");
      k.ifThenElse(
          some, [&] { k.set(size, sorter.takeContenders(kept, blockBests)); },
          [&] { k.set(size, sorter.takeAll()); });
      copyFrom(sorter.sort(k.let(size(), "size")));
    };
    k.ifThenElse(few, byInsertion, bySorting);
  });
  return sorted;
}

}  // namespace baton::ops
