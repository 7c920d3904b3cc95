// Attributes that many operators share, and range checks on them.
#pragma once

#include <string_view>
#include <vector>

#include "core/ops/context.h"

namespace baton::ops {

/// Sizes and steps are held to this, so that arithmetic on a few of them cannot overflow.
inline constexpr int64_t kLargestAttribute = (int64_t{1} << 31) - 1;

/// These read an attribute, and throw `RelationError` for a number below `least` or past the limit.
int64_t integerFrom(const AttrReader& call, std::string_view attr, int64_t least);
std::vector<int64_t> integersFrom(const AttrReader& call, std::string_view attr, int64_t least);
/// A list of exactly `count` sizes.
Index extentsAttr(const AttrReader& call, std::string_view attr, int count, int64_t least = 1);
/// A list of exactly `count` numbers.
std::vector<double> realsAttr(const AttrReader& call, std::string_view attr, int count);
void requireCount(std::string_view attr, size_t given, int wanted);

/// Reads a number of groups, which must divide `channels`. `what` names those, as in "input channels".
int64_t groupsDividing(OpContext& ctx, std::string_view attr, const Scalar& channels, std::string_view what);

/// Runs checks that TVM lacks. In a dump that TVM typed, what they find is only a warning.
void beyondTvm(FunctionRef<void()> checks);

struct Margin {
  Scalar before;
  Scalar after;
};
/// A list of exactly `count` pairs.
std::vector<Margin> marginsAttr(const AttrReader& call, std::string_view attr, int count, int64_t least);

/// Text that lives as long as the process, for the definitions that are made from a pattern.
template <class... Args>
std::string_view lasting(std::string_view pattern, const Args&... arguments) {
  return Symbol(strFormat(pattern, arguments...)).str();
}

AttrValue repeated(int count, int64_t value);
AttrValue realList(std::initializer_list<double> values);
std::vector<AttrSpec> joinedSpecs(std::vector<AttrSpec> first, const std::vector<AttrSpec>& second);

AttrSpec outDtypeSpec();
/// That attribute's value, or the first argument's dtype if it is empty.
DType outDtype(OpContext& ctx);
/// `strides`, `padding` and `dilation`.
std::vector<AttrSpec> windowSpecs(int spatialRank, std::string_view dilation = "dilation");

}  // namespace baton::ops
