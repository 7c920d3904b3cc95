// Pooling regions of interest, and YOLO's reorganisation.
#include "core/ops/attributes.h"
#include "core/ops/image/sampler.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/nn/layout.h"

namespace baton::ops {
namespace {

void relateRegions(OpContext& ctx) {
  const LayoutView view = LayoutView::ofAttr(ctx, "layout", "NCHW");
  const Index data = view.shapeOfArg(ctx, 0);
  const TensorInfo regions = ctx.tensorOfRank(1, 2);
  ctx.expect(1, {{regions.dim(0), 5}, regions.dtype}, "an image and four corners for each region");
  ctx.result({view.storedShape(concatenated({regions.dim(0), data[1]}, extentsAttr(ctx, "pooled_size", 2))),
              ctx.tensor(0).dtype});
}

/// What both operators read. Spatial axis 0 is y, and 1 is x.
struct Regions {
  explicit Regions(Lowering& lowering)
      : k(lowering),
        view(LayoutView::ofAttr(k, "layout", "NCHW")),
        shape(view.logicalShape(k.arg(0).shape())),
        bins(extentsAttr(k, "pooled_size", 2)),
        real(workingFloat(k.arg(1).dtype())) {}

  Scalar field(const Index& at, int column) const { return k.arg(1).atOr({at[0], column}, 0); }
  Scalar start(const Index& at, int axis) const {
    return cast(real, field(at, 2 - axis)) * k.real("spatial_scale");
  }
  Scalar end(const Index& at, int axis) const {
    return cast(real, field(at, 4 - axis)) * k.real("spatial_scale");
  }
  Scalar image(const Index& at) const { return cast(kInt64, field(at, 0)); }
  Scalar pixel(const Index& at, const Index& position) const {
    return k.arg(0).atOr(view.storedIndex({image(at), at[1], position[0], position[1]}), 0);
  }
  Scalar checked(const Index& at, const Scalar& value) const {
    return k.checked(inRange(image(at), shape[0]), value, "a region names image {} in a batch of {}",
                     image(at), shape[0]);
  }

  Lowering& k;
  LayoutView view;
  Index shape;
  Index bins;
  DType real;
};

void lowerAlign(Lowering& k) {
  // This bounds the time that a region with absurd corners can take.
  constexpr int64_t kMostSamples = 4096;
  const Regions regions(k);
  const bool averages = k.text("mode") == "avg", aligned = k.flag("aligned");
  const auto binSize = [&](const Index& point, int axis) {
    const Scalar length = regions.end(point, axis) - regions.start(point, axis);
    return (aligned ? length : max(length, 1.0)) / cast(regions.real, regions.bins[axis]);
  };
  const auto samples = [&](const Index& point) {
    const int64_t given = k.integer("sample_ratio");
    const auto count = [&](int axis) {
      return clamp(given > 0 ? given : cast(kInt64, ceil(binSize(point, axis))), averages ? 0 : 1,
                   kMostSamples);
    };
    return Index{count(0), count(1)};
  };
  Sampler(k, regions.view)
      .define(averages ? Opcode::Add : Opcode::Max, samples, [&](const Index& point, const Index& position) {
        const Index counts = samples(point);
        Sampler::Sample taken{.weight = 1.0 / cast(regions.real, averages ? product(counts) : 1)};
        Scalar outside = false;
        for (int axis = 0; axis < 2; ++axis) {
          const Scalar size = binSize(point, axis), extent = cast(regions.real, regions.shape[2 + axis]);
          const Scalar within =
              (cast(regions.real, position[axis]) + 0.5) * size / cast(regions.real, counts[axis]);
          const Scalar start = regions.start(point, axis) - (aligned ? 0.5 : 0.0);
          const Scalar x = start + cast(regions.real, point[1 + axis]) * size + within;
          outside = outside || x < -1.0 || x > extent;
          taken.axes.push_back(Taps::linear(clamp(x, 0.0, extent - 1.0)));
        }
        taken.image = regions.checked(point, select(outside, -1, regions.image(point)));
        return taken;
      });
}

void lowerPool(Lowering& k) {
  // The slack keeps an edge that should be whole from falling on the wrong side.
  constexpr double kSlack = 1e-5;
  const Regions regions(k);
  regions.view.define(k, [&](const Index& at) {
    Index starts, lengths;
    for (int axis = 0; axis < 2; ++axis) {
      const Scalar first = round(regions.start(at, axis)), bin = cast(regions.real, at[2 + axis]);
      const Scalar size =
          max(round(regions.end(at, axis)) - first + 1.0, 1.0) / cast(regions.real, regions.bins[axis]);
      const auto edge = [&](const Scalar& offset) {
        return clamp(cast(kInt64, first + offset), 0, regions.shape[2 + axis]);
      };
      starts.push_back(edge(floor(bin * size + kSlack)));
      lengths.push_back(max(edge(ceil((bin + 1.0) * size - kSlack)) - starts[axis], 0));
    }
    const Scalar greatest = reduce(Opcode::Max, lengths, [&](const Index& r) {
      return regions.pixel(at, {starts[0] + r[0], starts[1] + r[1]});
    });
    return regions.checked(at, select(product(lengths) > 0, greatest, 0));
  });
}

OpDef regionOperator(OpDef op) {
  op.args = {{"data", "Batch of feature maps, in `layout`."},
             {"rois", "Matrix with a row (image, x1, y1, x2, y2) for each region."}};
  op.attrs = joinedSpecs(
      {{"pooled_size", AttrKind::Ints, kRequired, "Number of bins down and across a region."},
       {"spatial_scale", AttrKind::Float, kRequired, "Factor from the corners to the feature map's pixels."},
       layoutSpec(2)},
      op.attrs);
  op.relate = relateRegions;
  return op;
}

void relateReorg(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRank(0, 4);
  const int64_t stride = integerFrom(ctx, "stride", 1);
  ctx.result(
      {{data.dim(0), data.dim(1) * stride * stride, data.dim(2) / stride, data.dim(3) / stride}, data.dtype});
}

/// Darknet reads the data as if it had fewer channels and larger images, and only then reshapes it.
void lowerReorg(Lowering& k) {
  const Buffer& data = k.arg(0);
  const Scalar stride = k.integer("stride"), channels = data.dim(1) / (stride * stride);
  k.require(data.dim(1) % (stride * stride) == 0 && data.dim(2) % stride == 0 && data.dim(3) % stride == 0,
            Fault::ShapeMismatch, onArg(0), "shape {} does not split into blocks of {} by {}",
            shapeText(data.shape()), stride, stride);
  const Buffer wide = k.reshaped(data, {data.dim(0), channels, data.dim(2) * stride, data.dim(3) * stride});
  const Buffer deep = k.call("nn.space_to_depth", {wide}, {{"block_size", k.integer("stride")}});
  k.yield(k.reshaped(deep, k.output().shape));
}

}  // namespace

void add_region_ops(OperatorSet& operators) {
  operators.add(regionOperator({
      .name = "vision.roi_align",
      .doc = "Divides each region into bins, and pools bilinear samples from each bin.",
      .attrsClass = "relay.attrs.ROIAlignAttrs",
      .attrs =
          {{"sample_ratio", AttrKind::Int, -1, "Samples on each axis of a bin; one a pixel unless positive."},
           {"mode", AttrKind::String, "avg", "Takes the samples' average or their maximum.", {"avg", "max"}},
           {"aligned", AttrKind::Bool, false,
            "ONNX's `half_pixel`, which TVM lacks: moves regions back half a pixel, and lets them be smaller "
            "than one."}},
      .lower = lowerAlign,
  }));
  operators.add(regionOperator({
      .name = "vision.roi_pool",
      .doc = "Divides each region into bins of whole pixels, and takes each bin's maximum; 0 if it is empty.",
      .attrsClass = "relay.attrs.ROIPoolAttrs",
      .lower = lowerPool,
  }));
  operators.add({
      .name = "vision.yolo_reorg",
      .doc = "Trades height and width for channels, in the order that Darknet's `reorg` layer uses.",
      .args = {{"data", "Batch of images, as NCHW."}},
      .attrsClass = "relay.attrs.YoloReorgAttrs",
      .attrs = {{"stride", AttrKind::Int, 1, "Factor by which the height and the width shrink."}},
      .fusion = Fusion::Injective,
      .relate = relateReorg,
      .lower = lowerReorg,
  });
}

}  // namespace baton::ops
