// Non-maximum suppression of boxes that have a score for each class.
#include "core/ops/attributes.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/tensor/sort.h"
#include "core/ops/vision/boxes.h"

namespace baton::ops {
namespace {

/// Checks `boxes` and `scores`, whose axis `boxAxis` runs over the boxes. Gives the shape of `scores`.
Index checkBoxesAndScores(OpContext& ctx, int boxAxis) {
  const TensorInfo boxes = ctx.tensorOfRank(0, 3), scores = ctx.tensorOfRank(1, 3);
  ctx.expect(0, {withEntry(boxes.shape, 2, 4), boxes.dtype}, "four coordinates for each box");
  const Index shape = withEntry(withEntry(scores.shape, 0, boxes.dim(0)), boxAxis, boxes.dim(1));
  ctx.expect(1, {shape, scores.dtype}, "a score for each image, class and box", 0);
  return shape;
}

void relateAllClasses(OpContext& ctx) {
  const Index scores = checkBoxesAndScores(ctx, 2);
  for (int arg = 2; arg <= 4; ++arg) soleValue(ctx, arg);
  if (ctx.text("output_format") == "onnx")
    return ctx.results({{{product(scores), 3}, kInt64}, {{1}, kInt64}});
  const Scalar &batch = scores[0], most = scores[1] * scores[2];
  ctx.results({{{batch, most, 2}, kInt64}, {{batch, most}, kFloat32}, {{batch}, kInt64}});
}

/// Suppression within each class of each image. A place is a row-major position in (image, class, rank).
struct PerClass {
  /// `given` has the shape (images, classes, boxes). Most scores fail the test, so only the others are
  /// sorted.
  PerClass(Lowering& k, const Buffer& given, FunctionRef<Scalar(const Scalar& score)> passes)
      : classes(given.dim(1)), scores(k.reshaped(given, {given.dim(0) * classes, given.dim(2)})) {
    const Scalar& rows = scores.dim(0);
    const Packed passed(k, rows, scores.dim(1),
                        [&](const Scalar& row, const Scalar& box) { return passes(scores(row, box)); });
    counts = passed.counts;
    length =
        k.let(max(reduce(Opcode::Max, {rows}, [&](const Index& r) { return cast(kInt64, counts.at(r)); }), 0),
              "length");
    const Buffer keys = k.compute({rows, length}, [&](const Index& at) {
      return passed.at(
          at[0], at[1], [&](const Scalar& box) { return scores(at[0], box); }, loop::lowest(scores.dtype()));
    });
    const Buffer sorted = sortedPositions(k, keys, /*ascending=*/false, length);
    order = k.compute(
        {rows, length}, [&](const Index& at) { return passed.sources(at[0], sorted.at(at)); }, "order");
  }

  Suppression rule(const Buffer& boxes, bool ordersCorners) const {
    return {.rows = scores.dim(0),
            .length = length,
            .box =
                [=, this](const Scalar& row, const Scalar& rank) {
                  const Box box = Box::read(boxes, {row / classes, order(row, rank)});
                  return ordersCorners ? box.ordered() : box;
                },
            .eligible = [this](const Scalar& row, const Scalar& rank) { return rank < counts(row); }};
  }
  Scalar score(const Scalar& row, const Scalar& rank) const { return scores(row, order(row, rank)); }
  Scalar scoreAt(const Scalar& place) const { return score(place / length, place % length); }
  /// The image, the class and the box.
  Index identityAt(const Scalar& place) const {
    return {place / length / classes, place / length % classes, cast(kInt64, order(place))};
  }

  Scalar classes;
  Buffer scores;
  /// How many boxes of each row passed, and the greatest of those numbers.
  Buffer counts;
  Scalar length;
  Buffer order;
};

void lowerAllClasses(Lowering& k) {
  const Scalar limit = cast(kInt64, k.value(2, 0)), threshold = k.value(3, 0), leastScore = k.value(4, 0);
  const PerClass all(k, k.arg(1), [&](const Scalar& score) { return score > leastScore; });
  Suppression rule = all.rule(k.arg(0), /*ordersCorners=*/true);
  rule.limit = select(threshold > 0, select(limit > 0, limit, all.length), 0);

  rule.excessive = [&](const Scalar& overlap) { return overlap >= threshold; };
  const Buffer stays = rule.run(k);

  const bool onnx = k.text("output_format") == "onnx";
  const Scalar rows = onnx ? Scalar(1) : k.output().dim(0),
               span = (onnx ? stays.dim(0) : all.classes) * all.length;
  const Packed packed(k, rows, span,
                      [&](const Scalar& row, const Scalar& place) { return stays(row * span + place); });
  k.define([&](const Index& at) {
    const Scalar row = onnx ? Scalar(0) : at[0], column = at.back() + (onnx ? 0 : 1);
    const auto entry = [&](const Scalar& place) {
      return entryAt(all.identityAt(row * span + place), column);
    };
    return packed.at(row, at[at.size() - 2], entry, 0);
  });
  if (!onnx) {
    k.define([&](const Index& at) {
      return packed.at(
          at[0], at[1], [&](const Scalar& place) { return all.scoreAt(at[0] * span + place); }, 0);
    });
  }
  k.define([&](const Index& at) { return packed.counts(at[0]); });
}

void relateRegular(OpContext& ctx) {
  const Index scores = checkBoxesAndScores(ctx, 1);
  const Scalar &batch = scores[0], most = integerFrom(ctx, "max_detections", 0);
  const int64_t classes = integerFrom(ctx, "num_classes", 1);
  ctx.require(classes <= scores[2], Fault::InvalidAttribute, onAttr("num_classes").with(1),
              "`num_classes` is {}, but `scores` has only {}", classes, scores[2]);
  ctx.results({{{batch, most, 4}, kFloat32},
               {{batch, most}, kFloat32},
               {{batch, most}, kFloat32},
               {{batch}, kInt32}});
}

void lowerRegular(Lowering& k) {
  const Buffer &boxes = k.arg(0), &scores = k.arg(1);
  const Scalar &batch = scores.dim(0), classes = k.integer("num_classes");
  const Buffer foreground = k.compute({batch, classes, scores.dim(1)}, [&](const Index& at) {
    return scores(at[0], at[2], at[1] + scores.dim(2) - classes);
  });
  const PerClass all(k, foreground, [&](const Scalar& score) { return score >= k.real("score_threshold"); });
  const Scalar span = classes * all.length;
  Suppression rule = all.rule(boxes, /*ordersCorners=*/false);
  rule.limit = k.integer("max_detections_per_class");

  rule.excessive = [&](const Scalar& overlap) { return overlap > k.real("iou_threshold"); };
  const Buffer stays = rule.run(k);

  const Buffer keys = k.compute({batch, span}, [&](const Index& at) {
    return select(stays(at[0] * span + at[1]), all.scoreAt(at[0] * span + at[1]),
                  loop::lowest(scores.dtype()));
  });
  const Buffer best = sortedPositions(k, keys, /*ascending=*/false, min(span, k.output().dim(1)));
  const Buffer counts = k.compute({batch}, [&](const Index& at) {
    return min(sum({span}, [&](const Index& r) { return cast(kInt64, stays(at[0] * span + r[0])); }),
               best.dim(1));
  });
  const auto defineDetections = [&](FunctionRef<Scalar(const Index& at, const Scalar& place)> value) {
    k.define([&](const Index& at) {
      return when(at[1] < counts(at[0]), value(at, at[0] * span + best(at[0], at[1])), 0);
    });
  };
  defineDetections(
      [&](const Index& at, const Scalar& place) { return boxes(at[0], all.identityAt(place)[2], at[2]); });
  defineDetections([&](const Index& /*at*/, const Scalar& place) { return all.identityAt(place)[1]; });
  defineDetections([&](const Index& /*at*/, const Scalar& place) { return all.scoreAt(place); });
  k.define([&](const Index& at) { return counts(at[0]); });
}

}  // namespace

void add_class_suppression_ops(OperatorSet& operators) {
  const ArgSpec boxes{"boxes", "Tensor of shape (batch, boxes, 4)."};
  operators.add({
      .name = "vision.all_class_non_max_suppression",
      .doc = "Suppresses overlapping boxes within each class. Gives the kept ones' positions, padded with 0, "
             "and "
             "their number.",
      .args = {boxes,
               {"scores", "Tensor of shape (batch, classes, boxes)."},
               {"max_output_boxes_per_class", "Most boxes to keep in a class; no limit unless positive."},
               {"iou_threshold", "Intersection over union from which a box is dropped."},
               {"score_threshold", "Score that a box must exceed."}},
      .attrsClass = "relay.attrs.AllClassNonMaximumSuppressionAttrs",
      .attrs = {{"output_format",
                 AttrKind::String,
                 "onnx",
                 "`onnx` gives rows (image, class, box); `tensorflow` gives rows (class, box) and scores for "
                 "each image.",
                 {"onnx", "tensorflow"}}},
      .relate = relateAllClasses,
      .lower = lowerAllClasses,
  });
  operators.add({
      .name = "vision.regular_non_max_suppression",
      .doc = "Suppresses overlapping boxes within each class, as TensorFlow Lite does. Gives the best boxes, "
             "their "
             "classes, their scores and their number.",
      .args = {boxes,
               {"scores", "Tensor of shape (batch, boxes, classes), with any background classes first."}},
      .attrsClass = "relay.attrs.RegularNonMaximumSuppressionAttrs",
      .attrs = {{"max_detections_per_class", AttrKind::Int, kRequired, "Most boxes to keep in a class."},
                {"max_detections", AttrKind::Int, kRequired, "Most boxes to keep in an image."},
                {"num_classes", AttrKind::Int, kRequired, "Number of classes, without the background."},
                {"iou_threshold", AttrKind::Float, kRequired,
                 "Intersection over union above which a box is dropped."},
                {"score_threshold", AttrKind::Float, kRequired, "Least score that a box must have."}},
      .relate = relateRegular,
      .lower = lowerRegular,
  });
}

}  // namespace baton::ops
