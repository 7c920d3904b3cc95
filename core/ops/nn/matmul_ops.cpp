// Matrix products.
#include "core/ops/attributes.h"
#include "core/ops/nn/layout.h"
#include "core/ops/nn/matmul.h"
#include "core/ops/registry.h"

namespace baton::ops {
namespace {

struct Transposes {
  explicit Transposes(const AttrReader& call)
      : optional(call.op().findAttr("transpose_a") != nullptr),
        a(optional && call.flag("transpose_a")),
        b(!optional || call.flag("transpose_b")) {}
  bool optional;
  bool a;
  bool b;
};

/// Exchanges the last two entries if the matrix is transposed.
Index oriented(Index index, bool transposed) {
  if (transposed) std::swap(index[index.size() - 1], index[index.size() - 2]);
  return index;
}

/// `inner` and `columns` are the second operand's extents as the product reads them.
void requireInnerExtents(OpContext& ctx, const Scalar& wanted, const Scalar& inner, const Scalar& columns) {
  if ((wanted == inner).is(1)) return;
  const Transposes transposes(ctx);
  Blame blame = onArg(1).with(0);
  if ((wanted == columns).is(1)) {
    blame.help = transposes.optional
                     ? strFormat("it fits with `transpose_b={}`", transposes.b ? "False" : "True")
                     : "the weight has a row for each unit: transpose it, or use `nn.matmul`";
  }
  // Up to TVM 0.7, `nn.batch_matmul` had no attributes and always transposed its second operand.
  blame.passesTvm =
      ctx.op().findAttr("units") ? ctx.isNone("units") : ctx.attrs().empty() && !blame.help.empty();
  ctx.require(wanted == inner, Fault::ShapeMismatch, blame,
              "the sum runs over {} elements of `{}` (shape {}), but over {} of `{}` (shape {})", wanted,
              ctx.op().args[0].name, shapeText(ctx.tensor(0).shape), inner, ctx.op().args[1].name,
              shapeText(ctx.tensor(1).shape));
}

/// Programs that predate `weight_layout` pack the units alone, by whatever block the weight has.
LayoutView packedLayout(OpContext& ctx) {
  const TensorInfo weight = ctx.tensorOfRankAtLeast(1, 3);
  if (ctx.text("weight_layout") != "NC") return LayoutView::ofAttr(ctx, "weight_layout", "NC");
  const std::string inner = weight.rank() > 3 ? strFormat("{}c", weight.dim(3)) : "";
  if (std::optional<Layout> layout = Layout::parse(strFormat("NC{}n{}", weight.dim(2), inner)))
    return {*layout, "NC"};
  ctx.fail(Fault::ShapeMismatch, onArg(1), "`weight` has shape {}, but its blocks must have a fixed size",
           shapeText(weight.shape));
}

std::vector<AttrSpec> transposeSpecs() {
  return {{"transpose_a", AttrKind::Bool, false, "Exchanges the last two axes of the first operand."},
          {"transpose_b", AttrKind::Bool, false, "Exchanges the last two axes of the second operand."}};
}

OpDef product(OpDef op, TensorInfo (*check)(OpContext&), void (*lower)(Lowering&, const Factors&)) {
  op.fusion = Fusion::Contraction;
  op.relate = [check](OpContext& ctx) { ctx.result(check(ctx)); };
  op.lower = [lower](Lowering& k) { lower(k, {sumType(k.output().dtype)}); };
  return op;
}

}  // namespace

TensorInfo checkMatmul(OpContext& ctx) {
  const Transposes transposes(ctx);
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, transposes.a ? 2 : 1);
  Index shape = oriented(data.shape, transposes.a);
  const Scalar inner = shape.back();
  const Scalar units = ctx.isNone("units") ? Scalar() : Scalar(integerFrom(ctx, "units", 0));
  if (!units.isNull() && !ctx.known(1)) {
    ctx.expect(1, {oriented({inner, units}, transposes.b), data.dtype});
  } else {
    const Index weight = oriented(ctx.tensorOfRank(1, 2).shape, transposes.b);
    requireInnerExtents(ctx, inner, weight[0], weight[1]);
    shape.back() = weight[1];
  }
  if (!units.isNull()) {
    if (ctx.known(1)) {
      const Scalar columns = ctx.tensor(1).dim(transposes.b ? 0 : 1);
      const std::string help = strFormat("if the weight is right, write `units={}`", columns);
      ctx.require(columns == units, Fault::ShapeMismatch,
                  onAttr("units").with(1).helping(help, columns.str()),
                  "`units` is {}, but `{}` has {} (shape {})", units, ctx.op().args[1].name, columns,
                  shapeText(ctx.tensor(1).shape));
    }
    shape.back() = units;
  }
  return {shape, outDtype(ctx)};
}

void lowerMatmul(Lowering& k, const Factors& factors) {
  const Transposes transposes(k);
  const Buffer &a = k.arg(0), &b = k.arg(1);
  const Scalar inner = OpContext::merged(a.dim(transposes.a ? -2 : -1), b.dim(transposes.b ? 1 : 0));
  k.define([&](const Index& at) {
    return sum({inner}, [&](const Index& r) {
      return factors.data(a.at(oriented(withEntry(at, a.rank() - 1, r[0]), transposes.a))) *
             factors.weight(b.at(oriented({r[0], at.back()}, transposes.b)), at.back());
    });
  });
}

std::vector<AttrSpec> denseSpecs() {
  return {
      {"units", AttrKind::Int, kNone, "Extent of the result's last axis; taken from the weight if omitted."},
      outDtypeSpec()};
}

TensorInfo checkPackedDense(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRank(0, 2);
  const LayoutView view = packedLayout(ctx);
  const Index weight = view.shapeOfArg(ctx, 1);
  const int64_t block = view.layout.factor('C');
  requireInnerExtents(ctx, ceilDiv(data.dim(1), block) * block, weight[1], Scalar::unknown());
  return {{data.dim(0), weight[0]}, outDtype(ctx)};
}

void lowerPackedDense(Lowering& k, const Factors& factors) {
  const LayoutView view = packedLayout(k);
  const Buffer& data = k.arg(0);
  const Buffer weight = k.compute(
      view.logicalShape(k.arg(1).shape()), [&](const Index& at) { return k.arg(1).at(view.storedIndex(at)); },
      "unblocked");
  k.define([&](const Index& at) {
    return sum({data.dim(1)}, [&](const Index& r) {
      return factors.data(data(at[0], r[0])) * factors.weight(weight(at[1], r[0]), at[1]);
    });
  });
}

std::vector<AttrSpec> packedDenseSpecs() {
  return joinedSpecs(denseSpecs(), {{"weight_layout", AttrKind::String, "NC",
                                     "Blocks of the weight's units `N` and inputs `C`, such as `NC8n`."}});
}

TensorInfo checkBatchMatmul(OpContext& ctx) {
  const Transposes transposes(ctx);
  const Index a = oriented(ctx.tensorOfRank(0, 3).shape, transposes.a);
  const Index b = oriented(ctx.tensorOfRank(1, 3).shape, transposes.b);
  ctx.require(a[0] == b[0] || a[0] == 1 || b[0] == 1, Fault::ShapeMismatch, onArg(1).with(0),
              "the batches hold {} and {} matrices, which differ, and neither is 1", a[0], b[0]);
  requireInnerExtents(ctx, a[2], b[1], b[2]);
  return {{OpContext::stretched(a[0], b[0]), a[1], b[2]}, outDtype(ctx)};
}

void lowerBatchMatmul(Lowering& k, const Factors& factors) {
  const Transposes transposes(k);
  const Buffer &a = k.arg(0), &b = k.arg(1);
  const Scalar inner = OpContext::merged(a.dim(transposes.a ? 1 : 2), b.dim(transposes.b ? 2 : 1));
  // A product by 0 or 1 keeps the index affine when the batch is not known until the kernel runs.
  const auto batch = [](const Buffer& operand, const Scalar& at) {
    return at * cast(kInt64, operand.dim(0) != 1);
  };
  k.define([&](const Index& at) {
    return sum({inner}, [&](const Index& r) {
      return factors.data(a.at(oriented({batch(a, at[0]), at[1], r[0]}, transposes.a))) *
             factors.weight(b.at(oriented({batch(b, at[0]), r[0], at[2]}, transposes.b)), at[2]);
    });
  });
}

std::vector<AttrSpec> batchMatmulSpecs() { return joinedSpecs({outDtypeSpec()}, transposeSpecs()); }

void add_matmul_ops(OperatorSet& operators) {
  operators.add(product(
      {.name = "nn.dense",
       .doc = "Multiplies the last axis of a tensor by the transpose of a weight matrix.",
       .args = {{"data", "Tensor of shape (..., inputs)."}, {"weight", "Matrix of shape (units, inputs)."}},
       .attrsClass = "relay.attrs.DenseAttrs",
       .attrs = denseSpecs()},
      checkMatmul, lowerMatmul));
  operators.add(product({.name = "nn.matmul",
                         .doc = "Multiplies a matrix, or a stack of them, by one matrix.",
                         .args = {{"tensor_a", "Tensor of shape (..., m, k), unless transposed."},
                                  {"tensor_b", "Matrix of shape (k, n), unless transposed."}},
                         .attrsClass = "relay.attrs.MatmulAttrs",
                         .attrs = joinedSpecs(denseSpecs(), transposeSpecs())},
                        checkMatmul, lowerMatmul));
  operators.add(product(
      {.name = "nn.contrib_dense_pack",
       .doc = "An `nn.dense` whose weight is split into blocks.",
       .args = {{"data", "Matrix of shape (batch, inputs)."}, {"weight", "Weight, in `weight_layout`."}},
       .attrsClass = "relay.attrs.DensePackAttrs",
       .attrs = packedDenseSpecs()},
      checkPackedDense, lowerPackedDense));
  operators.add(product({.name = "nn.batch_matmul",
                         .doc = "Multiplies two batches of matrices pair by pair; a batch of 1 is repeated.",
                         .args = {{"tensor_a", "Tensor of shape (batch, m, k), unless transposed."},
                                  {"tensor_b", "Tensor of shape (batch, k, n), unless transposed."}},
                         .attrsClass = "relay.attrs.BatchMatmulAttrs",
                         .attrs = batchMatmulSpecs(),
                         .role = FusionRole::BatchedProduct},
                        checkBatchMatmul, lowerBatchMatmul));
}

}  // namespace baton::ops
