#include "core/passes/transforms/transpose_sinker.h"

#include <algorithm>

#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

bool hasImageLayout(const OpDef& op) {
  const std::string_view name = op.name;
  const bool pools = name.find("_pool") != std::string_view::npos && !name.starts_with("vision.") &&
                     !name.ends_with("_grad");
  return pools || name.starts_with("image.resize") || name.starts_with("nn.upsampling") ||
         isOneOf(name, {"nn.depth_to_space", "nn.space_to_depth"});
}

/// Whether `axis` is all that ties the operator to an order of axes. Its other arguments are vectors along
/// it.
bool worksAlongAxis(const Call& call, const Shape& order) {
  if (call.op->name == "nn.instance_norm") return order[0] == 0;
  return isOneOf(call.op->name,
                 {"nn.bias_add", "nn.prelu", "nn.softmax", "nn.log_softmax", "nn.fast_softmax", "nn.lrn",
                  "nn.batch_norm", "nn.layer_norm", "qnn.quantize", "qnn.dequantize", "qnn.requantize",
                  "qnn.softmax", "split", "reverse", "repeat", "cumsum", "cumprod"}) &&
         !call.read().isNone("axis");
}

bool isPositionless(const Call& call) {
  const OpDef& op = *call.op;
  return (op.fusion == Fusion::Elementwise || op.fusion == Fusion::Broadcast || op.identity) &&
         call.type().isTensor() && !op.findAttr("axis") && !op.findAttr("axes") && !op.view &&
         !isOneOf(op.name, {"trilu", "broadcast_to", "broadcast_to_like", "dyn.broadcast_to"}) &&
         OperatorSet::builtin().find(op.name) == &op;
}

/// Where the axes are after a transpose.
Shape movedAxes(Shape axes, const Shape& order) {
  const Shape positions = inversePermutation(order);
  for (int64_t& axis : axes) axis = positions[wrapAxis(axis, static_cast<int>(order.size()))];
  return axes;
}

/// The order of the axes that are left once some are gone.
Shape orderWithout(const Shape& order, const Shape& gone) {
  Shape left;
  for (const int64_t axis : order) {
    if (std::ranges::count(gone, axis) == 0)
      left.push_back(axis - std::ranges::count_if(gone, [&](int64_t other) { return other < axis; }));
  }
  return left;
}

/// The letters of a layout in this order.
std::string permutedLayout(const std::string& layout, const Shape& order) {
  std::string letters;
  for (const int64_t axis : order) letters += layout[axis];
  return letters;
}

Attrs paddingIn(const Call& call, const Shape& order) {
  std::vector<AttrValue> widths;
  for (const int64_t axis : order) widths.push_back(call.read().attr("pad_width").items()[axis]);
  return {{"pad_width", AttrValue::list(std::move(widths))}};
}

std::optional<Attrs> sliceIn(const Call& call, const Shape& order) {
  const AttrReader read = call.read();
  const size_t count = read.attr("begin").items().size();
  if (read.attr("end").items().size() != count || read.attr("strides").items().size() > count)
    return std::nullopt;
  const Shape axes =
      read.isNone("axes") ? identityPermutation(static_cast<int>(count)) : read.integers("axes");
  return Attrs{{"axes", movedAxes(axes, order)}};
}

/// The attributes to change so that a call works on transposed data, if that is all it takes.
std::optional<Attrs> attributesIn(const Call& call, const Shape& order) {
  const std::string_view name = call.op->name;
  if (isOneOf(name, {"nn.pad", "nn.mirror_pad"})) return paddingIn(call, order);
  if (name == "strided_slice") return sliceIn(call, order);
  if (name == "nn.l2_normalize" && !call.read().isNone("axis"))
    return Attrs{{"axis", movedAxes(call.read().integers("axis"), order)}};
  if (!hasImageLayout(*call.op) || call.read().text("layout").size() != order.size()) return std::nullopt;
  const Attrs changes{{"layout", permutedLayout(call.read().text("layout"), order)}};
  return call.attrs.find("out_layout") ? changes.with("out_layout", "") : changes;
}

}  // namespace

Expr TransposeSinker::moved(const Expr& value, const Shape& order) {
  Expr& known = moved_[value][order];
  if (known) return known;
  const Call* inner = asCallAmong(value, {"transpose"});
  return known = rewriter_.adopt(inner ? makeTranspose(inner->arg(0), permuted(transposeAxes(*inner), order))
                                       : makeTranspose(value, order));
}

Expr TransposeSinker::movedBack(const Expr& value, const Shape& order) {
  const Expr checked = rewriter_.tryAdopt(value);
  if (!checked || std::is_sorted(order.begin(), order.end())) return checked;
  if (checked->type().isTuple()) {
    Exprs fields;
    for (const Type field : checked->type().parts()) {
      const Expr part = makeProjection(checked, static_cast<int64_t>(fields.size()));
      fields.push_back(field.rank() == order.size() ? movedBack(part, order) : part);
    }
    return makeTuple(std::move(fields));
  }
  Expr original = rewriter_.adopt(makeTranspose(checked, inversePermutation(order)));
  orders_[original.get()] = {original, order};
  return original;
}

Expr TransposeSinker::sink(const Call& call) {
  if (call.args().empty()) return {};
  if (isOneOf(call.op->name, {"concatenate", "qnn.concatenate"})) return sinkConcatenate(call);
  if (isPositionless(call)) return sinkBroadcast(call);
  const Shape order = orderOf(call.arg(0));
  if (order.empty()) return {};
  if (call.op->name == "transpose") return moved(call.arg(0), transposeAxes(call));
  if (worksAlongAxis(call, order)) return sinkAlongAxis(call, order);
  if (isOneOf(call.op->name, {"sum", "mean", "max", "min", "prod", "all", "any", "variance", "squeeze"}))
    return sinkReduction(call, order);
  if (call.op->name == "expand_dims") return sinkNewAxes(call, order);
  const std::optional<Attrs> changes = attributesIn(call, order);
  return changes ? movedBack(withData(call, moved(call.arg(0), order), *changes), order) : Expr();
}

Expr TransposeSinker::sinkBroadcast(const Call& call) {
  const int rank = call.type().rank();
  Exprs args = argsOf(call);
  const bool isQuantized = call.op->name.starts_with("qnn.");
  const size_t count = call.op->fusion != Fusion::Broadcast ? 1 : isQuantized ? 2 : args.size();
  const auto leader = std::find_if(args.begin(), args.begin() + count,
                                   [&](const Expr& arg) { return orderOf(arg).size() == rank; });
  const auto isScalar = [](const Expr& arg) {
    return arg->type().isTensor() && elementCount(arg->type().shape()) == 1;
  };
  if (rank == 0 || leader == args.begin() + count || !std::all_of(args.begin() + count, args.end(), isScalar))
    return {};
  const Shape order = orderOf(*leader);
  for (size_t i = 0; i < count; ++i) {
    if (isScalar(args[i]) && orderOf(args[i]).empty()) continue;
    Shape shape = args[i]->type().shape();
    if (const int missing = rank - args[i]->type().rank(); missing > 0) {
      shape.insert(shape.begin(), missing, 1);
      args[i] =
          constantValue(args[i])
              ? makeReshape(args[i], shape)
              : rewriter_.adopt(makeCall("expand_dims", {args[i]}, {{"axis", 0}, {"num_newaxis", missing}}));
    }
    args[i] = moved(args[i], order);
  }
  return movedBack(remake(call, std::move(args)), order);
}

Expr TransposeSinker::sinkConcatenate(const Call& call) {
  if (!call.arg(0)->is<Tuple>()) return {};
  Exprs fields(call.arg(0)->children().begin(), call.arg(0)->children().end());
  const auto leader =
      std::find_if(fields.begin(), fields.end(), [&](const Expr& field) { return !orderOf(field).empty(); });
  if (leader == fields.end()) return {};
  const Shape order = orderOf(*leader);
  for (Expr& field : fields) field = moved(field, order);
  const int64_t axis = movedAxes({call.read().integer("axis")}, order)[0];
  return movedBack(withData(call, makeTuple(std::move(fields)), {{"axis", axis}}), order);
}

Expr TransposeSinker::sinkAlongAxis(const Call& call, const Shape& order) {
  const int64_t axis = call.read().integer("axis"), rank = static_cast<int64_t>(order.size());
  const auto isVector = [](const Expr& arg) { return arg->type().isTensor() && arg->type().rank() <= 1; };
  if (!std::all_of(call.args().begin() + 1, call.args().end(), isVector)) return {};
  // The axis of a quantized operator may be out of range if its scale is a scalar.
  const Attrs changes = axis < -rank || axis >= rank ? Attrs() : Attrs{{"axis", movedAxes({axis}, order)[0]}};
  return movedBack(withData(call, moved(call.arg(0), order), changes), order);
}

Expr TransposeSinker::sinkReduction(const Call& call, const Shape& order) {
  const int rank = static_cast<int>(order.size());
  const AttrReader read = call.read();
  Shape axes = read.integers("axis");
  const bool squeezes = call.op->name == "squeeze";
  if (axes.empty() || (!squeezes && read.flag("exclude"))) return {};
  for (int64_t& axis : axes) axis = wrapAxis(axis, rank);
  Exprs args = argsOf(call);
  for (Expr& arg : args) {
    if (arg->type().rank() != rank) return {};
    arg = moved(arg, order);
  }
  const Shape left = squeezes || !read.flag("keepdims") ? orderWithout(order, axes) : order;
  axes = movedAxes(axes, order);
  std::sort(axes.begin(), axes.end());
  return movedBack(remake(call, std::move(args), {{"axis", axes}}), left);
}

/// They stay in front of the axis that follows them, as a signal's height does in front of its width.
Expr TransposeSinker::sinkNewAxes(const Call& call, const Shape& order) {
  const int rank = static_cast<int>(order.size());
  const int64_t axis = wrapAxis(call.read().integer("axis"), rank + 1), count = call.type().rank() - rank;
  const int64_t place = axis < rank ? movedAxes({axis}, order)[0] : movedAxes({rank - 1}, order)[0] + 1;
  Shape wider;
  for (const int64_t old : order) wider.push_back(old < axis ? old : old + count);
  for (int64_t i = 0; i < count; ++i) wider.insert(wider.begin() + place + i, axis + i);
  return movedBack(withData(call, moved(call.arg(0), order), {{"axis", place}}), wider);
}

}  // namespace baton::passes
