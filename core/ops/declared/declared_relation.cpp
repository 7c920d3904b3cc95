#include "core/ops/declared/declared_relation.h"

#include <algorithm>

namespace baton {
namespace {

/// The last argument that a formula mentions, or if it has none, its last attribute.
Blame blameFor(const Formula& formula) {
  if (formula.args.empty()) return formula.attrs.empty() ? onCall() : onAttr(formula.attrs.back());
  Blame blame = onArg(formula.args.back());
  for (const int arg : formula.args) {
    if (std::find(blame.related.begin(), blame.related.end(), arg) == blame.related.end() && arg != blame.arg)
      blame.related.push_back(arg);
  }
  return blame;
}

Fault faultFor(const Formula& formula) {
  if (formula.args.empty()) return Fault::InvalidAttribute;
  return formula.text.find(".dtype") == std::string::npos ? Fault::ShapeMismatch : Fault::DtypeMismatch;
}

/// What the formula mentions, with the values that it has in this call.
std::string circumstances(OpContext& ctx, const Formula& formula) {
  std::vector<std::string> facts;
  const auto add = [&](std::string fact) {
    if (std::find(facts.begin(), facts.end(), fact) == facts.end()) facts.push_back(std::move(fact));
  };
  for (const int arg : formula.args) add(strFormat("`{}` is {}", ctx.op().args[arg].name, ctx.tensor(arg)));
  for (const std::string_view attr : formula.attrs) add(strFormat("`{}` is {}", attr, ctx.attr(attr)));
  return facts.empty() ? "" : " (" + join(facts) + ")";
}

template <class Convert>
auto evaluate(OpContext& ctx, const Formula& formula, Convert convert) {
  try {
    return convert(formula.evaluate(ctx));
  } catch (const FormulaError& error) {
    ctx.fail(Fault::InvalidArgument, blameFor(formula), "`{}` cannot be worked out: {}", formula.text,
             error.message);
  }
}

DType asDtype(const FormulaValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  const DType dtype = text ? DType::parse(*text).value_or(kVoid) : kVoid;
  if (dtype.isVoid()) throw FormulaError{describe(value) + " is not a dtype"};
  return dtype;
}

}  // namespace

void DeclaredRelation::operator()(OpContext& ctx) const {
  for (int arg = 0; arg < std::ssize(ranks); ++arg)
    ctx.tensorOfRank(arg, ranks[arg].value_or(ctx.tensor(arg).rank()));
  for (const auto& [condition, message] : requirements) {
    const Scalar holds = evaluate(ctx, condition, truthOf);
    if (holds.is(1)) continue;
    ctx.require(holds, faultFor(condition), blameFor(condition), "{}{}",
                message.empty() ? "`" + condition.text + "` must hold" : message,
                circumstances(ctx, condition));
  }
  std::vector<TensorInfo> tensors;
  for (const Result& result : results)
    tensors.push_back({evaluate(ctx, result.shape, asList), evaluate(ctx, result.dtype, asDtype)});
  if (returnsTuple) return ctx.results(std::move(tensors));
  ctx.result(std::move(tensors.front()));
}

}  // namespace baton
