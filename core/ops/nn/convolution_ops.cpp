// Convolutions, and the gradient of a convolution's weight.
#include "core/ops/attributes.h"
#include "core/ops/nn/convolution.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

OpDef convolution(int rank, bool transposed) {
  return {
      .name = lasting("nn.conv{}d{}", rank, transposed ? "_transpose" : ""),
      .doc = transposed
                 ? lasting("Spreads each position of a {}-D input over a window of the result, weighted "
                           "by a kernel: the gradient of a convolution's input.",
                           rank)
                 : lasting("Slides a kernel over a {}-D input, and sums the products in each window over "
                           "the input channels.",
                           rank),
      .args = {{"data", "Input, in `data_layout`."}, {"weight", "Kernel, in `kernel_layout`."}},
      .attrsClass = lasting("relay.attrs.Conv{}D{}Attrs", rank, transposed ? "Transpose" : ""),
      .attrs = convolutionSpecs(rank, transposed),
      .fusion = Fusion::Contraction,
      .relate = relateConvolution,
      .lower = [](Lowering& k) { lowerConvolution(k, {sumType(k.output().dtype)}); },
  };
}

OpDef blockedConvolution(std::string_view name, std::string_view doc) {
  OpDef op = convolution(2, /*transposed=*/false);
  op.name = name;
  op.doc = doc;
  op.relate = [](OpContext& ctx) { beyondTvm([&] { relateConvolution(ctx); }); };
  return op;
}

/// TVM reuses a convolution's attributes here, with each layout standing for another tensor.
struct WeightGradient {
  explicit WeightGradient(OpContext& ctx)
      : window(Window::of(ctx)),
        gradLayout(LayoutView::ofAttr(ctx, "data_layout", "NCHW")),
        dataLayout(LayoutView::ofAttr(ctx, "kernel_layout", "NCHW")),
        weightLayout(LayoutView::ofAttr(ctx, "out_layout", "OIHW")),
        grad(gradLayout.shapeOfArg(ctx, 0)),
        data(dataLayout.shapeOfArg(ctx, 1)) {}

  Window window;
  LayoutView gradLayout;
  LayoutView dataLayout;
  LayoutView weightLayout;
  Index grad;
  Index data;
};

void relateWeightGradient(OpContext& ctx) {
  const WeightGradient call(ctx);
  const Index kernel = extentsAttr(ctx, "kernel_size", 2);
  ctx.require(call.grad[0] == call.data[0], Fault::ShapeMismatch, onArg(1).with(0),
              "`data` has a batch of {}, but `grad` has one of {}", call.data[0], call.grad[0]);
  const int64_t groups = groupsDividing(ctx, "groups", call.data[1], "input channels");
  groupsDividing(ctx, "groups", call.grad[1], "output channels");
  ctx.result({call.weightLayout.storedShape(concatenated({call.grad[1], call.data[1] / groups}, kernel)),
              outDtype(ctx)});
}

void lowerWeightGradient(Lowering& k) {
  const WeightGradient call(k);
  const DType dtype = sumType(k.output().dtype);
  const int64_t groups = call.window.groups;
  call.weightLayout.define(k, [&](const Index& at) {
    const Scalar channel =
        groups == 1 ? at[1] : at[0] / (call.grad[1] / groups) * (call.data[1] / groups) + at[1];
    return sum({call.grad[2], call.grad[3], call.grad[0]}, [&](const Index& r) {
      const Index source = concatenated({r[2], channel}, call.window.sources(r, entriesFrom(at, 2)));
      return cast(dtype, k.arg(1).atOr(call.dataLayout.storedIndex(source), 0)) *
             cast(dtype, k.arg(0).atOr(call.gradLayout.storedIndex({r[2], at[0], r[0], r[1]}), 0));
    });
  });
}

OpDef weightGradient() {
  OpDef op = convolution(2, /*transposed=*/false);
  op.name = "nn.conv2d_backward_weight";
  op.doc = "Computes the gradient of a 2-D convolution's weight.";
  op.args = {{"grad", "Gradient of the convolution's result, in `data_layout`."},
             {"data", "The convolution's input, in `kernel_layout`."}};
  for (AttrSpec& spec : op.attrs) {
    if (spec.name == "data_layout") spec.doc = "Order of the axes of `grad`.";
    if (spec.name == "kernel_layout") spec.doc = "Order of the axes of `data`, such as `NCHW`.";
    if (spec.name == "out_layout") spec.doc = "Order of the weight's axes, such as `OIHW`.";
  }
  op.relate = relateWeightGradient;
  op.lower = lowerWeightGradient;
  return op;
}

}  // namespace

void add_convolution_ops(OperatorSet& operators) {
  for (int rank = 1; rank <= 3; ++rank) {
    operators.add(convolution(rank, /*transposed=*/false));
    operators.add(convolution(rank, /*transposed=*/true));
  }
  operators.add(blockedConvolution(
      "nn.contrib_conv2d_NCHWc", "A 2-D convolution whose channels are split into blocks, as in `NCHW8c`."));
  operators.add(blockedConvolution("nn.contrib_depthwise_conv2d_NCHWc",
                                   "A depthwise 2-D convolution whose channels are split into blocks."));
  operators.add(weightGradient());
}

}  // namespace baton::ops
