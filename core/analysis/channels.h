// Where the channels of a convolution, a pooling or a matrix product lie.
#pragma once

#include <optional>

#include "core/ir/expr.h"

namespace baton {

/// Convolutions that slide a window over their input, of any rank; and the transposed ones.
bool isConvolution(const OpDef& op);
bool isTransposedConvolution(const OpDef& op);
/// `data_layout` or `layout`, whichever the operator has.
std::string_view layoutAttribute(const OpDef& op);
/// The layout of the result, for an operator that has one for its data.
const std::string& resultLayout(const Call& layer);

// For a typed convolution or matrix product. Each gives nothing if the channels are split into blocks.
std::optional<int> inputChannelAxis(const Call& layer);
std::optional<int> resultChannelAxis(const Call& layer);
/// The axes of the weight that go with the channels of the input, and with those of the result.
std::optional<int> weightInputAxis(const Call& layer);
std::optional<int> weightOutputAxis(const Call& layer);

}  // namespace baton
