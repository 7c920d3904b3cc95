// Resizing images to a size, or by a factor.
#include "core/ops/attributes.h"
#include "core/ops/image/resize.h"
#include "core/ops/nn/indexing.h"

namespace baton::ops {
namespace {

LayoutView viewOf(const OpContext& ctx, int rank) {
  return LayoutView::ofAttr(ctx, "layout", "NC" + spatialLetters(rank));
}

void resizedResult(OpContext& ctx, const Index& sizes, DType dtype) {
  const LayoutView view = viewOf(ctx, static_cast<int>(sizes.size()));
  const Index input = view.shapeOfArg(ctx, 0);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    ctx.require(input[axis + 2] > 0 || sizes[axis] == 0, Fault::ShapeMismatch, onArg(0),
                "an empty image cannot be resized");
  }
  ctx.result({view.storedShape(concatenated(entries(input, 0, 2), sizes)), dtype});
}

Index argValues(OpContext& ctx, int arg, int count, std::string_view reason) {
  ctx.expect(arg, {{count}, ctx.tensor(arg).dtype}, reason);
  Index values;
  for (int i = 0; i < count; ++i) values.push_back(ctx.value(arg, i));
  return values;
}

/// Empty unless the call crops.
Index regionOf(OpContext& ctx, int rank, bool dynamic) {
  if (ctx.text("coordinate_transformation_mode") != "tf_crop_and_resize") return {};
  if (dynamic) return argValues(ctx, 2, 2 * rank, "a start and an end for each spatial axis");
  const std::vector<double> region = realsAttr(ctx, "roi", 2 * rank);
  return {region.begin(), region.end()};
}

void relateResize(OpContext& ctx, int rank, bool dynamic) {
  Index sizes =
      dynamic ? argValues(ctx, 1, rank, "a size for each spatial axis") : extentsAttr(ctx, "size", rank, 0);
  for (Scalar& size : sizes) size = cast(kInt64, size);
  regionOf(ctx, rank, dynamic);
  resizedResult(ctx, sizes, outDtype(ctx));
}

void lowerResize(Lowering& k, int rank, bool dynamic) {
  Resize{k.text("method"),          k.text("coordinate_transformation_mode"),
         k.text("rounding_method"), k.real("cubic_alpha"),
         k.flag("cubic_exclude"),   k.real("extrapolation_value"),
         regionOf(k, rank, dynamic)}
      .define(k, viewOf(k, rank));
}

AttrSpec methodSpec(const char* fallback) {
  return {"method",
          AttrKind::String,
          fallback,
          "How to interpolate. A prefix `bi` or `tri` changes nothing.",
          {"nearest_neighbor", "linear", "bilinear", "trilinear", "cubic", "bicubic", "tricubic"}};
}

AttrSpec transformationSpec() {
  return {"coordinate_transformation_mode",
          AttrKind::String,
          "half_pixel",
          "How a position in the result maps to one in the input; the names are those of ONNX's `Resize`.",
          {"half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn"}};
}

OpDef resize(int rank, bool dynamic) {
  AttrSpec transformation = transformationSpec();
  transformation.choices.emplace_back("tf_crop_and_resize");
  OpDef op{
      .name = lasting("{}image.resize{}d", dynamic ? "dyn." : "", rank),
      .doc = lasting("Resamples a {}-D image to {}.", rank,
                     dynamic ? "a size held in a tensor" : "a given size"),
      .args = {{"data", "Batch of images, in `layout`."}},
      .attrsClass = lasting("relay.attrs.Resize{}DAttrs", rank),
      .attrs = {{"size", AttrKind::Ints, kNone, "The result's extent on each spatial axis."},
                {"roi", AttrKind::Floats, kNone,
                 "For `tf_crop_and_resize`: every axis's start and then every axis's end, from 0 to 1."},
                layoutSpec(rank),
                methodSpec("linear"),
                transformation,
                {"rounding_method",
                 AttrKind::String,
                 "round",
                 "How `nearest_neighbor` picks a pixel. Empty floors, but rounds under `align_corners`.",
                 {"", "round", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}},
                {"cubic_alpha", AttrKind::Float, -0.5, "Slope of the cubic spline."},
                {"cubic_exclude", AttrKind::Int, 0, "1 gives no weight to cubic taps outside the image."},
                {"extrapolation_value", AttrKind::Float, 0.0, "Value where a crop lies outside the image."},
                outDtypeSpec()},
      .relate = [rank, dynamic](OpContext& ctx) { relateResize(ctx, rank, dynamic); },
      .lower = [rank, dynamic](Lowering& k) { lowerResize(k, rank, dynamic); },
  };
  if (dynamic) {
    op.args.push_back({"size", "Vector that stands for the attribute `size`."});
    op.args.push_back({"roi", "Vector that stands for the attribute `roi`."});
  }
  return op;
}

std::string_view scaleName(int rank, int axis) { return lasting("scale_{}", "dhw"[3 - rank + axis]); }

void relateUpsampling(OpContext& ctx, int rank, bool dynamic) {
  const Index input = viewOf(ctx, rank).shapeOfArg(ctx, 0);
  Index sizes;
  for (int axis = 0; axis < rank; ++axis) {
    const std::string_view name = scaleName(rank, axis);
    const Scalar scale = cast(kFloat32, dynamic ? soleValue(ctx, axis + 1) : Scalar(ctx.real(name)));
    ctx.require(scale > 0.0 && scale <= kLargestAttribute,
                dynamic ? Fault::InvalidArgument : Fault::InvalidAttribute,
                dynamic ? onArg(axis + 1) : onAttr(name), "`{}` must be above 0 and below 2 ^ 31", name);
    sizes.push_back(cast(kInt64, round(cast(kFloat64, input[axis + 2]) * cast(kFloat64, scale))));
  }
  resizedResult(ctx, sizes, ctx.tensor(0).dtype);
}

void lowerUpsampling(Lowering& k, int rank) {
  Resize resize{.method = k.text("method"), .transformation = "asymmetric"};
  if (rank == 3) resize.transformation = k.text("coordinate_transformation_mode");
  if (rank == 2 && k.flag("align_corners")) resize.transformation = "align_corners";
  resize.define(k, viewOf(k, rank));
}

OpDef upsampling(int rank, bool dynamic) {
  OpDef op{
      .name = lasting("{}nn.upsampling{}", dynamic ? "dyn." : "", rank == 3 ? "3d" : ""),
      .doc = lasting("Resamples a {}-D image by a factor on each axis{}.", rank,
                     dynamic ? ", held in tensors" : ""),
      .args = {{"data", "Batch of images, in `layout`."}},
      .attrsClass = rank == 3 ? "relay.attrs.UpSampling3DAttrs" : "relay.attrs.UpSamplingAttrs",
      .relate = [rank, dynamic](OpContext& ctx) { relateUpsampling(ctx, rank, dynamic); },
      .lower = [rank](Lowering& k) { lowerUpsampling(k, rank); },
  };
  for (int axis = 0; axis < rank; ++axis) {
    const std::string_view name = scaleName(rank, axis);
    const std::string_view doc =
        lasting("Factor for the axis `{}`; the new extent is rounded.", spatialLetters(rank)[axis]);
    if (dynamic) op.args.push_back({name, doc});
    op.attrs.push_back(dynamic
                           ? AttrSpec{name, AttrKind::Float, 0.0, "Ignored: the argument gives the factor."}
                           : AttrSpec{name, AttrKind::Float, kRequired, doc});
  }
  const AttrSpec corners{"align_corners", AttrKind::Bool, false, "Maps the corner pixels onto each other."};
  op.attrs = joinedSpecs(op.attrs, {layoutSpec(rank), methodSpec("nearest_neighbor"),
                                    rank == 3 ? transformationSpec() : corners});
  return op;
}

}  // namespace

void add_resize_ops(OperatorSet& operators) {
  for (int rank = 1; rank <= 3; ++rank) operators.add(resize(rank, /*dynamic=*/false));
  operators.add(resize(2, /*dynamic=*/true));
  for (int rank = 2; rank <= 3; ++rank) {
    operators.add(upsampling(rank, /*dynamic=*/false));
    operators.add(upsampling(rank, /*dynamic=*/true));
  }
}

}  // namespace baton::ops
