// Relatives of convolution: deformable convolution, correlation and grey-scale dilation.
#include "core/ops/attributes.h"
#include "core/ops/nn/convolution.h"
#include "core/ops/nn/sampling.h"

namespace baton::ops {
namespace {

constexpr int kDeformableWeight = 2;

void relateDeformable(OpContext& ctx) {
  const Convolution conv = Convolution::check(ctx, kDeformableWeight);
  const int64_t groups = groupsDividing(ctx, "deformable_groups", conv.data[1], "input channels");
  const Index offsets = withEntry(conv.out, 1, 2 * groups * product(conv.kernel));
  ctx.expect(1, {conv.dataLayout.storedShape(offsets), ctx.tensor(0).dtype},
             "a y and an x for each group, tap and position of the result", 0);
  ctx.requireSameDtype(kDeformableWeight, 0);
  ctx.result(conv.result(ctx));
}

/// What each tap reads, with the axes (batch, tap row, tap column, channel, row, column).
Buffer deformedSamples(Lowering& k, const Convolution& conv) {
  const DType real = workingFloat(k.arg(0).dtype());
  const Index shape{conv.data[0], conv.kernel[0], conv.kernel[1], conv.data[1], conv.out[2], conv.out[3]};
  return k.compute(
      shape,
      [&](const Index& at) {
        const Scalar group = at[3] / (conv.data[1] / k.integer("deformable_groups"));
        const Scalar pair = (group * conv.kernel[0] + at[1]) * conv.kernel[1] + at[2];
        std::vector<Taps> axes;
        Scalar inside = true;
        for (int axis = 0; axis < 2; ++axis) {
          const Scalar offset =
              k.arg(1).at(conv.dataLayout.storedIndex({at[0], pair * 2 + axis, at[4], at[5]}));
          const Scalar x =
              cast(real, conv.window.axes[axis].source(at[4 + axis], at[1 + axis])) + cast(real, offset);
          inside = inside && x >= 0.0 && x < cast(real, conv.data[2 + axis]);
          axes.push_back(Taps::linear(x));
        }
        const auto pixel = [&](const Index& tap) {
          return k.arg(0).atOr(conv.dataLayout.storedIndex({at[0], at[3], tap[0], tap[1]}), 0);
        };
        return select(inside, interpolate(axes, pixel), 0.0);
      },
      "samples");
}

void lowerDeformable(Lowering& k) {
  const Convolution conv = Convolution::check(k, kDeformableWeight);
  const Buffer samples = deformedSamples(k, conv);
  conv.define(k, [&](const Index& at) {
    return sum({conv.kernel[0], conv.kernel[1], conv.inputsPerGroup()}, [&](const Index& r) {
      const Index weight = conv.weightLayout.storedIndex(conv.weightIndex(at[1], r[2], {r[0], r[1]}));
      return samples(at[0], r[0], r[1], conv.inputChannel(at[1], r[2]), at[2], at[3]) *
             cast(samples.dtype(), k.arg(kDeformableWeight).at(weight));
    });
  });
}

struct Correlation {
  explicit Correlation(const AttrReader& call)
      : kernel(integerFrom(call, "kernel_size", 1)),
        reach(integerFrom(call, "max_displacement", 0)),
        stride(integerFrom(call, "stride1", 1)),
        step(integerFrom(call, "stride2", 1)),
        padding(Window::paddingOf(call, 2)) {}

  /// The displacements tried on each axis.
  Scalar shifts() const { return 2 * (reach / step) + 1; }

  int64_t kernel;
  int64_t reach;
  int64_t stride;
  int64_t step;
  std::vector<int64_t> padding;
};

void relateCorrelation(OpContext& ctx) {
  const Correlation call(ctx);
  TensorInfo out = ctx.tensorOfRank(0, 4);
  ctx.expect(1, out, "that of `data1`", 0);
  ctx.require(call.kernel % 2 == 1, Fault::InvalidAttribute, onAttr("kernel_size"),
              "`kernel_size` is {}, but must be odd", call.kernel);
  out.shape[1] = call.shifts() * call.shifts();
  for (int axis = 0; axis < 2; ++axis) {
    const Scalar padded = out.shape[2 + axis] + call.padding[axis] + call.padding[2 + axis];
    const int64_t border = 2 * call.reach + call.kernel - 1;
    ctx.require(padded >= border, Fault::ShapeMismatch, onArg(0),
                "the patch and its displacements need an extent of {}, but the padded input has {}", border,
                padded);
    out.shape[2 + axis] = ceilDiv(padded - border, call.stride);
  }
  ctx.result(out);
}

void lowerCorrelation(Lowering& k) {
  const Correlation call(k);
  const DType dtype = sumType(k.output().dtype);
  const Index extents{k.arg(0).dim(1), call.kernel, call.kernel};
  k.define([&](const Index& at) {
    const Index shift = unflatten(at[1], Index{call.shifts(), call.shifts()});
    const Scalar total = sum(extents, [&](const Index& r) {
      Index first{at[0], r[0]}, second = first;
      for (int axis = 0; axis < 2; ++axis) {
        first.push_back(at[2 + axis] * call.stride + r[1 + axis] + (call.reach - call.padding[axis]));
        second.push_back(first.back() + (shift[axis] - call.reach / call.step) * call.step);
      }
      const Scalar a = cast(dtype, k.arg(0).atOr(first, 0)), b = cast(dtype, k.arg(1).atOr(second, 0));
      return k.flag("is_multiply") ? a * b : abs(a - b);
    });
    return total / cast(dtype, product(extents));
  });
}

struct Dilation {
  explicit Dilation(OpContext& ctx)
      : window(Window::of(ctx)),
        dataLayout(LayoutView::ofAttr(ctx, "data_layout", "NCHW")),
        weightLayout(LayoutView::ofAttr(ctx, "kernel_layout", "IHW")),
        data(dataLayout.shapeOfArg(ctx, 0)),
        weight(weightLayout.shapeOfArg(ctx, 1)) {}

  Window window;
  LayoutView dataLayout;
  LayoutView weightLayout;
  Index data;
  Index weight;
};

void relateDilation(OpContext& ctx) {
  const Dilation call(ctx);
  ctx.require(call.weight[0] == call.data[1], Fault::ShapeMismatch, onArg(1).with(0),
              "`data` has {} channels, but `weight` has {}", call.data[1], call.weight[0]);
  const Index extents =
      call.window.outputExtents(ctx, entriesFrom(call.data, 2), entriesFrom(call.weight, 1));
  ctx.result(
      {call.dataLayout.storedShape(concatenated({call.data[0], call.weight[0]}, extents)), outDtype(ctx)});
}

void lowerDilation(Lowering& k) {
  const Dilation call(k);
  const DType dtype = k.output().dtype;
  call.dataLayout.define(k, [&](const Index& at) {
    return reduce(Opcode::Max, entriesFrom(call.weight, 1), [&](const Index& r) {
      const Index source = concatenated(entries(at, 0, 2), call.window.sources(entriesFrom(at, 2), r));
      return cast(dtype, k.arg(0).atOr(call.dataLayout.storedIndex(source), 0)) +
             cast(dtype, k.arg(1).at(call.weightLayout.storedIndex({at[1], r[0], r[1]})));
    });
  });
}

}  // namespace

void add_window_ops(OperatorSet& operators) {
  operators.add({
      .name = "nn.deformable_conv2d",
      .doc = "A 2-D convolution whose taps are each moved by an offset, and read by bilinear interpolation.",
      .args = {{"data", "Input, in `data_layout`."},
               {"offset", "For each position of the result, a y and an x for each deformable group and tap."},
               {"weight", "Kernel, in `kernel_layout`."}},
      .attrsClass = "relay.attrs.DeformableConv2DAttrs",
      .attrs = joinedSpecs(convolutionSpecs(2),
                           {{"deformable_groups", AttrKind::Int, 1,
                             "Number of equal groups of input channels that share offsets."}}),
      .fusion = Fusion::Contraction,
      .relate = relateDeformable,
      .lower = lowerDeformable,
  });
  operators.add({
      .name = "nn.correlation",
      .doc =
          "Compares each patch of one image with the displaced patches of another, giving a channel for each "
          "displacement.",
      .args = {{"data1", "Batch of images, as NCHW."}, {"data2", "Batch of images of the same shape."}},
      .attrsClass = "relay.attrs.CorrelationAttrs",
      .attrs = {{"kernel_size", AttrKind::Int, 1, "Height and width of a patch, an odd number."},
                {"max_displacement", AttrKind::Int, 1, "Greatest displacement on each axis."},
                {"stride1", AttrKind::Int, 1, "Step between patches of `data1`."},
                {"stride2", AttrKind::Int, 1, "Step between displacements."},
                windowSpecs(2)[1],
                {"is_multiply", AttrKind::Bool, true, "Averages products; if false, absolute differences."},
                {"layout", AttrKind::String, "NCHW", "Order of the axes.", {"NCHW"}}},
      .fusion = Fusion::Contraction,
      .relate = relateCorrelation,
      .lower = lowerCorrelation,
  });
  operators.add({
      .name = "image.dilation2d",
      .doc =
          "Grey-scale dilation: the greatest sum of a pixel and a weight in each window. The padding is 0.",
      .args = {{"data", "Batch of images, in `data_layout`."}, {"weight", "A window for each channel."}},
      .attrsClass = "relay.attrs.Dilation2DAttrs",
      .attrs = joinedSpecs(windowSpecs(2, "dilations"), {layoutSpec(2, "data_layout"),
                                                         {"kernel_layout", AttrKind::String, "IHW",
                                                          "Order of the weight's axes; `I` is the channels."},
                                                         outDtypeSpec()}),
      .fusion = Fusion::Contraction,
      .relate = relateDilation,
      .lower = lowerDilation,
  });
}

}  // namespace baton::ops
