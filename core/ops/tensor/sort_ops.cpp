// Sorting along an axis, and keeping the leaders.
#include "core/ops/tensor/common.h"
#include "core/ops/tensor/sort.h"

namespace baton::ops {
namespace {

enum Wanted : uint8_t { kValues = 1, kPositions = 2 };

void resultSorted(OpContext& ctx, const Index& shape, int wanted) {
  const TensorInfo values{shape, ctx.tensor(0).dtype}, positions{shape, ctx.dtype("dtype", kInt32)};
  if (wanted == (kValues | kPositions)) return ctx.results({values, positions});
  ctx.result(wanted == kValues ? values : positions);
}

void lowerSorted(Lowering& k, int wanted) {
  const Buffer& data = k.arg(0);
  const int axis = k.axis("axis", data.rank());
  const auto axisLast = [&](const Index& index) {
    return concatenated(withoutEntry(index, axis), {index[axis]});
  };
  const Buffer keys =
      axis + 1 == data.rank() ? data : k.compute(axisLast(data.shape()), [&](const Index& at) {
        return data.at(withInserted(withoutEntry(at, at.size() - 1), axis, at.back()));
      });
  const Buffer sorted = sortedPositions(k, keys, k.flag("is_ascend"), k.output().dim(axis));
  if (wanted & kValues)
    k.define([&](const Index& at) { return data.at(withEntry(at, axis, sorted.at(axisLast(at)))); });
  if (wanted & kPositions) k.define([&](const Index& at) { return sorted.at(axisLast(at)); });
}

int wantedByTopK(const OpContext& ctx) {
  const std::string& kind = ctx.text("ret_type");
  return kind == "values" ? kValues : kind == "indices" ? kPositions : kValues | kPositions;
}

void relateTopK(OpContext& ctx) {
  const TensorInfo data = ctx.tensor(0);
  const int axis = ctx.axis("axis", data.rank());
  const bool dynamic = ctx.argCount() == 2;
  const Scalar count = dynamic ? cast(kInt64, soleValue(ctx, 1)) : ctx.integer("k");
  beyondTvm([&] {
    ctx.require(count <= data.dim(axis), Fault::ShapeMismatch, (dynamic ? onArg(1) : onAttr("k")).with(0),
                "`k` is {}, which is more than the extent of axis {} of {}", count, axis,
                shapeText(data.shape));
  });
  resultSorted(ctx, withEntry(data.shape, axis, select(count < 1, data.dim(axis), count)), wantedByTopK(ctx));
}

const ArgSpec kKeys{"data", "Tensor of rank 1 or more."};

std::vector<AttrSpec> sortAttrs(bool ascending) {
  return {{"axis", AttrKind::Int, -1, "The axis to sort along; negative counts from the end."},
          {"is_ascend", AttrKind::Bool, ascending, "Puts the least first. Ties keep their order either way."},
          {"dtype", AttrKind::DType, "", "Element type of positions; int32 if empty."}};
}

OpDef fullSort(std::string_view name, std::string_view doc, Wanted wanted) {
  return {
      .name = name,
      .doc = doc,
      .args = {kKeys},
      .attrsClass = "relay.attrs.ArgsortAttrs",
      .attrs = sortAttrs(/*ascending=*/true),
      .relate =
          [wanted](OpContext& ctx) {
            ctx.axis("axis", ctx.tensor(0).rank());
            resultSorted(ctx, ctx.tensor(0).shape, wanted);
          },
      .lower = [wanted](Lowering& k) { lowerSorted(k, wanted); },
  };
}

}  // namespace

void add_sort_ops(OperatorSet& operators) {
  operators.add(fullSort("sort", "Sorts along an axis. NaN counts as the greatest.", kValues));
  operators.add(fullSort("argsort", "The positions that would sort a tensor along an axis.", kPositions));
  OpDef topK{
      .name = "topk",
      .doc = "The greatest or least elements along an axis, in order, and their positions.",
      .args = {kKeys},
      .attrsClass = "relay.attrs.TopkAttrs",
      .attrs = sortAttrs(/*ascending=*/false),
      .relate = relateTopK,
      .lower = [](Lowering& k) { lowerSorted(k, wantedByTopK(k)); },
  };
  topK.attrs.push_back({"ret_type",
                        AttrKind::String,
                        "both",
                        "What to give; `both` is a tuple of values and positions.",
                        {"both", "values", "indices"}});
  topK.attrs.push_back({"k", AttrKind::Int, kRequired, "How many to keep; less than 1 keeps all."});
  operators.add(topK);
  topK.name = "dyn.topk";
  topK.doc = "`topk` with a count that is computed at run time.";
  topK.args.push_back({"k", "One number: how many to keep; less than 1 keeps all."});
  topK.attrs.back() = {"k", AttrKind::Int, kNone, "Unused: the argument gives the count."};
  operators.add(topK);
}

}  // namespace baton::ops
