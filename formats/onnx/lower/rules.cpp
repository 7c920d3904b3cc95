#include "formats/onnx/lower/rules.h"

#include <algorithm>

#include "core/loop/arithmetic.h"

namespace baton::onnx::lower {
namespace {

const Rules& rules() {
  static const Rules kAll = [] {
    Rules all;
    for (const auto add : {addElementwise, addShapes, addIndexing, addReductions, addWindows, addProducts})
      add(all);
    return all;
  }();
  return kAll;
}

void requireExpressible(const Site& s) {
  const OpDef& op = s.op();
  if (op.unknown || (!op.lower && !op.view)) {
    s.e.refuse(
        strFormat("`{}` has no computation that Baton knows, so it cannot be written as ONNX", op.name),
        "replace the call, or cut the program around it with `--from` and `--to`");
  }
  if (op.stateful)
    s.e.refuse(strFormat("`{}` keeps state between calls, which ONNX cannot express", op.name));
  for (const Attr& attr : s.attrs()) {
    const AttrSpec* spec = op.findAttr(attr.name.str());
    if (!spec)
      s.e.refuse(strFormat("`{}` cannot be written with the unknown attribute `{}`", op.name, attr.name));
    if (attr.value.kind() == AttrValue::Kind::Opaque && spec->kind != AttrKind::Any)
      s.e.refuse(
          strFormat("the value of `{}` is missing: the file does not hold `{}`", attr.name, attr.value));
  }
  std::vector<Type> types = flattenTuple(s.type());
  for (const Expr& arg : s.call.args())
    std::ranges::copy(flattenTuple(arg->type()), std::back_inserter(types));
  constexpr int64_t kHasBFloat16 = 13;
  for (const Type type : types) {
    if (!type.isTensor() || !type.dtype().isComputable())
      s.e.refuse(
          strFormat("`{}` works on a value of type `{}`, which cannot be written as ONNX", op.name, type));
    if (type.dtype() == kBFloat16 && s.e.opset < kHasBFloat16)
      s.e.refuse(strFormat("opset {} has no bfloat16", s.e.opset),
                 strFormat("export with `--opset {}`", kHasBFloat16));
  }
}

/// Another in each run, with as many random bits as a float64 holds.
Expr randomSeed(Emitter& e) {
  const Expr fraction = e.node("RandomUniformLike", {e.scalar(kFloat64, 0)});
  return e.cast(e.apply(Opcode::Mul, fraction, e.scalar(kFloat64, 0x1p53)), kUInt64);
}

Expr byRule(const Site& s) {
  // Several operators read an extent of 0 as a code, and runtimes differ on the others.
  if (s.type().isTensor() && elementCount(s.type().shape()) == 0) return s.e.placeholder(s.type());
  const auto isEmpty = [](const Expr& arg) {
    return arg->type().isTensor() && elementCount(shapeOf(arg)) == 0;
  };
  if (std::ranges::any_of(s.call.args(), isEmpty)) return {};
  const auto rule = rules().find(s.op().name);
  if (Expr written = rule == rules().end() ? Expr() : rule->second(s)) return written;
  if (s.op().view) return rules().at("reshape")(s);
  const bool isBinary = s.op().args.size() == 2 && s.op().args[0].name == "lhs";
  const bool isUnary =
      s.op().fusion == Fusion::Elementwise && s.call.args().size() == 1 && s[0]->type().isTensor();
  return s.type().isTensor() && (isBinary || isUnary) ? writeElementwise(s.e, s.call) : Expr();
}

}  // namespace

Expr writeCall(const Site& s) {
  if (s.op().identity) return s[0];
  if (s.op().name == "random.seed") return randomSeed(s.e);
  requireExpressible(s);
  const Expr written = byRule(s);
  return written ? written : writeKernel(s.e, s.call);
}

Expr spreadAlong(Emitter& e, const Expr& vector, int axis, int rank) {
  Shape added = identityPermutation(rank - axis);
  added.erase(added.begin());
  return e.unsqueeze(vector, added);
}

Expr narrowZeroPoint(Emitter& e, const Expr& zeroPoint, DType dtype) {
  if (dtype != kInt8 && dtype != kUInt8) return {};
  // One that is computed in the run has been widened for Relay's operator.
  const Call* widening = asCallOf(zeroPoint, "onnx.Cast");
  if (widening && widening->arg(0)->type() == Type::scalar(dtype)) return widening->arg(0);
  const Tensor* stored = e.stored(zeroPoint);
  if (!stored || stored->size() == 0) return {};
  const Shape values = stored->integers();
  const bool fits = std::ranges::count(values, wrapTo(dtype, values[0])) == std::ssize(values);
  return fits ? e.scalar(loop::Scalar::ofInteger(dtype, values[0])) : Expr();
}

}  // namespace baton::onnx::lower
