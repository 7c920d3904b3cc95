#include "core/ops/dialect_operators.h"

#include <atomic>

#include "core/ops/registry.h"

namespace baton {
namespace {

std::atomic<const DialectOperators& (*)()> loader = nullptr;

}  // namespace

void setDialectOperators(const DialectOperators& (*load)()) { loader = load; }

const OpDef* findDialectOperator(std::string_view name) {
  const auto load = name.starts_with(kDialectPrefix) ? loader.load() : nullptr;
  if (!load) return nullptr;
  const auto found = load().find(name);
  return found == load().end() ? nullptr : &found->second;
}

std::vector<const OpDef*> withDialectOperators(const OperatorSet& operators) {
  std::vector<const OpDef*> all = operators.all();
  const auto load = loader.load();
  if (!load) return all;
  for (const auto& [name, op] : load()) {
    if (operators.find(name) == &op) all.push_back(&op);
  }
  return all;
}

}  // namespace baton
