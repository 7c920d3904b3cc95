#include "linter/context.h"

namespace baton::rules {
namespace {

SyntaxNode unreadablePart(SyntaxNode value) {
  if (value.is(SyntaxKind::String))
    return value.text().starts_with('"') && value.text().find('"', 1) + 1 == value.text().size()
               ? SyntaxNode()
               : value;
  if (value.is(SyntaxKind::Any) || value.is(SyntaxKind::Record) || value.is(SyntaxKind::Dictionary))
    return value;
  for (const SyntaxNode item : value) {
    if (const SyntaxNode part = unreadablePart(item)) return part;
  }
  return {};
}

void checkValues(LintContext& ctx, SyntaxNode list) {
  for (const SyntaxNode attribute : list) {
    const SyntaxNode part =
        attribute.is(SyntaxKind::Attribute) ? unreadablePart(attribute.child(1)) : SyntaxNode();
    if (!part) continue;
    Finding finding =
        ctx.report(part.range(), "TVM cannot read this value of `{}`", attribute.child(0).text());
    if (list.is(SyntaxKind::Parameters) && attribute.child(0).text() == "virtual_device")
      finding.fix("remove the device", {ctx.editor.eraseItem(attribute.range())}, Safety::Unsafe);
  }
}

void checkFirstKey(LintContext& ctx, SyntaxNode list) {
  const auto isPlain = [](SyntaxNode attribute) {
    return attribute.child(0).text().find_first_of(".\"") == std::string_view::npos;
  };
  const SyntaxNode first = list.find(SyntaxKind::Attribute);
  if (!first || isPlain(first)) return;
  Finding finding = ctx.report(first.child(0).range(), "TVM cannot read `{}` as the first attribute",
                               first.child(0).text());
  for (const SyntaxNode other : list) {
    if (!other.is(SyntaxKind::Attribute) || !isPlain(other)) continue;
    finding.fix("put a plain key first",
                {{first.range(), std::string(other.text())}, {other.range(), std::string(first.text())}},
                Safety::Safe);
    return;
  }
}

void checkDevice(LintContext& ctx, SyntaxNode binder) {
  const SyntaxNode device = binder.find(SyntaxKind::Dictionary);
  if (!device || (!unreadablePart(device.child(0)) && binder.parent().is(SyntaxKind::Parameters))) return;
  ctx.report(device.range(), "TVM cannot read this device")
      .fix("remove the device", {{{binder.child(0).range().end, device.range().end}, ""}}, Safety::Unsafe);
}

void checkOperators(LintContext& ctx) {
  const LintContext::OperatorNames refused = {"nn.pad",
                                              "cumsum",
                                              "cumprod",
                                              "trilu",
                                              "unique",
                                              "scatter_nd",
                                              "scatter_elements",
                                              "dft",
                                              "stft",
                                              "nn.dilate",
                                              "dyn.expand_dims",
                                              "collapse_sum_to",
                                              "annotation.compiler_begin",
                                              "annotation.compiler_end",
                                              "vision.all_class_non_max_suppression",
                                              "vision.get_valid_counts",
                                              "vision.non_max_suppression",
                                              "vision.proposal",
                                              "vision.roi_align",
                                              "vision.roi_pool"};
  for (const Call* call : ctx.calls(refused)) {
    if (ctx.editor.syntaxOf(*call).find(SyntaxKind::Attribute))
      ctx.report(ctx.head(*call), "TVM cannot read the attributes of `{}` from text", call->op->name);
  }
}

void check(LintContext& ctx) {
  for (const SyntaxKind kind : {SyntaxKind::Call, SyntaxKind::Parameters}) {
    for (const SyntaxNode list : ctx.syntaxNodes(kind)) {
      checkFirstKey(ctx, list);
      checkValues(ctx, list);
    }
  }
  for (const SyntaxNode binder : ctx.syntaxNodes(SyntaxKind::Binder)) checkDevice(ctx, binder);
  checkOperators(ctx);
}

}  // namespace

Rule tvm_attribute_rule() {
  return {
      .name = "tvm-attribute",
      .group = RuleGroup::Tvm,
      .summary = "An attribute is written in a way that TVM's parser refuses.",
      .why =
          "Without metadata, TVM prints devices, maps and `?` in forms that it cannot read. It also refuses "
          "a quote within a string, a first key with a dot, the nested list of `nn.pad`, and the attributes "
          "of the few operators, such as `cumsum`, that it stores only in metadata.",
      .fix =
          "moves a plain key before a dotted one (safe), or removes a device from a function or variable "
          "(unsafe).",
      .bad = R"(def @main(%x: Tensor[(1, 8), float32], relay.reshape_only=1, Primitive=1) {
  %x
})",
      .good = R"(def @main(%x: Tensor[(1, 8), float32], Primitive=1, relay.reshape_only=1) {
  %x
})",
      .check = check,
  };
}

}  // namespace baton::rules
