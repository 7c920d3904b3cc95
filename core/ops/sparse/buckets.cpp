#include "core/ops/sparse/buckets.h"

namespace baton::ops {

Buckets::Buckets(Lowering& k, const Scalar& entries, const Scalar& count,
                 FunctionRef<Scalar(const Scalar&)> key, int leastSize)
    : sizes(k.allocate({count}, kInt64, "sizes")),
      starts(k.allocate({count + 1}, kInt64, "starts")),
      places(k.allocate({entries}, kInt64, "places")) {
  k.loop(count, [&](const Scalar& bucket) { k.store(sizes, {bucket}, 0); });
  k.loop(entries, [&](const Scalar& item) {
    const Scalar bucket = k.let(cast(kInt64, key(item)), "bucket"), valid = inRange(bucket, count);
    k.store(places, {item},
            k.checked(valid, sizes.atOr({bucket}, -1), "index {} is out of range for an axis of extent {}",
                      bucket, count));
    k.store(sizes, {bucket}, places(item) + 1, valid);
  });
  k.store(starts, {0}, 0);
  k.loop(count, [&](const Scalar& bucket) {
    k.store(starts, {bucket + 1}, starts(bucket) + max(sizes(bucket), leastSize));
  });
  k.loop(entries, [&](const Scalar& item) {
    k.store(places, {item}, places(item) + starts.atOr({key(item)}, 0), places(item) >= 0);
  });
}

}  // namespace baton::ops
