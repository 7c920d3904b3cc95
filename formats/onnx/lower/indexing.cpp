// Gathering, scattering, sorting and searching.
#include <algorithm>

#include "formats/onnx/lower/rules.h"

namespace baton::onnx::lower {
namespace {

/// In its other modes, the kernel first brings the indices into range.
Expr writeTake(const Site& s) {
  const bool isPlain = s.text("mode") == "fast" && !s.isNone("axis") && s.integer("batch_dims") == 0;
  return isPlain ? s.e.gather(s[0], s[1], s.axis()) : Expr();
}

Expr writeGather(const Site& s) {
  return s.node("GatherElements", {s[0], s.e.cast(s[1], kInt64)}, {{"axis", s.axis()}});
}

/// The attributes that make a scatter combine as this mode does; nothing if the opset has none.
std::optional<Attrs> reductionFor(const Site& s, const std::string& mode) {
  constexpr int64_t kSumsAndProducts = 16, kExtremes = 18;
  if (mode == "update") return Attrs();
  const DType dtype = dtypeOf(s[0]);
  if (mode == "mean" || dtype.bits < 32 ||
      s.e.opset < (mode == "add" || mode == "mul" ? kSumsAndProducts : kExtremes))
    return std::nullopt;
  return Attrs{{"reduction", mode}};
}

Expr writeScatter(const Site& s, const std::string& mode) {
  const std::optional<Attrs> attrs = reductionFor(s, mode);
  if (!attrs || shapeOf(s[1]) != shapeOf(s[2])) return {};
  return s.node("ScatterElements", {s[0], s.e.cast(s[1], kInt64), s[2]}, attrs->with("axis", s.axis()));
}

Expr writeScatterNd(const Site& s) {
  const std::optional<Attrs> attrs = reductionFor(s, s.text("mode"));
  if (!attrs) return {};
  const int rank = rankOf(s[1]);
  const Expr indices = s.e.transpose(s.e.cast(s[1], kInt64), movingAxis(0, rank - 1, rank));
  return s.node("ScatterND", {s[0], indices, s[2]}, *attrs);
}

/// `wanted` is `values`, `indices` or `both`. `TopK` keeps ties in order, as Relay does.
Expr writeSorted(const Site& s, std::string_view wanted) {
  const DType dtype = dtypeOf(s[0]);
  if (dtype == kUInt64) return {};
  const Shape shape = flattenTuple(s.type()).front().shape();
  const Expr count =
      s.op().name.ends_with("topk") ? resultSizes(s.e, s.call)[s.axis()] : s.e.sizeOf(s[0], s.axis());
  const Expr keys = s.e.cast(s[0], workingType(dtype));
  const Exprs sorted = fieldsOf(s.e.node(
      "TopK", {keys, s.e.vectorOf({count})}, {{"axis", s.axis()}, {"largest", s.flag("is_ascend") ? 0 : 1}},
      Type::tuple({Type::tensor(shape, dtypeOf(keys)), Type::tensor(shape, kInt64)})));
  const Expr values = s.e.cast(sorted[0], dtype), positions = s.e.cast(sorted[1], s.dtype("dtype", kInt32));
  return wanted == "both" ? tupleOf({values, positions}) : wanted == "values" ? values : positions;
}

Expr writeArgwhere(const Site& s) {
  if (rankOf(s[0]) == 0) return {};
  const Type type = Type::tensor({rankOf(s[0]), s.type().shape()[0]}, kInt64);
  return s.e.cast(s.e.transpose(s.e.node("NonZero", {s.e.cast(s[0], kBool)}, {}, type), {1, 0}), kInt32);
}

}  // namespace

void addIndexing(Rules& rules) {
  rules["take"] = writeTake;
  rules["gather"] = writeGather;
  rules["scatter_elements"] = [](const Site& s) { return writeScatter(s, s.text("reduction")); };
  rules["scatter"] = [](const Site& s) { return writeScatter(s, "update"); };
  rules["scatter_add"] = [](const Site& s) { return writeScatter(s, "add"); };
  rules["scatter_nd"] = writeScatterNd;
  rules["sort"] = [](const Site& s) { return writeSorted(s, "values"); };
  rules["argsort"] = [](const Site& s) { return writeSorted(s, "indices"); };
  rules["topk"] = rules["dyn.topk"] = [](const Site& s) { return writeSorted(s, s.text("ret_type")); };
  rules["argwhere"] = writeArgwhere;
}

}  // namespace baton::onnx::lower
