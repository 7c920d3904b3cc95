#include "core/text/constructors.h"

#include <algorithm>

namespace baton {

ConstructorTable::ConstructorTable(const Module& module) {
  add(module, /*isStandard=*/false);
  if (module.library) add(*module.library, /*isStandard=*/true);
}

void ConstructorTable::add(const Module& module, bool isStandard) {
  for (const DataTypeDef& type : module.dataTypes()) {
    for (const ConstructorDef& constructor : type.constructors) {
      for (const Symbol name : {constructor.name, Symbol(strFormat("{}.{}", type.name, constructor.name))}) {
        std::vector<Entry>& entries = byName_[name.str()];
        if (entries.empty() || entries.front().isStandard == isStandard)
          entries.push_back({&type, &constructor, isStandard});
      }
    }
  }
}

std::span<const ConstructorTable::Entry> ConstructorTable::find(std::string_view name) const {
  const auto found = byName_.find(name);
  return found == byName_.end() ? std::span<const Entry>() : found->second;
}

const ConstructorTable::Entry* ConstructorTable::find(Symbol dataType, Symbol constructor) const {
  for (const Entry& entry : find(strFormat("{}.{}", dataType, constructor))) {
    if (entry.type->name == dataType) return &entry;
  }
  return nullptr;
}

std::string ConstructorTable::spell(Symbol dataType, Symbol constructor) const {
  const std::span<const Entry> entries = find(constructor.str());
  const bool isPlain = entries.empty() || (entries.size() == 1 && entries.front().type->name == dataType);
  return isPlain ? constructor.str() : strFormat("{}.{}", dataType, constructor);
}

std::vector<std::string> ConstructorTable::names() const {
  std::vector<std::string> all;
  for (const auto& entry : byName_) all.emplace_back(entry.first);
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace baton
