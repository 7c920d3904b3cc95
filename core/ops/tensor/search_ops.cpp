// Finding where values are.
#include "core/ops/tensor/common.h"
#include "core/ops/tensor/sort.h"

namespace baton::ops {
namespace {

void lowerArgwhere(Lowering& k) {
  const Buffer& condition = k.arg(0);
  const auto holds = [&](const Index& at) { return cast(kBool, condition.at(at)); };
  const Buffer count = k.compute({}, [&](const Index& /*at*/) {
    return sum(condition.shape(), [&](const Index& at) { return cast(kInt64, holds(at)); });
  });
  const Buffer result = k.allocate({count(), condition.rank()}, kInt32, "out"), row = k.cell(0, "row");
  k.nest(condition.shape(), [&](const Index& at) {
    // Each index is written, and the next overwrites one that does not count: a branch would be hard to
    // predict.
    for (size_t axis = 0; axis < at.size(); ++axis)
      k.store(result, {row(), axis}, at[axis], row() < result.dim(0));
    k.set(row, row() + cast(kInt64, holds(at)));
  });
  k.yield(result);
}

void relateUnique(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRank(0, 1), positions{data.shape, kInt32};
  std::vector<TensorInfo> fields{data, positions, positions, {{1}, kInt32}};
  if (ctx.flag("return_counts")) fields.push_back(positions);
  ctx.results(std::move(fields));
}

/// For each element, the position of the first that equals it.
Buffer firstEquals(Lowering& k, const Buffer& data, const Buffer& order) {
  const Buffer firsts = k.allocate(data.shape(), kInt64, "firsts"), first = k.cell(0, "first");
  k.loop(data.dim(0), [&](const Scalar& i) {
    const Scalar position = k.let(cast(kInt64, order(i)), "position");
    k.set(first, select(i == 0 || data(position) != data(first()), position, first()));
    k.store(firsts, {position}, first());
  });
  return firsts;
}

void lowerUnique(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Scalar& length = data.dim(0);
  const Buffer order = sortedPositions(k, data, /*ascending=*/true, length),
               firsts = firstEquals(k, data, order);
  const auto filled = [&](const Scalar& value) {
    return k.define([&](const Index& /*at*/) { return value; });
  };
  const Buffer values = filled(0), positions = filled(length), inverse = filled(0), total = filled(0);
  const Buffer counts = k.flag("return_counts") ? filled(0) : Buffer();
  k.loop(length, [&](const Scalar& i) {
    const Scalar position = k.let(k.flag("sorted") ? cast(kInt64, order(i)) : i, "position");
    k.ifThen(firsts(position) == position, [&] {
      const Scalar slot = k.let(total(0), "slot");
      k.store(values, {slot}, data(position));
      k.store(positions, {slot}, position);
      k.store(inverse, {position}, slot);
      k.store(total, {0}, slot + 1);
    });
    const Scalar slot = k.let(inverse(firsts(position)), "slot");
    k.store(inverse, {position}, slot);
    if (counts) k.store(counts, {slot}, counts(slot) + 1);
  });
}

void relateSearchSorted(OpContext& ctx) {
  const TensorInfo sorted = ctx.tensorOfRankAtLeast(0, 1), values = ctx.tensorOfRankAtLeast(1, 1);
  if (sorted.rank() > 1) {
    const Index shape = withEntry(sorted.shape, sorted.rank() - 1, values.dim(-1));
    ctx.expect(1, {shape, values.dtype}, "one row for each row of `sorted_sequence`", 0);
  }
  ctx.result({values.shape, ctx.dtype("dtype", kInt32)});
}

void lowerSearchSorted(Lowering& k) {
  const Buffer &sorted = k.arg(0), &values = k.arg(1);
  const Buffer result = k.defineByStores();
  k.forEach(values.shape(), [&](const Index& at) {
    const Scalar value = k.let(values.at(at), "value");
    const Buffer low = k.cell(0, "low"), high = k.cell(sorted.dim(-1), "high");
    k.loopWhile(low() < high(), [&] {
      const Scalar middle = k.let((low() + high()) >> 1, "middle");
      const Scalar probe = sorted.at(concatenated(entries(at, 0, sorted.rank() - 1), {middle}));
      const Scalar isAfter = k.let(k.flag("right") ? probe <= value : probe < value, "is_after");
      k.set(low, select(isAfter, middle + 1, low()));
      k.set(high, select(isAfter, high(), middle));
    });
    k.store(result, at, low());
  });
}

void relateInvertPermutation(OpContext& ctx) {
  ctx.requireInteger(0);
  ctx.result(ctx.tensorOfRank(0, 1));
}

void lowerInvertPermutation(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Buffer result = k.define([](const Index& /*at*/) { return Scalar(0); });
  k.loop(data.dim(0),
         [&](const Scalar& i) { k.store(result, {checkedPosition(k, data(i), data.dim(0))}, i); });
}

}  // namespace

void add_search_ops(OperatorSet& operators) {
  operators.add({
      .name = "argwhere",
      .doc = "The indices of the elements that are not zero, one int32 row for each.",
      .args = {{"condition", "Tensor of any shape."}},
      .relate = [](OpContext& ctx) { ctx.result({{Scalar::unknown(), ctx.tensor(0).rank()}, kInt32}); },
      .lower = lowerArgwhere,
  });
  operators.add({
      .name = "unique",
      .doc =
          "A tuple of a vector's distinct values, where each first appears, which of them each element is, "
          "how "
          "many there are, and optionally how often each appears. Lists are padded to the vector's length.",
      .args = {{"data", "Vector."}},
      .attrsClass = "relay.attrs.UniqueAttrs",
      .attrs = {{"sorted", AttrKind::Bool, true,
                 "Lists the values in rising order, not as they first appear."},
                {"return_counts", AttrKind::Bool, false,
                 "Adds the field that tells how often each appears."}},
      .relate = relateUnique,
      .lower = lowerUnique,
  });
  operators.add({
      .name = "searchsorted",
      .doc = "Where each value would be inserted to keep a row sorted.",
      .args = {{"sorted_sequence", "One rising vector for all values, or one row for each row of them."},
               {"values", "The values to place."}},
      .attrsClass = "relay.attrs.SearchSortedAttrs",
      .attrs = {{"right", AttrKind::Bool, false, "Inserts after equal elements, not before them."},
                {"dtype", AttrKind::DType, "int32", "Element type of the result."}},
      .relate = relateSearchSorted,
      .lower = lowerSearchSorted,
  });
  operators.add({
      .name = "invert_permutation",
      .doc = "The permutation that undoes another: `result[data[i]]` is `i`.",
      .args = {{"data", "Vector that holds each of its own positions once."}},
      .relate = [](OpContext& ctx) { beyondTvm([&] { relateInvertPermutation(ctx); }); },
      .lower = lowerInvertPermutation,
  });
}

}  // namespace baton::ops
