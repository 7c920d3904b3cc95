// A pass maps a module to a module. Passes written as any callable, in any language, mix in one pipeline.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/ir/module.h"
#include "core/passes/manager/context.h"

namespace baton {

struct PassInfo {
  std::string name;
  /// A `sequential` skips the pass if the context's level is lower.
  int optLevel = 0;
  /// Registered passes that a `sequential` runs just before this one.
  std::vector<std::string> required;
  std::string summary;
};

enum class PassKind : uint8_t { Module, Function, PrimFunc, Analysis, Sequential };

/// Cheap to copy. Make one with the functions below.
class Pass {
 public:
  using Body = std::function<Module(const Module&, PassContext&)>;
  Pass(PassKind kind, PassInfo info, Body body);

  PassKind kind() const { return state_->kind; }
  const PassInfo& info() const { return state_->info; }
  /// The same pass at another level.
  Pass atLevel(int optLevel) const;

  /// Runs the pass whatever its level, and even if it is disabled; only an instrument can stop it.
  /// Uses the current context, or else a default one.
  Module operator()(const Module& module) const;
  /// Enters the context for the time of the call, unless it is the current one.
  Module operator()(const Module& module, PassContext& context) const;

 private:
  struct State {
    PassKind kind;
    PassInfo info;
    Body body;
  };
  Module runObserved(const Module& module, PassContext& context) const;
  Module runTyped(const Module& module, PassContext& context) const;

  std::shared_ptr<const State> state_;
};

/// Module, function and PrimFunc passes get a typed module, and what they change is typed again after them.
/// To change nothing, give back what you got.
Pass modulePass(PassInfo info, Pass::Body body);

using FunctionRewrite = std::function<Expr(const Function&, const Module&, PassContext&)>;
/// Rewrites each Relay function of the module, except those for which `isOptimizable` is false.
Pass functionPass(PassInfo info, FunctionRewrite rewrite);

using PrimFuncRewrite = std::function<Expr(const PrimFunc&, const Module&, PassContext&)>;
Pass primFuncPass(PassInfo info, PrimFuncRewrite rewrite);

/// Only looks. It infers no types, so it can run on a module that has errors.
Pass analysisPass(PassInfo info, std::function<void(const Module&, PassContext&)> inspect);

/// Runs, in order, each of the passes that the context enables, after the passes that it requires.
Pass sequential(std::vector<Pass> passes, PassInfo info = {.name = "Sequential"});

/// What a function pass does to a module, for a module pass that has something to prepare first.
Module rewriteFunctions(const Module& module, FunctionRef<Expr(const Function&)> rewrite);

/// False for a function marked `SkipOptimization`, `Extern` or `Compiler`.
bool isOptimizable(const Function& function);

}  // namespace baton
