// The pass manager, the visitor and the mutator, and dataflow patterns.
#include <gtest/gtest.h>

#include "core/analysis/equality.h"
#include "core/analysis/scopes.h"
#include "core/passes/manager/instruments.h"
#include "core/passes/pipeline.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/outline.h"
#include "core/passes/rewrite/visitor.h"
#include "core/passes/transforms.h"
#include "tests/passes/modules.h"

namespace baton {
namespace {

using namespace pattern;

const char* const kSimple = "def @main(%x: float32) { exp(%x * 1f) }";

Pass logging(std::string& log, PassInfo info) {
  return analysisPass(info, [&log, name = info.name](const Module&, PassContext&) { log += name; });
}

struct Recorder : Instrument {
  Recorder(std::string& into, std::string refusing = "") : log(into), refused(std::move(refusing)) {}
  void enterContext() override {
    if (refused == "enter") throw Error("no");
    log += "<";
  }
  void exitContext() override { log += ">"; }
  bool shouldRun(const Pass& pass, const Module&) override { return pass.info().name != refused; }
  void beforePass(const Pass&, const Module&) override { log += "("; }
  void afterPass(const Pass&, const Module&, const Module&) override { log += ")"; }

  std::string& log;
  std::string refused;
};

TEST(PassManager, SequentialFollowsLevelsAndLists) {
  std::string log;
  registerPass(logging(log, {"r", 9}));
  PassContext context;
  context.requiredPasses = {"c", "d"};
  context.disabledPasses = {"d", "r"};
  const Pass tooHigh = logging(log, {"b", 3});
  sequential({logging(log, {"a", 2, {"r"}}), tooHigh, logging(log, {"c", 3}), logging(log, {"d"})})({},
                                                                                                    context);
  tooHigh({}, context);
  unregisterPass("r");
  EXPECT_EQ(log, "racb");
  EXPECT_THROW(findPass("r"), Error);
}

TEST(PassManager, InstrumentsSurroundAndSkipPasses) {
  std::string log;
  PassContext context;
  context.instruments = {std::make_shared<Recorder>(log, "b")};
  const Pass both = sequential({logging(log, {"a"}), logging(log, {"b"})});
  both({}, context);
  context.requiredPasses = {"b"};
  both({}, context);
  EXPECT_EQ(log, "<((a))><((a)(b))>");
}

TEST(PassManager, AFailureLeavesTheContext) {
  std::string log;
  PassContext context;
  context.instruments = {std::make_shared<Recorder>(log)};
  const Pass failing =
      analysisPass({"f"}, [](const Module&, PassContext&) { throw std::range_error("mine"); });
  EXPECT_THROW(failing({}, context), std::range_error);
  context.instruments.push_back(std::make_shared<Recorder>(log, "enter"));
  EXPECT_THROW(failing({}, context), Error);
  EXPECT_EQ(log, "<(><>");
  EXPECT_TRUE(context.instruments.empty());
  EXPECT_EQ(PassContext::current(), nullptr);
}

TEST(PassManager, OptionsAreTyped) {
  PassContext context;
  EXPECT_EQ(context.option("relay.FuseOps.max_depth").integer(), 256);
  context.setOptionFromText("relay.FuseOps.max_depth", "3");
  EXPECT_EQ(context.option("relay.FuseOps.max_depth").integer(), 3);
  EXPECT_THROW(context.setOption("relay.FuseOps.max_depth", "deep"), Error);
  EXPECT_THROW(context.setOption("relay.FuseOps.depth", 3), Error);
}

TEST(PassManager, OnlyAChangeCostsInferenceOrAnalyses) {
  static int runs;
  struct Counting {
    explicit Counting(const Expr& /*function*/) { ++runs; }
  };
  runs = 0;
  const Pass asks = functionPass({"asks"}, [](const Function& function, const Module&, PassContext& context) {
    context.analyses.of<Counting>(&function);
    return Expr(&function);
  });
  PassContext context;
  sequential({asks, passes::foldConstant(), asks, passes::simplifyExpr(), asks, asks})(moduleOf(kSimple),
                                                                                       context);
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(context.inferenceCount, 1);
}

TEST(PassManager, EachKindOfPassSeesItsOwnFunctions) {
  const Module module = moduleOf(R"(
      prim def @copy(%a: Tensor[(2), int32]) { buffer %b: int32[2]; for %i in independent(2) { %b[%i] = %a[%i]; } return %b; }
      extern def @outside(%a: int32) -> int32;
      def @skipped(SkipOptimization=1) { 1 }
      def @main(%x: Tensor[(2), int32]) { @copy(%x) })");
  std::string log;
  const auto note = [&](const ExprNode& function, const Module&, PassContext&) {
    log += function.is<PrimFunc>() ? "prim " : "relay ";
    return Expr(&function);
  };
  EXPECT_TRUE(sequential({primFuncPass({"p"}, note), functionPass({"f"}, note)})(module).sameAs(module));
  EXPECT_EQ(log, "prim relay ");
}

TEST(PassManager, ABrokenPassIsNamed) {
  const Pass unbinds = functionPass({"Unbinds"}, [](const Function& function, const Module&, PassContext&) {
    return Expr(makeFunction({}, function.body()));
  });
  PassContext context;
  context.instruments = {verifyEach()};
  try {
    unbinds(moduleOf(kSimple), context);
    ADD_FAILURE();
  } catch (const ProgramError& error) {
    EXPECT_STREQ(error.what(), "after Unbinds: `%x` is not bound in `@main`");
  }
}

struct ExpToLog : ExprMutator {
  Expr visitCall(const Call& call) override {
    return call.op->name == "exp" ? makeCall("log", {visit(call.arg(0))}, {}, call.range())
                                  : visitChildren(call);
  }
};

TEST(Mutator, KeepsWhatItDoesNotChange) {
  const Expr every = mainOf(R"(def @main(%x: float32, %c: bool) {
      let %r = ref(%x);
      let %f = fn (%y: float32) { ref_write(%r, %y) };
      (if (%c) { %f(%x) } else { () }, (match (Some(ref_read(%r))) { Some(%v) => %v, None => 1f })).1 })");
  EXPECT_EQ(ExpToLog().visit(every), every);

  const Expr before = bodyOf("def @main(%x: float32) { %0 = exp(%x); (%0 + %0, abs(%x)) }");
  const Expr after = ExpToLog().visit(before), sum = after->children()[0];
  EXPECT_EQ(after->children()[1], before->children()[1]);
  EXPECT_EQ(sum->children()[0], sum->children()[1]);
  EXPECT_TRUE(asCallOf(sum->children()[0], "log"));
  EXPECT_EQ(sum->range(), before->children()[0]->range());
}

TEST(Mutator, ChainsOfCallsLetsAndBranchesNeedNoStack) {
  constexpr int kLength = 30'000;
  const Expr x = makeVar("x", Type::scalar(kFloat32)), flag = makeVar("c", Type::scalar(kBool));
  Expr calls = x, lets = x, branches = x;
  for (int i = 0; i < kLength; ++i) {
    calls = makeCall("exp", {calls});
    lets = makeLet(makeVar("v"), makeCall("exp", {x}), lets);
    branches = makeIf(flag, makeCall("exp", {branches}), x);
  }
  struct LogCounter : ExprVisitor {
    void visitCall(const Call& call) override {
      count += call.op->name == "log";
      visitChildren(call);
    }
    int count = 0;
  } counter;
  const Expr all = makeTuple({calls, lets, branches});
  counter.visit(ExpToLog().visit(all));
  EXPECT_EQ(counter.count, 3 * kLength);
  EXPECT_EQ(Scopes(all).all().size(), 2 * kLength + 1);
  Module module;
  module.define("main", makeFunction({x}, makeTuple({calls, lets})));
  PassContext context;
  context.optLevel = 3;
  EXPECT_EQ(standardPipeline()(module, context).findFunction("main")->body()->children()[1], x);
}

TEST(Pattern, MatchesOperandsAttributesAndTypes) {
  const Expr body = bodyOf("def @main(%x: Tensor[(2), float32]) { 2f * nn.softmax(%x) }");
  const DFPattern x = isVar("x"), softmax = isOp("nn.softmax")(x);
  const std::optional<PatternMatch> match = isOp("multiply")(softmax, isConstant()).match(body);
  ASSERT_TRUE(match);
  EXPECT_EQ((*match)[softmax], body->children()[1]);
  EXPECT_EQ(match->interior().size(), 2);

  const Expr inner = body->children()[1];
  EXPECT_TRUE(softmax.hasAttr("axis", -1).hasShape({2}).hasDType(kFloat32).match(inner));
  EXPECT_FALSE(softmax.hasAttr("axis", 0).match(inner));
  EXPECT_TRUE((isOp("exp") | isOp("nn.softmax"))(x).match(inner));
  EXPECT_TRUE(softmax.optional([](const DFPattern& p) { return isOp("nn.relu")(p); }).match(inner));
  const DFPattern same = wildcard();
  EXPECT_FALSE(isOp("multiply")(same, same).match(body));
}

TEST(Pattern, BacktracksIntoAnEarlierChoice) {
  const DFPattern x = wildcard(), y = wildcard();
  const Expr body = bodyOf("def @main(%a: float32, %b: float32) { (%a + %b) - %b }");
  EXPECT_TRUE(isOp("subtract")(isOp("add")(x, y), x).match(body));
}

TEST(Pattern, FindsDiamonds) {
  const DFPattern diamond = dominates(isOp("exp"), isAnyOp({"abs", "tanh"}), isOp("add"));
  const auto match =
      diamond.match(bodyOf("def @main(%x: float32) { %0 = exp(%x); abs(tanh(%0)) + tanh(%0) }"));
  ASSERT_TRUE(match);
  EXPECT_EQ(match->interior().size(), 5);
  EXPECT_FALSE(diamond.match(bodyOf("def @main(%x: float32) { abs(exp(%x)) + tanh(exp(%x)) }")));
}

TEST(Pattern, RewritesUntilNothingMatches) {
  const DFPattern x = wildcard();
  const auto to = [&](const std::string& from, const std::string& name) {
    return RewriteRule{isOp(from)(x), [=](const PatternMatch& match, const GraphRewriter&) {
                         return makeCall(name, {match[x]});
                       }};
  };
  const Expr function = mainOf("def @main(%x: float32) { exp(%x) }");
  EXPECT_TRUE(alphaEqual(rewritePatterns({to("exp", "log"), to("log", "abs")}, function),
                         mainOf("def @main(%y: float32) { abs(%y) }")));
  EXPECT_THROW(rewritePatterns({to("exp", "exp")}, function), Error);
}

TEST(Pattern, PartitionSparesValuesThatAreUsedElsewhere) {
  const DFPattern pair = isOp("abs")(isOp("exp")(wildcard()));
  const Expr shared = mainOf("def @main(%x: float32) { %0 = exp(%x); abs(%0) + %0 }");
  EXPECT_EQ(partitionByPattern(pair, shared), shared);
  EXPECT_TRUE(partitionByPattern(pair, bodyOf("def @main(%x: float32) { abs(exp(%x)) }"))->is<Apply>());
}

}  // namespace
}  // namespace baton
