// Results of analyses, kept until a pass changes what they describe.
#pragma once

#include <map>
#include <memory>
#include <typeindex>

#include "core/ir/module.h"
#include "core/support/function_ref.h"

namespace baton {

/// An analysis is any class that is constructed from a function or from a module, such as `Scopes`, `Purity`
/// and `CallGraph`. Nodes are immutable, so a result is never stale; it is freed after the pass that replaces
/// its function.
class AnalysisCache {
 public:
  template <class Analysis>
  Analysis& of(const Expr& function) {
    std::shared_ptr<void>& result = slot(function, typeid(Analysis));
    if (!result) result = std::make_shared<Analysis>(function);
    return *static_cast<Analysis*>(result.get());
  }
  /// Results are kept for one module: asking about another frees them.
  template <class Analysis>
  Analysis& of(const Module& module) {
    std::shared_ptr<void>& result = slot(module, typeid(Analysis));
    if (!result) result = std::make_shared<Analysis>(module);
    return *static_cast<Analysis*>(result.get());
  }

  /// Frees the results that describe neither this module nor one of its functions.
  void keepOnly(const Module& module);

  /// Runs `work`, during which `module` must not change. Asking about it then takes constant time, and not a
  /// comparison of all its functions.
  void whileFixed(const Module& module, FunctionRef<void()> work);

 private:
  using Results = std::map<std::type_index, std::shared_ptr<void>>;
  std::shared_ptr<void>& slot(const Expr& function, std::type_index analysis);
  std::shared_ptr<void>& slot(const Module& module, std::type_index analysis);

  std::unordered_map<Expr, Results> ofFunction_;
  Module module_;
  Results ofModule_;
  const Module* fixed_ = nullptr;
  /// Whether `module_` is known to be the same as `fixed_`.
  bool holdsFixed_ = false;
};

}  // namespace baton
