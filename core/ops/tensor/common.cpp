#include "core/ops/tensor/common.h"

namespace baton::ops {
namespace {

/// Far above any real rank, and small enough to spell out a value for each axis.
constexpr int64_t kMaxListedAxes = 1024;

}  // namespace

Index entries(const Index& index, size_t begin, size_t end) {
  return {index.begin() + begin, index.begin() + end};
}

Index concatenated(Index front, const Index& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Index withEntry(Index index, size_t axis, const Scalar& value) {
  index.at(axis) = value;
  return index;
}

Index withInserted(Index index, size_t axis, const Scalar& value, size_t count) {
  index.insert(index.begin() + axis, count, value);
  return index;
}

Index withoutEntry(Index index, size_t axis) {
  index.erase(index.begin() + axis);
  return index;
}

Scalar entryAt(const Index& index, const Scalar& position) {
  Scalar entry = 0;
  for (size_t i = 0; i < index.size(); ++i) entry = select(position == i, index[i], entry);
  return entry;
}

Scalar checkedPosition(const Lowering& k, const Scalar& position, const Scalar& extent) {
  Scalar wide = cast(kInt64, position);
  if (!position.dtype().isUnsigned()) wide = fromEnd(wide, extent);
  return k.checked(inRange(wide, extent), clamp(wide, 0, extent - 1),
                   "index {} is out of range for an axis of extent {}", position, extent);
}

void requirePickable(OpContext& ctx, const Scalar& extent, const Scalar& picks) {
  ctx.require(extent > 0 || picks == 0, Fault::ShapeMismatch, onArg(0),
              "no index is in range, because the indexed axis is empty");
}

DType workingFloat(DType dtype) { return dtype.bits == 64 ? kFloat64 : kFloat32; }

Buffer defineCopy(Lowering& k, const Buffer& source) {
  return k.define([&](const Index& at) { return source.at(at); });
}

Index shapeAttr(OpContext& ctx, std::string_view attr) {
  if (ctx.isNone(attr))
    ctx.fail(Fault::InvalidAttribute, onAttr(attr), "`{}` must be a list of extents", attr);
  const std::vector<int64_t> extents = ctx.integers(attr);
  for (const int64_t extent : extents) {
    if (extent >= 0) continue;
    ctx.fail(Fault::InvalidAttribute, onAttr(attr), "`{}` has the negative extent {}", attr, extent);
  }
  return loop::toIndex(extents);
}

int knownLength(OpContext& ctx, int arg) {
  // `shape_of` describes a scalar by a scalar, not by an empty vector.
  if (ctx.tensor(arg).rank() == 0) return 0;
  const Scalar length = ctx.tensorOfRank(arg, 1).dim(0);
  const std::string_view name = ctx.op().args[arg].name;
  if (!length.isConstant()) {
    ctx.fail(Fault::ShapeMismatch, onArg(arg).helping("fix its length with `reshape`"),
             "`{}` has one value for each axis, so its length cannot be `{}`", name, length);
  }
  if (length.integer() > kMaxListedAxes) {
    ctx.fail(Fault::ShapeMismatch, onArg(arg), "`{}` has one value for each axis, but holds {}", name,
             length);
  }
  return static_cast<int>(length.integer());
}

Index integerValues(OpContext& ctx, int arg) {
  Index values(knownLength(ctx, arg));
  for (size_t i = 0; i < values.size(); ++i) values[i] = cast(kInt64, ctx.value(arg, i));
  return values;
}

Scalar soleValue(OpContext& ctx, int arg) {
  const TensorInfo info = ctx.tensor(arg);
  ctx.require(info.rank() <= 1 && info.size() == 1, Fault::ShapeMismatch, onArg(arg),
              "`{}` must be a single value, but has shape {}", ctx.op().args[arg].name,
              shapeText(info.shape));
  return ctx.value(arg, 0);
}

void requireBroadcastsTo(OpContext& ctx, const Index& from, const Index& to, const Blame& blame) {
  if (from.size() > to.size()) {
    ctx.fail(Fault::RankMismatch, blame, "shape {} does not broadcast to {}, which has fewer axes",
             shapeText(from), shapeText(to));
  }
  for (size_t back = 1; back <= from.size(); ++back) {
    const Scalar &extent = from[from.size() - back], &target = to[to.size() - back];
    const Scalar fits = extent == 1 || extent == target;
    if (fits.is(1)) continue;
    ctx.require(fits, Fault::ShapeMismatch, blame,
                "shape {} does not broadcast to {}: extent {} is neither 1 nor {}", shapeText(from),
                shapeText(to), extent, target);
  }
}

std::vector<TensorInfo> sameTypedFields(OpContext& ctx, int arg) {
  std::vector<TensorInfo> fields = ctx.tensors(arg);
  if (fields.empty()) ctx.fail(Fault::InvalidArgument, onArg(arg), "the tuple must hold at least one tensor");
  const DType wanted = fields[0].dtype;
  for (int i = 1; i < fields.size(); ++i) {
    if (fields[i].dtype == wanted) continue;
    ctx.fail(Fault::DtypeMismatch,
             onArg(arg, i).helping(strFormat("convert it with `cast(..., dtype=\"{}\")`", wanted)),
             "field {} is {}, but field 0 is {}", i, fields[i].dtype, wanted);
  }
  return fields;
}

void relateSameTensor(OpContext& ctx) { ctx.result(ctx.tensor(0)); }

OpDef formerName(OpDef op, std::string_view name, std::string_view doc) {
  op.name = name;
  op.doc = doc;
  return op;
}

}  // namespace baton::ops
