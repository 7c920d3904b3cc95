// Folding whole axes.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

/// The axes that a call folds, and how the result's indices map to those of the data.
class Folding {
 public:
  Folding(OpContext& ctx, Index shape) : shape_(std::move(shape)), keepsAxes_(ctx.flag("keepdims")) {
    const std::vector<int> named = ctx.axes("axis", static_cast<int>(shape_.size()));
    // With no axis named, Relay folds them all, whatever `exclude` says.
    const bool excludes = named.empty() || ctx.flag("exclude");
    folded_.assign(shape_.size(), excludes);
    for (const int axis : named) folded_[axis] = !excludes;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (folded_[axis]) extents_.push_back(shape_[axis]);
    }
  }

  const Index& extents() const { return extents_; }
  Scalar count() const { return product(extents_); }

  Index resultShape() const {
    Index shape;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (!folded_[axis] || keepsAxes_) shape.push_back(folded_[axis] ? 1 : shape_[axis]);
    }
    return shape;
  }

  /// The index of the element at `within` among those that make the result's element `at`.
  Index source(const Index& at, const Index& within) const {
    Index index;
    size_t outer = 0, inner = 0;
    for (const bool folded : folded_) {
      index.push_back(folded ? within[inner++] : at[outer]);
      if (!folded || keepsAxes_) ++outer;
    }
    return index;
  }

  /// Folds `element`, a function of the data's index, for the result's element `at`.
  Scalar fold(Opcode combiner, const Index& at, loop::IndexFn element) const {
    return reduce(combiner, extents_, [&](const Index& within) { return element(source(at, within)); });
  }

 private:
  Index shape_;
  bool keepsAxes_;
  std::vector<bool> folded_;
  Index extents_;
};

void relateReduce(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  ctx.result({Folding(ctx, data.shape).resultShape(), data.dtype});
}

template <Opcode Combiner>
void lowerReduce(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Folding folding(k, data.shape());
  const DType dtype = Combiner == Opcode::And || Combiner == Opcode::Or ? kBool : data.dtype();
  k.define([&](const Index& at) {
    return folding.fold(Combiner, at, [&](const Index& index) { return cast(dtype, data.at(index)); });
  });
}

/// Wide enough that a sum neither wraps nor loses the small terms.
DType averagingType(DType dtype) {
  return dtype.isFloat() ? workingFloat(dtype) : dtype == kUInt64 ? dtype : kInt64;
}

void lowerMean(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Folding folding(k, data.shape());
  const DType wide = averagingType(data.dtype());
  k.define([&](const Index& at) {
    const auto element = [&](const Index& index) { return cast(wide, data.at(index)); };
    return folding.fold(Opcode::Add, at, element) / cast(wide, folding.count());
  });
}

void relateVariance(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0), mean = ctx.tensor(1);
  const Blame blame = onArg(1).with(0).helping("take the mean over the same axes with `keepdims=True`");
  if (mean.rank() != data.rank()) {
    ctx.fail(Fault::RankMismatch, blame, "`mean` has shape {}, but must have rank {} as `data` does",
             shapeText(mean.shape), data.rank());
  }
  beyondTvm([&] {
    requireBroadcastsTo(ctx, mean.shape, data.shape, blame);
    ctx.requireSameDtype(1, 0);
  });
  relateReduce(ctx);
}

void lowerVariance(Lowering& k) {
  const Buffer &data = k.arg(0), &mean = k.arg(1);
  const Folding folding(k, data.shape());
  const DType wide = averagingType(data.dtype());
  const auto square = [&](const Index& index) {
    const Scalar deviation = cast(wide, data.at(index)) - cast(wide, mean.broadcastAt(index));
    return deviation * deviation;
  };
  const Scalar divisor = cast(wide, folding.count() - (k.flag("unbiased") ? 1 : 0));
  k.define([&](const Index& at) { return folding.fold(Opcode::Add, at, square) / divisor; });
}

void relateArgReduce(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1);
  const Folding folding(ctx, data.shape);
  const Index shape = folding.resultShape();
  ctx.require(folding.count() > 0 || product(shape) == 0, Fault::ShapeMismatch, onArg(0),
              "there is no element to choose, because a folded axis is empty");
  ctx.result({shape, kInt32});
}

/// Finds the extreme and then its position: two plain reductions vectorise, where one that carries both
/// does not.
template <Opcode Extreme>
void lowerArgReduce(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Folding folding(k, data.shape());
  const Buffer extremes = k.compute(k.output().shape, [&](const Index& at) {
    return folding.fold(Extreme, at, [&](const Index& index) { return data.at(index); });
  });
  const Buffer layout("layout", kInt32, folding.extents());
  const Opcode choice = k.flag("select_last_index") ? Opcode::Max : Opcode::Min;
  k.define([&](const Index& at) {
    return reduce(choice, folding.extents(), [&](const Index& within) {
      const Scalar value = data.at(folding.source(at, within));
      return select(value == extremes.at(at) || isNan(value), cast(kInt32, layout.position(within)),
                    identityOf(choice, kInt32));
    });
  });
}

OpDef reduction(std::string_view name, std::string_view doc, void (*lower)(Lowering&)) {
  return {
      .name = name,
      .doc = doc,
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.ReduceAttrs",
      .attrs = {{"axis", AttrKind::Ints, kNone, "The axes to fold; `None` or `[]` folds them all."},
                {"keepdims", AttrKind::Bool, false, "Keeps each folded axis, with extent 1."},
                {"exclude", AttrKind::Bool, false, "Folds the axes that `axis` does not name instead."}},
      .fusion = Fusion::Reduction,
      .relate = relateReduce,
      .lower = lower,
  };
}

OpDef argReduction(std::string_view name, std::string_view doc, void (*lower)(Lowering&)) {
  OpDef op = reduction(name, doc, lower);
  op.attrsClass = "relay.attrs.ArgReduceAttrs";
  op.attrs.push_back(
      {"select_last_index", AttrKind::Bool, false, "Gives the last of equal elements, not the first."});
  op.relate = relateArgReduce;
  return op;
}

OpDef variance() {
  OpDef op =
      reduction("variance", "The mean squared distance from a given mean, along some axes.", lowerVariance);
  op.args.push_back({"mean", "The mean over the same axes, taken with `keepdims=True`."});
  op.attrsClass = "relay.attrs.VarianceAttrs";
  op.attrs.push_back({"unbiased", AttrKind::Bool, false, "Divides by one less than the number of elements."});
  op.relate = relateVariance;
  return op;
}

}  // namespace

void add_reduce_ops(OperatorSet& operators) {
  operators.add(
      reduction("sum", "The sum along some axes. For bools it is `any`.", lowerReduce<Opcode::Add>));
  operators.add(reduction("prod", "The product along some axes.", lowerReduce<Opcode::Mul>));
  operators.add(reduction("max", "The greatest element along some axes.", lowerReduce<Opcode::Max>));
  operators.add(reduction("min", "The least element along some axes.", lowerReduce<Opcode::Min>));
  operators.add(reduction("all", "Whether every element along some axes is true.", lowerReduce<Opcode::And>));
  operators.add(reduction("any", "Whether some element along some axes is true.", lowerReduce<Opcode::Or>));
  operators.add(reduction("mean", "The average along some axes. Integers round toward zero.", lowerMean));
  operators.add(variance());
  operators.add(argReduction("argmax",
                             "The position, as int32, of the greatest element or a NaN along some axes.",
                             lowerArgReduce<Opcode::Max>));
  operators.add(argReduction("argmin",
                             "The position, as int32, of the least element or a NaN along some axes.",
                             lowerArgReduce<Opcode::Min>));
}

}  // namespace baton::ops
