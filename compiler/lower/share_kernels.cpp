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

/// For each check of a shared kernel, where its range begins and ends, and then the same for one call.
Shape pairRanges(const KernelKey& shared, const KernelKey& own) {
  Shape offsets;
  for (size_t i = 0; i < shared.checkRanges.size(); ++i) {
    for (const SourceRange range : {shared.checkRanges[i], own.checkRanges[i]})
      offsets.insert(offsets.end(), {range.begin, range.end});
  }
  return offsets;
}

Module share(const Module& module) {
  const std::vector<const Apply*> calls = findKernelCalls(module);
  const auto functionOf = [&](size_t i) -> const PrimFunc& {
    return module.find(kernelNameOf(*calls[i]))->as<PrimFunc>();
  };
  std::vector<KernelKey> keys(calls.size());
  runOnAllProcessors(calls.size(), [&](size_t i) { keys[i] = kernelKey(*functionOf(i).kernel); });

  Module shared = module;
  shared.removeGlobalsIf([](const GlobalDef& global) { return placementOf(*global.function).has_value(); });
  struct Kept {
    Symbol name;
    const KernelKey* key = nullptr;
    size_t callCount = 0;
  };
  std::unordered_map<std::string_view, Kept> keptOfKey;
  PointerMap<const KernelKey*> keyOfCall;
  for (size_t i = 0; i < calls.size(); ++i) {
    Kept& kept = keptOfKey[keys[i].text];
    if (kept.callCount++ == 0) {
      loop::Kernel kernel = *functionOf(i).kernel;
      forgetContents(kernel);
      kept.name = shared.freshName(stemOf(kernelNameOf(*calls[i]).str()));
      kept.key = &keys[i];
      shared.define(kept.name, makePrimFunc(std::move(kernel), functionOf(i).attrs, functionOf(i).range()));
    }
    keyOfCall[calls[i]] = &keys[i];
  }

  const auto redirect = [&](const Expr& before, const Expr& rebuilt) {
    const KernelKey* key = keyOfCall.get(before.get());
    if (!key) return rebuilt;
    const Kept& kept = keptOfKey.at(key->text);
    const Apply& call = rebuilt->as<Apply>();
    const bool sharesChecks = kept.callCount > 1 && !key->checkRanges.empty();
    return makeKernelCall(
        shared, kept.name, {call.args().begin(), call.args().end()}, before->type(), call.range(),
        sharesChecks ? call.attrs.with("check_ranges", pairRanges(*kept.key, *key)) : call.attrs);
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
