#include "core/text/printer.h"
#include "linter/tvm_calls.h"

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
  using Kind = tvm::AttributeChange::Kind;
  for (const auto& [call, change] : tvmAttributeChanges(ctx)) {
    if (change.kind == Kind::Add) continue;
    const SyntaxNode attribute = writtenAttribute(ctx, *call, change.name);
    // Such a value is reported above, or lies in the metadata, where TVM put it.
    if (unreadablePart(attribute.child(1)) || attribute.child(1).is(SyntaxKind::Meta)) continue;
    Finding finding = ctx.report(attribute.range(), "{}", change.problem);
    const std::string value = printAttrValue(change.value);
    if (change.kind == Kind::Replace)
      finding.fix(strFormat("write `{}`", value), {{attribute.child(1).range(), value}}, Safety::Safe);
    if (change.kind == Kind::Remove)
      finding.fix("remove it", {ctx.editor.eraseItem(attribute.range())}, Safety::Safe);
    if (change.kind == Kind::RoundOtherwise) {
      finding.fix("round as TVM does, which may differ by one step",
                  {ctx.editor.eraseItem(attribute.range())}, Safety::Unsafe);
    }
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
          "a quote within a string, a first key with a dot, a lone number for a list, an empty dtype where "
          "it needs one, and Baton's own attributes, such as `rounding=\"TOEVEN\"`.",
      .fix =
          "respells the value, or moves a plain key before a dotted one (safe). It removes a device, or a "
          "way of rounding that TVM lacks (unsafe).",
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
