// The analyses, and the interpreter that folds constants.
#include <gtest/gtest.h>

#include "core/analysis/call_graph.h"
#include "core/analysis/equality.h"
#include "core/analysis/purity.h"
#include "core/analysis/scopes.h"
#include "core/analysis/variables.h"
#include "core/analysis/well_formed.h"
#include "core/loop/builder.h"
#include "core/ops/registry.h"
#include "core/passes/evaluate.h"
#include "tests/passes/modules.h"

namespace baton {
namespace {

std::string namesOf(const std::vector<Ref<Var>>& vars) {
  std::string names;
  for (const Ref<Var>& var : vars) names += var->name;
  return names;
}

std::string operatorsOf(const EvalScope& scope) {
  std::string names;
  for (const EvalStep& step : scope.steps)
    names += step.node->is<Call>() ? std::string(step.node->as<Call>().op->name) + " " : "_ ";
  return names;
}

TEST(Scopes, ASharedNodeIsEvaluatedWhereAllItsUsesMeet) {
  const Expr function = mainOf(R"(def @main(%x: float32, %c: bool) {
      %0 = exp(%x); %1 = log(%x);
      if (%c) { %1 + %1 * %0 } else { (fn (%y: float32) { %y - %0 })(%x) } })");
  const Scopes scopes(function);
  const If& branch = function->as<Function>().body()->as<If>();
  EXPECT_EQ(operatorsOf(scopes.bodyOf(function->as<Function>())), "exp _ ");
  EXPECT_EQ(operatorsOf(scopes.thenOf(branch)), "log multiply add ");
  const auto captured = scopes.captures(branch.elseBranch()->as<Apply>().callee()->as<Function>());
  ASSERT_EQ(captured.size(), 1);
  EXPECT_TRUE(asCallOf(captured[0], "exp"));
}

TEST(Variables, AreFreeOrBound) {
  const Expr function =
      mainOf("def @main[A](%a: A, %b: int32) { let %c = %b; fn [B](%d: B, %e: A) { (%c, %a) } }");
  const Expr body = function->as<Function>().body();
  EXPECT_EQ(namesOf(freeVars(body)), "ba");
  EXPECT_EQ(namesOf(boundVars(body)), "cde");
  EXPECT_EQ(namesOf(allVars(body)), "cbdea");
  EXPECT_EQ(join(freeTypeVars(body)), "A");
  EXPECT_EQ(join(boundTypeVars(body)), "B");
  EXPECT_TRUE(freeTypeVars(function).empty());
  EXPECT_EQ(join(allTypeVars(function->type())), "A, B");
}

TEST(WellFormed, EachVariableIsBoundOnceAndUsedInScope) {
  const Expr x = makeVar("x"), y = makeVar("y"), let = makeLet(x, y, x);
  EXPECT_TRUE(isWellFormed(makeTuple({let, let})));
  EXPECT_TRUE(isWellFormed(makeLet(x, makeFunction({y}, makeApply(x, {y})), x)));
  EXPECT_FALSE(isWellFormed(makeLet(x, y, let)));
  EXPECT_FALSE(isWellFormed(makeLet(x, x, x)));
  EXPECT_FALSE(isWellFormed(makeTuple({let, x})));
  EXPECT_FALSE(isWellFormed(makeTuple({makeFunction({x}, x), x})));
}

TEST(Equality, IgnoresNamesAndDefaultsButNotSharing) {
  const Expr a = mainOf("def @main[A](%x: Tensor[(2), float32], %k: A) { %0 = nn.softmax(%x); %0 + %0 }");
  const Expr b =
      mainOf("def @main[B](%y: Tensor[(2), float32], %j: B) { %7 = nn.softmax(%y, axis=-1); add(%7, %7) }");
  EXPECT_TRUE(alphaEqual(a, b));
  EXPECT_EQ(structuralHash(a), structuralHash(b));
  EXPECT_FALSE(alphaEqual(a->as<Function>().body(), b->as<Function>().body()));
  EXPECT_TRUE(alphaEqual(a->as<Function>().body(), b->as<Function>().body(), true));
  for (const char* body : {"nn.softmax(%x) + nn.softmax(%x)", "%0 = nn.softmax(%x, axis=0); %0 + %0"}) {
    const Expr other = mainOf(strFormat("def @main[A](%x: Tensor[(2), float32], %k: A) {{ {} }}", body));
    EXPECT_FALSE(alphaEqual(a, other));
    EXPECT_NE(structuralHash(a), structuralHash(other));
  }
}

const char* const kCalls = R"(
    def @set(%r: ref(int32)) { ref_write(%r, 1) }
    def @even(%r: ref(int32)) -> () { @odd(%r) }
    def @odd(%r: ref(int32)) -> () { let %_ = @set(%r); @even(%r) }
    def @plain(%x: int32) { %x }
    def @main(%r: ref(int32)) { (@even(%r), @plain(1), ref_read(%r), fn () { @set(%r) }) })";

TEST(CallGraph, FindsCyclesAndOrdersCalleesFirst) {
  const CallGraph graph(moduleOf(kCalls));
  EXPECT_EQ(join(graph.callees("main")), "even, plain, set");
  EXPECT_EQ(join(graph.callers("set")), "odd, main");
  EXPECT_EQ(join(graph.bottomUp()), "set, odd, even, plain, main");
  EXPECT_TRUE(graph.isRecursive("even") && graph.isRecursive("odd"));
  EXPECT_FALSE(graph.isRecursive("set") || graph.isRecursive("main"));
}

TEST(Purity, FollowsCalls) {
  const Module module = moduleOf(kCalls);
  Purity purity(module);
  const auto fields = module.findFunction("main")->body()->children();
  EXPECT_FALSE(purity.canDrop(fields[0]));
  EXPECT_TRUE(purity.isPure(fields[1]));
  EXPECT_EQ(purity.effects(fields[2]), Effects{.reads = true});
  EXPECT_TRUE(purity.isPure(fields[3]));
}

Tensor counting(DType dtype, const Shape& shape) {
  Tensor tensor = Tensor::zeros(dtype, shape);
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.setInteger(i, i);
  return tensor;
}

Tensor folded(std::string_view name, const std::vector<Tensor>& values, const Attrs& attrs = {}) {
  Exprs args;
  for (const Tensor& value : values) args.push_back(makeConstant(value));
  return *constantValue(evaluate(makeCall(name, args, attrs)));
}

TEST(Interpreter, RearrangementsAreViews) {
  const Tensor data = counting(kFloat32, {2, 3});
  const Tensor slice = folded("strided_slice", {folded("transpose", {data})},
                              {{"begin", Shape{2}}, {"end", Shape{0}}, {"strides", Shape{-1}}});
  EXPECT_EQ(slice.integers(), (Shape{2, 5, 1, 4}));
  EXPECT_EQ(slice.data<float>(), data.data<float>() + 2);
}

TEST(Interpreter, ReadsStridedViewsAcrossRows) {
  const Tensor columns = counting(kInt32, {700, 3}).transposed(Shape{1, 0});
  const Tensor sums = folded("add", {columns, counting(kInt32, {700})});
  for (int64_t i = 0; i < sums.size(); ++i) ASSERT_EQ(sums.integer(i), i % 700 * 4 + i / 700);
  EXPECT_EQ(folded("sum", {columns}, {{"axis", Shape{1}}}).integer(1), 3 * 699 * 350 + 700);
}

TEST(Interpreter, RoundsAndWrapsAsTheTypeDoes) {
  EXPECT_EQ(folded("add", {Tensor::realScalar(kFloat16, 2048), Tensor::realScalar(kFloat16, 1)}).real(0),
            2048);
  EXPECT_EQ(
      folded("multiply", {Tensor::integerScalar(kInt8, 100), Tensor::integerScalar(kInt8, 2)}).integer(0),
      -56);
  EXPECT_THROW(folded("divide", {Tensor::integerScalar(kInt32, 1), Tensor::integerScalar(kInt32, 0)}),
               ProgramError);
}

TEST(Interpreter, WindowsMayDifferFromLaneToLane) {
  const Tensor pooled =
      folded("nn.adaptive_avg_pool1d", {counting(kFloat32, {1, 1, 5})}, {{"output_size", Shape{3}}});
  EXPECT_EQ(pooled.reals(), (std::vector<double>{0.5, 2, 3.5}));
}

TEST(Interpreter, AnEndlessLoopRunsOutOfBudget) {
  loop::Kernel kernel;
  loop::Builder builder(kernel.body);
  const loop::Buffer cell = builder.cell(1);
  builder.loopWhile(cell() > 0, [] {});
  loop::Budget budget{.work = 10'000};
  EXPECT_FALSE(loop::interpret(kernel, {}, budget));
}

}  // namespace
}  // namespace baton
