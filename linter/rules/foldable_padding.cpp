#include "linter/context.h"

namespace baton::rules {
namespace {

bool padsOnlySpatialAxes(const Call& pad, const std::string& layout) {
  const std::span<const AttrValue> widths = pad.read().attr("pad_width").items();
  if (widths.size() != layout.size()) return false;
  for (size_t axis = 0; axis < widths.size(); ++axis) {
    const bool isSpatial = layout[axis] != 'N' && layout[axis] != 'C';
    for (const int64_t width : widths[axis].integers()) {
      if (width < 0 || (width > 0 && !isSpatial)) return false;
    }
  }
  return true;
}

void check(LintContext& ctx) {
  using namespace pattern;
  const DFPattern zero = wildcard().where([](const Expr& value) { return uniformValue(value) == 0.0; });
  const DFPattern pad = isOp("nn.pad")(wildcard(), zero).hasAttr("pad_mode", "constant");
  for (const PatternMatch& match :
       ctx.matches(isAnyOp({"nn.conv1d", "nn.conv2d", "nn.conv3d"})(pad, wildcard()))) {
    const Call& convolution = match.root()->as<Call>();
    if (!padsOnlySpatialAxes(match.call(pad), convolution.read().text("data_layout"))) continue;
    ctx.report(ctx.head(match.call(pad)), "this padding could be part of the `{}` that takes it",
               convolution.op->name)
        .label(ctx.head(convolution), "add it to this call's `padding`")
        .help("the pass FoldExplicitPadding does so");
  }
}

}  // namespace

Rule foldable_padding_rule() {
  return {
      .name = "foldable-padding",
      .group = RuleGroup::Waste,
      .summary = "An `nn.pad` with zeros could be its convolution's `padding`.",
      .why = "The separate operator copies the whole tensor.",
      .bad = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32]) {
  %0 = nn.pad(%x, 0f, pad_width=[[0, 0], [0, 0], [1, 1], [1, 1]]);
  nn.conv2d(%0, %w)
})",
      .good = R"(def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32]) {
  nn.conv2d(%x, %w, padding=[1, 1])
})",
      .check = check,
  };
}

}  // namespace baton::rules
