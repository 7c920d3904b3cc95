// A stable counting sort inside a kernel, which groups a sparse tensor's entries by row or column.
#pragma once

#include "core/ops/lowering.h"

namespace baton::ops {

struct Buckets {
  /// Sorts `entries` items into `count` buckets by `key`, and gives each bucket room for at least
  /// `leastSize`. A key that is out of range is a run-time error.
  Buckets(Lowering& k, const Scalar& entries, const Scalar& count, FunctionRef<Scalar(const Scalar&)> key,
          int leastSize = 0);

  /// The number of items in each bucket.
  Buffer sizes;
  /// Where each bucket starts, and then where the last one ends.
  Buffer starts;
  /// Where each item goes; -1 for one whose key is out of range.
  Buffer places;
};

}  // namespace baton::ops
