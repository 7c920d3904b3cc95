#include "formats/export/resizer.h"

#include <algorithm>

#include "core/analysis/call_graph.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/dead_lets.h"
#include "core/types/dialect.h"
#include "core/types/infer.h"
#include "formats/export/cut.h"
#include "formats/export/mender.h"

namespace baton {
namespace {

/// A call that had several forms to choose from, by the order in which such calls were first met.
struct Choice {
  size_t taken = 0;
  size_t count = 0;
  /// The step of `@main` in which it lies.
  size_t step = 0;
};

/// What an old node has become, and the latest choices that led to it.
struct Rebuilt {
  Expr node;
  std::vector<size_t> choices;
};

struct Failure {
  ProgramError error;
  std::vector<size_t> choices;
};

/// One function as it is being rebuilt.
struct Scope {
  const Scope* outer = nullptr;
  Exprs parameters;
  PointerMap<Rebuilt> rebuilt;
};

constexpr auto kOutsideFunctions = [](const ExprNode& node) { return !node.is<Function>(); };

class Resizer {
 public:
  Resizer(const Module& module, const NamedTensors& weights, std::optional<Batch> batch)
      : original_(module), module_(module), calls_(module), batch_(batch), mender_(module_, weights, batch) {
    for (const GlobalDef& global : module.globals()) {
      for (const ExprNode* node : postOrder(global.function)) {
        if (node->is<Let>()) values_[&node->as<Let>().var()] = node->as<Let>().value().get();
        const Expr callee = node->is<Apply>() ? node->as<Apply>().callee() : Expr();
        if (callee && callee->is<Global>()) ++callCounts_[callee->as<Global>().name];
      }
    }
  }

  Module run(const std::vector<Type>& types) {
    const Function& main = *original_.findFunction("main");
    Scope scope;
    for (size_t i = 0; i < types.size(); ++i) declare(main.param(i), types[i], {}, scope);
    const std::vector<const ExprNode*> steps = postOrder(main.body(), kOutsideFunctions);
    while (step_ < steps.size()) {
      try {
        visit(*steps[step_], scope);
        ++step_;
      } catch (const Failure& failure) {
        goBack(failure);
      }
    }
    module_.define("main", withoutOrphanedLets(closed(main, scope), &main));
    return typed(withoutOrphanedGlobals(std::move(module_), original_));
  }

 private:
  /// Takes the next form at the latest choice that has one left, as an odometer does. Where none helps, the
  /// failure that came furthest is the likeliest to be the program's own.
  void goBack(const Failure& failure) {
    // Enough to try every form of the few reshapes around an attention.
    constexpr int kMostFruitlessTries = 64;
    if (!furthest_ || step_ > furthestStep_) {
      furthest_ = failure.error;
      furthestStep_ = step_;
      fruitlessTries_ = 0;
    }
    for (auto number = failure.choices.rbegin(); number != failure.choices.rend(); ++number) {
      Choice& choice = choices_[*number];
      choice.taken = (choice.taken + 1) % choice.count;
      if (choice.taken == 0 || ++fruitlessTries_ > kMostFruitlessTries) continue;
      step_ = choice.step;
      return;
    }
    throw ProgramError(*furthest_);
  }

  /// `from` is the argument that the parameter is given, if there is one.
  void declare(const Var& param, Type type, const Rebuilt& from, Scope& scope) {
    const bool isSame = type == param.type() && (!from.node || !mender_.layoutOf(*from.node));
    const Expr var = isSame ? &param
                            : makeVar(param.name, param.annotation || !scope.outer ? type : Type(),
                                      param.range(), param.attrs);
    var->setType(type);
    mender_.observe(param.type(), type);
    scope.parameters.push_back(var);
    scope.rebuilt[&param] = {var, from.choices};
    if (!batch_) return;
    const SampleLayout* given = from.node ? mender_.layoutOf(*from.node) : nullptr;
    SampleLayout layout = given ? *given : SampleLayout(flattenTuple(type).size());
    for (int axis = 0; type.isTensor() && axis < type.rank(); ++axis) {
      if (mentions(extentAt(type, axis), batch_->name))
        layout[0] = {Samples::Kind::Along, axis, layout[0].inner};
    }
    mender_.setLayout(var, std::move(layout));
  }

  static const Rebuilt* find(const ExprNode& node, const Scope& scope) {
    const Rebuilt* found = scope.rebuilt.find(&node);
    return found || !scope.outer ? found : find(node, *scope.outer);
  }

  /// A let's variable comes before its value in the walk, so it is made when it is first used.
  Rebuilt lookUp(const ExprNode& node, Scope& scope) {
    const ExprNode* old = values_.get(&node);
    if (!old) return find(node, scope) ? *find(node, scope) : Rebuilt{&node};
    const Rebuilt value = lookUp(*old, scope);
    if (value.node.get() == old) return {&node, value.choices};
    auto& [madeFor, var] = variables_[&node];
    if (std::exchange(madeFor, value.node) != value.node) {
      var = makeVar(node.as<Var>().name, node.as<Var>().annotation ? value.node->type() : Type(),
                    node.range(), node.as<Var>().attrs);
      var->setType(value.node->type());
      var->setFollowed(followedValue(value.node));
      if (const SampleLayout* layout = mender_.layoutOf(*value.node))
        mender_.setLayout(var, SampleLayout(*layout));
    }
    return {var, value.choices};
  }

  static void merge(std::vector<size_t>& choices, const std::vector<size_t>& more) {
    // Two reshapes for each of an attention's three inputs.
    constexpr size_t kMostChoices = 6;
    choices.insert(choices.end(), more.begin(), more.end());
    std::ranges::sort(choices);
    choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
    choices.erase(choices.begin(), choices.end() - std::min(choices.size(), kMostChoices));
  }

  void visit(const ExprNode& node, Scope& scope) {
    if (isAtom(node) || node.is<Function>()) return;
    std::vector<Rebuilt> parts;
    for (const Expr& child : node.children()) parts.push_back(lookUp(*child, scope));
    for (size_t i = 0; i < parts.size() && isDialectCall(node); ++i) {
      if (node.children()[i]->is<Function>())
        parts[i] = rebuildGraph(node.as<Call>(), node.children()[i]->as<Function>(), parts, scope);
    }
    Rebuilt result;
    const Expr returned = node.is<Apply>() ? rebuildCallee(node.as<Apply>(), parts, scope) : Expr();
    Exprs children;
    for (const Rebuilt& part : parts) {
      children.push_back(part.node);
      merge(result.choices, part.choices);
    }
    const auto choose = [&](size_t count) -> size_t {
      if (count == 1) return 0;
      if (choiceNumbers_.insert(&node)) {
        choiceNumbers_[&node] = choices_.size();
        choices_.push_back({.step = step_});
      }
      merge(result.choices, {choiceNumbers_.get(&node)});
      Choice& choice = choices_[choiceNumbers_.get(&node)];
      choice.count = count;
      return choice.taken %= count;
    };
    try {
      if (node.is<Let>() || returned) {
        const Expr source = returned ? returned : children.back();
        result.node = node.withChildren(std::move(children));
        if (!result.node->type()) result.node->setType(source->type());
        if (const SampleLayout* layout = mender_.layoutOf(*source))
          mender_.setLayout(result.node, SampleLayout(*layout));
      } else {
        result.node = mender_.mend({node, std::move(children), scope.parameters, choose});
      }
    } catch (const ProgramError& error) {
      throw Failure{error, result.choices};
    }
    scope.rebuilt[&node] = std::move(result);
  }

  Expr closed(const Function& function, Scope& scope) {
    const Expr body = lookUp(*function.body(), scope).node;
    const std::span<const Expr> params = std::span(scope.parameters).first(function.params().size());
    if (body == function.body() && std::ranges::equal(params, function.params())) return &function;
    std::vector<Type> types;
    for (const Expr& param : params) types.push_back(param->type());
    const Type stated = function.resultAnnotation
                            ? hideNames(body->type(), [](Extent name) { return name.hasFreshName(); })
                            : Type();
    const Expr copy = makeFunction({params.begin(), params.end()}, body, stated, function.typeParams,
                                   function.attrs, function.range());
    copy->setType(Type::function(std::move(types), body->type()));
    return copy;
  }

  Rebuilt rebuild(const Function& function, Scope& scope) {
    const auto isOwn = [&](const ExprNode& node) {
      return !node.is<Function>() && !(scope.outer && find(node, *scope.outer));
    };
    for (const ExprNode* node : postOrder(function.body(), isOwn)) {
      if (isOwn(*node)) visit(*node, scope);
    }
    return {closed(function, scope), lookUp(*function.body(), scope).choices};
  }

  /// The inputs of a `Loop`'s body are those of the node, and a `Scan` takes an axis off some.
  Rebuilt rebuildGraph(const Call& node, const Function& graph, const std::vector<Rebuilt>& args,
                       const Scope& outer) {
    Scope scope{&outer};
    const int64_t firstScanned = std::ssize(graph.params()) -
                                 (node.op->name == "onnx.Scan" ? node.read().integer("num_scan_inputs") : 0);
    for (int64_t i = 0; i < std::ssize(graph.params()); ++i) {
      Type type = graph.param(i).type();
      const bool isGiven = i < std::ssize(args) && type.isTensor() && node.arg(i)->type().isTensor();
      Shape old = isGiven ? node.arg(i)->type().shape() : Shape(),
            now = isGiven ? args[i].node->type().shape() : Shape();
      if (i >= firstScanned && !old.empty()) {
        const Shape axes = node.read().integers("scan_input_axes");
        const int64_t axis =
            (i - firstScanned < std::ssize(axes) ? axes[i - firstScanned] + std::ssize(old) : 0) %
            std::ssize(old);
        old.erase(old.begin() + axis);
        now.erase(now.begin() + axis);
      }
      if (isGiven && std::ssize(old) == type.rank()) {
        for (int axis = 0; axis < type.rank(); ++axis)
          now[axis] = type.shape()[axis] == old[axis] ? now[axis] : type.shape()[axis];
        type = Type::tensor(now, type.dtype());
      }
      declare(graph.param(i), type, isGiven ? args[i] : Rebuilt(), scope);
    }
    scope.parameters.insert(scope.parameters.end(), outer.parameters.begin(), outer.parameters.end());
    return rebuild(graph, scope);
  }

  /// Gives a function that is called on changed arguments a version for them, as a partition needs, and gives
  /// its body. Null for a function whose types say what it gives, whatever the sizes.
  Expr rebuildCallee(const Apply& call, std::vector<Rebuilt>& parts, const Scope& outer) {
    const auto* global = call.callee()->tryAs<Global>();
    const ExprNode* literal =
        values_.contains(call.callee().get()) ? values_.get(call.callee().get()) : call.callee().get();
    const Function* function = global ? original_.findFunction(global->name) : literal->tryAs<Function>();
    const bool isSame = std::ranges::equal(call.children(), parts, {}, {}, &Rebuilt::node);
    if (!function || !function->typeParams.empty() || localFunctionOf(call, module_) ||
        (global && (isSame || calls_.isRecursive(global->name))))
      return {};
    if (std::ranges::count(active_, function) > 0) return {};
    Scope scope{global ? nullptr : &outer};
    for (size_t i = 0; i < function->params().size(); ++i) {
      const Type type = parts[i + 1].node->type();
      declare(function->param(i), type == call.args()[i]->type() ? function->param(i).type() : type,
              parts[i + 1], scope);
    }
    const bool isOnlyUse = global && callCounts_[global->name] == 1 && active_.empty();
    active_.push_back(function);
    try {
      parts[0] = rebuild(*function, scope);
    } catch (const Failure&) {
      active_.pop_back();
      throw;
    }
    active_.pop_back();
    const Ref<Function> version = &parts[0].node->as<Function>();
    if (version.get() == function) parts[0].node = call.callee();
    if (global && version.get() != function) {
      const Symbol name = isOnlyUse ? global->name : module_.freshName(global->name.str());
      const bool hasSymbol = !isOnlyUse && version->attrs.find("global_symbol");
      module_.define(name, hasSymbol
                               ? withFunctionAttrs(*version, version->attrs.with("global_symbol", name.str()))
                               : version);
      parts[0].node = makeGlobal(name, global->range());
      parts[0].node->setType(version->type());
    }
    return version->body();
  }

  const Module& original_;
  Module module_;
  CallGraph calls_;
  std::optional<Batch> batch_;
  Mender mender_;
  PointerMap<const ExprNode*> values_;
  std::unordered_map<Symbol, int> callCounts_;
  /// For an old let's variable: the new value, and the variable that was made for it.
  PointerMap<std::pair<Expr, Expr>> variables_;
  std::vector<const Function*> active_;

  size_t step_ = 0;
  std::vector<Choice> choices_;
  PointerMap<size_t> choiceNumbers_;
  std::optional<ProgramError> furthest_;
  size_t furthestStep_ = 0;
  int fruitlessTries_ = 0;
};

}  // namespace

Module withParameterTypes(const Module& module, const std::vector<Type>& types, const NamedTensors& weights,
                          std::optional<Batch> batch) {
  return Resizer(module, weights, batch).run(types);
}

}  // namespace baton
