// The factors of convolutions and matrix products, plain or quantised.
#pragma once

#include "core/ops/nn/indexing.h"

namespace baton::ops {

/// Makes the factors of a sum of products in the form that schedules recognise: a cast of one load, less its
/// zero point if it has one.
struct Factors {
  DType dtype;
  /// Both null unless the operands are quantised. The weight's may hold a value for each output channel.
  Buffer dataZero;
  Buffer weightZero;

  /// What the data is padded with.
  Scalar padding() const { return dataZero ? dataZero(0) : Scalar(0); }
  Scalar data(const Scalar& load) const {
    return dataZero ? cast(dtype, load) - cast(dtype, dataZero(0)) : cast(dtype, load);
  }
  Scalar weight(const Scalar& load, const Scalar& channel) const {
    return weightZero ? cast(dtype, load) - cast(dtype, perChannel(weightZero, channel)) : cast(dtype, load);
  }
};

}  // namespace baton::ops
