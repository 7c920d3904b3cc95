// Inference for variables, functions and their applications.
#include <algorithm>
#include <numeric>

#include "core/types/checker.h"
#include "core/types/extent_instance.h"
#include "core/types/kinds.h"

namespace baton {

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
  if (!hasType(var)) {
    assign(var, written(var.annotation, var));
    // The first value that a parameter is given need not be its last.
    unifier_.loosen(typeOf(var), KeptExtents::WrittenNames);
  }
  return typeOf(var);
}

void Checker::enter(const Function& function) {
  if (user() && !user()->is<Global>() && !isCalledDirectly(function)) closures_.insert(&function);
  started_[&function] = names_.depth();
  assumed_ = {};
  if (function.attrs.find(kOpsets)) leaveUntypedInputsUnknown(function);
  for (const Expr& param : function.params()) names_.declare(declare(param->as<Var>()));
}

bool Checker::isCalledDirectly(const ExprNode& callee) const {
  return user() && user()->is<Apply>() && user()->as<Apply>().callee().get() == &callee;
}

void Checker::bind(const Var& var, Type value, FunctionRef<SourceRange()> place) {
  if (!var.annotation && var.type()) return void(reused_.emplace_back(&var, value));
  if (!var.annotation && !hasType(var)) return assign(var, value);
  if (!hasType(var)) assign(var, declaredTypeOf(var, value));
  const Type declared = typeOf(var);
  names_.declare(declared);
  const bool unifies = static_cast<bool>(unifier_.unify(declared, value));
  const std::optional<std::string> reason = unifies ? findContradiction(declared, value) : std::nullopt;
  if (unifies && !reason) return;
  unifier_.excuse(declared);
  unifier_.excuse(value);
  const std::string demand =
      report_.nameOf(var, "the variable") + (var.annotation ? " is declared as" : " is used as");
  Diagnostic& diagnostic =
      report_.mismatch(place(), "the value", unifier_.resolve(value), demand, typeOf(var));
  if (reason) diagnostic.help = *reason;
  if (var.annotation && report_.annotationOf(var) != diagnostic.range)
    diagnostic.labels.push_back({report_.annotationOf(var), "declared here"});
}

const ExprNode* Checker::nextOfLet(const Let& let, Frame& frame) {
  const Var& var = let.var();
  const uint32_t step = frame.step++;
  if (step == 0) {
    if (let.value()->is<Function>() && !hasType(var)) {
      closures_.insert(let.value().get());
      assign(var, var.annotation ? written(var.annotation, var) : signatureOf(let.value()->as<Function>()));
    }
    return let.value().get();
  }
  if (step > 1) return nullptr;
  const Type value = typeOf(let.value());
  bind(var, value, [&] { return report_.rangeOf(Mention{&let, 1}.result()); });
  if (var.followed()) stale_ |= follower_.follow(*let.value()) != var.followed();
  if (value.isTuple() || isSmallTensor(value)) follower_.bind(var, *let.value());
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
  if (function.attrs.find(kOpsets)) leaveUntypedInputsUnknown(function);
  std::vector<Type> params;
  for (const Expr& param : function.params()) params.push_back(declare(param->as<Var>()));
  const Type result = written(function.resultAnnotation, function);
  const Type signature = Type::function(std::move(params), result, function.typeParams);
  return signatures_[&function] = seenFromOutside(function, signature);
}

Type Checker::typeFromBody(const Function& function) {
  std::vector<Type> params;
  for (const Expr& param : function.params()) params.push_back(typeOf(param));
  return seenFromOutside(function,
                         Type::function(std::move(params), typeOf(function.body()), function.typeParams));
}

Type Checker::inferFunction(const Function& function) {
  names_.leave(started_.get(&function));
  if (!function.resultAnnotation && !signatures_.contains(&function)) return typeFromBody(function);
  const Type signature = signatureOf(function);
  if (!signature.is(TypeKind::Function)) return signature;
  if (!function.resultAnnotation && unifier_.resolve(signature.result()).is(TypeKind::Hole))
    unifier_.unify(signature.result(), typeFromBody(function).result());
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
  if (function) {
    const Type type = function->is<Function>() ? signatureOf(function->as<Function>()) : function->type();
    return !type ? Type::unknown() : isCalledDirectly(global) ? type : withoutOwnNames(type);
  }
  // TVM's dumps leave out the functions that are neither Relay nor TIR.
  const ExprNode* call = user();
  report_.unknownGlobal(global, call && (call->is<Apply>() || call->is<Call>()) && commentedType(*call));
  return Type::unknown();
}

Type Checker::inferApply(const Apply& apply, bool force) {
  if (localFunctionOf(apply, module_)) return inferExpandedCall(apply);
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
  std::vector<Type> arguments;
  for (const Expr& argument : apply.args()) arguments.push_back(typeOf(argument));
  const ExtentInstance extents = instantiateExtents(
      callee, arguments, apply.callee()->is<Global>() ? OtherNames::Own : OtherNames::Captured);
  // The result of a function that is still being inferred will be written in the names of its own call.
  unifier_.loosen(callee.result(), extents.isIdentity ? KeptExtents::WrittenNames : KeptExtents::Constants);
  const Type instance = unifier_.instantiateWidening(extents.function);

  // A function with names comes after the arguments that give them values. It comes twice, since its result
  // may widen the types that it is called with.
  std::vector<size_t> order(arguments.size());
  std::iota(order.begin(), order.end(), 0);
  const auto firstFunction =
      std::stable_partition(order.begin(), order.end(), [&](size_t i) { return !takesNames(arguments[i]); });
  const std::vector<size_t> functions(firstFunction, order.end());
  order.insert(order.end(), functions.begin(), functions.end());

  for (const size_t i : order) {
    const Type param = instance.params()[i];
    std::optional<std::string> reason = "";
    if (unifier_.unify(param, typeOf(apply.args()[i]))) reason = findContradiction(param, arguments[i]);
    if (extents.solvedFormulas && (reason || extents.unfitArgument == i)) {
      reportArgument(apply, i, callee.params()[i],
                     "no sizes from 0 up make its extents those of the argument");
    } else if (reason) {
      reportArgument(apply, i, param, *reason);
    } else {
      continue;
    }
    joinedUnequalShapes_ |= !callee.typeParams().empty();
    unifier_.excuse(instance);
    break;
  }
  unifier_.fixHoles();
  return unifier_.resolve(instance.result());
}

void Checker::reportArgument(const Apply& apply, size_t position, Type param, std::string_view reason) {
  Diagnostic& diagnostic =
      reportMismatch({&apply, position + 1}, param, strFormat("argument {}", position + 1),
                     report_.nameOf(*apply.callee(), "the function") + " takes", reason);
  const Global* global = apply.callee()->tryAs<Global>();
  const Function* function = global ? module_.findFunction(global->name) : apply.callee()->tryAs<Function>();
  if (function && function->range().known() && position < function->params().size())
    diagnostic.labels.push_back({function->param(position).range(), "the parameter is declared here"});
}

}  // namespace baton
