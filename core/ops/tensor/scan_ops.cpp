// Running sums and products.
#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

void relateScan(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  if (!ctx.isNone("axis")) ctx.axis("axis", data.rank());
  ctx.result({ctx.isNone("axis") ? Index{data.size()} : data.shape, ctx.dtype("dtype", data.dtype)});
}

template <Opcode Combiner>
void lowerScan(Lowering& k) {
  // A total of 16-bit floats would stop growing, so the scan runs in float32 and only its results are
  // rounded.
  const DType working = sumType(k.output().dtype);
  const bool widens = working != k.output().dtype;
  const Buffer result = widens ? k.allocate(k.output().shape, working, "totals") : k.defineByStores();
  const Buffer data = k.reshaped(k.arg(0), result.shape());
  const int axis = k.axis("axis", result.rank());
  const Index inner = entriesFrom(result.shape(), axis + 1);
  const Scalar start = identityOf(Combiner, result.dtype());
  const auto next = [&](const Scalar& total, const Index& at) {
    return binary(Combiner, total, cast(result.dtype(), data.at(at)));
  };
  const bool exclusive = k.flag("exclusive");
  const auto scanRow = [&](const Index& outer) {
    const Buffer total = k.cell(start, "total");
    k.loop(result.dim(axis), [&](const Scalar& i) {
      const Index at = withInserted(concatenated(outer, {i}), axis + 1, 0, inner.size());
      const Scalar before = k.let(total(), "before");
      k.set(total, next(before, at));
      k.store(result, at, exclusive ? before : total());
    });
  };
  // Each slice follows from the one before, so the work within a slice vectorises.
  const auto scanSlices = [&](const Index& outer) {
    k.loop(result.dim(axis), [&](const Scalar& i) {
      k.forEach(inner, [&](const Index& within) {
        const Index at = withInserted(concatenated(outer, within), axis, i),
                    before = withEntry(at, axis, i - 1);
        k.store(result, at,
                exclusive ? when(i > 0, next(result.at(before), before), start)
                          : next(when(i > 0, result.at(before), start), at));
      });
    });
  };
  k.forEach(entries(result.shape(), 0, axis),
            [&](const Index& outer) { product(inner).is(1) ? scanRow(outer) : scanSlices(outer); });
  if (widens) k.define([&](const Index& at) { return result.at(at); });
}

OpDef scan(std::string_view name, std::string_view doc, void (*lower)(Lowering&)) {
  return {
      .name = name,
      .doc = doc,
      .args = {kAnyTensor},
      .attrsClass = "relay.attrs.ScanopAttrs",
      .attrs = {{"axis", AttrKind::Int, kNone, "The axis to run along; `None` flattens the tensor first."},
                {"dtype", AttrKind::DType, "",
                 "The type to accumulate and answer in; that of `data` if empty."},
                {"exclusive", AttrKind::Bool, kNone, "Leaves each element out of its own result."}},
      .relate = relateScan,
      .lower = lower,
  };
}

}  // namespace

void add_scan_ops(OperatorSet& operators) {
  operators.add(scan("cumsum", "The running sum along an axis.", lowerScan<Opcode::Add>));
  operators.add(scan("cumprod", "The running product along an axis. Integers wrap.", lowerScan<Opcode::Mul>));
}

}  // namespace baton::ops
