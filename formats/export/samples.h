// Showing that a call computes each sample of a batch from that sample alone, and in the same way for all.
#pragma once

#include <functional>

#include "core/ir/module.h"
#include "core/ir/type_extents.h"
#include "core/support/pointer_map.h"

namespace baton {

/// What one tensor has to do with the batch.
struct Samples {
  enum class Kind : uint8_t {
    None,
    Along,    ///< Position `i` on `axis` belongs to the sample `i / inner % batch`.
    Counted,  ///< Its elements depend on the number of samples, as a shape's do.
  };
  Kind kind = Kind::None;
  int axis = 0;
  Extent inner = 1;

  bool isAlong() const { return kind == Kind::Along; }
  bool operator==(const Samples&) const = default;
};
/// For each tensor of a value, depth first.
using SampleLayout = std::vector<Samples>;

/// Thrown where the samples may not stay apart. The reason follows the name of the operator.
struct Mixing {
  std::string reason;
};

/// The axis on which an `RNN`, `GRU` or `LSTM` node has its batch, in its input and its state; else -1.
int batchAxisOfRecurrent(const ExprNode& node);

bool mentions(Extent extent, Extent name);
/// `a / b` if that is exact for all sizes; else unknown.
Extent exactlyDivided(Extent a, Extent b);
/// The product of the extents after an axis.
Extent strideOf(const Shape& shape, int axis);

/// Where the samples are in the value of a typed call, tuple, projection or `if`. `known` gives that for the
/// nodes that it uses, and null for any other. Throws `Mixing`.
SampleLayout traceSamples(const ExprNode& node, Extent batch, const Module& module,
                          FunctionRef<const SampleLayout*(const ExprNode&)> known);

/// The same for a call of Relay's operator, by its computation in the loop IR. It has samples on an axis of
/// some argument or result, and the extent of that axis is a multiple of `count`.
SampleLayout traceKernel(const Call& call, const SampleLayout& args, Extent count);

}  // namespace baton
