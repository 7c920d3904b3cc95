// ShareKernels: the layers of a network repeat, and each distinct kernel need be compiled only once.
#include <unordered_map>

#include "compiler/lower/constant_pool.h"
#include "compiler/lower/kernel_key.h"
#include "compiler/lower/kernel_pass.h"
#include "compiler/lower/kernel_passes.h"
#include "core/ir/traverse.h"
#include "core/support/parallel.h"

namespace baton {
namespace {

/// The name without the number that `Module::freshName` gave it.
std::string_view stemOf(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789");
  return last + 1 < name.size() && name[last] == '_' ? name.substr(0, last) : name;
}

Module share(const Module& module) {
  const std::vector<const Apply*> calls = findKernelCalls(module);
  const auto functionOf = [&](size_t i) -> const PrimFunc& {
    return module.find(kernelNameOf(*calls[i]))->as<PrimFunc>();
  };
  std::vector<std::string> keys(calls.size());
  runOnAllProcessors(calls.size(), [&](size_t i) { keys[i] = kernelKey(*functionOf(i).kernel); });

  Module shared = module;
  shared.removeGlobalsIf([](const GlobalDef& global) { return placementOf(*global.function).has_value(); });
  std::unordered_map<std::string_view, Symbol> nameOfKey;
  PointerMap<Symbol> nameOfCall;
  for (size_t i = 0; i < calls.size(); ++i) {
    const auto [entry, isNew] = nameOfKey.try_emplace(keys[i]);
    if (isNew) {
      loop::Kernel kernel = *functionOf(i).kernel;
      forgetContents(kernel);
      entry->second = shared.freshName(stemOf(kernelNameOf(*calls[i]).str()));
      shared.define(entry->second,
                    makePrimFunc(std::move(kernel), functionOf(i).attrs, functionOf(i).range()));
    }
    nameOfCall[calls[i]] = entry->second;
  }

  const auto redirect = [&](const Expr& before, const Expr& rebuilt) {
    const Symbol* name = nameOfCall.find(before.get());
    if (!name) return rebuilt;
    const Apply& call = rebuilt->as<Apply>();
    return makeKernelCall(shared, *name, {call.args().begin(), call.args().end()}, before->type(),
                          call.range(), call.attrs);
  };
  for (const GlobalDef& global : module.globals()) {
    if (global.function->is<Function>()) shared.define(global.name, rewrite(global.function, redirect));
  }
  return shared;
}

}  // namespace

Pass shareKernels() {
  return modulePass({"ShareKernels", 0, {}, "Keeps one of each set of equal kernels."},
                    [](const Module& module, PassContext&) { return share(module); });
}

}  // namespace baton
