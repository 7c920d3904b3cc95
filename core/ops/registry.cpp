#include "core/ops/registry.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "core/ops/dialect_operators.h"

namespace baton {

namespace ops {
#define BATON_ENTRY(file) void add_##file(OperatorSet& operators);
#include "operator_files.inc"
#undef BATON_ENTRY
}  // namespace ops

namespace {

const OpDef* keepForGood(OpDef definition) {
  static auto* const kept = new std::deque<OpDef>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return &kept->emplace_back(std::move(definition));
}

}  // namespace

const OperatorSet& OperatorSet::builtin() {
  static const OperatorSet* const kBuiltin = [] {
    auto* operators = new OperatorSet;
#define BATON_ENTRY(file) ops::add_##file(*operators);
#include "operator_files.inc"  // NOLINT(readability-duplicate-include)
#undef BATON_ENTRY
    return operators;
  }();
  return *kBuiltin;
}

void OperatorSet::add(OpDef op) {
  op.name = Symbol(op.name).str();
  const OpDef* kept = keepForGood(std::move(op));
  byName_[kept->name] = kept;
}

const OpDef* OperatorSet::find(std::string_view name) const {
  const auto found = byName_.find(name);
  return found == byName_.end() ? findDialectOperator(name) : found->second;
}

const OpDef& OperatorSet::findOrUnknown(std::string_view name) const {
  if (const OpDef* known = find(name)) return *known;
  static auto* const standIns = new OperatorSet;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!standIns->find(name))
    standIns->add({.name = name, .stateful = true, .variadic = true, .unknown = true});
  return *standIns->find(name);
}

std::vector<const OpDef*> OperatorSet::all() const {
  std::vector<const OpDef*> sorted;
  for (const auto& entry : byName_) sorted.push_back(entry.second);
  std::sort(sorted.begin(), sorted.end(), [](const OpDef* a, const OpDef* b) { return a->name < b->name; });
  return sorted;
}

const OpDef& op(std::string_view name) {
  const OpDef* found = OperatorSet::builtin().find(name);
  if (!found) throw InternalError(strFormat("`{}` is a built-in operator", name).c_str(), __func__);
  return *found;
}

}  // namespace baton
