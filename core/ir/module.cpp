#include "core/ir/module.h"

#include <algorithm>

namespace baton {

const ConstructorDef* DataTypeDef::find(Symbol constructor) const {
  const auto found =
      std::find_if(constructors.begin(), constructors.end(),
                   [&](const ConstructorDef& candidate) { return candidate.name == constructor; });
  return found == constructors.end() ? nullptr : &*found;
}

const BaseFunction* Module::find(Symbol name) const {
  const auto found = globalIndex_.find(name);
  if (found != globalIndex_.end()) return globals_[found->second].function.get();
  return library ? library->find(name) : nullptr;
}

const Function* Module::findFunction(Symbol name) const {
  const BaseFunction* function = find(name);
  return function ? function->tryAs<Function>() : nullptr;
}

const DataTypeDef* Module::findDataType(Symbol name) const {
  const auto found = dataTypeIndex_.find(name);
  if (found != dataTypeIndex_.end()) return &dataTypes_[found->second];
  return library ? library->findDataType(name) : nullptr;
}

void Module::define(Symbol name, const Expr& function) {
  const Ref<BaseFunction> checked = &function->as<BaseFunction>();
  const auto [entry, added] = globalIndex_.try_emplace(name, globals_.size());
  if (added) globals_.emplace_back();
  globals_[entry->second] = {name, checked};
}

void Module::define(DataTypeDef dataType) {
  const auto [entry, added] = dataTypeIndex_.try_emplace(dataType.name, dataTypes_.size());
  if (added) dataTypes_.emplace_back();
  dataTypes_[entry->second] = std::move(dataType);
}

void Module::removeGlobalsIf(const std::function<bool(const GlobalDef&)>& unwanted) {
  std::erase_if(globals_, unwanted);
  globalIndex_.clear();
  for (size_t i = 0; i < globals_.size(); ++i) globalIndex_[globals_[i].name] = i;
}

Symbol Module::freshName(std::string_view stem) const {
  if (!find(stem)) return stem;
  // Doubling and then halving the step finds a free suffix without trying every taken one.
  const auto taken = [&](size_t suffix) { return find(strFormat("{}_{}", stem, suffix)) != nullptr; };
  size_t low = 0, high = 1;
  for (; taken(high); high *= 2) low = high;
  while (high - low > 1) {
    const size_t middle = (low + high) / 2;
    (taken(middle) ? low : high) = middle;
  }
  return strFormat("{}_{}", stem, high);
}

bool Module::sameAs(const Module& other) const {
  return dataTypes_.size() == other.dataTypes_.size() &&
         std::equal(globals_.begin(), globals_.end(), other.globals_.begin(), other.globals_.end(),
                    [](const GlobalDef& a, const GlobalDef& b) {
                      return a.name == b.name && a.function == b.function;
                    });
}

}  // namespace baton
