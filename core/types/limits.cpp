#include "core/types/limits.h"

#include <algorithm>

#include "core/support/strings.h"

namespace baton {

std::optional<std::string> shapePastLimit(const Shape& shape) {
  if (shape.size() > kMaxRank) return strFormat("rank {} is past the limit of {}", shape.size(), kMaxRank);
  // Empty and unknown extents count as 1, since strides are still worked out from the others.
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, std::max<int64_t>(extent, 1), &count) || count > kMaxElements)
      return strFormat("shape {} is past the limit of 2^56 elements", shapeText(shape));
  }
  return std::nullopt;
}

std::string tooLargeMessage() {
  return strFormat("this type is past the limit of {} levels of nesting or {} parts", kMaxTypeDepth,
                   kMaxTypeSize);
}

}  // namespace baton
