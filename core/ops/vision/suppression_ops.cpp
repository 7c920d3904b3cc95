// Filtering a list of boxes that each have one score: by a threshold, and by non-maximum suppression.
#include "core/ops/nn/indexing.h"
#include "core/ops/tensor/sort.h"
#include "core/ops/vision/boxes.h"

namespace baton::ops {
namespace {

void relateValidCounts(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRank(0, 3);
  soleValue(ctx, 1);
  requireColumn(ctx, "score_index", data.dim(2));
  requireColumn(ctx, "id_index", data.dim(2), 1, /*optional=*/true);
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
  requireColumn(ctx, "id_index", data.dim(2), 1, /*optional=*/true);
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
    order_ = sortedPositions(k, keys, /*ascending=*/false, data_.dim(1));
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

}  // namespace

void add_suppression_ops(OperatorSet& operators) {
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

}  // namespace baton::ops
