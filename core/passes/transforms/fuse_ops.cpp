// FuseOps: wraps each group of calls that can run as one kernel in a `Primitive` function.
#include "core/analysis/fusion.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/outline.h"
#include "core/passes/transforms.h"

namespace baton::passes {
namespace {

const PassInfo kInfo{"FuseOps", 0, {}, "Groups operator calls into `Primitive` functions."};

/// Which constants go inside the functions, rather than being passed to them.
enum class Linked : uint8_t { Scalars, All };

Expr fuse(const Expr& function, const FusionRules& rules, Linked linked, Descend descend) {
  PointerMap<Outlined> parts;
  for (const FusedGroup& group : findFusedGroups(function, rules, descend)) {
    const auto isInside = [&](const ExprNode& node) {
      return node.is<Constant>() ? linked == Linked::All || node.type().rank() == 0
                                 : group.members.contains(&node);
    };
    parts[group.root] = outline(group.root, isInside, {{"Primitive", 1}});
  }
  return callOutlined(function, parts, descend);
}

}  // namespace

Pass fuseOps(int fuseLevel) {
  return graphPass(kInfo, [fuseLevel](const Function& function, const Module&, PassContext& context) {
    const int level = fuseLevel < 0 ? context.optLevel : fuseLevel;
    const int64_t most = level > 0 ? context.option("relay.FuseOps.max_depth").integer() : 1;
    const FusionRules rules{.mostMembers = static_cast<size_t>(std::max<int64_t>(most, 1)),
                            .fusesAttention = level >= 3};
    const bool linksParams = context.option("relay.FuseOps.link_params").integer() != 0;
    return fuse(&function, rules, linksParams ? Linked::All : Linked::Scalars, kUnsealed);
  });
}

Pass fuseOpsForTarget(const FusionRules& rules) {
  return modulePass(kInfo, [rules](const Module& module, PassContext& context) {
    Module fused = module;
    for (const GlobalDef& global : module.globals()) {
      const Function* function = global.function->tryAs<Function>();
      if (!function) continue;
      const Expr ordered = withEffectsBound(*function, module, context.analyses);
      fused.define(global.name, fuse(ordered, rules, Linked::All, [](const ExprNode&) { return true; }));
    }
    return fused;
  });
}

}  // namespace baton::passes
