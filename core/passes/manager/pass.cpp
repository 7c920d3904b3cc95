#include "core/passes/manager/pass.h"

#include <algorithm>

#include "core/passes/manager/registry.h"
#include "core/types/infer.h"

namespace baton {
namespace {

bool lacksTypes(const Module& module) {
  return std::any_of(module.globals().begin(), module.globals().end(), [](const GlobalDef& global) {
    return global.function->is<Function>() && !global.function->type();
  });
}

template <class Kind>
Module rewriteGlobals(const Module& module, FunctionRef<Expr(const Kind&)> rewrite) {
  Module result = module;
  for (const GlobalDef& global : module.globals()) {
    const Kind* function = global.function->tryAs<Kind>();
    if (!function) continue;
    const Expr changed = rewrite(*function);
    if (!changed || !changed->is<BaseFunction>())
      throw Error("a pass must give a function for `@{}`", global.name);
    result.define(global.name, changed);
  }
  return result;
}

}  // namespace

Pass::Pass(PassKind kind, PassInfo info, Body body)
    : state_(std::make_shared<State>(State{kind, std::move(info), std::move(body)})) {}

Pass Pass::atLevel(int optLevel) const {
  return {kind(), {info().name, optLevel, info().required, info().summary}, state_->body};
}

Module Pass::operator()(const Module& module) const {
  if (PassContext* current = PassContext::current()) return runObserved(module, *current);
  PassContext defaults;
  return (*this)(module, defaults);
}

Module Pass::operator()(const Module& module, PassContext& context) const {
  if (PassContext::current() == &context) return runObserved(module, context);
  Module result;
  context.within([&] { result = runObserved(module, context); });
  return result;
}

Module Pass::runObserved(const Module& module, PassContext& context) const {
  // A copy, since a pass may change the list.
  const std::vector<std::shared_ptr<Instrument>> instruments = context.instruments;
  bool allowed = true;
  if (!context.requiredPasses.contains(info().name)) {
    for (const auto& instrument : instruments) allowed &= instrument->shouldRun(*this, module);
  }
  if (!allowed) return module;
  for (const auto& instrument : instruments) instrument->beforePass(*this, module);
  const bool transforms = kind() != PassKind::Analysis && kind() != PassKind::Sequential;
  Module result = transforms ? runTyped(module, context) : state_->body(module, context);
  for (const auto& instrument : instruments) instrument->afterPass(*this, module, result);
  return result;
}

Module Pass::runTyped(const Module& module, PassContext& context) const {
  const auto infer = [&](const Module& changed) {
    ++context.inferenceCount;
    try {
      return typed(changed);
    } catch (ProgramError& error) {
      for (Diagnostic& diagnostic : error.diagnostics) {
        if (&changed != &module) diagnostic.help = strFormat("the pass {} made this program", info().name);
      }
      throw;
    }
  };
  const Module input = lacksTypes(module) ? infer(module) : module;
  Module result;
  context.analyses.whileFixed(input, [&] { result = state_->body(input, context); });
  if (result.sameAs(input)) return result;
  result = infer(result);
  context.analyses.keepOnly(result);
  return result;
}

Pass modulePass(PassInfo info, Pass::Body body) {
  return {PassKind::Module, std::move(info), std::move(body)};
}

Pass functionPass(PassInfo info, FunctionRewrite rewrite) {
  auto body = [rewrite = std::move(rewrite)](const Module& module, PassContext& context) {
    return rewriteFunctions(module,
                            [&](const Function& function) { return rewrite(function, module, context); });
  };
  return {PassKind::Function, std::move(info), std::move(body)};
}

Pass primFuncPass(PassInfo info, PrimFuncRewrite rewrite) {
  auto body = [rewrite = std::move(rewrite)](const Module& module, PassContext& context) {
    return rewriteGlobals<PrimFunc>(
        module, [&](const PrimFunc& function) { return rewrite(function, module, context); });
  };
  return {PassKind::PrimFunc, std::move(info), std::move(body)};
}

Pass analysisPass(PassInfo info, std::function<void(const Module&, PassContext&)> inspect) {
  return {PassKind::Analysis, std::move(info),
          [inspect = std::move(inspect)](const Module& module, PassContext& context) {
            context.analyses.whileFixed(module, [&] { inspect(module, context); });
            return module;
          }};
}

Pass sequential(std::vector<Pass> passes, PassInfo info) {
  auto body = [passes = std::move(passes)](const Module& input, PassContext& context) {
    Module module = input;
    for (const Pass& pass : passes) {
      if (!context.enables(pass.info())) continue;
      for (const std::string& name : pass.info().required) module = findPass(name)(module, context);
      module = pass(module, context);
    }
    return module;
  };
  return {PassKind::Sequential, std::move(info), std::move(body)};
}

Module rewriteFunctions(const Module& module, FunctionRef<Expr(const Function&)> rewrite) {
  return rewriteGlobals<Function>(module, [&](const Function& function) {
    return isOptimizable(function) ? rewrite(function) : Expr(&function);
  });
}

bool isOptimizable(const Function& function) {
  return !function.attrs.isSet("SkipOptimization") && !function.attrs.isSet("Extern") &&
         !function.attrs.find("Compiler");
}

}  // namespace baton
