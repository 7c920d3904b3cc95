// Normalisation layers.
#include <numeric>

#include "core/ops/attributes.h"
#include "core/ops/lowering.h"
#include "core/ops/nn/rows.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

int channelAxis(OpContext& ctx) { return ctx.axis("axis", ctx.tensor(0).rank()); }

/// Every argument after the data is a vector along `axis`. Gives that vector's type.
TensorInfo checkChannelVectors(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const int axis = channelAxis(ctx);
  const TensorInfo vector{{data.dim(axis)}, data.dtype};
  std::string reason = strFormat("one value for each position on axis {}", axis);
  if (ctx.known(1) && ctx.tensor(1).rank() == 1 && (ctx.tensor(1).dim(0) == data.dim(-1)).is(1))
    reason += strFormat("; for data with its channels last, write `axis={}`", data.rank() - 1);
  for (int arg = 1; arg < ctx.argCount(); ++arg) ctx.expect(arg, vector, reason, 0);
  beyondTvm([&] { ctx.requireFloat(0); });
  return vector;
}

Scalar scaledAndCentred(const Lowering& k, Scalar value, const Scalar& channel) {
  if (k.flag("scale")) value = value * widened(k.arg(1)(channel));
  if (k.flag("center")) value = value + widened(k.arg(2)(channel));
  return value;
}

void relateBatchNorm(OpContext& ctx) {
  const TensorInfo vector = checkChannelVectors(ctx);
  ctx.results({ctx.tensor(0), vector, vector});
}

void lowerBatchNorm(Lowering& k) {
  const int axis = channelAxis(k);
  const Buffer &mean = k.arg(3), &variance = k.arg(4);
  const Buffer inverse = k.compute(
      variance.shape(),
      [&](const Index& at) { return 1.0 / sqrt(widened(variance.at(at)) + k.real("epsilon")); }, "inverse");
  k.define([&](const Index& at) {
    const Scalar centred = widened(k.arg(0).at(at)) - widened(mean(at[axis]));
    return scaledAndCentred(k, centred * inverse(at[axis]), at[axis]);
  });
  defineCopy(k, mean);
  defineCopy(k, variance);
}

/// Brings each row of `element` to a mean of 0 and a variance of 1.
class Standardiser {
 public:
  Standardiser(Lowering& k, Rows rows, loop::IndexFn element) : rows_(std::move(rows)) {
    const auto average = [&](const Scalar& total) { return total / cast(total.dtype(), rows_.length()); };
    mean_ = rows_.fold(k, Opcode::Add, element, "mean", average);
    const auto square = [&](const Index& at) {
      const Scalar centred = element(at) - rows_.read(mean_, at);
      return centred * centred;
    };
    inverse_ = rows_.fold(k, Opcode::Add, square, "inverse", [&](const Scalar& total) {
      return 1.0 / sqrt(average(total) + k.real("epsilon"));
    });
  }

  Scalar operator()(const Scalar& value, const Index& at) const {
    return (value - rows_.read(mean_, at)) * rows_.read(inverse_, at);
  }

 private:
  Rows rows_;
  Buffer mean_;
  Buffer inverse_;
};

void normaliseOver(Lowering& k, std::vector<int> axes) {
  const int axis = channelAxis(k);
  const auto value = [&](const Index& at) { return widened(k.arg(0).at(at)); };
  const Standardiser standardise(k, {k.arg(0).shape(), std::move(axes)}, value);
  k.define([&](const Index& at) { return scaledAndCentred(k, standardise(value(at), at), at[axis]); });
}

void relateLayerNorm(OpContext& ctx) {
  checkChannelVectors(ctx);
  ctx.result(ctx.tensor(0));
}

void relateInstanceNorm(OpContext& ctx) {
  ctx.tensorOfRankAtLeast(0, 3);
  relateLayerNorm(ctx);
}

void lowerInstanceNorm(Lowering& k) {
  std::vector<int> axes;
  for (int axis = 1; axis < k.arg(0).rank(); ++axis) {
    if (axis != channelAxis(k)) axes.push_back(axis);
  }
  normaliseOver(k, std::move(axes));
}

void relateGroupNorm(OpContext& ctx) {
  groupsDividing(ctx, "num_groups", checkChannelVectors(ctx).dim(0), "channels");
  ctx.result(ctx.tensor(0));
}

/// As in TVM, a group's statistics cover its channels and the axes after them, but none before.
void lowerGroupNorm(Lowering& k) {
  const Buffer& data = k.arg(0);
  const int axis = channelAxis(k);
  const Scalar groups = k.integer("num_groups"), members = data.dim(axis) / groups;
  const auto split = [&](const Index& index, const Scalar& group, const Scalar& member) {
    return concatenated(concatenated(entries(index, 0, axis), {group, member}), entriesFrom(index, axis + 1));
  };
  std::vector<int> axes(data.rank() - axis);
  std::iota(axes.begin(), axes.end(), axis + 1);
  const Standardiser standardise(k, {split(data.shape(), groups, members), axes}, [&](const Index& at) {
    const Scalar channel = at[axis] * members + at[axis + 1];
    return widened(
        data.at(concatenated(concatenated(entries(at, 0, axis), {channel}), entriesFrom(at, axis + 2))));
  });
  k.define([&](const Index& at) {
    const Index grouped = split(at, at[axis] / members, at[axis] % members);
    return scaledAndCentred(k, standardise(widened(data.at(at)), grouped), at[axis]);
  });
}

std::vector<int> l2Axes(OpContext& ctx) {
  const int rank = ctx.tensor(0).rank();
  std::vector<int> axes = ctx.axes("axis", rank);
  for (int axis = 0; axis < rank && ctx.isNone("axis"); ++axis) axes.push_back(axis);
  std::sort(axes.begin(), axes.end());
  return axes;
}

void relateL2(OpContext& ctx) {
  l2Axes(ctx);
  beyondTvm([&] { ctx.requireFloat(0); });
  ctx.result(ctx.tensor(0));
}

void lowerL2(Lowering& k) {
  const Rows rows{k.arg(0).shape(), l2Axes(k)};
  const auto value = [&](const Index& at) { return widened(k.arg(0).at(at)); };
  const Buffer norm = rows.fold(
      k, Opcode::Add, [&](const Index& at) { return value(at) * value(at); }, "norm",
      [&](const Scalar& total) { return sqrt(max(total, k.real("eps"))); });
  k.define([&](const Index& at) { return value(at) / rows.read(norm, at); });
}

void relateLrn(OpContext& ctx) {
  channelAxis(ctx);
  integerFrom(ctx, "size", 1);
  beyondTvm([&] { ctx.requireFloat(0); });
  ctx.result(ctx.tensor(0));
}

void lowerLrn(Lowering& k) {
  const Buffer& data = k.arg(0);
  const int axis = channelAxis(k);
  const int64_t size = k.integer("size");
  k.define([&](const Index& at) {
    const Scalar squares = sum({size}, [&](const Index& r) {
      const Scalar value = widened(data.atOr(withEntry(at, axis, at[axis] + r[0] - (size - 1) / 2), 0));
      return value * value;
    });
    const Scalar base = squares * (k.real("alpha") / static_cast<double>(size)) + k.real("bias");
    // The usual exponent needs only square roots.
    const Scalar power = k.real("beta") == 0.75 ? sqrt(base) * sqrt(sqrt(base)) : pow(base, k.real("beta"));
    return widened(data.at(at)) / power;
  });
}

OpDef normalisation(OpDef op, int64_t axis) {
  op.args.insert(op.args.begin(), {{"data", "Tensor of floats."},
                                   {"gamma", "Scale for each position on `axis`."},
                                   {"beta", "Offset for each position on `axis`."}});
  op.attrs = joinedSpecs(op.attrs,
                         {{"axis", AttrKind::Int, axis, "Axis of the channels."},
                          {"epsilon", AttrKind::Float, 1e-5, "Added to the variance."},
                          {"center", AttrKind::Bool, true, "Adds `beta`; it is ignored if false."},
                          {"scale", AttrKind::Bool, true, "Multiplies by `gamma`; it is ignored if false."}});
  return op;
}

}  // namespace

void add_normalization_ops(OperatorSet& operators) {
  operators.add(normalisation(
      {.name = "nn.batch_norm",
       .doc = "Normalises each channel by stored statistics. Gives the result, then the "
              "mean and the variance unchanged.",
       .args = {{"moving_mean", "Mean of each channel."}, {"moving_var", "Variance of each channel."}},
       .attrsClass = "relay.attrs.BatchNormAttrs",
       .relate = relateBatchNorm,
       .lower = lowerBatchNorm},
      1));
  operators.add(normalisation({.name = "nn.layer_norm",
                               .doc = "Normalises by the mean and variance along one axis.",
                               .attrsClass = "relay.attrs.LayerNormAttrs",
                               .fusion = Fusion::Reduction,
                               .relate = relateLayerNorm,
                               .lower = [](Lowering& k) { normaliseOver(k, {channelAxis(k)}); }},
                              -1));
  operators.add(normalisation({.name = "nn.instance_norm",
                               .doc = "Normalises each channel of each sample by its own mean and variance.",
                               .attrsClass = "relay.attrs.InstanceNormAttrs",
                               .fusion = Fusion::Reduction,
                               .relate = relateInstanceNorm,
                               .lower = lowerInstanceNorm},
                              1));
  operators.add(
      normalisation({.name = "nn.group_norm",
                     .doc = "Normalises each group of channels, together with the axes after `axis`.",
                     .attrsClass = "relay.attrs.GroupNormAttrs",
                     .attrs = {{"num_groups", AttrKind::Int, 0, "Number of equal groups of channels."}},
                     .fusion = Fusion::Reduction,
                     .relate = relateGroupNorm,
                     .lower = lowerGroupNorm},
                    1));
  operators.add({
      .name = "nn.l2_normalize",
      .doc = "Divides by the Euclidean length along some axes.",
      .args = {{"data", "Tensor of floats."}},
      .attrsClass = "relay.attrs.L2NormalizeAttrs",
      .attrs = {{"eps", AttrKind::Float, kRequired, "Least value that the squared length is taken to have."},
                {"axis", AttrKind::Ints, kNone, "Axes that the length covers; all if omitted."}},
      .fusion = Fusion::Reduction,
      .relate = relateL2,
      .lower = lowerL2,
  });
  operators.add({
      .name = "nn.lrn",
      .doc = "Local response normalisation: divides each element by `(bias + alpha * m) ^ beta`, where `m` "
             "is the "
             "mean square of its neighbouring channels.",
      .args = {{"data", "Tensor of floats."}},
      .attrsClass = "relay.attrs.LRNAttrs",
      .attrs = {{"size", AttrKind::Int, 5, "Number of channels in a neighbourhood."},
                {"axis", AttrKind::Int, 1, "Axis of the channels."},
                {"bias", AttrKind::Float, 2.0, "Added to the scaled mean square."},
                {"alpha", AttrKind::Float, 0.0001, "Scale of the mean square."},
                {"beta", AttrKind::Float, 0.75, "Exponent of the divisor."}},
      .fusion = Fusion::Contraction,
      .relate = relateLrn,
      .lower = lowerLrn,
  });
}

}  // namespace baton::ops
