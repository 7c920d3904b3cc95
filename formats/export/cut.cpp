#include "formats/export/cut.h"

#include <algorithm>
#include <unordered_set>

#include "core/analysis/call_graph.h"
#include "core/analysis/purity.h"
#include "core/analysis/variables.h"
#include "core/ir/make.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/specialize.h"
#include "core/types/dialect.h"
#include "core/types/infer.h"
#include "project/results.h"

namespace baton {
namespace {

using Nodes = std::vector<const ExprNode*>;

constexpr auto kOutsideFunctions = [](const ExprNode& node) { return !node.is<Function>(); };

/// What the text calls nodes.
class Names {
 public:
  explicit Names(const Module& module) : source_(module.source.get()) {}

  std::string bindingOf(const ExprNode& node) const {
    if (node.is<Var>()) return node.as<Var>().name;
    return source_ && !node.is<Let>() ? source_->bindingName(node) : "";
  }
  /// A layer's weights carry its name too, but are not what it computes.
  std::string layerOf(const ExprNode& node) const {
    return source_ && !isAtom(node) && !node.is<Let>() ? source_->origin(node) : "";
  }

 private:
  const SourceInfo* source_;
};

/// Inlines into `@main` the calls of the functions within which some node is `wanted`.
Module withCallsOpened(Module module, FunctionRef<bool(const ExprNode&)> wanted) {
  const CallGraph calls(module);
  std::unordered_set<Symbol> holders;
  const auto holds = [&](const Expr& body) {
    return std::ranges::any_of(postOrder(body), [&](const ExprNode* node) {
      return node->is<Global>() ? holders.contains(node->as<Global>().name) : wanted(*node);
    });
  };
  for (const Symbol name : calls.bottomUp()) {
    const Function* function = module.findFunction(name);
    if (function && name != "main" && !calls.isRecursive(name) && holds(function->body()))
      holders.insert(name);
  }
  const auto open = [&](const Expr& /*before*/, const Expr& node) -> Expr {
    const auto* call = node->tryAs<Apply>();
    if (!call || !holds(call->callee())) return node;
    const auto* global = call->callee()->tryAs<Global>();
    Ref<Function> callee = global ? module.findFunction(global->name) : call->callee()->tryAs<Function>();
    if (callee && canInline(*callee) && usesExtentNames(*callee))
      callee = specializedFor(*call, *callee, module);
    return callee && canInline(*callee) ? inlineCall(*callee, call->args()) : node;
  };
  for (Expr main = module.find("main");;) {
    const Expr opened = rewrite(
        main, open, [&](const ExprNode& node) { return &node == main.get() || kOutsideFunctions(node); });
    if (opened == main) return module;
    module.define("main", opened);
    module = inferTypes(module).module;
    main = module.find("main");
  }
}

/// The module in which each name that `@main` can reach lies in `@main` itself, under one chain of lets.
Module withNamesInMain(Module module, const std::vector<std::string>& given) {
  const Names names(module);
  std::unordered_set<std::string> missing(given.begin(), given.end());
  const Function* main = module.findFunction("main");
  for (const ExprNode* node : postOrder(main->children(), kOutsideFunctions))
    missing.erase(names.bindingOf(*node));
  if (!missing.empty()) {
    module = withCallsOpened(std::move(module), [&](const ExprNode& node) {
      return missing.contains(names.bindingOf(node)) || missing.contains(names.layerOf(node));
    });
  }
  const auto never = [](const ExprNode&, bool) { return false; };
  const auto always = [](const Let&, const Expr&) { return true; };
  module.define("main", rebind(Scopes(module.find("main")), {never, always}));
  return inferTypes(module).module;
}

/// A chain of lets, in order, and the expression that it ends in.
struct LetChain {
  explicit LetChain(Expr body) : result(std::move(body)) {
    for (; result->is<Let>(); result = lets.back()->body()) lets.push_back(&result->as<Let>());
  }
  std::vector<const Let*> lets;
  Expr result;
};

/// A value at the edge of the cut, and what it is called there.
struct Port {
  Expr value;
  std::string name;
};

class Cutter {
 public:
  explicit Cutter(const Module& module)
      : module_(module),
        names_(module),
        main_(*module.findFunction("main")),
        chain_(main_.body()),
        nodes_(postOrder(main_.children(), kOutsideFunctions)) {
    for (const Expr& param : main_.params()) outermost_.insert(param.get());
    for (const Let* let : chain_.lets) {
      outermost_.insert(&let->var());
      values_[&let->var()] = let->value().get();
      if (!isAtom(*let->value())) variables_[let->value().get()] = &let->var();
    }
  }

  Expr cut(const std::vector<std::string>& from, const std::vector<std::string>& to,
           const GivenSizes& shapes) {
    const std::vector<Port> inputs = portsOf("--from", from);
    for (const Port& input : inputs) {
      const bool isParameter = input.value->is<Var>() && !values_.contains(input.value.get());
      replacements_[input.value.get()] =
          isParameter ? input.value : makeVar(input.name, typeOfInput(input, shapes), input.value->range());
    }
    const Expr result = to.empty() ? chain_.result : resultOf(portsOf("--to", to));
    const PointerSet needed = neededBy(result);

    Exprs params;
    for (const Port& input : inputs) {
      if (!needed.contains(input.value.get()))
        throw Error("--from: no result of the cut depends on `{}`", input.name);
      params.push_back(replacements_.get(input.value.get()));
    }
    for (const Expr& param : main_.params()) {
      if (needed.contains(param.get()) && !replacements_.contains(param.get())) params.push_back(param);
    }
    Expr body = result;
    for (auto let = chain_.lets.rbegin(); let != chain_.lets.rend(); ++let) {
      const Var* var = &(*let)->var();
      if (needed.contains(var) && !replacements_.contains(var))
        body = makeLet(var, (*let)->value(), body, (*let)->range());
    }
    return makeFunction(params, substitute(body, replacements_), {}, main_.typeParams,
                        to.empty() ? main_.attrs : main_.attrs.without(kResultNames), main_.range());
  }

 private:
  static Type typeOfInput(const Port& input, const GivenSizes& shapes) {
    const Type type = input.value->type();
    if (!type.contains(TypeKind::Unknown))
      return hideNames(type, [](Extent name) { return name.hasFreshName(); });
    if (const auto given = shapes.find(input.name); given != shapes.end())
      return Type::tensor(given->second, kFloat32);
    throw Error(
        "--from: the type of `{}` is not known; give it with `--shape {}=...` if it holds float32, or else "
        "on "
        "its `let`",
        input.name, input.name);
  }

  std::vector<Port> portsOf(std::string_view option, const std::vector<std::string>& given) const {
    std::vector<Port> ports;
    PointerSet seen;
    for (const std::string& name : given) {
      const Nodes values = tensorsOf(find(option, name));
      for (size_t i = 0; i < values.size(); ++i) {
        const ExprNode* value = variables_.contains(values[i]) ? variables_.get(values[i]) : values[i];
        requireAtTopLevel(option, name, value);
        const std::string madeUp = values.size() == 1 ? name : strFormat("{}.{}", name, i);
        if (seen.insert(value)) ports.push_back({value, value->is<Var>() ? value->as<Var>().name : madeUp});
      }
    }
    return ports;
  }

  Nodes find(std::string_view option, const std::string& name) const {
    const auto having = [&](FunctionRef<bool(const ExprNode&)> holds) {
      Nodes found;
      std::ranges::copy_if(nodes_, std::back_inserter(found),
                           [&](const ExprNode* node) { return holds(*node); });
      return found;
    };
    Nodes found = having([&](const ExprNode& node) { return node.is<Var>() && node.as<Var>().name == name; });
    if (found.empty()) found = having([&](const ExprNode& node) { return names_.bindingOf(node) == name; });
    if (found.size() > 1)
      throw Error("{}: {} values are called `{}`; give the one that you mean its own name", option,
                  found.size(), name);
    if (found.empty())
      found = lastOf(having([&](const ExprNode& node) { return names_.layerOf(node) == name; }));
    if (found.empty()) refuseUnknown(option, name);
    return found;
  }

  [[noreturn]] void refuseUnknown(std::string_view option, const std::string& name) const {
    std::vector<std::string> known;
    for (const ExprNode* node : nodes_)
      known.insert(known.end(), {names_.bindingOf(*node), names_.layerOf(*node)});
    std::erase(known, "");
    const std::optional<std::string> similar = closestMatch(name, known);
    throw Error("{}: `@main` has no tensor, binding or layer called `{}`{}", option, name,
                similar ? strFormat("; did you mean `{}`?", *similar) : "");
  }

  /// The nodes that none of the others is computed from.
  Nodes lastOf(Nodes nodes) const {
    Nodes operands;
    for (const ExprNode* node : nodes) {
      for (const Expr& child : node->children()) operands.push_back(child.get());
    }
    const PointerSet earlier = ancestorsOf(std::move(operands), {});
    std::erase_if(nodes, [&](const ExprNode* node) { return earlier.contains(node); });
    return nodes;
  }

  /// Replaces each tuple by the projections of it that the program has, if there are any.
  Nodes tensorsOf(const Nodes& values) const {
    Nodes tensors;
    for (const ExprNode* value : values) {
      Nodes fields;
      for (const ExprNode* node :
           value->type().isTuple() ? std::span(nodes_) : std::span<const ExprNode* const>()) {
        const ExprNode* tuple = node->is<Projection>() ? node->as<Projection>().tuple().get() : nullptr;
        if (tuple && (tuple == value || values_.get(tuple) == value)) fields.push_back(node);
      }
      std::ranges::stable_sort(fields, {},
                               [](const ExprNode* field) { return field->as<Projection>().index; });
      if (fields.empty()) fields.push_back(value);
      tensors.insert(tensors.end(), fields.begin(), fields.end());
    }
    return tensors;
  }

  void requireAtTopLevel(std::string_view option, const std::string& name, const Expr& value) const {
    if (!value->type().isTensor() && !value->type().isTuple() && !value->type().contains(TypeKind::Unknown))
      throw Error("{}: `{}` has type `{}`, which is no tensor", option, name, value->type());
    for (const Ref<Var>& var : freeVars(value)) {
      if (!outermost_.contains(var.get()))
        throw Error("{}: `{}` lies within a branch, where the program cannot be cut", option, name);
    }
  }

  /// Each result gets a `let`, since that is where a saved model takes its name from.
  static Expr resultOf(const std::vector<Port>& outputs) {
    Exprs vars;
    for (const Port& output : outputs)
      vars.push_back(output.value->is<Var>() ? output.value : makeVar(output.name));
    Expr result = vars.size() == 1 ? vars[0] : makeTuple(vars);
    for (size_t i = outputs.size(); i-- > 0;) {
      if (vars[i] != outputs[i].value) result = makeLet(vars[i], outputs[i].value, result);
    }
    return result;
  }

  /// A reference that the result reads also needs the steps that write it.
  PointerSet neededBy(const Expr& result) const {
    const PointerSet needed = ancestorsOf({result.get()}, replacements_);
    Purity purity(module_);
    Nodes roots{result.get()};
    bool isRead = !purity.moduleIsPure() && purity.effects(result).reads;
    for (auto let = chain_.lets.rbegin(); let != chain_.lets.rend() && !purity.moduleIsPure(); ++let) {
      const Effects effects = purity.effects((*let)->value());
      const bool isKept = needed.contains(&(*let)->var()) || (isRead && effects.writes);
      if (isKept) roots.push_back(&(*let)->var());
      isRead = isRead || (isKept && effects.reads);
    }
    return ancestorsOf(std::move(roots), replacements_);
  }

  /// The nodes and all that they are computed from, through lets but not past the keys of `stops`.
  PointerSet ancestorsOf(Nodes pending, const PointerMap<Expr>& stops) const {
    PointerSet reached;
    while (!pending.empty()) {
      const ExprNode* node = pending.back();
      pending.pop_back();
      if (!reached.insert(node) || stops.contains(node)) continue;
      if (const ExprNode* value = values_.get(node)) pending.push_back(value);
      for (const Expr& child : node->children()) pending.push_back(child.get());
    }
    return reached;
  }

  const Module& module_;
  Names names_;
  const Function& main_;
  LetChain chain_;
  Nodes nodes_;
  /// The parameters and the variables of the chain.
  PointerSet outermost_;
  PointerMap<const ExprNode*> values_;
  PointerMap<const ExprNode*> variables_;
  PointerMap<Expr> replacements_;
};

std::vector<std::string> withoutSigils(std::vector<std::string> names) {
  for (std::string& name : names) {
    name.erase(0, name.starts_with('%'));
    if (name.empty()) throw Error("a name to cut at is empty");
  }
  return names;
}

/// The errors that lie in what `@main` computes or calls.
Diagnostics errorsWithin(const Module& part, Diagnostics errors) {
  if (errors.empty()) return errors;
  const Symbol main[] = {"main"};
  std::vector<SourceRange> kept;
  for (const Symbol name : CallGraph(part).reachableFrom(main)) {
    for (const ExprNode* node : part.find(name) ? postOrder(part.find(name)) : Nodes()) {
      const bool spansOthers = node->is<Let>() || node == part.find("main");
      if (!spansOthers && node->range().known()) kept.push_back(node->range());
    }
  }
  std::erase_if(errors, [&](const Diagnostic& error) {
    return std::ranges::none_of(kept, [&](SourceRange range) {
      return range.begin <= error.range.begin && error.range.end <= range.end;
    });
  });
  return errors;
}

}  // namespace

Module withoutOrphanedGlobals(Module module, const Module& original) {
  const Symbol main[] = {"main"};
  const std::vector<Symbol> before = CallGraph(original).reachableFrom(main),
                            after = CallGraph(module).reachableFrom(main);
  std::unordered_set<Symbol> orphans(before.begin(), before.end());
  for (const Symbol name : after) orphans.erase(name);
  module.removeGlobalsIf([&](const GlobalDef& global) { return orphans.contains(global.name); });
  return module;
}

Module cutGraph(Module module, const Cut& cut, const Diagnostics& errors) {
  if (cut.from.empty() && cut.to.empty()) return module;
  const std::vector<std::string> inputs = withoutSigils(cut.from), outputs = withoutSigils(cut.to);
  std::vector<std::string> all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  const Module opened = withNamesInMain(module, all);
  Module part = opened;
  part.define("main", Cutter(opened).cut(inputs, outputs, cut.shapes));
  part = withoutOrphanedGlobals(std::move(part), module);
  if (Diagnostics left = errorsWithin(part, errors); !left.empty()) throw ProgramError(std::move(left));
  // An error that was cut away may have hidden others after it.
  Inferred inferred = inferTypes(part);
  if (!hasErrors(inferred.diagnostics)) return std::move(inferred.module);
  nameNodes(inferred.module, inferred.diagnostics);
  throw ProgramError(std::move(inferred.diagnostics));
}

}  // namespace baton
