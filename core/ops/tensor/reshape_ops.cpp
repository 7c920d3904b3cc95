// Giving the same elements another shape.
#include <algorithm>

#include "core/loop/symbolic_extents.h"
#include "core/ops/tensor/common.h"
#include "core/ops/tensor/reshape.h"

namespace baton::ops {
namespace {

/// Works out the shape that a `newshape` attribute describes.
class ShapeRecipe {
 public:
  ShapeRecipe(OpContext& ctx, Index source, std::vector<int64_t> codes)
      : ctx_(ctx), source_(std::move(source)), codes_(std::move(codes)) {}

  Index follow() {
    while (nextCode_ < codes_.size()) step(codes_[nextCode_++]);
    while (nextAxis_ < source_.size()) skipAxis();
    if (inferred_) shape_[*inferred_] = floorDiv(unexplained_, stated_);
    return shape_;
  }

 private:
  void step(int64_t code) {
    if (code > 0 || (code == kCopy && ctx_.flag("allowzero"))) {
      stated_ = stated_ * code;
      shape_.emplace_back(code);
      return skipAxis();
    }
    if (code == kInfer) {
      if (inferred_) refuse("`newshape` can have only one -1");
      inferred_ = shape_.size();
      shape_.emplace_back(1);
      return skipAxis();
    }
    if (code == kCopy) return shape_.push_back(takeAxis(code));
    if (code == kCopyRest) {
      while (nextAxis_ < source_.size()) shape_.push_back(takeAxis(code));
      return;
    }
    if (code == kMerge) {
      const Scalar first = takeAxis(code);
      return shape_.push_back(first * takeAxis(code));
    }
    if (code == kSplit) return split(takeAxis(code));
    refuse(strFormat("{} means nothing in `newshape`", code));
  }

  void split(const Scalar& extent) {
    if (nextCode_ + 2 > codes_.size()) refuse("-4 in `newshape` must be followed by the two parts");
    const int64_t a = codes_[nextCode_], b = codes_[nextCode_ + 1];
    nextCode_ += 2;
    if (std::min(a, b) < kInfer || std::max(a, b) < 0) {
      refuse(strFormat("an axis cannot be split into {} and {}", a, b));
    }
    shape_.push_back(a == kInfer ? extent / b : a);
    shape_.push_back(b == kInfer ? extent / a : b);
  }

  Scalar takeAxis(int64_t code) {
    if (nextAxis_ >= source_.size()) {
      refuse(strFormat("{} in `newshape` needs another axis of `data`, which has only {}", code,
                       source_.size()));
    }
    return source_[nextAxis_++];
  }

  void skipAxis() {
    if (nextAxis_ < source_.size()) unexplained_ = unexplained_ * source_[nextAxis_];
    ++nextAxis_;
  }

  [[noreturn]] void refuse(const std::string& message) const {
    ctx_.fail(Fault::InvalidAttribute, onAttr("newshape").with(0), "{}", message);
  }

  OpContext& ctx_;
  Index source_;
  std::vector<int64_t> codes_;
  size_t nextCode_ = 0;
  size_t nextAxis_ = 0;
  Index shape_;
  std::optional<size_t> inferred_;
  /// Copied axes are left out of both products, so that -1 is known even beside a `?`.
  Scalar unexplained_ = 1;
  Scalar stated_ = 1;
};

void resultWithSameSize(OpContext& ctx, const TensorInfo& data, Index shape, const Blame& blame) {
  const Scalar size = data.size(), newSize = product(shape);
  ctx.require(size == newSize, Fault::ShapeMismatch, blame,
              "`data` of shape {} cannot take shape {}: it has {} elements, not {}", shapeText(data.shape),
              shapeText(shape), size, newSize);
  ctx.result({std::move(shape), data.dtype});
}

template <bool FromLastAxis>
void relateReshape(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const auto ordered = [reversed = FromLastAxis || ctx.flag("reverse")](auto list) {
    if (reversed) std::reverse(list.begin(), list.end());
    return list;
  };
  Index shape = ordered(ShapeRecipe(ctx, ordered(data.shape), ordered(ctx.integers("newshape"))).follow());
  resultWithSameSize(ctx, data, std::move(shape), onAttr("newshape").with(0));
}

/// Whether an entry is a formula that is an extent, and no code, for all but the smallest sizes.
bool isMadeOfSizes(const Scalar& entry) {
  constexpr int64_t kLarge = 1 << 20;
  if (!entry.isSymbolic()) return false;
  const ExtentRange range = Extent::ofDim(entry.integer()).range();
  return range.low >= 0 || range.high > kLarge;
}

/// The extent that -1 stands for. While types are checked, the sizes in both products cancel.
Scalar leftOver(const Scalar& size, const Scalar& stated) {
  loop::ExtentFinder finder;
  const Extent extent = cancelledQuotient(finder.extentOf(size), finder.extentOf(stated));
  return extent.isUnknown() ? size / stated : loop::scalarOf(extent);
}

void relateDynamicReshape(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  Index codes = integerValues(ctx, 1);
  Index shape;
  Scalar axis = 0, inferredCount = 0, stated = 1;
  const bool takesSizesAsGiven = ctx.flag("allowzero") || statesEveryExtent(codes);
  for (Scalar& code : codes) {
    if (takesSizesAsGiven && isMadeOfSizes(code)) {
      shape.push_back(std::exchange(code, 1));
      stated = stated * shape.back();
      axis = axis + 1;
      continue;
    }
    const Scalar copies = code == +kCopy && !ctx.flag("allowzero"), merges = code == +kMerge;
    const Scalar own = entryAt(data.shape, axis), merged = own * entryAt(data.shape, axis + 1);
    axis = axis + select(merges, 2, 1);
    ctx.require((code >= +kInfer || merges) && (axis <= data.rank() || !(copies || merges)),
                Fault::InvalidArgument, onArg(1), "`newshape` holds a value that means nothing for `data`");
    shape.push_back(select(copies, own, select(merges, merged, select(code == +kInfer, 1, code))));
    stated = stated * shape.back();
    inferredCount = inferredCount + cast(kInt64, code == +kInfer);
  }
  ctx.require(inferredCount <= 1, Fault::InvalidArgument, onArg(1), "`newshape` can have only one -1");
  const Scalar rest = leftOver(data.size(), stated);
  for (size_t i = 0; i < shape.size(); ++i) shape[i] = select(codes[i] == +kInfer, rest, shape[i]);
  resultWithSameSize(ctx, data, std::move(shape), onArg(1).with(0));
}

/// The run of axes that the attributes `SIDE_begin` and `SIDE_end` name.
std::pair<size_t, size_t> axisRun(OpContext& ctx, std::string_view beginAttr, std::string_view endAttr,
                                  int rank) {
  const auto bound = [&](std::string_view attr) {
    return ctx.isNone(attr) || ctx.integer(attr) == rank ? rank : ctx.axis(attr, rank);
  };
  const int begin = bound(beginAttr), end = bound(endAttr);
  if (end < begin)
    ctx.fail(Fault::InvalidAttribute, onAttr(endAttr), "`{}` lies before `{}`", endAttr, beginAttr);
  return {begin, end};
}

void relateReshapeLike(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), like = ctx.tensor(1);
  const auto [begin, end] = axisRun(ctx, "lhs_begin", "lhs_end", data.rank());
  const auto [likeBegin, likeEnd] = axisRun(ctx, "rhs_begin", "rhs_end", like.rank());
  const Index front = concatenated(entries(data.shape, 0, begin), entries(like.shape, likeBegin, likeEnd));
  resultWithSameSize(ctx, data, concatenated(front, entriesFrom(data.shape, end)), onArg(1).with(0));
}

OpDef reshape(std::string_view name, std::string_view doc, void (*relate)(OpContext&)) {
  return {
      .name = name,
      .doc = doc,
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.ReshapeAttrs",
      .attrs = {{"newshape", AttrKind::Ints, kRequired,
                 "The new extents. 0 copies an extent, -1 stands for whatever is left, -2 copies all that "
                 "remain, -3 merges two axes, and -4 splits one into the next two entries."},
                {"allowzero", AttrKind::Bool, false, "Reads 0 in `newshape` as an empty axis."},
                {"reverse", AttrKind::Bool, false,
                 "Matches entries from the last axis. TVM 0.6 and 0.7 only."}},
      .fusion = Fusion::Injective,
      .relate = relate,
      .view = true,
  };
}

OpDef dynamicReshape() {
  OpDef op =
      reshape("dyn.reshape", "`reshape` to a shape that is computed at run time.", relateDynamicReshape);
  op.args.push_back({"newshape", "Vector of the new extents, in which 0, -1 and -3 are as for `reshape`."});
  op.attrs.front() = {"newshape", AttrKind::Ints, kNone, "Unused: the argument gives the shape."};
  return op;
}

}  // namespace

bool statesEveryExtent(const Index& newShape) {
  const auto isCode = [](const Scalar& entry) {
    return !isMadeOfSizes(entry) && !(entry.isConstant() && !entry.is(kCopy));
  };
  const auto isFresh = [](const Scalar& entry) {
    return entry.isSymbolic() && Extent::ofDim(entry.integer()).hasFreshName();
  };
  return std::none_of(newShape.begin(), newShape.end(), isCode) &&
         std::none_of(newShape.begin(), newShape.end(), isFresh);
}

void add_reshape_ops(OperatorSet& operators) {
  operators.add(
      reshape("reshape", "The same elements, in the same order, under another shape.", relateReshape<false>));
  const OpDef reversed =
      reshape("contrib_reverse_reshape", "`reshape` that matches `newshape` from the last axis.",
              relateReshape<true>);
  operators.add(reversed);
  operators.add(
      formerName(reversed, "_contrib_reverse_reshape", "TVM 0.6's name for `contrib_reverse_reshape`."));
  operators.add(dynamicReshape());
  operators.add({
      .name = "reshape_like",
      .doc = "`reshape` to the shape of another tensor, or with a run of axes replaced by some of its axes.",
      .args = {kAnyTensor, {"shape_like", "Tensor of which only the shape is used."}},
      .attrsClass = "relay.attrs.ReshapeLikeAttrs",
      .attrs = {{"lhs_begin", AttrKind::Int, 0, "The first axis of `data` to replace."},
                {"lhs_end", AttrKind::Int, kNone,
                 "The axis after the last to replace; `None` goes to the end."},
                {"rhs_begin", AttrKind::Int, 0, "The first axis of `shape_like` to use."},
                {"rhs_end", AttrKind::Int, kNone, "The axis after the last to use; `None` goes to the end."}},
      .fusion = Fusion::Injective,
      .relate = relateReshapeLike,
      .view = true,
  });
}

}  // namespace baton::ops
