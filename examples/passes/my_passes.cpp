// The program of docs/pass-tutorial.md. Usage: my_passes MODEL.relay
#include <iostream>

#include "core/passes/manager/instruments.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/visitor.h"
#include "core/passes/transforms.h"
#include "core/text/printer.h"
#include "project/load.h"

using namespace baton;

namespace {

void useBuiltInPasses(const Module& module) {
  const Pass cleanUp = sequential({passes::deadCodeElimination(), passes::foldConstant()});
  PassContext context;
  context.optLevel = 3;
  std::cout << printModule(cleanUp(module, context));
}

class MaximumToRelu : public ExprMutator {
 public:
  Expr visitCall(const Call& call) override {
    if (call.op->name != "maximum" || uniformValue(call.arg(1)) != 0 || call.type() != call.arg(0)->type())
      return visitChildren(call);
    return makeCall("nn.relu", {visit(call.arg(0))}, {}, call.range());
  }
};

Pass maximumToRelu() {
  return functionPass(
      {.name = "MaximumToRelu", .optLevel = 1, .required = {"FoldConstant"}},
      [](const Function& function, const Module&, PassContext&) { return MaximumToRelu().visit(&function); });
}

Pass useRsqrt() {
  const DFPattern x = pattern::wildcard();
  const DFPattern one =
      pattern::isConstant().hasShape({}).where([](const Expr& c) { return uniformValue(c) == 1; });
  const RewriteRule rule{
      pattern::isOp("divide")(one, pattern::isOp("sqrt")(x)),
      [x](const PatternMatch& match, const GraphRewriter&) { return makeCall("rsqrt", {match[x]}); }};
  return rewritePass({.name = "UseRsqrt", .optLevel = 3}, {rule});
}

Pass orderPasses() {
  registerPass(maximumToRelu());
  return sequential({findPass("DeadCodeElimination"), findPass("MaximumToRelu"), useRsqrt()},
                    {.name = "Mine"});
}

void debug(const Pass& pipeline, const Module& module) {
  const auto timer = std::make_shared<PassTimer>();
  PassContext context;
  context.requiredPasses = {"UseRsqrt"};
  context.instruments = {timer, verifyEach(),
                         printChanged([](const std::string& diff) { std::cout << diff; })};
  pipeline(module, context);
  std::cerr << timer->report();
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const Module module = loadProgram(readSource(argc > 1 ? argv[1] : "-")).module;
    useBuiltInPasses(module);
    debug(orderPasses(), module);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
