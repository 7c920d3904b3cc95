// Running operators on shapes and small tensors whose numbers may be expressions in unknown extents.
#pragma once

#include <optional>
#include <vector>

#include "core/loop/simplify.h"
#include "core/ops/context.h"
#include "core/types/followed_values.h"

namespace baton {

/// What is known of a tensor, or of a tuple of them.
struct Facts {
  TensorInfo info;
  /// In row-major order.
  std::optional<Index> elements;
  bool isTuple = false;
  std::vector<Facts> fields;
};

/// A variable that is known not to be negative.
Scalar newExtent(loop::Simplifier& simplify);
/// Whether a number is known, by an expression that costs less than reading it from a tensor.
bool isSimple(const Scalar& number);

/// The elements of a small tensor as constants.
Index elementsOf(const Tensor& tensor);
/// The tensor that the facts spell out, if they do.
std::optional<Tensor> tensorOf(const Facts& facts);

/// Runs the operator's relation, and for small results its definition. An extent that nothing tells is
/// `Scalar::unknown()`. Throws `RelationError`, or `RelationPending` for an operator on other types.
Facts deduce(const OpDef& op, const std::vector<Facts>& args, const Attrs& attrs, loop::Simplifier& simplify);

/// The extent that two broadcast to, given that they do.
Scalar broadcastExtent(const Scalar& a, const Scalar& b, loop::Simplifier& simplify);

}  // namespace baton
