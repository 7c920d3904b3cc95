// Filtering scored boxes: by a threshold, and by non-maximum suppression.
#include "core/ops/nn/attributes.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/tensor/sort.h"
#include "core/ops/vision/boxes.h"

namespace baton::ops {
namespace {

void relateValidCounts(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRank(0, 3);
  soleValue(ctx, 1);
  requireColumn(ctx, "score_index", data.dim(2));
  requireColumn(ctx, "id_index", data.dim(2), 1, true);
  ctx.results({{{data.dim(0)}, kInt32}, data, {{data.dim(0), data.dim(1)}, kInt32}});
}

void lowerValidCounts(Lowering& k) {
  const Buffer& data = k.arg(0);
  const int64_t id = k.integer("id_index");
  const Packed valid(k, data.dim(0), data.dim(1), [&](const Scalar& row, const Scalar& box) {
    return data(row, box, k.integer("score_index")) > k.arg(1)(0) &&
           (id < 0 ? Scalar(true) : data(row, box, id) >= 0);
  });
  k.yield(valid.counts);
  k.define([&](const Index& at) {
    return valid.at(at[0], at[1], [&](const Scalar& box) { return data(at[0], box, at[2]); }, -1);
  });
  k.define(
      [&](const Index& at) { return valid.at(at[0], at[1], [](const Scalar& box) { return box; }, -1); });
}

void relateSuppression(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRank(0, 3);
  ctx.expect(1, {{data.dim(0)}, ctx.tensor(1).dtype}, "a count for each image", 0);
  soleValue(ctx, 3);
  soleValue(ctx, 4);
  requireColumn(ctx, "coord_start", data.dim(2), 4);
  requireColumn(ctx, "score_index", data.dim(2));
  requireColumn(ctx, "id_index", data.dim(2), 1, true);
  if (!ctx.flag("return_indices")) return ctx.result(data);
  ctx.results({{{data.dim(0), data.dim(1)}, kInt32}, {{data.dim(0), 1}, kInt32}});
}

/// `vision.non_max_suppression`, which leaves a gap where it drops a box.
class RankedBoxes {
 public:
  explicit RankedBoxes(Lowering& k)
      : k_(k), data_(k.arg(0)), threshold_(k.value(4, 0)), limit_(cast(kInt64, k.value(3, 0))) {
    const Buffer keys = k.compute({data_.dim(0), data_.dim(1)}, [&](const Index& at) {
      const Scalar score = data_(at[0], at[1], k.integer("score_index"));
      return select(suppresses() && at[1] < validCount(at[0]), score, loop::lowest(score.dtype()));
    });
    order_ = sortedPositions(k, keys, false, data_.dim(1));
    stays_ = suppression().run(k);
    kept_ = k.compute({data_.dim(0)}, [&](const Index& at) {
      return sum({data_.dim(1)}, [&](const Index& r) { return cast(kInt64, stays_(at[0], r[0])); });
    });
  }

  Scalar source(const Scalar& row, const Scalar& rank) const { return order_(row, rank); }
  Scalar field(const Scalar& row, const Scalar& rank, const Scalar& column) const {
    return data_(row, source(row, rank), column);
  }

  /// As in TVM, a box whose score is not positive is neither dropped nor counted.
  Scalar survives(const Scalar& row, const Scalar& rank) const {
    const Scalar ignored = ranked(row, rank) && !scored(row, rank) && kept_(row) != limit_;
    return select(suppresses(), stays_(row, rank) || ignored, rank < validCount(row));
  }

 private:
  Scalar suppresses() const { return threshold_ > 0; }
  Scalar validCount(const Scalar& row) const { return cast(kInt64, k_.arg(1)(row)); }
  Scalar scored(const Scalar& row, const Scalar& rank) const {
    return field(row, rank, k_.integer("score_index")) > 0;
  }
  Scalar ranked(const Scalar& row, const Scalar& rank) const {
    const int64_t top = k_.integer("top_k");
    return rank < (top > 0 ? min(validCount(row), top) : validCount(row));
  }

  Suppression suppression() const {
    Suppression rule{
        .rows = data_.dim(0),
        .length = data_.dim(1),
        .limit = select(limit_ < 0, data_.dim(1), limit_),
        .box =
            [this](const Scalar& row, const Scalar& rank) {
              return Box::read(data_, {row, source(row, rank)}, k_.integer("coord_start")).ordered();
            },
        .eligible = [this](const Scalar& row,
                           const Scalar& rank) { return ranked(row, rank) && scored(row, rank); },
        .excessive = [this](const Scalar& overlap) { return overlap >= threshold_; }};
    if (k_.integer("id_index") >= 0) {
      rule.label = [this](const Scalar& row, const Scalar& rank) {
        const Scalar id = field(row, rank, k_.integer("id_index"));
        return k_.flag("force_suppress") ? min(id, 0) : id;
      };
    }
    return rule;
  }

  Lowering& k_;
  Buffer data_;
  Scalar threshold_;
  Scalar limit_;
  Buffer order_;
  Buffer stays_;
  Buffer kept_;
};

void lowerSuppression(Lowering& k) {
  const RankedBoxes boxes(k);
  const Scalar &rows = k.arg(0).dim(0), &length = k.arg(0).dim(1);
  if (k.flag("return_indices")) {
    k.expect(2, {{rows, length}, k.arg(2).dtype()}, "an index for each box", 0);
    const auto index = [&](const Scalar& row, const Scalar& rank) {
      return k.arg(2)(row, boxes.source(row, rank));
    };
    const Packed packed(k, rows, length, [&](const Scalar& row, const Scalar& rank) {
      return boxes.survives(row, rank) && index(row, rank) >= 0;
    });
    k.define([&](const Index& at) {
      return packed.at(
          at[0], at[1], [&](const Scalar& rank) { return cast(kInt32, index(at[0], rank)); }, -1);
    });
    k.define([&](const Index& at) { return packed.counts(at[0]); });
  } else if (k.flag("invalid_to_bottom")) {
    const Packed packed(k, rows, length, [&](const Scalar& row, const Scalar& rank) {
      return boxes.survives(row, rank) && boxes.field(row, rank, 0) >= 0;
    });
    k.define([&](const Index& at) {
      return packed.at(at[0], at[1], [&](const Scalar& rank) { return boxes.field(at[0], rank, at[2]); }, -1);
    });
  } else {
    k.define([&](const Index& at) {
      return select(boxes.survives(at[0], at[1]), boxes.field(at[0], at[1], at[2]), -1);
    });
  }
}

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
    const Buffer sorted = sortedPositions(k, keys, false, length);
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
  Suppression rule = all.rule(k.arg(0), true);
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
  Suppression rule = all.rule(boxes, false);
  rule.limit = k.integer("max_detections_per_class");

  rule.excessive = [&](const Scalar& overlap) { return overlap > k.real("iou_threshold"); };
  const Buffer stays = rule.run(k);

  const Buffer keys = k.compute({batch, span}, [&](const Index& at) {
    return select(stays(at[0] * span + at[1]), all.scoreAt(at[0] * span + at[1]),
                  loop::lowest(scores.dtype()));
  });
  const Buffer best = sortedPositions(k, keys, false, min(span, k.output().dim(1)));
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

void addSingleListOperators(OperatorSet& operators) {
  const ArgSpec data{"data",
                     "Tensor of shape (batch, boxes, fields): a class, a score and four coordinates."};
  const AttrSpec id{"id_index", AttrKind::Int, 0, "Field that holds the class; negative if there is none."};
  const AttrSpec score{"score_index", AttrKind::Int, 1, "Field that holds the score."};
  operators.add({
      .name = "vision.get_valid_counts",
      .doc = "Moves the boxes that score above a threshold to the front. Gives their number, the boxes, and "
             "their "
             "former positions, the last two padded with -1.",
      .args = {data, {"score_threshold", "Score that a box must exceed."}},
      .attrsClass = "relay.attrs.GetValidCountsAttrs",
      .attrs = {{"score_threshold", AttrKind::Any, kNone, "Ignored: the argument gives the threshold."},
                id,
                score},
      .relate = relateValidCounts,
      .lower = lowerValidCounts,
  });
  operators.add({
      .name = "vision.non_max_suppression",
      .doc = "Sorts boxes by score, and replaces with -1 each that overlaps a better one too much.",
      .args = {data,
               {"valid_count", "Number of boxes to consider in each image."},
               {"indices", "Each box's original position, as `vision.get_valid_counts` gives it."},
               {"max_output_size", "Most boxes to keep in an image; no limit if negative."},
               {"iou_threshold", "Intersection over union from which a box is dropped."}},
      .attrsClass = "relay.attrs.NonMaximumSuppressionAttrs",
      .attrs = {{"force_suppress", AttrKind::Bool, false, "Lets a box drop those of other classes too."},
                {"top_k", AttrKind::Int, -1, "Considers only this many of the best boxes, if positive."},
                {"coord_start", AttrKind::Int, 2, "First of the four fields that hold the corners."},
                score,
                id,
                {"return_indices", AttrKind::Bool, true,
                 "Gives the kept boxes' `indices` and their number instead."},
                {"invalid_to_bottom", AttrKind::Bool, false, "Moves the kept boxes to the front."}},
      .relate = relateSuppression,
      .lower = lowerSuppression,
  });
}

}  // namespace

void add_suppression_ops(OperatorSet& operators) {
  addSingleListOperators(operators);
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
