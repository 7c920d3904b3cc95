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
enum class Linked : uint8_t { Scalars, All, AllButFactors };

/// The float constants that only multiply a single number. Knowing their values would save a kernel nothing,
/// and would keep layers that differ only in such a scale from sharing one.
PointerSet findScalarFactors(const std::vector<const ExprNode*>& nodes) {
  const PointerMap<uint32_t> uses = countUses(nodes);
  PointerMap<uint32_t> products;
  PointerSet factors;
  for (const ExprNode* node : nodes) {
    if (!asCallOf(node, "multiply") || node->type() != Type::scalar(kFloat32)) continue;
    for (const Expr& arg : node->children()) {
      if (arg->is<Constant>() && ++products[arg.get()] == uses.get(arg.get())) factors.insert(arg.get());
    }
  }
  return factors;
}

Expr fuse(const Expr& function, const FusionRules& rules, Linked linked, Descend descend) {
  PointerMap<Outlined> parts;
  const PointerSet passed =
      linked == Linked::AllButFactors ? findScalarFactors(postOrder(function, descend)) : PointerSet();
  for (const FusedGroup& group : findFusedGroups(function, rules, descend)) {
    const auto isInside = [&](const ExprNode& node) {
      if (passed.contains(&node)) return false;
      return node.is<Constant>() ? linked != Linked::Scalars || node.type().rank() == 0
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
      fused.define(global.name,
                   fuse(ordered, rules, Linked::AllButFactors, [](const ExprNode&) { return true; }));
    }
    return fused;
  });
}

}  // namespace baton::passes
