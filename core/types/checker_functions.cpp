// Inference for variables, functions and their applications.
#include <algorithm>
#include <map>

#include "core/types/checker.h"
#include "core/types/kinds.h"

namespace baton {
namespace {

/// The extents that a call gives to the symbolic ones in its callee's parameters.
class SymbolicExtents {
 public:
  /// The parameter's type with the symbolic extents replaced that this argument, or an earlier one, gives.
  Type learn(Type param, Type argument) {
    collect(param, argument);
    return applyTo(param);
  }

  Type applyTo(Type type) const {
    if (type.isStatic() || values_.empty()) return type;
    if (type.isTensor()) {
      Shape shape = type.shape();
      for (int64_t& extent : shape) {
        if (const auto found = values_.find(extent); found != values_.end()) extent = found->second;
      }
      return Type::tensor(std::move(shape), type.dtype());
    }
    std::vector<Type> parts = type.parts();
    for (Type& part : parts) part = applyTo(part);
    return type.withParts(std::move(parts));
  }

 private:
  void collect(Type param, Type argument) {
    if (param.isStatic() || param.kind() != argument.kind()) return;
    for (int axis = 0; axis < std::min(param.rank(), argument.rank()); ++axis) {
      if (param.shape()[axis] >= kAnyDim) continue;
      int64_t& value = values_.try_emplace(param.shape()[axis], kAnyDim).first->second;
      if (value == kAnyDim) value = argument.shape()[axis];
    }
    for (size_t i = 0; i < std::min(param.parts().size(), argument.parts().size()); ++i)
      collect(param.parts()[i], argument.parts()[i]);
  }

  std::map<int64_t, int64_t> values_;
};

}  // namespace

Type Checker::written(Type annotation, const ExprNode& owner) {
  if (!annotation) return unifier_.freshHole();
  if (auto error = checkWrittenType(annotation, module_)) {
    report_.error(error->code, report_.annotationOf(owner), std::move(error->message));
    annotation = Type::unknown();
  }
  return withHoles(annotation);
}

Type Checker::withHoles(Type type) {
  if (!type.contains(TypeKind::Hole) && !type.contains(TypeKind::Unknown)) return type;
  if (type.parts().empty()) {
    const Type hole = unifier_.freshHole();
    if (type.is(TypeKind::Unknown)) unifier_.excuse(hole);
    return hole;
  }
  std::vector<Type> parts = type.parts();
  for (Type& part : parts) part = withHoles(part);
  return type.withParts(std::move(parts));
}

Type Checker::declare(const Var& var) {
  if (!hasType(var)) assign(var, written(var.annotation, var));
  return typeOf(var);
}

void Checker::bind(const Var& var, Type value, FunctionRef<SourceRange()> place) {
  if (!var.annotation && var.type()) return void(reused_.emplace_back(&var, value));
  if (!var.annotation && !hasType(var)) return assign(var, value);
  const Type declared = declare(var);
  if (unifier_.unify(declared, value)) return;
  unifier_.excuse(declared);
  unifier_.excuse(value);
  const std::string demand =
      report_.nameOf(var, "the variable") + (var.annotation ? " is declared as" : " is used as");
  Diagnostic& diagnostic =
      report_.mismatch(place(), "the value", unifier_.resolve(value), demand, typeOf(var));
  if (var.annotation && report_.annotationOf(var) != diagnostic.range)
    diagnostic.labels.push_back({report_.annotationOf(var), "declared here"});
}

const ExprNode* Checker::nextOfLet(const Let& let, Frame& frame) {
  const Var& var = let.var();
  const uint32_t step = frame.step++;
  if (step == 0) {
    if (let.value()->is<Function>() && !hasType(var))
      assign(var, var.annotation ? written(var.annotation, var) : signatureOf(let.value()->as<Function>()));
    return let.value().get();
  }
  if (step > 1) return nullptr;
  bind(var, typeOf(let.value()), [&] { return report_.rangeOf(Mention{&let, 1}.result()); });
  return let.body().get();
}

const ExprNode* Checker::nextOfGlobal(const Global& global) {
  const Function* function = module_.findFunction(global.name);
  if (!function || hasType(*function) || started_.contains(function)) return nullptr;
  // What its signature leaves out is inferred from its body before any caller has a say.
  return signatureOf(*function).contains(TypeKind::Hole) ? function : nullptr;
}

Type Checker::signatureOf(const Function& function) {
  if (hasType(function)) return typeOf(function);
  if (const Type* known = signatures_.find(&function)) return unifier_.resolve(*known);
  std::vector<Type> params;
  for (const Expr& param : function.params()) params.push_back(declare(param->as<Var>()));
  const Type result = written(function.resultAnnotation, function);
  return signatures_[&function] = Type::function(std::move(params), result, function.typeParams);
}

Type Checker::inferFunction(const Function& function) {
  if (!function.resultAnnotation && !signatures_.contains(&function)) {
    std::vector<Type> params;
    for (const Expr& param : function.params()) params.push_back(typeOf(param));
    return Type::function(std::move(params), typeOf(function.body()), function.typeParams);
  }
  const Type signature = signatureOf(function);
  if (!signature.is(TypeKind::Function)) return signature;
  const char* demand =
      function.resultAnnotation ? "the function is declared to return" : "the function's callers take it as";
  Diagnostic* diagnostic =
      expect({&function, function.params().size()}, signature.result(), "the result", demand);
  if (diagnostic && function.resultAnnotation) {
    const SourceRange annotation = report_.annotationOf(function);
    diagnostic->labels.push_back({annotation, "declared here"});
    const Type found = typeOf(function.body());
    if (annotation != function.range() && !found.contains(TypeKind::Hole) &&
        !found.contains(TypeKind::Unknown))
      diagnostic->fixes.push_back({"change the result type", {{annotation, found.str()}}, false});
  }
  if (typeOf(function.body()).is(TypeKind::Unknown)) unifier_.close(signature.result());
  return unifier_.resolve(signature);
}

Type Checker::inferGlobal(const Global& global) {
  const BaseFunction* function = module_.find(global.name);
  if (function && function->is<Function>()) return signatureOf(function->as<Function>());
  if (function) return function->type() ? function->type() : Type::unknown();
  // TVM's dumps leave out the functions that are neither Relay nor TIR.
  const ExprNode* user = stack_.size() > 1 ? stack_[stack_.size() - 2].node : nullptr;
  report_.unknownGlobal(global, user && (user->is<Apply>() || user->is<Call>()) && commentedType(*user));
  return Type::unknown();
}

Type Checker::inferApply(const Apply& apply, bool force) {
  const Type callee = typeOf(apply.callee());
  if (callee.is(TypeKind::Unknown)) return recover(apply);
  if (callee.is(TypeKind::Hole)) {
    // The function that turns up may be generic, or take `?`, so its uses decide only if nothing else does.
    if (!force) return {};
    const Type result = unifier_.freshHole();
    const Type function = Type::function(unifier_.freshHoles(apply.args().size()), result);
    unifier_.unify(callee, function);
    return applyFunction(apply, function);
  }
  const auto name = [&] { return report_.nameOf(*apply.callee(), "this"); };
  if (!callee.is(TypeKind::Function)) {
    report_.error("not-a-function", report_.rangeOf({&apply, 0}),
                  strFormat("{} is {}, which cannot be called", name(), quotedType(callee)));
    return recover(apply);
  }
  if (callee.params().size() != apply.args().size()) {
    report_
        .error("argument-count", report_.rangeOf({&apply, 0}),
               strFormat("{} takes {}, but is given {}", name(), counted(callee.params().size(), "argument"),
                         apply.args().size()))
        .help = "its type is " + quotedType(callee);
    return recover(apply, callee.typeParams().empty() ? callee.result() : Type());
  }
  // A hole in a generic signature may yet be filled with one of its type parameters.
  if (!callee.typeParams().empty() && callee.contains(TypeKind::Hole) && !force) return {};
  return applyFunction(apply, callee);
}

Type Checker::applyFunction(const Apply& apply, Type callee) {
  const Type instance = unifier_.instantiateWidening(callee);
  SymbolicExtents extents;
  for (size_t i = 0; i < apply.args().size(); ++i) {
    const Type argument = typeOf(apply.args()[i]);
    const Type param = extents.learn(instance.params()[i], argument);
    if (unifier_.unify(param, argument)) continue;
    Diagnostic* diagnostic = expect({&apply, i + 1}, param, strFormat("argument {}", i + 1),
                                    report_.nameOf(*apply.callee(), "the function") + " takes");
    const Global* global = apply.callee()->tryAs<Global>();
    const Function* function =
        global ? module_.findFunction(global->name) : apply.callee()->tryAs<Function>();
    if (diagnostic && function && function->range().known() && i < function->params().size())
      diagnostic->labels.push_back({function->param(i).range(), "the parameter is declared here"});
    unifier_.excuse(instance);
    break;
  }
  unifier_.fixHoles();
  return unifier_.resolve(extents.applyTo(instance.result()));
}

}  // namespace baton
