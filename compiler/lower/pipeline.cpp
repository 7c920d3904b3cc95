#include "compiler/lower/pipeline.h"

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ops/lower_graph.h"

namespace baton {

Module optimizeGraph(Module module, const CompileOptions& /*options*/) { return module; }

Module lowerToKernels(Module module, const CompileOptions& /*options*/) {
  for (const GlobalDef& global : std::vector(module.globals())) {
    module.define(global.name, rewrite(global.function, [&](const Expr& before, const Expr& rebuilt) {
                    const Call* call = rebuilt->tryAs<Call>();
                    if (!call || call->op->identity || (call->op->view && before->type().isStatic()))
                      return rebuilt;
                    LoweredGraph graph = lowerCall(*call);
                    const Symbol name = module.freshName("kernel");
                    module.define(name, makePrimFunc(std::move(graph.kernel), {}, call->range()));
                    Expr applied = makeApply(makeGlobal(name), std::move(graph.args), call->range());
                    applied->setType(before->type());
                    return applied;
                  }));
  }
  return module;
}

}  // namespace baton
