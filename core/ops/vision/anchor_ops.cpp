// Making anchor boxes, and turning predictions relative to them into boxes.
#include <cmath>

#include "core/ops/attributes.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/tensor/sort.h"
#include "core/ops/vision/boxes.h"

namespace baton::ops {
namespace {

std::vector<double> positiveReals(const OpContext& ctx, std::string_view attr) {
  const std::vector<double> values = ctx.reals(attr);
  if (values.empty() || !std::all_of(values.begin(), values.end(), [](double value) { return value > 0; }))
    ctx.fail(Fault::InvalidAttribute, onAttr(attr), "`{}` must hold one or more numbers above 0", attr);
  return values;
}

/// A constant table with two columns.
Buffer pairTable(const std::vector<double>& values) {
  return Buffer(Tensor::ofReals(kFloat32, {static_cast<int64_t>(values.size() / 2), 2}, values), "anchors");
}

/// Half the width, for a square image, and half the height of each anchor of a pixel.
Buffer priorSizes(const OpContext& ctx) {
  const std::vector<double> sizes = positiveReals(ctx, "sizes"), ratios = positiveReals(ctx, "ratios");
  std::vector<double> halves;
  for (const double size : sizes) halves.insert(halves.end(), {size / 2, size / 2});
  for (size_t i = 1; i < ratios.size(); ++i)
    halves.insert(halves.end(), {sizes[0] * std::sqrt(ratios[i]) / 2, sizes[0] / std::sqrt(ratios[i]) / 2});
  return pairTable(halves);
}

void relatePrior(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRank(0, 4);
  realsAttr(ctx, "steps", 2);
  realsAttr(ctx, "offsets", 2);
  ctx.result({{1, data.dim(2) * data.dim(3) * priorSizes(ctx).dim(0), 4}, data.dtype});
}

void lowerPrior(Lowering& k) {
  const Buffer halves = priorSizes(k);
  const Index grid{k.arg(0).dim(2), k.arg(0).dim(3), halves.dim(0)};
  k.define([&](const Index& at) {
    const Index cell = unflatten(at[1], grid);
    const auto centre = [&](int axis) {
      const double step = k.reals("steps")[axis];
      return (cast(kFloat32, cell[axis]) + k.reals("offsets")[axis]) *
             (step > 0 ? step : 1.0 / cast(kFloat32, grid[axis]));
    };
    const Scalar w = halves(cell[2], 0) * cast(kFloat32, grid[0]) / cast(kFloat32, grid[1]),
                 h = halves(cell[2], 1);
    const Scalar value = Box{{centre(1) - w, centre(0) - h, centre(1) + w, centre(0) + h}}.corner(at[2]);
    return k.flag("clip") ? clamp(value, 0.0, 1.0) : value;
  });
}

void relateTransformLoc(OpContext& ctx) {
  const TensorInfo scores = ctx.tensorOfRank(0, 3), anchors = ctx.tensorOfRank(2, 3);
  ctx.expect(1, {{scores.dim(0), scores.dim(2) * 4}, ctx.tensor(1).dtype},
             "four offsets for each image and anchor", 0);
  ctx.expect(2, {{anchors.dim(0), scores.dim(2), 4}, anchors.dtype}, "four coordinates for each anchor", 0);
  ctx.require(anchors.size() > 0, Fault::ShapeMismatch, onArg(2), "`anchor` is empty");
  realsAttr(ctx, "variances", 4);
  ctx.results({{{scores.dim(0), anchors.dim(1), 6}, scores.dtype}, {{scores.dim(0)}, kInt32}});
}

Box decodedAnchor(const Lowering& k, const Scalar& image, const Scalar& position) {
  const Box anchor = Box::read(k.arg(2), {0, position}), offsets = Box::read(k.arg(1), {image}, position * 4);
  const std::vector<double> variances = k.reals("variances");
  Box box;
  for (int axis = 0; axis < 2; ++axis) {
    const Scalar &low = anchor.corners[axis], &high = anchor.corners[axis + 2];
    const Scalar centre = offsets.corners[axis] * variances[axis] * (high - low) + (low + high) / 2.0;
    const Scalar half = exp(offsets.corners[axis + 2] * variances[axis + 2]) * (high - low) / 2.0;
    box.corners[axis] = centre - half;
    box.corners[axis + 2] = centre + half;
  }
  for (Scalar& corner : box.corners) corner = k.flag("clip") ? clamp(corner, 0.0, 1.0) : corner;
  return box;
}

void lowerTransformLoc(Lowering& k) {
  const Buffer& scores = k.arg(0);
  const int skipped = k.flag("keep_background") ? 0 : 1;
  const Index places{scores.dim(0), scores.dim(2)}, classes{max(scores.dim(1) - skipped, 0)};
  const auto score = [&](const Index& at, const Index& r) { return scores(at[0], r[0] + skipped, at[1]); };
  const Buffer best = k.compute(places, [&](const Index& at) {
    return max(reduce(Opcode::Max, classes, [&](const Index& r) { return score(at, r); }), -1);
  });
  // A box whose best score is too low counts as background, class 0.
  const Buffer labels = k.compute(places, [&](const Index& at) {
    const Scalar first = reduce(Opcode::Min, classes, [&](const Index& r) {
      return select(score(at, r) == best.at(at), r[0] + skipped, scores.dim(1));
    });
    return select(first < scores.dim(1) && best.at(at) > -1 && best.at(at) >= k.real("threshold"), first, 0);
  });
  const Packed packed(k, places[0], places[1], [&](const Scalar& image, const Scalar& anchor) {
    return labels(image, anchor) >= skipped;
  });
  k.define([&](const Index& at) {
    const auto field = [&](const Scalar& anchor) {
      const Scalar head = select(at[2] == 0, labels(at[0], anchor) - skipped, best(at[0], anchor));
      return select(at[2] < 2, head, decodedAnchor(k, at[0], anchor).corner(at[2] - 2));
    };
    return packed.at(at[0], at[1], field, -1);
  });
  k.yield(packed.counts);
}

/// The width and height, in pixels, of each anchor of a position.
Buffer proposalSizes(const OpContext& ctx) {
  const auto stride = static_cast<double>(integerFrom(ctx, "feature_stride", 1));
  std::vector<double> sizes;
  for (const double ratio : positiveReals(ctx, "ratios")) {
    const double width = std::round(std::sqrt(std::floor(stride * stride / ratio)));
    for (const double scale : positiveReals(ctx, "scales"))
      sizes.insert(sizes.end(), {width * scale, std::round(width * ratio) * scale});
  }
  return pairTable(sizes);
}

void relateProposal(OpContext& ctx) {
  const TensorInfo scores = ctx.tensorOfRank(0, 4);
  const Scalar anchors = proposalSizes(ctx).dim(0);
  ctx.expect(0, {withEntry(scores.shape, 1, 2 * anchors), scores.dtype},
             "two scores for each scale and ratio");
  ctx.expect(1, {withEntry(scores.shape, 1, 4 * anchors), ctx.tensor(1).dtype},
             "four offsets for each scale and ratio", 0);
  ctx.expect(2, {{scores.dim(0), 3}, ctx.tensor(2).dtype}, "a height, a width and a scale for each image", 0);
  ctx.result({{scores.dim(0) * integerFrom(ctx, "rpn_post_nms_top_n", 1), 5}, scores.dtype});
}

/// The four corners, which are inclusive, and the score of the proposal at `cell`: (row, column, anchor).
Index proposalFields(const Lowering& k, const Buffer& sizes, const Scalar& image, const Index& cell) {
  const auto stride = static_cast<double>(k.integer("feature_stride"));
  const auto info = [&](int column) { return cast(kFloat32, k.arg(2)(image, column)); };
  const auto delta = [&](int i) {
    return cast(kFloat32, k.arg(1)(image, cell[2] * 4 + i, cell[0], cell[1]));
  };
  const Scalar least = info(2) * k.integer("rpn_min_size");
  Index fields(4);
  Scalar small = false, outside = false;
  for (int axis = 0; axis < 2; ++axis) {
    const Scalar &position = cell[1 - axis], size = sizes(cell[2], axis), extent = info(1 - axis);
    const Scalar centre = cast(kFloat32, position) * stride + (stride - 1) / 2;
    const bool direct = k.flag("iou_loss");
    const Scalar half = ((direct ? size : exp(delta(axis + 2)) * size) - 1.0) / 2.0;
    fields[axis] = clamp(centre - half + (direct ? delta(axis) : delta(axis) * size), 0.0, extent - 1.0);
    fields[axis + 2] =
        clamp(centre + half + (direct ? delta(axis + 2) : delta(axis) * size), 0.0, extent - 1.0);
    small = small || fields[axis + 2] - fields[axis] + 1.0 < least;
    outside = outside || position >= cast(kInt64, extent / stride);
  }
  for (int i = 0; i < 4; ++i) fields[i] = select(small, fields[i] + least * (i < 2 ? -0.5 : 0.5), fields[i]);
  fields.push_back(select(small || outside, -1.0,
                          cast(kFloat32, k.arg(0)(image, sizes.dim(0) + cell[2], cell[0], cell[1]))));
  return fields;
}

void lowerProposal(Lowering& k) {
  const Buffer sizes = proposalSizes(k);
  const Index grid{k.arg(0).dim(2), k.arg(0).dim(3), sizes.dim(0)};
  const Scalar &batch = k.arg(0).dim(0), total = product(grid), wanted = k.integer("rpn_post_nms_top_n");
  const Buffer fields = k.compute({batch, total, 5}, [&](const Index& at) {
    return entryAt(proposalFields(k, sizes, at[0], unflatten(at[1], grid)), at[2]);
  });
  const Scalar length =
      k.integer("rpn_pre_nms_top_n") > 0 ? min(total, k.integer("rpn_pre_nms_top_n")) : total;
  const Buffer scores = k.compute({batch, total}, [&](const Index& at) { return fields(at[0], at[1], 4); });
  const Buffer order = sortedPositions(k, scores, /*ascending=*/false, length);
  const auto exclusive = [&](const Scalar& image, const Scalar& rank) {
    const auto [left, top, right, bottom] = Box::read(fields, {image, order(image, rank)}).corners;
    return Box{{left, top, right + 1.0, bottom + 1.0}};
  };
  const Buffer stays =
      Suppression{.rows = batch,
                  .length = length,
                  .limit = wanted,
                  .box = exclusive,
                  .eligible = [](const Scalar& /*image*/, const Scalar& /*rank*/) { return Scalar(true); },
                  .excessive = [&](const Scalar& overlap) { return overlap > k.real("threshold"); }}
          .run(k);
  const Packed packed(k, batch, length,
                      [&](const Scalar& image, const Scalar& rank) { return stays(image, rank); });
  k.define([&](const Index& at) {
    const Scalar image = at[0] / wanted, rank = packed.sources(image, at[0] % wanted % packed.counts(image));
    return when(at[1] > 0 && length > 0, fields(image, order(image, rank), at[1] - 1), image);
  });
}

}  // namespace

void add_anchor_ops(OperatorSet& operators) {
  operators.add({
      .name = "vision.multibox_prior",
      .doc = "Makes SSD's anchor boxes round each pixel of a feature map, in shares of the image.",
      .args = {{"data", "Feature map, as NCHW. Only its shape is used."}},
      .attrsClass = "relay.attrs.MultiBoxPriorAttrs",
      .attrs = {{"sizes", AttrKind::Floats, realList({1}), "Sizes of the square anchors."},
                {"ratios", AttrKind::Floats, realList({1}),
                 "Each after the first adds an anchor of that aspect ratio."},
                {"steps", AttrKind::Floats, realList({-1, -1}),
                 "Distance between centres in y and x; automatic if negative."},
                {"offsets", AttrKind::Floats, realList({0.5, 0.5}),
                 "Position of a centre within its pixel, in y and x."},
                {"clip", AttrKind::Bool, false, "Holds the corners between 0 and 1."}},
      .relate = relatePrior,
      .lower = lowerPrior,
  });
  operators.add({
      .name = "vision.multibox_transform_loc",
      .doc = "Decodes SSD's predictions. Gives rows (class, score, four corners) padded with -1, and their "
             "number.",
      .args = {{"cls_prob", "Scores of shape (batch, classes, anchors); class 0 is the background."},
               {"loc_pred", "Offsets of shape (batch, anchors * 4)."},
               {"anchor", "Corners of shape (1, anchors, 4)."}},
      .attrsClass = "relay.attrs.MultiBoxTransformLocAttrs",
      .attrs = {{"clip", AttrKind::Bool, true, "Holds the corners between 0 and 1."},
                {"threshold", AttrKind::Float, 0.01, "Score below which a box is background."},
                {"variances", AttrKind::Floats, realList({0.1, 0.1, 0.2, 0.2}),
                 "Scales of the four offsets."},
                {"keep_background", AttrKind::Bool, false,
                 "Treats the background as a class like the others."}},
      .relate = relateTransformLoc,
      .lower = lowerTransformLoc,
  });
  operators.add({
      .name = "vision.proposal",
      .doc = "Picks Faster R-CNN's regions of interest, as rows (image, four corners). Too few are repeated.",
      .args = {{"cls_prob", "Scores of shape (batch, 2 * anchors, height, width), the background's first."},
               {"bbox_pred", "Offsets of shape (batch, 4 * anchors, height, width)."},
               {"im_info", "The height, width and scale of each image."}},
      .attrsClass = "relay.attrs.ProposalAttrs",
      .attrs = {{"scales", AttrKind::Floats, realList({4, 8, 16, 32}), "Sizes of the anchors, in strides."},
                {"ratios", AttrKind::Floats, realList({0.5, 1, 2}),
                 "Heights of the anchors over their widths."},
                {"feature_stride", AttrKind::Int, 16, "Pixels between positions of the feature map."},
                {"threshold", AttrKind::Float, 0.7, "Intersection over union above which a box is dropped."},
                {"rpn_pre_nms_top_n", AttrKind::Int, 6000,
                 "Considers only this many of the best boxes, if positive."},
                {"rpn_post_nms_top_n", AttrKind::Int, 300, "Number of regions for each image."},
                {"rpn_min_size", AttrKind::Int, 16, "A box with a shorter side gets the lowest score."},
                {"iou_loss", AttrKind::Bool, false, "Adds the offsets straight to the corners."}},
      .relate = relateProposal,
      .lower = lowerProposal,
  });
}

}  // namespace baton::ops
