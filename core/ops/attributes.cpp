#include "core/ops/attributes.h"

namespace baton::ops {
namespace {

int64_t inBounds(std::string_view attr, int64_t value, int64_t least) {
  if (value >= least && value <= kLargestAttribute) return value;
  throw RelationError{Fault::InvalidAttribute, onAttr(attr),
                      strFormat("`{}` holds {}, but must be at {} {}", attr, value,
                                value < least ? "least" : "most", value < least ? least : kLargestAttribute)};
}

}  // namespace

int64_t integerFrom(const AttrReader& call, std::string_view attr, int64_t least) {
  return inBounds(attr, call.integer(attr), least);
}

std::vector<int64_t> integersFrom(const AttrReader& call, std::string_view attr, int64_t least) {
  std::vector<int64_t> values = call.integers(attr);
  for (const int64_t value : values) inBounds(attr, value, least);
  return values;
}

Index extentsAttr(const AttrReader& call, std::string_view attr, int count, int64_t least) {
  const std::vector<int64_t> values = integersFrom(call, attr, least);
  requireCount(attr, values.size(), count);
  return loop::toIndex(values);
}

std::vector<double> realsAttr(const AttrReader& call, std::string_view attr, int count) {
  std::vector<double> values = call.reals(attr);
  requireCount(attr, values.size(), count);
  return values;
}

void requireCount(std::string_view attr, size_t given, int wanted) {
  if (static_cast<int>(given) == wanted) return;
  throw RelationError{Fault::InvalidAttribute, onAttr(attr),
                      strFormat("`{}` has {}, but must have {}", attr,
                                counted(static_cast<int64_t>(given), "number"), wanted)};
}

int64_t groupsDividing(OpContext& ctx, std::string_view attr, const Scalar& channels, std::string_view what) {
  const int64_t groups = integerFrom(ctx, attr, 1);
  ctx.require(channels % groups == 0, Fault::InvalidAttribute, onAttr(attr).with(0),
              "{} {} do not split into {} equal groups", channels, what, groups);
  return groups;
}

void beyondTvm(FunctionRef<void()> checks) {
  try {
    checks();
  } catch (RelationError& error) {
    error.blame.passesTvm = true;
    throw;
  }
}

std::vector<Margin> marginsAttr(const AttrReader& call, std::string_view attr, int count, int64_t least) {
  std::vector<Margin> margins;
  for (const AttrValue& item : call.attr(attr).items()) {
    const std::vector<int64_t> pair = item.integers();
    if (pair.size() != 2) {
      throw RelationError{Fault::InvalidAttribute, onAttr(attr),
                          strFormat("`{}` holds {}, which is not a pair `[before, after]`", attr, item)};
    }
    margins.push_back({inBounds(attr, pair[0], least), inBounds(attr, pair[1], least)});
  }
  if (static_cast<int>(margins.size()) == count) return margins;
  throw RelationError{Fault::InvalidAttribute, onAttr(attr).with(0),
                      strFormat("`{}` has {}, but must have {}: one for each axis", attr,
                                counted(static_cast<int64_t>(margins.size()), "pair"), count)};
}

AttrValue repeated(int count, int64_t value) { return std::vector<int64_t>(count, value); }

AttrValue realList(std::initializer_list<double> values) {
  return AttrValue::list(std::vector<AttrValue>(values.begin(), values.end()));
}

std::vector<AttrSpec> joinedSpecs(std::vector<AttrSpec> first, const std::vector<AttrSpec>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

AttrSpec outDtypeSpec() {
  return {"out_dtype", AttrKind::DType, "",
          "Element type of the result; that of the first argument if empty."};
}

DType outDtype(OpContext& ctx) { return ctx.dtype("out_dtype", ctx.tensor(0).dtype); }

std::vector<AttrSpec> windowSpecs(int spatialRank, std::string_view dilation) {
  return {
      {"strides", AttrKind::Ints, repeated(spatialRank, 1), "Step between windows on each spatial axis."},
      {"padding", AttrKind::Ints, repeated(spatialRank, 0),
       "Border round the input: one number for all sides, one for each axis, or every axis's start and then "
       "every axis's end."},
      {dilation, AttrKind::Ints, repeated(spatialRank, 1),
       "Step between a window's taps on each spatial axis."},
  };
}

}  // namespace baton::ops
