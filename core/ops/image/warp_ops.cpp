// Sampling images at computed coordinates.
#include "core/ops/attributes.h"
#include "core/ops/image/sampler.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/nn/layout.h"

namespace baton::ops {
namespace {

void relateAffineGrid(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRank(0, 3);
  ctx.expect(0, {{data.dim(0), 2, 3}, data.dtype}, "a 2 by 3 matrix for each image");
  ctx.result({concatenated({data.dim(0), 2}, extentsAttr(ctx, "target_shape", 2)), data.dtype});
}

void lowerAffineGrid(Lowering& k) {
  const DType real = workingFloat(k.output().dtype);
  k.define([&](const Index& at) {
    const auto coordinate = [&](int axis) {
      return cast(real, at[axis]) * (2.0 / cast(real, max(k.output().dim(axis) - 1, 1))) - 1.0;
    };
    const auto entry = [&](int column) { return cast(real, k.arg(0)(at[0], at[1], column)); };
    return entry(0) * coordinate(3) + entry(1) * coordinate(2) + entry(2);
  });
}

LayoutView gridLayout(OpContext& ctx) {
  const int rank = layoutAttr(ctx, "layout").find('D') < 0 ? 2 : 3;
  return LayoutView::ofAttr(ctx, "layout", "NC" + spatialLetters(rank));
}

void relateGridSample(OpContext& ctx) {
  const LayoutView view = gridLayout(ctx);
  const Index data = view.shapeOfArg(ctx, 0);
  const int rank = static_cast<int>(data.size());
  const TensorInfo grid = ctx.tensorOfRank(1, rank);
  const Index points = entriesFrom(grid.shape, 2);
  ctx.expect(1, {concatenated({data[0], rank - 2}, points), grid.dtype},
             "for each image, one coordinate for each spatial axis", 0);
  ctx.result({view.storedShape(concatenated(entries(data, 0, 2), points)), ctx.tensor(0).dtype});
}

/// One spatial axis of `image.grid_sample`.
struct GridAxis {
  const AttrReader& call;
  Scalar extent;

  Scalar unnormalised(const Scalar& x) const {
    const Scalar size = cast(x.dtype(), extent);
    return call.flag("align_corners") ? (x + 1.0) * (size - 1.0) / 2.0 : (x + 1.0) * size / 2.0 - 0.5;
  }

  Scalar padded(Scalar x) const {
    const Scalar last = cast(x.dtype(), extent - 1);
    if (call.text("padding_mode") == "zeros") return x;
    if (call.text("padding_mode") == "reflection") {
      const double margin = call.flag("align_corners") ? 0 : 0.5;
      const Scalar span = max(last + 2 * margin, 1.0), folded = floorMod(abs(x + margin), 2.0 * span);
      x = min(folded, 2.0 * span - folded) - margin;
    }
    return clamp(x, 0.0, last);
  }

  Taps taps(const Scalar& normalised) const {
    const Scalar x = unnormalised(normalised);
    if (call.text("method") == "nearest") return Taps::single(unary(Opcode::RoundEven, padded(x)));
    if (call.text("method") == "bilinear") return Taps::linear(padded(x));
    Taps taps = Taps::cubic(x, -0.75);
    for (Scalar& position : taps.positions) position = cast(kInt64, padded(cast(x.dtype(), position)));
    return taps;
  }
};

void lowerGridSample(Lowering& k) {
  const LayoutView view = gridLayout(k);
  const Buffer& grid = k.arg(1);
  const Index shape = view.logicalShape(k.arg(0).shape());
  const auto sample = [&](const Index& point, const Index& /*position*/) {
    Sampler::Sample taken{.image = point[0]};
    for (size_t axis = 2; axis < shape.size(); ++axis) {
      const Scalar coordinate = grid.at(withInserted(point, 1, shape.size() - 1 - axis));
      taken.axes.push_back(GridAxis{k, shape[axis]}.taps(widened(coordinate)));
    }
    return taken;
  };
  Sampler(k, view).define(Opcode::Add, [](const Index& /*point*/) { return Index(); }, sample);
}

void relateCropAndResize(OpContext& ctx) {
  const LayoutView view = LayoutView::ofAttr(ctx, "layout", "NCHW");
  const Index data = view.shapeOfArg(ctx, 0);
  const TensorInfo boxes = ctx.tensorOfRank(1, 2);
  ctx.expect(1, {{boxes.dim(0), 4}, boxes.dtype}, "four coordinates for each box");
  ctx.expect(2, {{boxes.dim(0)}, ctx.tensor(2).dtype}, "an image for each box", 1);
  ctx.result({view.storedShape(concatenated({boxes.dim(0), data[1]}, extentsAttr(ctx, "crop_size", 2))),
              outDtype(ctx)});
}

void lowerCropAndResize(Lowering& k) {
  const LayoutView view = LayoutView::ofAttr(k, "layout", "NCHW");
  const Index shape = view.logicalShape(k.arg(0).shape()), sizes = extentsAttr(k, "crop_size", 2);
  view.define(k, [&](const Index& at) {
    std::vector<Taps> axes;
    Scalar outside = false;
    for (int axis = 0; axis < 2; ++axis) {
      const Scalar start = cast(kFloat32, k.arg(1).atOr({at[0], axis}, 0));
      const Scalar end = cast(kFloat32, k.arg(1).atOr({at[0], axis + 2}, 0)),
                   last = cast(kFloat32, shape[axis + 2] - 1);
      const Scalar step = last * (end - start) / cast(kFloat32, sizes[axis] - 1);
      const Scalar x =
          sizes[axis].is(1) ? 0.5 * (start + end) * last : start * last + step * cast(kFloat32, at[axis + 2]);
      outside = outside || x < 0.0 || x > last;
      const bool nearest = k.text("method") == "nearest_neighbor";
      axes.push_back((nearest ? Taps::single(round(x)) : Taps::linear(x)).clamped(shape[axis + 2]));
    }
    const Scalar named = cast(kInt64, k.arg(2).atOr({at[0]}, 0));
    const Scalar image =
        k.checked(inRange(named, shape[0]), named, "a box names image {} in a batch of {}", named, shape[0]);
    const Scalar value = interpolate(axes, [&](const Index& tap) {
      return k.arg(0).atOr(view.storedIndex({image, at[1], tap[0], tap[1]}), 0);
    });
    return select(outside, k.real("extrapolation_value"), value);
  });
}

}  // namespace

void add_warp_ops(OperatorSet& operators) {
  operators.add({
      .name = "image.affine_grid",
      .doc =
          "Applies affine maps to a regular grid from -1 to 1, giving coordinates for `image.grid_sample`.",
      .args = {{"data", "Tensor of shape (batch, 2, 3)."}},
      .attrsClass = "relay.attrs.AffineGridAttrs",
      .attrs = {{"target_shape", AttrKind::Ints, kRequired, "Height and width of the grid."}},
      .fusion = Fusion::Injective,
      .relate = relateAffineGrid,
      .lower = lowerAffineGrid,
  });
  operators.add({
      .name = "image.grid_sample",
      .doc = "Samples 2-D or 3-D images at the coordinates that a grid holds.",
      .args = {{"data", "Batch of images, in `layout`."},
               {"grid",
                "Tensor of shape (batch, 2 or 3, the result's spatial axes): x, y and z from -1 to 1."}},
      .attrsClass = "relay.attrs.GridSampleAttrs",
      .attrs = {{"method",
                 AttrKind::String,
                 "bilinear",
                 "How to interpolate.",
                 {"bilinear", "nearest", "bicubic"}},
                layoutSpec(2),
                {"padding_mode",
                 AttrKind::String,
                 "zeros",
                 "What lies outside the image.",
                 {"zeros", "border", "reflection"}},
                {"align_corners", AttrKind::Bool, true,
                 "Puts -1 and 1 at the centres of the corner pixels, not at their outer edges."}},
      .fusion = Fusion::Injective,
      .relate = relateGridSample,
      .lower = lowerGridSample,
  });
  operators.add({
      .name = "image.crop_and_resize",
      .doc = "Cuts boxes out of a batch of images, and resamples each to one size.",
      .args = {{"data", "Batch of images, in `layout`."},
               {"boxes", "Matrix with a row (y1, x1, y2, x2) for each box, from 0 to 1."},
               {"box_indices", "For each box, its image's position in the batch."}},
      .attrsClass = "relay.attrs.CropAndResizeAttrs",
      .attrs = {{"crop_size", AttrKind::Ints, kNone, "Height and width of each result."},
                layoutSpec(2),
                {"method",
                 AttrKind::String,
                 "bilinear",
                 "How to interpolate.",
                 {"bilinear", "linear", "nearest_neighbor"}},
                {"extrapolation_value", AttrKind::Float, 0.0, "Value where a box lies outside its image."},
                outDtypeSpec()},
      .fusion = Fusion::Injective,
      .relate = relateCropAndResize,
      .lower = lowerCropAndResize,
  });
}

}  // namespace baton::ops
