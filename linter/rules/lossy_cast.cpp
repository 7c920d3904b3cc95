#include "linter/context.h"
#include "linter/dtype_range.h"

namespace baton::rules {
namespace {

bool wasMadeToFit(const LintContext& ctx, const Expr& value, DType narrow) {
  if (const Call* widened = ctx.producer(value, {"cast"}))
    return castIsExact(widened->arg(0)->type().dtype(), narrow);
  if (!narrow.isInteger()) return false;
  if (const Call* clip = ctx.producer(value, {"clip"}))
    return rangeOf(narrow).contains({clip->read().real("a_min"), clip->read().real("a_max")});
  return ctx.producer(value, {"round", "floor", "ceil", "trunc", "minimum", "maximum"});
}

void check(LintContext& ctx) {
  const DFPattern inner = pattern::isOp("cast");
  for (const PatternMatch& match : ctx.matches(pattern::isOp("cast")(inner))) {
    const Call& down = match.call(inner);
    const DType wide = down.arg(0)->type().dtype(), narrow = down.type().dtype();
    if (match.root()->type().dtype() != wide || narrow.isBool() || castIsExact(wide, narrow) ||
        wasMadeToFit(ctx, down.arg(0), narrow))
      continue;
    ctx.report(ctx.head(*match.root()), "casting back to {} does not restore what the cast to {} lost", wide,
               narrow)
        .label(ctx.head(down), strFormat("cast to {} here", narrow))
        .fix("remove both casts", ctx.editor.bypass(*match.root(), down), Safety::Unsafe);
  }
}

}  // namespace

Rule lossy_cast_rule() {
  return {
      .name = "lossy-cast",
      .group = RuleGroup::Numerics,
      .summary = "A value is cast to a narrower dtype and straight back.",
      .why =
          "The result has the wide type, but only the precision or range of the narrow one. Casts through "
          "bool, and of a value that was just clipped or rounded to fit, are taken as meant.",
      .fix = "removes both casts (unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32]) {
  %0 = cast(%x, dtype="float16");
  cast(%0, dtype="float32")
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32]) {
  cast(%x, dtype="float16")
})",
      .check = check,
  };
}

}  // namespace baton::rules
