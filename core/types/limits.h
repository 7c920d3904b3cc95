// The largest types that Baton accepts. Code that walks a type may recurse, and multiply extents.
#pragma once

#include <optional>
#include <string>

#include "core/ir/type.h"

namespace baton {

inline constexpr int kMaxRank = 64;
/// Leaves room to count a tensor's bytes in an int64.
inline constexpr int64_t kMaxElements = int64_t{1} << 56;
inline constexpr uint32_t kMaxTypeDepth = 1000;
inline constexpr uint32_t kMaxTypeSize = 2'000'000;

/// Says which limit a tensor of this shape is past, if any.
std::optional<std::string> shapePastLimit(const Shape& shape);

inline bool isTooLarge(Type type) { return type.depth() > kMaxTypeDepth || type.size() > kMaxTypeSize; }
std::string tooLargeMessage();

}  // namespace baton
