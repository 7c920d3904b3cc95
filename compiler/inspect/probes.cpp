#include "compiler/inspect/probes.h"

#include <algorithm>
#include <exception>
#include <set>
#include <unordered_map>

#include "core/ir/make.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/types/infer.h"

namespace baton {
namespace {

constexpr const char* kProbeSymbol = "baton_probe";

bool isEntered(const ExprNode& node) {
  return !node.is<Function>() || !node.as<Function>().attrs.isSet("Primitive");
}

bool isWatchable(Type type) { return type.isTensor() && type.dtype().isComputable(); }

bool isAlwaysSite(const ExprNode& node) {
  return node.is<Call>() || node.is<Projection>() ||
         (node.is<Apply>() && node.as<Apply>().callee()->is<Function>());
}

/// A call or a branch that is not bound may be in tail position, where a probe would make a loop use stack.
bool isSiteIfBound(const ExprNode& node) {
  return node.is<Apply>() || node.is<If>() || node.is<Match>() || node.is<RefRead>();
}

void addSites(std::vector<ProbeSite>& sites, const Expr& node, const std::string& name, Symbol function) {
  const Type type = node->type();
  if (isWatchable(type)) sites.push_back({node, -1, name, function});
  for (int field = 0; type.isTuple() && field < type.parts().size(); ++field) {
    if (isWatchable(type.parts()[field]))
      sites.push_back({node, field, name.empty() ? "" : strFormat("{}.{}", name, field), function});
  }
}

class Instrumenter {
 public:
  Instrumenter(Module module, const std::vector<ProbeSite>& sites, const std::vector<size_t>& watched)
      : module_(std::move(module)), sites_(sites) {
    for (const size_t site : watched) watched_[sites[site].node.get()].push_back(site);
  }

  Module run() {
    for (const GlobalDef& global : std::vector(module_.globals())) {
      const auto* function = global.function->tryAs<Function>();
      if (!function || !isEntered(*function)) continue;
      Exprs children(function->children().begin(), function->children().end());
      children.back() = rewrite(
          function->body(), [&](const Expr& before, const Expr& rebuilt) { return wrapped(before, rebuilt); },
          isEntered);
      module_.define(global.name, function->withChildren(std::move(children)));
    }
    return typed(module_);
  }

 private:
  Expr wrapped(const Expr& before, const Expr& value) {
    const std::vector<size_t>* sites = watched_.find(before.get());
    if (!sites) return value;
    if (!before->type().isTuple()) return probe(sites->front(), value);
    Exprs fields;
    for (int i = 0; i < before->type().parts().size(); ++i)
      fields.push_back(makeProjection(value, i, value->range()));
    for (const size_t site : *sites) fields[sites_[site].field] = probe(site, fields[sites_[site].field]);
    return makeTuple(std::move(fields), value->range());
  }

  Expr probe(size_t site, const Expr& value) {
    const Type type = sites_[site].type();
    const auto [entry, isNew] = functions_.try_emplace(type);
    if (isNew) {
      entry->second = module_.freshName(strFormat("probe{}", functions_.size()));
      module_.define(entry->second, makeExternFunc(kProbeSymbol, {"site", "value"},
                                                   Type::function({Type::scalar(kInt32), type}, type)));
    }
    const Expr number = makeConstant(Tensor::integerScalar(kInt32, static_cast<int64_t>(site)));
    return makeApply(makeGlobal(entry->second), {number, value}, value->range());
  }

  Module module_;
  const std::vector<ProbeSite>& sites_;
  PointerMap<std::vector<size_t>> watched_;
  std::unordered_map<Type, Symbol> functions_;
};

struct Observation {
  Observer observer;
  std::exception_ptr failure;
};
/// An ExternFunc gets no pointer of the caller's own.
thread_local Observation* currentObservation = nullptr;

const char* passThrough(const DLTensor* inputs, int32_t /*inputCount*/, DLTensor* outputs,
                        int32_t /*outputCount*/) {
  Observation* observation = currentObservation;
  if (!observation) return "a probe ran while nothing was watching";
  try {
    const Tensor value = viewOf(inputs[1]);
    if (outputs[0].data) {
      std::copy_n(value.data(), value.bytes(), static_cast<std::byte*>(outputs[0].data));
    } else {
      std::copy_n(inputs[1].shape, inputs[1].ndim, outputs[0].shape);
      outputs[0].data = const_cast<std::byte*>(value.data());
    }
    observation->observer(viewOf(inputs[0]).integer(0), value);
    return nullptr;
  } catch (...) {
    observation->failure = std::current_exception();
    return "a probe stopped the program";
  }
}

}  // namespace

std::string ProbeSite::label() const {
  if (!name.empty()) return "%" + name;
  return node->is<Call>() ? std::string(node->as<Call>().op->name) : "(unnamed)";
}

std::vector<ProbeSite> probeSites(const Module& module) {
  std::vector<ProbeSite> sites;
  for (const GlobalDef& global : module.globals()) {
    const auto* function = global.function->tryAs<Function>();
    if (!function || !isEntered(*function)) continue;
    for (size_t i = 0; i < function->params().size() && global.name == Symbol("main"); ++i)
      addSites(sites, function->params()[i], function->param(i).name, global.name);
    const std::vector<const ExprNode*> nodes = postOrder(function->body(), isEntered);
    // The calls that an ONNX node becomes all have its range, but only one is its value.
    PointerMap<const Var*> variables;
    std::set<SourceRange> boundRanges;
    for (const ExprNode* node : nodes) {
      if (!node->is<Let>()) continue;
      variables[node->as<Let>().value().get()] = &node->as<Let>().var();
      boundRanges.insert(node->as<Let>().value()->range());
    }
    for (const ExprNode* node : nodes) {
      if (!isAlwaysSite(*node) && !isSiteIfBound(*node)) continue;
      const bool isNumbered = module.source && !boundRanges.contains(node->range());
      const std::string name = variables.contains(node) ? variables.get(node)->name
                               : isNumbered             ? module.source->bindingName(*node)
                                                        : "";
      if (isAlwaysSite(*node) || !name.empty()) addSites(sites, node, name, global.name);
    }
  }
  return sites;
}

Module withProbes(const Module& module, const std::vector<ProbeSite>& sites,
                  const std::vector<size_t>& watched) {
  return Instrumenter(module, sites, watched).run();
}

ExternFunctions probeExterns() { return {{kProbeSymbol, passThrough}}; }

void observing(Observer observer, FunctionRef<void()> run) {
  Observation observation{observer, nullptr};
  Observation* const outer = std::exchange(currentObservation, &observation);
  try {
    run();
  } catch (...) {
    if (!observation.failure) observation.failure = std::current_exception();
  }
  currentObservation = outer;
  if (observation.failure) std::rethrow_exception(observation.failure);
}

}  // namespace baton
