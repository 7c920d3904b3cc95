// Attention in one launch: scores and their softmax never leave shared memory.
#pragma once

#include "compiler/schedule/gpu/variants.h"

namespace baton::gpu {

/// Takes a kernel that is a matrix product, then work on each row of its result, then a product that reads
/// those rows. Gives a variant for each range of sizes at which the rows fit, and none for any other kernel.
/// `body` is the kernel's, statement for statement, as schedules take it.
std::vector<Variant> attentionVariants(Grid& grid, const loop::Kernel& kernel, const Block& body);

}  // namespace baton::gpu
