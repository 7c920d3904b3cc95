// Sums of products in Einstein's notation.
#include <algorithm>
#include <map>

#include "core/ops/tensor/common.h"
#include "core/ops/tensor/einsum.h"

namespace baton::ops {
namespace {

Equation equationOf(OpContext& ctx, const std::vector<TensorInfo>& fields) {
  std::vector<int> ranks;
  for (const TensorInfo& field : fields) ranks.push_back(field.rank());
  try {
    return parseEquation(ctx.text("equation"), ranks);
  } catch (const Error& error) {
    ctx.fail(Fault::InvalidAttribute, onAttr("equation").with(0), "{}", error.what());
  }
}

std::map<int, Scalar> labelExtents(OpContext& ctx, const std::vector<TensorInfo>& fields,
                                   const Equation& equation) {
  std::map<int, Scalar> extents;
  for (int i = 0; i < fields.size(); ++i) {
    for (int axis = 0; axis < fields[i].rank(); ++axis) {
      const Scalar& given = fields[i].dim(axis);
      Scalar& extent = extents.try_emplace(equation.operands[i][axis], 1).first->second;
      ctx.require(extent == given || extent == 1 || given == 1, Fault::ShapeMismatch, onArg(0, i),
                  "axis {} of field {} has extent {}, but the equation ties it to one of extent {}", axis, i,
                  given, extent);
      extent = ctx.broadcast({extent}, {given}, 0, 0).front();
    }
  }
  return extents;
}

void relate(OpContext& ctx) {
  const std::vector<TensorInfo> fields = sameTypedFields(ctx, 0);
  const Equation equation = equationOf(ctx, fields);
  const std::map<int, Scalar> extents = labelExtents(ctx, fields, equation);
  Index shape;
  for (const int label : equation.result) shape.push_back(extents.at(label));
  ctx.result({shape, fields[0].dtype});
}

void lower(Lowering& k) {
  const std::vector<Buffer> operands = k.args(0);
  const Equation equation = equationOf(k, k.tensors(0));
  std::map<int, Scalar> summed = labelExtents(k, k.tensors(0), equation);
  std::vector<int> labels = equation.result;
  for (const int label : labels) summed.erase(label);
  Index extents;
  for (const auto& [label, extent] : summed) {
    labels.push_back(label);
    extents.push_back(extent);
  }
  const DType dtype = k.output().dtype, wide = sumType(dtype);
  const auto term = [&](const Index& positions) {
    Scalar value = Scalar::ofInteger(wide, 1);
    for (size_t i = 0; i < operands.size(); ++i) {
      Index index;
      for (const int label : equation.operands[i]) {
        index.push_back(positions[std::find(labels.begin(), labels.end(), label) - labels.begin()]);
      }
      value = value * cast(wide, operands[i].broadcastAt(index));
    }
    return value;
  };
  k.define([&](const Index& at) {
    return sum(extents, [&](const Index& within) { return term(concatenated(at, within)); });
  });
}

}  // namespace

void add_einsum_ops(OperatorSet& operators) {
  operators.add({
      .name = "einsum",
      .doc = "Multiplies tensors and sums over the axes that an equation leaves out of its result.",
      .args = {{"data", "Tuple of tensors of one dtype."}},
      .attrsClass = "relay.attrs.EinsumAttrs",
      .attrs = {{"equation", AttrKind::String, kRequired,
                 "A letter for each axis, as in `bij,bjk->bik`; `...` stands for axes that broadcast."}},
      .fusion = Fusion::Reduction,
      .relate = relate,
      .lower = lower,
  });
}

}  // namespace baton::ops
