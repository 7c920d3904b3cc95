// Which conversions between element types lose nothing.
#pragma once

#include "core/ir/dtype.h"

namespace baton {

/// Whether `to` holds every value of `from` exactly.
bool isLosslessCast(DType from, DType to);

}  // namespace baton
