// Reductions, running sums, softmax and normalisation.
#include <algorithm>

#include "formats/onnx/lower/rules.h"

namespace baton::onnx::lower {
namespace {

Shape foldedAxes(const Site& s) {
  const int rank = rankOf(s[0]);
  Shape named = s.integers("axis"), axes = identityPermutation(rank);
  for (int64_t& axis : named) axis = wrapAxis(axis, rank);
  if (named.empty()) return axes;
  std::erase_if(axes,
                [&](int64_t axis) { return (std::ranges::count(named, axis) > 0) == s.flag("exclude"); });
  return axes;
}

template <Opcode Combiner>
Expr writeReduction(const Site& s) {
  const Expr data = Combiner == Opcode::And || Combiner == Opcode::Or ? s.e.cast(s[0], kBool) : s[0];
  return s.e.cast(s.e.reduce(Combiner, data, foldedAxes(s), s.flag("keepdims")), s.type().dtype());
}

Expr meanOf(Emitter& e, const Expr& x, const Shape& axes, bool keepsAxes = true) {
  if (axes.empty()) return x;
  return e.node("ReduceMean", {x}, {{"axes", axes}, {"keepdims", keepsAxes ? 1 : 0}},
                Type::tensor(reducedShape(shapeOf(x), axes, keepsAxes), dtypeOf(x)));
}

/// Squares of 16-bit floats would overflow.
Expr widened(Emitter& e, const Expr& x) { return dtypeOf(x).bits < 32 ? e.cast(x, kFloat32) : x; }

Expr writeMean(const Site& s) {
  return isCommonFloat(dtypeOf(s[0])) ? meanOf(s.e, s[0], foldedAxes(s), s.flag("keepdims")) : Expr();
}

Expr writeVariance(const Site& s) {
  if (!dtypeOf(s[0]).isFloat() || s.flag("unbiased")) return {};
  const Expr deviation = s.e.apply(Opcode::Sub, widened(s.e, s[0]), widened(s.e, s[1]));
  const Expr squares = s.e.apply(Opcode::Mul, deviation, deviation);
  return s.e.cast(meanOf(s.e, squares, foldedAxes(s), s.flag("keepdims")), s.type().dtype());
}

Expr writeArgExtreme(const Site& s, std::string_view op) {
  const Shape axes = foldedAxes(s);
  if (axes.size() != 1 || s.flag("select_last_index") || !isCommonFloat(dtypeOf(s[0]))) return {};
  const Attrs attrs{{"axis", axes[0]}, {"keepdims", s.flag("keepdims") ? 1 : 0}};
  return s.e.cast(s.e.node(op, {s[0]}, attrs, Type::tensor(s.type().shape(), kInt64)), kInt32);
}

Expr writeCumulativeSum(const Site& s) {
  const DType dtype = s.type().dtype();
  if (dtype.isBool()) return {};
  const Expr data = s.e.cast(s.e.cast(s.isNone("axis") ? s.e.flattened(s[0]) : s[0], dtype),
                             dtype == kFloat16 ? kFloat32 : workingType(dtype));
  const Expr axis = s.e.scalar(s.isNone("axis") ? 0 : s.axis());
  return s.e.cast(s.e.node("CumSum", {data, axis}, {{"exclusive", s.flag("exclusive") ? 1 : 0}}), dtype);
}

/// Before opset 13, the operator covers every axis from `axis` on.
Expr writeSoftmax(const Site& s, std::string_view op) {
  constexpr int64_t kOneAxis = 13;
  const int rank = rankOf(s[0]), axis = s.e.opset >= kOneAxis ? s.axis() : rank - 1;
  const Shape order = movingAxis(s.axis(), axis, rank);
  const Expr data = s.e.transpose(s.e.cast(s[0], workingType(dtypeOf(s[0]))), order);
  return s.e.cast(s.e.transpose(s.e.node(op, {data}, {{"axis", axis}}), inversePermutation(order)),
                  s.type().dtype());
}

/// The scale and the offset, with ones and zeros for those that the call ignores.
Exprs affineOf(const Site& s) {
  const auto filled = [&](double value) {
    return s.e.expand(s.e.scalar(dtypeOf(s[0]), value), s.e.sizesOf(s[1]));
  };
  return {s.flag("scale") ? s[1] : filled(1), s.flag("center") ? s[2] : filled(0)};
}

/// A normalisation whose channels ONNX wants on axis 1.
Expr onChannels(const Site& s, std::string_view op, Exprs inputs, const Attrs& attrs) {
  const Shape order = movingAxis(s.axis(), 1, rankOf(s[0]));
  inputs.insert(inputs.begin(), s.e.transpose(s[0], order));
  return s.e.transpose(s.e.node(op, std::move(inputs), attrs), inversePermutation(order));
}

Expr writeBatchNorm(const Site& s) {
  if (rankOf(s[0]) < 2 || !isCommonFloat(dtypeOf(s[0]))) return {};
  const Exprs affine = affineOf(s);
  const Exprs inputs{affine[0], affine[1], s[3], s[4]};
  return tupleOf({onChannels(s, "BatchNormalization", inputs, {{"epsilon", s.real("epsilon")}}), s[3], s[4]});
}

Expr writeInstanceNorm(const Site& s) {
  if (s.axis() == 0 || !isCommonFloat(dtypeOf(s[0]))) return {};
  return onChannels(s, "InstanceNormalization", affineOf(s), {{"epsilon", s.real("epsilon")}});
}

/// Older opsets get the sequence that runtimes recognise and fuse.
Expr writeLayerNorm(const Site& s) {
  constexpr int64_t kHasLayerNorm = 17;
  Emitter& e = s.e;
  const int rank = rankOf(s[0]), axis = s.axis();
  if (e.opset >= kHasLayerNorm && axis == rank - 1 && isCommonFloat(dtypeOf(s[0]))) {
    const Exprs affine = affineOf(s);
    return s.node("LayerNormalization", {s[0], affine[0], affine[1]},
                  {{"axis", -1}, {"epsilon", s.real("epsilon")}});
  }
  const Expr data = widened(e, s[0]), centred = e.apply(Opcode::Sub, data, meanOf(e, data, {axis}));
  const Expr variance = meanOf(e, e.apply(Opcode::Pow, centred, e.scalar(dtypeOf(data), 2)), {axis});
  const Expr deviation =
      e.apply(Opcode::Sqrt, e.apply(Opcode::Add, variance, e.scalar(dtypeOf(data), s.real("epsilon"))));
  Expr result = e.apply(Opcode::Div, centred, deviation);
  if (s.flag("scale")) result = e.apply(Opcode::Mul, result, spreadAlong(e, widened(e, s[1]), axis, rank));
  if (s.flag("center")) result = e.apply(Opcode::Add, result, spreadAlong(e, widened(e, s[2]), axis, rank));
  return e.cast(result, s.type().dtype());
}

Expr writeLrn(const Site& s) {
  // ONNX Runtime takes only images, an odd size and positive factors.
  const bool isUsual =
      rankOf(s[0]) == 4 && s.integer("size") % 2 == 1 && s.real("alpha") > 0 && s.real("beta") > 0;
  if (!isUsual || dtypeOf(s[0]) != kFloat32) return {};
  return onChannels(s, "LRN", {},
                    {{"size", s.integer("size")},
                     {"alpha", s.real("alpha")},
                     {"beta", s.real("beta")},
                     {"bias", s.real("bias")}});
}

}  // namespace

void addReductions(Rules& rules) {
  rules["sum"] = writeReduction<Opcode::Add>;
  rules["prod"] = writeReduction<Opcode::Mul>;
  rules["max"] = writeReduction<Opcode::Max>;
  rules["min"] = writeReduction<Opcode::Min>;
  rules["all"] = writeReduction<Opcode::And>;
  rules["any"] = writeReduction<Opcode::Or>;
  rules["mean"] = writeMean;
  rules["variance"] = writeVariance;
  rules["argmax"] = [](const Site& s) { return writeArgExtreme(s, "ArgMax"); };
  rules["argmin"] = [](const Site& s) { return writeArgExtreme(s, "ArgMin"); };
  rules["cumsum"] = writeCumulativeSum;
  rules["nn.softmax"] = rules["nn.fast_softmax"] = [](const Site& s) { return writeSoftmax(s, "Softmax"); };
  rules["nn.log_softmax"] = [](const Site& s) { return writeSoftmax(s, "LogSoftmax"); };
  rules["nn.batch_norm"] = writeBatchNorm;
  rules["nn.instance_norm"] = writeInstanceNorm;
  rules["nn.layer_norm"] = writeLayerNorm;
  rules["nn.lrn"] = writeLrn;
}

}  // namespace baton::onnx::lower
