// Recognising attention in a kernel's loops, whatever operators it came from.
#pragma once

#include <optional>

#include "compiler/schedule/common/context.h"
#include "compiler/schedule/common/nest.h"

namespace baton::schedule {

/// `sum over keys of softmax(score) * value`, where `score` is a function of `sum over depth of query * key`.
struct Attention {
  /// The kernel's checks, and the declaration of its result.
  loop::Block prologue;
  /// Stores the result. The node `weightedSum` stands in its value for the sum above.
  Nest nest;
  Scalar weightedSum;
  /// The nest's axes. Rows share their keys and values, so the heads of a group are among them.
  Axes batch, rows;
  Axis column;
  Axis keys, depth;
  /// These are float32, and read only the kernel's parameters. `product` is a node of `score`.
  Scalar query, key, value, product, score;
  /// A row whose softmax is NaN, as when every key is hidden, gives zeros.
  bool zeroesUndefinedRows = false;
};

/// Succeeds if the kernel does nothing else.
std::optional<Attention> findAttention(const loop::Kernel& kernel, loop::Simplifier& simplifier,
                                       Remarks& remarks);

}  // namespace baton::schedule
