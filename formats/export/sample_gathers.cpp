#include "formats/export/sample_gathers.h"

#include "core/analysis/calls.h"
#include "core/analysis/transposes.h"
#include "core/passes/rewrite/calls.h"
#include "core/types/dialect.h"
#include "core/types/infer.h"

namespace baton {
namespace {

bool takesCoordinates(const Call& call) { return isOneOf(call.op->name, {"gather_nd", "onnx.GatherND"}); }

/// The first axis of the data that the indices choose along, if the call is a gather.
std::optional<int> indexedAxis(const Call& call) {
  if (!takesCoordinates(call) && !isOneOf(call.op->name, {"take", "onnx.Gather"})) return std::nullopt;
  if (call.attrs.find("batch_dims") && call.read().integer("batch_dims") != 0) return std::nullopt;
  if (takesCoordinates(call)) return 0;
  if (call.read().isNone("axis")) return std::nullopt;
  return wrapAxis(call.read().integer("axis"), call.arg(0)->type().rank());
}

}  // namespace

// The samples move to a new last axis, which a gather carries along, and then back.
Expr gatherInEachSample(const Call& call, Exprs args, const Samples& samples, Extent batch,
                        const ShapeWriter& writer, const Module& module) {
  const int axis = samples.axis;
  if (indexedAxis(call) != axis || !args[1]->type().isStatic()) return {};
  Shape rows = call.arg(0)->type().shape(), result = call.type().shape();
  // The samples must lie one after another, and the indices must leave an axis for them.
  const int indexAxes = args[1]->type().rank() - (takesCoordinates(call) ? 1 : 0);
  if (Extent::ofDim(rows[axis]) != samples.inner || indexAxes < 1) return {};

  const auto withAxisMoved = [&](const Expr& x, int from, int to) {
    const Shape order = movingAxis(from, to, typed(x, &module)->type().rank());
    return typed(isDialectCall(call) ? makeCall("onnx.Transpose", {x}, {{"perm", order}}, call.range())
                                     : makeCall("transpose", {x}, {{"axes", order}}, call.range()),
                 &module);
  };
  const int rank = static_cast<int>(rows.size());
  rows.insert(rows.begin() + axis, batch.dim());
  const Expr split = writer.reshape(call, args[0], rows);
  if (!split) return {};
  args[0] = withAxisMoved(split, axis, rank);
  const Expr picked = call.attrs.find("axis") ? remake(call, std::move(args), {{"axis", axis}})
                                              : remake(call, std::move(args));
  result[axis] = (batch * Extent::ofDim(result[axis])).dim();
  return writer.reshape(call, withAxisMoved(picked, call.type().rank(), axis), result);
}

}  // namespace baton
