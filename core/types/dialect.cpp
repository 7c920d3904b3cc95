#include "core/types/dialect.h"

#include <algorithm>
#include <atomic>

#include "core/ir/source_info.h"
#include "core/ir/traverse.h"

namespace baton {
namespace {

std::atomic<DialectTyper::Factory> installed = nullptr;

uint32_t startOf(const ExprNode* call) { return call->range().begin; }

}  // namespace

void DialectTyper::install(Factory factory) { installed = factory; }

std::unique_ptr<DialectTyper> DialectTyper::make(const Module& module) {
  const Factory factory = installed;
  return factory ? factory(module) : nullptr;
}

const Function* localFunctionOf(const ExprNode& node, const Module& module) {
  const Global* callee = node.is<Apply>() ? node.as<Apply>().callee()->tryAs<Global>() : nullptr;
  const Function* function = callee ? module.findFunction(callee->name) : nullptr;
  return function && function->attrs.find(kFunctionDomain) ? function : nullptr;
}

DialectCalls::DialectCalls(const Module& module) {
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (isDialectCall(*node) || localFunctionOf(*node, module)) calls_.push_back(node);
    }
  }
  std::ranges::sort(calls_, {}, startOf);
}

const ExprNode* DialectCalls::around(uint32_t offset) const {
  const auto next = std::ranges::upper_bound(calls_, offset, {}, startOf);
  return next != calls_.begin() && next[-1]->range().contains(offset) ? next[-1] : nullptr;
}

void nameNodes(const Module& module, Diagnostics& diagnostics) {
  const Function* main = module.findFunction("main");
  if (diagnostics.empty() || !module.source || !main || !main->attrs.find(kOpsets)) return;
  const DialectCalls calls(module);
  for (Diagnostic& diagnostic : diagnostics) {
    const ExprNode* call = calls.around(diagnostic.range.begin);
    if (!call) continue;
    const std::string name = module.source->origin(*call), tensor = module.source->bindingName(*call);
    if (!name.empty()) diagnostic.message += strFormat(" (node `{}`)", name);
    if (name.empty() && !tensor.empty()) diagnostic.message += strFormat(" (the node of `%{}`)", tensor);
  }
}

}  // namespace baton
