// Reshaping, joining, cutting, repeating and padding.
#include <algorithm>

#include "core/ir/extent_text.h"
#include "core/loop/builder.h"
#include "core/loop/symbolic_extents.h"
#include "formats/onnx/lower/rules.h"

namespace baton::onnx::lower {
namespace {

/// For any view. Where the types tell the shape as a constant, in which 0 copies an extent and -1 stands for
/// the rest, no arithmetic on sizes is needed.
Expr writeView(const Site& s) {
  const Shape &from = shapeOf(s[0]), &to = s.type().shape();
  if (s.type().isStatic()) return s.e.reshape(s[0], to);
  Shape codes;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    const bool isCopied = to[axis] < kAnyDim && axis < from.size() && from[axis] == to[axis];
    codes.push_back(isCopied ? 0 : std::max(to[axis], kAnyDim));
  }
  // Beside a copied extent that turns out to be 0, a -1 could stand for anything.
  const bool isAmbiguous = std::ranges::count(codes, -1) > (std::ranges::count(codes, 0) > 0 ? 0 : 1);
  if (isAmbiguous || std::ranges::count(to, 0) > 0) return s.e.reshape(s[0], resultSizes(s.e, s.call));
  return s.node("Reshape", {s[0], s.e.integers(codes)});
}

Expr writeExpandDims(const Site& s) {
  Shape axes = identityPermutation(static_cast<int>(s.integer("num_newaxis")));
  for (int64_t& axis : axes) axis += wrapAxis(s.integer("axis"), rankOf(s[0]) + 1);
  return s.e.unsqueeze(s[0], axes);
}

Expr writeSqueeze(const Site& s) {
  if (s.isNone("axis")) return {};
  Shape axes = s.integers("axis");
  for (int64_t& axis : axes) axis = wrapAxis(axis, rankOf(s[0]));
  std::ranges::sort(axes);
  return s.e.squeeze(s[0], axes);
}

Expr writeConcatenate(const Site& s) {
  return s.e.concatenate(fieldsOf(s[0]), wrapAxis(s.integer("axis"), s.type().rank()));
}

Expr writeStack(const Site& s) {
  const int axis = wrapAxis(s.integer("axis"), s.type().rank());
  Exprs parts = fieldsOf(s[0]);
  for (Expr& part : parts) part = s.e.unsqueeze(part, {axis});
  return s.e.concatenate(parts, axis);
}

Expr writeSplit(const Site& s) {
  Shape lengths;
  for (const Type part : s.type().parts()) lengths.push_back(part.shape()[s.axis()]);
  if (lengths.size() == 1) return tupleOf({s[0]});
  return elementCount(lengths) ? s.node("Split", {s[0]}, {{"axis", s.axis()}, {"split", lengths}}) : Expr();
}

/// Both count as Python does. Other strides, and slices by size, are left to the kernel.
Expr writeSlice(const Site& s) {
  if (s.text("slice_mode") != "end") return {};
  const auto entry = [&](std::string_view name, size_t i, int64_t otherwise) {
    const std::span<const AttrValue> items = s.attr(name).items();
    return i < items.size() && !items[i].isNone() ? items[i].integer() : otherwise;
  };
  const Shape named = s.isNone("axes") ? identityPermutation(rankOf(s[0])) : s.integers("axes");
  Shape starts, ends, axes, steps;
  for (size_t i = 0; i < named.size(); ++i) {
    const int axis = wrapAxis(named[i], rankOf(s[0]));
    if (entry("strides", i, 1) < 0) return {};
    if (shapeOf(s[0])[axis] != kAnyDim && shapeOf(s[0])[axis] == s.type().shape()[axis]) continue;
    starts.push_back(entry("begin", i, 0));
    ends.push_back(entry("end", i, INT64_MAX));
    axes.push_back(axis);
    steps.push_back(entry("strides", i, 1));
  }
  if (axes.empty()) return s[0];
  return s.node("Slice",
                {s[0], s.e.integers(starts), s.e.integers(ends), s.e.integers(axes), s.e.integers(steps)});
}

Expr writeBroadcast(const Site& s) { return s.e.expand(s[0], resultSizes(s.e, s.call)); }

Expr writeTile(const Site& s) {
  Shape counts = s.integers("reps");
  const int rank = s.type().rank();
  counts.insert(counts.begin(), rank - counts.size(), 1);
  if (rank == 0 || !isCommonFloat(dtypeOf(s[0]))) return {};
  return s.node("Tile",
                {s.e.unsqueeze(s[0], identityPermutation(rank - rankOf(s[0]))), s.e.integers(counts)});
}

Expr writePad(const Site& s) {
  const std::string& mode = s.text("pad_mode");
  const DType dtype = dtypeOf(s[0]),
              working = dtype.bits == 8 && !dtype.isBool() ? dtype : workingType(dtype);
  Shape before, after;
  for (const AttrValue& pair : s.attr("pad_width").items()) {
    const int64_t extent = shapeOf(s[0])[before.size()], widest = std::ranges::max(pair.integers());
    before.push_back(pair.integers().front());
    after.push_back(pair.integers().back());
    // Runtimes differ on whether they crop before they pad, and mirror only once.
    if (std::min(before.back(), after.back()) < 0 ||
        (mode == "reflect" && widest > 0 && extent >= 0 && widest >= extent))
      return {};
  }
  if (before.empty()) return s[0];
  before.insert(before.end(), after.begin(), after.end());
  Exprs inputs{s.e.cast(s[0], working), s.e.integers(before)};
  if (mode == "constant") inputs.push_back(s.e.cast(s.e.cast(s.e.reshape(s[1], Shape()), dtype), working));
  return s.e.cast(s.e.node("Pad", inputs, {{"mode", mode}}, Type::tensor(s.type().shape(), working)), dtype);
}

Expr writeShapeOf(const Site& s) {
  if (rankOf(s[0]) == 0) return {};
  return s.e.cast(s.e.node("Shape", {s[0]}, {}, Type::tensor(s.type().shape(), kInt64)), s.type().dtype());
}

Expr writeExtents(const Site& s) {
  std::unordered_map<Extent, Expr> named;
  const Exprs tensors = fieldsOf(s[0]);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::span<const AttrValue> names = s.attr("names").items()[i].items();
    for (size_t axis = 0; axis < names.size(); ++axis) {
      if (const std::optional<Extent> name = parseExtent(names[axis].text()); name && name->isName())
        named.try_emplace(*name, s.e.sizeOf(tensors[i], static_cast<int>(axis)));
    }
  }
  Exprs sizes;
  for (const AttrValue& text : s.attr("values").items()) {
    loop::Kernel kernel;
    Exprs args;
    const loop::Scalar size = loop::computeExtent(parseExtent(text.text()).value_or(0), [&](Extent name) {
      args.push_back(named.at(name));
      return kernel.params.emplace_back("size", kInt64, loop::Index())();
    });
    kernel.results = {
        loop::Builder(kernel.body).compute({}, [&](const loop::Index& /*at*/) { return size; })};
    sizes.push_back(writeKernel(s.e, kernel, args, s.op().name).front());
  }
  return s.e.cast(s.e.reshape(s.e.vectorOf(sizes), s.type().shape()), s.type().dtype());
}

Expr writeDepthToSpace(const Site& s) {
  if (s.text("layout") != "NCHW" || !isCommonFloat(dtypeOf(s[0]))) return {};
  return s.node("DepthToSpace", {s[0]}, {{"blocksize", s.integer("block_size")}, {"mode", s.text("mode")}});
}

}  // namespace

void addShapes(Rules& rules) {
  rules["reshape"] = writeView;
  rules["expand_dims"] = writeExpandDims;
  rules["squeeze"] = writeSqueeze;
  rules["nn.batch_flatten"] = [](const Site& s) { return s.node("Flatten", {s[0]}, {{"axis", 1}}); };
  rules["transpose"] = [](const Site& s) { return s.e.transpose(s[0], transposeAxes(s.call)); };
  rules["concatenate"] = writeConcatenate;
  rules["stack"] = writeStack;
  rules["split"] = writeSplit;
  rules["strided_slice"] = writeSlice;
  rules["broadcast_to"] = rules["dyn.broadcast_to"] = rules["broadcast_to_like"] = writeBroadcast;
  rules["tile"] = writeTile;
  rules["nn.pad"] = writePad;
  rules["shape_of"] = rules["vm.shape_of"] = writeShapeOf;
  rules["evaluate_extents"] = writeExtents;
  rules["nn.depth_to_space"] = writeDepthToSpace;
}

}  // namespace baton::onnx::lower
