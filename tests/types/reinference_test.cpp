// Inference on modules that already have types, as after a pass.
#include <gtest/gtest.h>

#include "core/ir/traverse.h"
#include "core/ops/registry.h"
#include "core/text/reader.h"
#include "core/text/standard_library.h"
#include "core/types/infer.h"
#include "core/types/kinds.h"

namespace baton {
namespace {

Module typedModule(const std::string& text) {
  return typed(readModule(std::make_shared<SourceFile>("test.relay", text)).module);
}

/// Makes each `exp` in a function a cast to int8, which changes its type.
Module withCasts(Module module, Symbol name) {
  module.define(name, rewrite(module.find(name), [](const Expr&, const Expr& node) {
                  return asCallOf(node, "exp") ? makeCall("cast", {node->children()[0]}, {{"dtype", kInt8}})
                                               : node;
                }));
  return module;
}

Type resultOf(const Module& module, Symbol name) { return module.find(name)->type().result(); }

TEST(Reinference, KeepsEveryNodeOfATypedModule) {
  const Module module = typedModule("def @f(%x: float32) { exp(%x) } def @main() { @f(1f) }");
  EXPECT_TRUE(typed(module).sameAs(module));
}

TEST(Reinference, ALetVariableFollowsItsValue) {
  const Module before = typedModule("def @main(%x: float32) { let %y = exp(%x); abs(%y) }");
  EXPECT_EQ(resultOf(typed(withCasts(before, "main")), "main"), Type::scalar(kInt8));
  EXPECT_EQ(resultOf(before, "main"), Type::scalar(kFloat32));
}

TEST(Reinference, AClosuresParameterFollowsItsArgument) {
  const Module before = typedModule("def @main(%x: float32) { (fn (%y) { abs(%y) })(exp(%x)) }");
  EXPECT_EQ(resultOf(typed(withCasts(before, "main")), "main"), Type::scalar(kInt8));
}

TEST(Reinference, CallersFollowAChangedSignature) {
  const Module before =
      typedModule("def @main() { @g() } def @g() { @f(1f) } def @f(%x: float32) { exp(%x) }");
  EXPECT_EQ(resultOf(typed(withCasts(before, "f")), "main"), Type::scalar(kInt8));
}

TEST(Reinference, AnErrorIsFoundEachTime) {
  const Module broken = withCasts(typedModule("def @main(%x: float32) { exp(%x) + 1f }"), "main");
  EXPECT_THROW(typed(broken), ProgramError);
  EXPECT_THROW(typed(broken), ProgramError);
}

TEST(Reinference, TypesAFreshExpressionInPlace) {
  const Expr x = makeVar("x", Type::tensor({2, 3}, kFloat32));
  const Expr call = makeCall("transpose", {x});
  EXPECT_EQ(typed(call), call);
  EXPECT_EQ(call->type(), Type::tensor({3, 2}, kFloat32));
  EXPECT_THROW(typed(makeCall("add", {x, call})), ProgramError);
}

TEST(Reinference, WritesSignatures) {
  const Module module =
      withSignatures(typedModule("def @main(%x: float32, %y) { if (True) { %x } else { %y } }"));
  const Function& main = *module.findFunction("main");
  EXPECT_EQ(main.param(1).annotation, Type::scalar(kFloat32));
  EXPECT_EQ(main.resultAnnotation, Type::scalar(kFloat32));
  EXPECT_TRUE(typed(module).sameAs(module));
}

TEST(Kinds, ChecksNamesAndArguments) {
  const Module& library = standardLibrary();
  const Type a = Type::variable("A");
  const std::vector<Symbol> scope{"A"};
  EXPECT_FALSE(checkKind(Type::data("std.List", {a}), library, scope));
  EXPECT_FALSE(checkKind(Type::function({a}, a, scope), library));
  EXPECT_EQ(checkKind(Type::data("std.List", {a}), library).value().code, "unknown-type");
  EXPECT_EQ(checkKind(Type::reference(Type::data("std.List")), library).value().code, "type-argument-count");
  EXPECT_EQ(checkKind(Type::tensor(Shape(65, 1), kBool), library).value().code, "limit-exceeded");
}

}  // namespace
}  // namespace baton
