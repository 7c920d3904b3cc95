#include "core/types/dialect.h"

#include <algorithm>
#include <atomic>

#include "core/ir/source_info.h"
#include "core/ir/traverse.h"

namespace baton {
namespace {

std::atomic<DialectTyper::Factory> installed = nullptr;

/// By where they start, so a call comes before those in its `fn` arguments.
std::vector<const ExprNode*> nodesInTextOrder(const Module& module) {
  std::vector<const ExprNode*> calls;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (isDialectCall(*node) || localFunctionOf(*node, module)) calls.push_back(node);
    }
  }
  std::ranges::sort(calls, {}, [](const ExprNode* call) { return call->range().begin; });
  return calls;
}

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

void nameNodes(const Module& module, Diagnostics& diagnostics) {
  const Function* main = module.findFunction("main");
  if (diagnostics.empty() || !module.source || !main || !main->attrs.find(kOpsets)) return;
  const std::vector<const ExprNode*> calls = nodesInTextOrder(module);
  for (Diagnostic& diagnostic : diagnostics) {
    const auto next = std::ranges::upper_bound(calls, diagnostic.range.begin, {},
                                               [](const ExprNode* call) { return call->range().begin; });
    if (next == calls.begin() || !next[-1]->range().contains(diagnostic.range.begin)) continue;
    const std::string name = module.source->origin(*next[-1]), tensor = module.source->bindingName(*next[-1]);
    if (!name.empty()) diagnostic.message += strFormat(" (node `{}`)", name);
    if (name.empty() && !tensor.empty()) diagnostic.message += strFormat(" (the node of `%{}`)", tensor);
  }
}

}  // namespace baton
