#include "core/analysis/variables.h"

#include <algorithm>
#include <unordered_set>

#include "core/analysis/scopes.h"
#include "core/ir/traverse.h"

namespace baton {
namespace {

enum class Wanted : uint8_t { Free, Bound, All };

std::vector<Ref<Var>> collectVars(const Expr& expr, Wanted wanted) {
  std::vector<Ref<Var>> vars;
  PointerSet bound;
  for (const ExprNode* node : postOrder(expr)) {
    if (const Var* var = node->tryAs<Var>()) vars.emplace_back(var);
    for (size_t i = 0; i < node->children().size(); ++i) {
      if (isBinder(*node, i)) bound.insert(node->children()[i].get());
    }
  }
  if (wanted != Wanted::All) {
    std::erase_if(vars,
                  [&](const Ref<Var>& var) { return bound.contains(var.get()) == (wanted == Wanted::Free); });
  }
  return vars;
}

/// Type variables are known by name, so whether one is free depends on where it stands.
class TypeVarCollector {
 public:
  explicit TypeVarCollector(Wanted wanted) : wanted_(wanted) {}

  std::vector<Symbol> collect(Type type) {
    add(type);
    return std::move(found_);
  }

  std::vector<Symbol> collect(const Expr& expr) {
    const Scopes scopes(expr);
    for (const ExprNode* node : postOrder(expr)) {
      if (const Var* var = node->tryAs<Var>()) addWithin(var->annotation, scopes.scopeOf(*var));
      if (const auto* function = node->tryAs<Function>()) {
        declare(function->typeParams);
        addWithin(function->resultAnnotation, scopes.bodyOf(*function));
      }
    }
    return std::move(found_);
  }

 private:
  void addWithin(Type type, const EvalScope& scope) {
    if (!type || !(type.contains(TypeKind::Variable) || type.contains(TypeKind::Function))) return;
    visible_.clear();
    for (const EvalScope* body = scope.function; body->owner; body = body->parent->function) {
      const std::vector<Symbol>& params = body->owner->as<Function>().typeParams;
      visible_.insert(visible_.end(), params.begin(), params.end());
    }
    add(type);
  }

  void add(Type type) {
    if (type.is(TypeKind::Variable)) {
      const bool isFree = std::find(visible_.begin(), visible_.end(), type.name()) == visible_.end();
      if (wanted_ == Wanted::All || (wanted_ == Wanted::Free && isFree)) note(type.name());
    }
    declare(type.typeParams());
    visible_.insert(visible_.end(), type.typeParams().begin(), type.typeParams().end());
    for (const Type part : type.parts()) add(part);
    visible_.resize(visible_.size() - type.typeParams().size());
  }

  void declare(const std::vector<Symbol>& params) {
    if (wanted_ == Wanted::Free) return;
    for (const Symbol name : params) note(name);
  }

  void note(Symbol name) {
    if (seen_.insert(name).second) found_.push_back(name);
  }

  Wanted wanted_;
  std::vector<Symbol> visible_;
  std::vector<Symbol> found_;
  std::unordered_set<Symbol> seen_;
};

}  // namespace

std::vector<Ref<Var>> freeVars(const Expr& expr) { return collectVars(expr, Wanted::Free); }
std::vector<Ref<Var>> boundVars(const Expr& expr) { return collectVars(expr, Wanted::Bound); }
std::vector<Ref<Var>> allVars(const Expr& expr) { return collectVars(expr, Wanted::All); }

std::vector<Symbol> freeTypeVars(const Expr& expr) { return TypeVarCollector(Wanted::Free).collect(expr); }
std::vector<Symbol> boundTypeVars(const Expr& expr) { return TypeVarCollector(Wanted::Bound).collect(expr); }
std::vector<Symbol> allTypeVars(const Expr& expr) { return TypeVarCollector(Wanted::All).collect(expr); }
std::vector<Symbol> freeTypeVars(Type type) { return TypeVarCollector(Wanted::Free).collect(type); }
std::vector<Symbol> boundTypeVars(Type type) { return TypeVarCollector(Wanted::Bound).collect(type); }
std::vector<Symbol> allTypeVars(Type type) { return TypeVarCollector(Wanted::All).collect(type); }

}  // namespace baton
