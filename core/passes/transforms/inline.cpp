// Inline, InlineCalls, DefuseOps and UndoPartition.
#include <algorithm>

#include "core/analysis/call_graph.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/specialize.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/compiler_regions.h"
#include "core/types/infer.h"

namespace baton::passes {
namespace {

struct InlinePolicy {
  std::function<bool(const Function& callee, bool isGlobal)> wants;
  bool opensSealed = false;
};

bool appliesFunction(const ExprNode* node) {
  return node->is<Apply>() &&
         (node->as<Apply>().callee()->is<Global>() || node->as<Apply>().callee()->is<Function>());
}

class Inliner {
 public:
  Inliner(const Module& module, PassContext& context, const InlinePolicy& policy)
      : original_(module),
        module_(module),
        graph_(context.analyses.of<CallGraph>(module)),
        analyses_(context.analyses),
        policy_(policy) {}

  Module run() {
    std::unordered_map<Symbol, bool> hasCalls;
    for (const GlobalDef& global : module_.globals()) {
      const std::vector<const ExprNode*> nodes = postOrder(global.function);
      budget_ += kGrowth * static_cast<int64_t>(nodes.size());
      hasCalls[global.name] = std::any_of(nodes.begin(), nodes.end(), appliesFunction);
    }
    for (const Symbol name : graph_.bottomUp()) {
      const Function* function = module_.findFunction(name);
      if (hasCalls[name] && (isOptimizable(*function) || policy_.opensSealed))
        module_.define(name, inlineWithin(*function));
    }
    return module_;
  }

 private:
  /// Calls that double at each level must not make the program exponential.
  static constexpr int64_t kGrowth = 8;

  Expr inlineWithin(const Function& function) {
    const Expr ordered = withEffectsBound(function, original_, analyses_);
    const auto step = [&](const Expr&, const Expr& rebuilt) {
      const Expr inlined = appliesFunction(rebuilt.get()) ? inlineOne(rebuilt->as<Apply>()) : Expr();
      return inlined ? inlined : rebuilt;
    };
    const Expr result = rewrite(ordered, step, [&](const ExprNode& node) {
      return policy_.opensSealed || &node == ordered.get() || !isSealed(node);
    });
    return result == ordered ? &function : result;
  }

  Expr inlineOne(const Apply& call) {
    const auto* global = call.callee()->tryAs<Global>();
    Ref<Function> callee = global ? module_.findFunction(global->name) : &call.callee()->as<Function>();
    if (!callee || !canInline(*callee) || callee->attrs.isSet("Extern") ||
        (global && graph_.isRecursive(global->name)) || !policy_.wants(*callee, global != nullptr) ||
        budget_ < 0)
      return {};
    if (usesExtentNames(*callee)) callee = specializedFor(call, *callee, module_);
    if (!callee || callee->type().result() != call.type()) return {};
    budget_ -= static_cast<int64_t>(postOrder(callee).size());
    if (!isSealed(*callee) || policy_.opensSealed || !global) return inlineCall(*callee, call.args());
    Exprs children(call.children().begin(), call.children().end());
    children[0] = freshCopy(callee);
    return call.withChildren(std::move(children));
  }

  const Module& original_;
  Module module_;
  const CallGraph& graph_;
  AnalysisCache& analyses_;
  const InlinePolicy& policy_;
  int64_t budget_ = 100'000;
};

Pass inliningPass(PassInfo info, InlinePolicy policy) {
  return modulePass(std::move(info),
                    [policy = std::move(policy)](const Module& module, PassContext& context) {
                      return Inliner(module, context, policy).run();
                    });
}

/// Inlines, and removes the globals that thereby lose their last caller.
Module inlineAndRemove(const Module& module, PassContext& context, const InlinePolicy& policy) {
  Module result = Inliner(module, context, policy).run();
  const CallGraph &before = context.analyses.of<CallGraph>(module), after(result);
  result.removeGlobalsIf([&](const GlobalDef& global) {
    return global.name != "main" && !before.callers(global.name).empty() &&
           after.callers(global.name).empty();
  });
  return result;
}

/// Also takes apart the tuples in which regions gave several results.
Expr withoutAnnotations(const Function& function) {
  return rewrite(&function, [](const Expr&, const Expr& node) {
    if (asCallOf(node, kCompilerBegin) || asCallOf(node, kCompilerEnd)) return node->children()[0];
    const Expr field = pickedField(node);
    return field ? field : node;
  });
}

}  // namespace

Pass inlineMarked() {
  const auto isMarked = [](const Function& callee, bool isGlobal) {
    return isGlobal && callee.attrs.isSet("Inline");
  };
  return modulePass({"Inline", 1, {}, "Inlines the globals marked `Inline=1`, and removes them."},
                    [=](const Module& module, PassContext& context) {
                      return inlineAndRemove(module, context, {isMarked});
                    });
}

Pass inlineCalls(bool opensSealed) {
  const auto wants = [opensSealed](const Function& callee, bool) {
    return !callee.attrs.isSet("SkipOptimization") && (opensSealed || !isSealed(callee));
  };
  return inliningPass(
      {"InlineCalls", 1, {}, "Inlines function literals and globals that are not recursive or generic."},
      {wants, opensSealed});
}

Pass defuseOps() {
  const auto isFused = [](const Function& callee, bool isGlobal) {
    return !isGlobal && callee.attrs.isSet("Primitive") && !callee.attrs.find("Compiler");
  };
  return inliningPass({"DefuseOps", 3, {}, "Undoes FuseOps: inlines each `Primitive` function."}, {isFused});
}

Pass undoPartition() {
  const auto isOffloaded = [](const Function& callee, bool) {
    return callee.attrs.find("Compiler") || callee.attrs.find("Composite");
  };
  return modulePass(
      {"UndoPartition",
       0,
       {},
       "Inlines `Compiler` and `Composite` functions, and removes the regions' annotations."},
      [=](const Module& module, PassContext& context) {
        const Module inlined = typed(inlineAndRemove(module, context, {isOffloaded, /*opensSealed=*/true}));
        return rewriteFunctions(inlined, [&](const Function& function) {
          return withoutAnnotations(withEffectsBound(function, inlined, context.analyses)->as<Function>());
        });
      });
}

}  // namespace baton::passes
