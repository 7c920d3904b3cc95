// Hoisting input projections out of an unrolled recurrent network.
#pragma once

#include "core/passes/manager/pass.h"

namespace baton {

/// Where many `nn.dense` calls share a constant weight, computes the parts of their inputs that do not depend
/// on each other's results in one matrix product.
Pass batchRecurrentSteps();

}  // namespace baton
