// Which `nn.pad` calls can be part of the convolution or pooling that reads them.
#pragma once

#include <optional>

#include "core/ir/expr.h"

namespace baton {

bool canAbsorbPadding(const OpDef& op);

/// The attributes to change so that `layer` gives the same result from the data of `pad`, if there are any.
/// `fill` is the value that `pad` fills with.
std::optional<Attrs> foldedPadding(const Call& layer, const Call& pad, const Expr& fill);

}  // namespace baton
