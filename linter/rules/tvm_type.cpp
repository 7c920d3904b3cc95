#include "linter/context.h"

namespace baton::rules {
namespace {

class TypeSyntaxChecker {
 public:
  explicit TypeSyntaxChecker(LintContext& ctx) : ctx_(ctx) {}

  /// `owner` is a binder or a signature.
  void checkAnnotation(SyntaxNode owner) {
    SyntaxNode before;
    for (const SyntaxNode child : owner) {
      const bool isType = !child.is(SyntaxKind::Local) && !child.is(SyntaxKind::Dictionary) &&
                          !child.is(SyntaxKind::Generics) && !child.is(SyntaxKind::Parameters);
      if (isType && before) checkType(child, {{{before.range().end, child.range().end}, ""}});
      before = child;
    }
  }

  /// Reports the first fault in the type, and says whether there is one.
  bool checkType(SyntaxNode type, const TextEdits& leavingOut) {
    if (type.is(SyntaxKind::TypeApplication) && type.child(0).text() == "Tensor") return checkTensor(type);
    if (type.is(SyntaxKind::Identifier)) return checkScalar(type);
    if (type.is(SyntaxKind::ReferenceType) || type.is(SyntaxKind::Meta) || type.find(SyntaxKind::Generics)) {
      ctx_.report(type.range(), "TVM cannot read the type `{}`", type.text())
          .fix("leave the type to inference", leavingOut, Safety::Safe);
      return true;
    }
    for (const SyntaxNode part : type) {
      if (checkType(part, leavingOut)) return true;
    }
    return false;
  }

 private:
  bool checkScalar(SyntaxNode name) {
    const std::optional<DType> dtype = DType::parse(name.text());
    if (!dtype || dtype->isInteger() || dtype->isBool() || dtype->code == DType::Float) return false;
    ctx_.report(name.range(), "TVM knows `{}` only inside a tensor type", name.text())
        .fix("write a tensor type", wrapping(name.range(), "Tensor[(), ", "]"), Safety::Safe);
    return true;
  }

  bool checkTensor(SyntaxNode tensor) {
    const SyntaxNode shape = tensor.child(1), dtype = tensor.child(2);
    if (!shape || !dtype || dtype.text().starts_with("custom")) {
      ctx_.report(tensor.range(), "TVM cannot read this tensor's dtype");
      return true;
    }
    if (!shape.is(SyntaxKind::TupleType)) {
      ctx_.report(shape.range(), "TVM needs parentheses around a shape")
          .fix("add them", wrapping(shape.range(), "(", ")"), Safety::Safe);
      return true;
    }
    for (const SyntaxNode extent : shape) {
      if (extent.is(SyntaxKind::Number) || extent.is(SyntaxKind::Any) || extent.is(SyntaxKind::Meta))
        continue;
      const char* what = extent.is(SyntaxKind::Identifier) ? "a named extent" : "a formula as an extent";
      ctx_.report(extent.range(), "TVM cannot read {}", what)
          .fix("write `?`", {{extent.range(), "?"}}, Safety::Unsafe);
      return true;
    }
    return false;
  }

  LintContext& ctx_;
};

void check(LintContext& ctx) {
  TypeSyntaxChecker checker(ctx);
  for (const SyntaxKind kind : {SyntaxKind::Binder, SyntaxKind::Signature}) {
    for (const SyntaxNode owner : ctx.syntaxNodes(kind)) checker.checkAnnotation(owner);
  }
  for (const SyntaxNode constructor : ctx.syntaxNodes(SyntaxKind::Constructor)) {
    if (const SyntaxNode fields = constructor.find(SyntaxKind::TupleType)) checker.checkType(fields, {});
  }
}

}  // namespace

Rule tvm_type_rule() {
  return {
      .name = "tvm-type",
      .group = RuleGroup::Tvm,
      .summary = "A type is written in a way that TVM's parser lacks.",
      .why =
          "It has no reference types, no generic function types, no named extents, and knows `bfloat16` and "
          "the like only inside `Tensor[...]`.",
      .fix =
          "writes `Tensor[(), bfloat16]`, or leaves out the type of a variable or result that can be "
          "inferred (safe).",
      .bad = R"(def @main(%x: bfloat16) {
  %x + %x
})",
      .good = R"(def @main(%x: Tensor[(), bfloat16]) {
  %x + %x
})",
      .check = check,
  };
}

}  // namespace baton::rules
