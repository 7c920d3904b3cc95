// Gathers whose indices were written for a batch of one, and reach into the axis that now holds the samples.
// Transformers index their attention masks in this way.
#pragma once

#include "formats/export/baked_sizes.h"
#include "formats/export/samples.h"

namespace baton {

/// The gather on these arguments, done within each sample of the first, where they lie as `samples` says.
/// Null if the call is no such gather.
Expr gatherInEachSample(const Call& call, Exprs args, const Samples& samples, Extent batch,
                        const ShapeWriter& writer, const Module& module);

}  // namespace baton
