#include "core/ops/vision/boxes.h"

#include "core/ops/nn/indexing.h"

namespace baton::ops {

Box Box::read(const Buffer& buffer, const Index& row, const Scalar& first) {
  Box box;
  for (int i = 0; i < 4; ++i)
    box.corners[i] = cast(workingFloat(buffer.dtype()), buffer.at(concatenated(row, {first + i})));
  return box;
}

Box Box::ordered() const {
  const auto& [a, b, c, d] = corners;
  return {{min(a, c), min(b, d), max(a, c), max(b, d)}};
}

Scalar Box::overlap(const Box& other) const {
  const auto area = [](const Box& box) {
    return (box.corners[2] - box.corners[0]) * (box.corners[3] - box.corners[1]);
  };
  const auto shared = [&](int axis) {
    return max(min(corners[axis + 2], other.corners[axis + 2]) - max(corners[axis], other.corners[axis]),
               0.0);
  };
  const Scalar intersection = shared(0) * shared(1), both = area(*this) + area(other) - intersection;
  return select(both <= 0.0, 0.0, intersection / both);
}

Scalar Box::corner(const Scalar& which) const { return entryAt({corners.begin(), corners.end()}, which); }

Buffer Suppression::run(Lowering& k) const {
  constexpr int kLabelField = 4;
  const Buffer stays = k.allocate({rows, length}, kBool, "stays");
  // Each field of the boxes kept so far lies in a run of its own, so that comparing with them vectorises.
  const Buffer kept = k.allocate({rows, kLabelField + 1, length}, box(0, 0).corners[0].dtype(), "kept");
  k.forEach({rows}, [&](const Index& at) {
    const Scalar& row = at[0];
    const Buffer count = k.cell(0, "count");
    k.loop(length, [&](const Scalar& position) {
      k.store(stays, {row, position}, false);
      k.ifThen(count() < limit && eligible(row, position), [&] {
        Box candidate = box(row, position);
        for (Scalar& corner : candidate.corners) corner = k.let(corner, "corner");
        const Scalar own = k.let(cast(kept.dtype(), label ? label(row, position) : 0), "label");
        const Scalar earlier = k.let(count(), "earlier");
        const Scalar clashes = sum({earlier}, [&](const Index& r) {
          const Box better{{kept(row, 0, r[0]), kept(row, 1, r[0]), kept(row, 2, r[0]), kept(row, 3, r[0])}};
          const Scalar related = label ? kept(row, kLabelField, r[0]) == own && own >= 0.0 : Scalar(true);
          return cast(kInt32, related && excessive(candidate.overlap(better)));
        });
        k.ifThen(k.cell(clashes, "clashes")() == 0, [&] {
          for (int i = 0; i < kLabelField; ++i) k.store(kept, {row, i, earlier}, candidate.corners[i]);
          k.store(kept, {row, kLabelField, earlier}, own);
          k.store(stays, {row, position}, true);
          k.set(count, earlier + 1);
        });
      });
    });
  });
  return stays;
}

Packed::Packed(Lowering& k, const Scalar& rows, const Scalar& length, const PlaceFn& keeps)
    : sources(k.allocate({rows, length}, kInt32, "sources")), counts(k.allocate({rows}, kInt32, "counts")) {
  k.forEach({rows}, [&](const Index& at) {
    const Buffer count = k.cell(0, "count");
    k.loop(length, [&](const Scalar& position) {
      k.store(sources, {at[0], position}, 0);
      // Without a branch, which would be hard to predict.
      const Scalar stays = k.let(keeps(at[0], position), "stays");
      k.store(sources, {at[0], count()}, select(stays, position, 0));
      k.set(count, count() + cast(kInt64, stays));
    });
    k.store(counts, at, count());
  });
}

Scalar Packed::at(const Scalar& row, const Scalar& slot, FunctionRef<Scalar(const Scalar&)> value,
                  const Scalar& filler) const {
  const Scalar found = value(cast(kInt64, sources(row, slot)));
  return when(slot < counts(row), found, cast(found.dtype(), filler));
}

void requireColumn(OpContext& ctx, std::string_view attr, const Scalar& columns, int width, bool optional) {
  const int64_t first = ctx.integer(attr);
  if (optional && first < 0) return;
  ctx.require(first >= 0 && first <= columns - width, Fault::InvalidAttribute, onAttr(attr).with(0),
              "`{}` is {}, but each row of `data` has only {} elements", attr, first, columns);
}

}  // namespace baton::ops
