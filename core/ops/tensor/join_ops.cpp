// Joining tensors along an axis, and cutting one into several.
#include <algorithm>

#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

constexpr int64_t kMaxSections = 1 << 20;

/// Requires that the fields have one shape, apart from `freeAxis` if that is an axis, and gives it.
Index requireAlike(OpContext& ctx, const std::vector<TensorInfo>& fields, int freeAxis) {
  Index known = fields[0].shape;
  for (int i = 1; i < fields.size(); ++i) {
    const TensorInfo& field = fields[i];
    if (field.rank() != known.size()) {
      ctx.fail(Fault::RankMismatch, onArg(0, i), "field {} has shape {}, but field 0 has rank {}", i,
               shapeText(field.shape), known.size());
    }
    for (int axis = 0; axis < field.rank(); ++axis) {
      if (axis == freeAxis || same(field.dim(axis), known[axis])) continue;
      const std::string help = freeAxis < 0 ? "all fields must have the same shape"
                                            : strFormat("the fields may differ only on axis {}", freeAxis);
      ctx.require(field.dim(axis) == known[axis], Fault::ShapeMismatch, onArg(0, i).helping(help),
                  "field {} has shape {}, but the fields before it have extent {} on axis {}", i,
                  shapeText(field.shape), known[axis], axis);
      known[axis] = OpContext::merged(known[axis], field.dim(axis));
    }
  }
  return known;
}

void relateConcatenate(OpContext& ctx) {
  const std::vector<TensorInfo> fields = sameTypedFields(ctx, 0);
  const int axis = ctx.axis("axis", fields[0].rank());
  const Index shape = requireAlike(ctx, fields, axis);
  Scalar total = 0;
  for (const TensorInfo& field : fields) total = total + field.dim(axis);
  ctx.result({withEntry(shape, axis, total), fields[0].dtype});
}

void lowerConcatenate(Lowering& k) {
  const Buffer result = k.defineByStores();
  const int axis = k.axis("axis", result.rank());
  Scalar offset = 0;
  for (const Buffer& field : k.args(0)) {
    k.forEach(field.shape(), [&](const Index& at) {
      k.store(result, withEntry(at, axis, at[axis] + offset), field.at(at));
    });
    offset = k.let(offset + field.dim(axis), "offset");
  }
}

void relateStack(OpContext& ctx) {
  const std::vector<TensorInfo> fields = sameTypedFields(ctx, 0);
  const int axis = ctx.axis("axis", fields[0].rank() + 1);
  ctx.result({withInserted(requireAlike(ctx, fields, -1), axis, fields.size()), fields[0].dtype});
}

void lowerStack(Lowering& k) {
  const Buffer result = k.defineByStores();
  const int axis = k.axis("axis", result.rank());
  const std::vector<Buffer> fields = k.args(0);
  for (size_t i = 0; i < fields.size(); ++i) {
    k.forEach(fields[i].shape(),
              [&](const Index& at) { k.store(result, withInserted(at, axis, i), fields[i].at(at)); });
  }
}

Index equalSections(OpContext& ctx, const Scalar& extent, int64_t count, const Blame& blame) {
  if (count < 1 || count > kMaxSections) {
    ctx.fail(Fault::InvalidAttribute, blame, "the number of sections is {}, but must be from 1 to {}", count,
             kMaxSections);
  }
  ctx.require(extent % count == 0, Fault::ShapeMismatch,
              blame.helping("list the positions to cut at instead"),
              "extent {} does not divide into {} equal sections", extent, count);
  return Index(count, extent / count);
}

Index sectionsBetween(OpContext& ctx, const Scalar& extent, const std::vector<int64_t>& cuts,
                      const Blame& blame) {
  Index lengths;
  int64_t previous = 0;
  for (const int64_t cut : cuts) {
    if (cut <= previous) {
      ctx.fail(Fault::InvalidAttribute, blame, "the cuts must rise from 0, but {} follows {}", cut, previous);
    }
    lengths.emplace_back(cut - previous);
    previous = cut;
  }
  ctx.require(cuts.empty() || previous < extent, Fault::ShapeMismatch, blame,
              "the cut at {} is not inside an axis of extent {}", previous, extent);
  lengths.push_back(extent - previous);
  return lengths;
}

Index sectionLengths(OpContext& ctx, const Scalar& extent) {
  const AttrValue& given = ctx.attr("indices_or_sections");
  const Blame blame = onAttr("indices_or_sections").with(0);
  const bool isList = given.kind() == AttrValue::Kind::List;
  for (const AttrValue& item : isList ? given.items() : std::span(&given, 1)) {
    // From TVM 0.18 these numbers are in the metadata, which a dump may lack.
    if (item.kind() == AttrValue::Kind::Opaque) throw RelationPending();
    if (item.kind() == AttrValue::Kind::Int) continue;
    ctx.fail(Fault::InvalidAttribute, blame,
             "`indices_or_sections` must be an integer or a list of them, not `{}`", given);
  }
  return isList ? sectionsBetween(ctx, extent, given.integers(), blame)
                : equalSections(ctx, extent, given.integer(), blame);
}

void relateSplit(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1);
  const int axis = ctx.axis("axis", data.rank());
  std::vector<TensorInfo> sections;
  for (const Scalar& length : sectionLengths(ctx, data.dim(axis))) {
    sections.push_back({withEntry(data.shape, axis, length), data.dtype});
  }
  ctx.results(std::move(sections));
}

void lowerSplit(Lowering& k) {
  const Buffer& data = k.arg(0);
  const int axis = k.axis("axis", data.rank());
  Scalar offset = 0;
  for (const Scalar& length : sectionLengths(k, data.dim(axis))) {
    k.define([&](const Index& at) { return data.at(withEntry(at, axis, at[axis] + offset)); });
    offset = k.let(offset + length, "offset");
  }
}

}  // namespace

void add_join_ops(OperatorSet& operators) {
  operators.add({
      .name = "concatenate",
      .doc = "Joins tensors end to end along an axis that they have.",
      .args = {{"data", "Tuple of tensors of one dtype, whose shapes differ only on `axis`."}},
      .attrsClass = "relay.attrs.ConcatenateAttrs",
      .attrs = {{"axis", AttrKind::Int, 0, "The axis to join along; negative counts from the end."}},
      .fusion = Fusion::Injective,
      .role = FusionRole::Concatenation,
      .relate = relateConcatenate,
      .lower = lowerConcatenate,
  });
  operators.add({
      .name = "stack",
      .doc = "Joins tensors along a new axis.",
      .args = {{"data", "Tuple of tensors of one shape and dtype."}},
      .attrsClass = "relay.attrs.StackAttrs",
      .attrs = {{"axis", AttrKind::Int, 0, "The new axis of the result; negative counts from the end."}},
      .fusion = Fusion::Injective,
      .relate = relateStack,
      .lower = lowerStack,
  });
  operators.add({
      .name = "split",
      .doc = "Cuts a tensor along an axis into a tuple of tensors.",
      .args = {{"data", "Tensor of rank 1 or more."}},
      .attrsClass = "relay.attrs.SplitAttrs",
      .attrs = {{"indices_or_sections", AttrKind::Any, kRequired,
                 "A number of equal sections, or a rising list of the positions to cut at."},
                {"axis", AttrKind::Int, 0, "The axis to cut; negative counts from the end."}},
      .fusion = Fusion::Injective,
      .role = FusionRole::Rearrangement,
      .relate = relateSplit,
      .lower = lowerSplit,
  });
}

}  // namespace baton::ops
