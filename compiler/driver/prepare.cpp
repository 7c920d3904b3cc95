#include "compiler/driver/prepare.h"

#include <unordered_set>

#include "compiler/driver/guard_indices.h"
#include "compiler/driver/vendor_bindings.h"
#include "compiler/host/host_program.h"
#include "core/analysis/call_graph.h"
#include "core/ir/make.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"
#include "core/types/infer.h"
#include "project/weights.h"

namespace baton {
namespace {

void requireCallable(const Module& module, Symbol name) {
  const BaseFunction* function = module.find(name);
  if (!function) {
    std::vector<std::string> names;
    for (const GlobalDef& global : module.globals()) names.push_back("@" + global.name.str());
    throw Error("the program has no function `@{}`{}", name,
                names.empty() ? "" : "; it has " + listNames(names));
  }
  // A missing constant hides a type, and is the better thing to report.
  if (function->type().contains(TypeKind::Unknown)) return;
  const std::string reason = whyNotCallable(module, *function);
  if (reason.empty()) return;
  throw ProgramError("cannot-compile", strFormat("`@{}` cannot be called from outside: {}", name, reason),
                     module.source ? module.source->headRange(*function) : function->range());
}

Module keepReachable(Module module, std::span<const Symbol> roots) {
  const std::vector<Symbol> reached = CallGraph(module).reachableFrom(roots);
  for (const Symbol name : reached) module.define(name, module.find(name));
  const std::unordered_set<Symbol> kept(reached.begin(), reached.end());
  module.removeGlobalsIf([&](const GlobalDef& global) { return !kept.contains(global.name); });
  return module;
}

/// Passes could drop such a call or attribute, and with it whatever the vendor meant.
void requireKnown(const Call& call) {
  if (call.op->unknown) {
    throw ProgramError(
        {Diagnostic{.code = "unknown-operator",
                    .message = strFormat("the unknown operator `{}` cannot be compiled", call.op->name),
                    .range = call.range(),
                    .help = "declare it in baton.toml, and bind it to a function that computes it"}});
  }
  for (const Attr& attr : call.attrs) {
    if (call.op->findAttr(attr.name.str())) continue;
    throw ProgramError(
        "unknown-attribute",
        strFormat("`{}` cannot be compiled with the unknown attribute `{}`", call.op->name, attr.name),
        call.range());
  }
}

void requireDefined(const Module& module, const Global& callee) {
  const BaseFunction* function = module.find(callee.name);
  if (!function || function->is<OpaqueFunc>())
    throw ProgramError("cannot-compile", strFormat("`@{}` has no definition that Baton can run", callee.name),
                       callee.range());
}

void requireValues(const Module& module) {
  std::vector<std::string> missing;
  SourceRange firstMissing;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (const auto* call = node->tryAs<Call>()) requireKnown(*call);
      if (const auto* callee = node->tryAs<Global>()) requireDefined(module, *callee);
      if (node->is<OpRef>())
        throw ProgramError("cannot-compile", "the arguments of this operator are not known", node->range());
      if (!node->is<Constant>() || node->as<Constant>().value()) continue;
      if (missing.empty()) firstMissing = node->range();
      missing.push_back(node->as<Constant>().data->metaName());
    }
  }
  if (missing.empty()) return;
  throw ProgramError({Diagnostic{.code = "missing-constant",
                                 .message = strFormat("the file has no value for {}", listNames(missing)),
                                 .range = firstMissing,
                                 .help = "print the module with its metadata, or give each value with "
                                         "`--params` under that key or its `span=` name; `--random-inputs` "
                                         "makes up those whose types are known"}});
}

Module prepare(Module module, std::span<const Symbol> entryPoints, const Config* config) {
  bool changed = false;
  for (const GlobalDef& global : std::vector(module.globals())) {
    const Expr wrapped = rewrite(global.function, wrapOperator);
    changed |= wrapped != global.function;
    module.define(global.name, wrapped);
  }
  if (changed) module = typed(module);
  if (config) module = applyBindings(std::move(module), *config);
  module = openVendorFunctions(keepReachable(std::move(module), entryPoints));
  requireValues(module);
  for (const GlobalDef& global : std::vector(module.globals())) {
    if (const auto* loops = global.function->tryAs<PrimFunc>())
      module.define(global.name, guardIndices(*loops));
  }
  return module;
}

}  // namespace

std::vector<Symbol> chooseEntryPoints(const Module& module, std::span<const Symbol> wanted) {
  for (const Symbol name : wanted) requireCallable(module, name);
  if (!wanted.empty()) return {wanted.begin(), wanted.end()};
  std::vector<Symbol> names;
  if (module.find("main")) {
    requireCallable(module, "main");
    names.emplace_back("main");
  }
  const CallGraph calls(module);
  for (const GlobalDef& global : module.globals()) {
    // Kernels, and the parts that TVM's passes split off, are there only for their callers.
    const BaseFunction& function = *global.function;
    const bool isPart =
        !function.is<Function>() || function.attrs.find("Compiler") || function.attrs.isSet("Primitive");
    if (global.name == "main" || function.is<ExternFunc>() || (isPart && !calls.callers(global.name).empty()))
      continue;
    if (whyNotCallable(module, function).empty()) names.push_back(global.name);
  }
  if (names.empty())
    throw ProgramError("cannot-compile", "the program has no function that takes and returns tensors", {});
  return names;
}

Pass prepareToCompile(std::vector<Symbol> entryPoints, std::shared_ptr<const Config> config) {
  return modulePass(
      {"Prepare", 0, {}, "Binds vendors' operators, and drops what the entry points do not reach."},
      [entryPoints = std::move(entryPoints), config = std::move(config)](const Module& module, PassContext&) {
        return prepare(module, entryPoints, config.get());
      });
}

}  // namespace baton
