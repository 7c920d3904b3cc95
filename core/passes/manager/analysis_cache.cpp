#include "core/passes/manager/analysis_cache.h"

#include <utility>

#include "core/support/pointer_map.h"

namespace baton {

std::shared_ptr<void>& AnalysisCache::slot(const Expr& function, std::type_index analysis) {
  return ofFunction_[function][analysis];
}

std::shared_ptr<void>& AnalysisCache::slot(const Module& module, std::type_index analysis) {
  if (!(holdsFixed_ && &module == fixed_) && !module.sameAs(module_)) {
    ofModule_.clear();
    module_ = module;
  }
  holdsFixed_ = &module == fixed_;
  return ofModule_[analysis];
}

void AnalysisCache::keepOnly(const Module& module) {
  PointerSet alive;
  for (const GlobalDef& global : module.globals()) alive.insert(global.function.get());
  std::erase_if(ofFunction_, [&](const auto& entry) { return !alive.contains(entry.first.get()); });
  if (module.sameAs(module_)) return;
  ofModule_.clear();
  module_ = {};
  holdsFixed_ = false;
}

void AnalysisCache::whileFixed(const Module& module, FunctionRef<void()> work) {
  struct Restore {
    AnalysisCache& cache;
    const Module* outer;
    ~Restore() {
      cache.fixed_ = outer;
      cache.holdsFixed_ = false;
    }
  } const restore{*this, std::exchange(fixed_, &module)};
  holdsFixed_ = false;
  work();
}

}  // namespace baton
