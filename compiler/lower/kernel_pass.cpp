#include "compiler/lower/kernel_pass.h"

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/support/parallel.h"

namespace baton {
namespace {

/// An argument that a pass chose from a call's old ones, or made, in terms of the rewritten function.
Expr updated(const Expr& arg, const PointerMap<Expr>& replacements) {
  const Expr* replacement = replacements.find(arg.get());
  return replacement ? *replacement : arg;
}

}  // namespace

Module changeKernels(const Module& module, const std::function<void(KernelCall&)>& change) {
  const std::vector<const Apply*> calls = findKernelCalls(module);
  std::vector<KernelCall> changed(calls.size());
  std::vector<Expr> functions(calls.size());
  runOnAllProcessors(calls.size(), [&](size_t i) {
    const PrimFunc& function = module.find(kernelNameOf(*calls[i]))->as<PrimFunc>();
    KernelCall& kernel = changed[i];
    kernel = {{*function.kernel, {calls[i]->args().begin(), calls[i]->args().end()}},
              *placementOf(function),
              function.attrs,
              calls[i]->attrs};
    // The loops of a view never run.
    if (!function.attrs.find("view_of")) change(kernel);
    const Attrs attrs =
        kernel.kernelAttrs.with("placement", *placementAttrs(kernel.placement).find("placement"));
    functions[i] = makePrimFunc(std::move(kernel.kernel), attrs, function.range());
  });

  Module result = module;
  PointerMap<KernelCall*> changeOf;
  for (size_t i = 0; i < calls.size(); ++i) {
    result.define(kernelNameOf(*calls[i]), functions[i]);
    const bool keepsCall = std::ranges::equal(changed[i].args, calls[i]->args()) &&
                           functions[i]->type() == calls[i]->callee()->type() &&
                           changed[i].callAttrs == calls[i]->attrs;
    if (!keepsCall) changeOf[calls[i]] = &changed[i];
  }
  if (changeOf.size() == 0) return result;

  PointerMap<Expr> replacements;
  const auto updateCall = [&](const Expr& before, const Expr& rebuilt) {
    KernelCall* kernel = changeOf.get(before.get());
    if (!kernel) return replacements[before.get()] = rebuilt;
    Exprs args;
    for (const Expr& arg : kernel->args) args.push_back(updated(arg, replacements));
    return replacements[before.get()] =
               makeKernelCall(result, kernelNameOf(before->as<Apply>()), std::move(args), before->type(),
                              before->range(), kernel->callAttrs);
  };
  for (const GlobalDef& global : module.globals()) {
    if (global.function->is<Function>()) result.define(global.name, rewrite(global.function, updateCall));
  }
  return result;
}

Attrs placementAttrs(Placement placement) {
  return {{"placement", placement == Placement::Host ? "host" : "device"}};
}

std::optional<Placement> placementOf(const BaseFunction& function) {
  const AttrValue* placement = function.is<PrimFunc>() ? function.attrs.find("placement") : nullptr;
  if (!placement) return std::nullopt;
  return placement->text() == "host" ? Placement::Host : Placement::Device;
}

Expr markedAsFinished(const PrimFunc& function) {
  if (!function.attrs.find("placement")) return &function;
  return makePrimFunc(*function.kernel, function.attrs.without("placement"), function.range());
}

Expr makeKernelCall(const Module& module, Symbol name, Exprs args, Type result, SourceRange range,
                    Attrs attrs) {
  const Expr callee = makeGlobal(name, range);
  callee->setType(module.find(name)->type());
  Expr call = makeApply(callee, std::move(args), range, std::move(attrs));
  call->setType(result);
  return call;
}

Pass kernelPass(PassInfo info, std::function<void(KernelCall&)> change) {
  return {PassKind::PrimFunc, std::move(info),
          [change = std::move(change)](const Module& module, PassContext&) {
            return changeKernels(module, change);
          }};
}

std::vector<const Apply*> findKernelCalls(const Module& module) {
  std::vector<const Apply*> calls;
  PointerSet met;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (!node->is<Apply>() || !node->as<Apply>().callee()->is<Global>()) continue;
      const BaseFunction* callee = module.find(kernelNameOf(node->as<Apply>()));
      if (placementOf(*callee) && met.insert(callee)) calls.push_back(&node->as<Apply>());
    }
  }
  return calls;
}

}  // namespace baton
