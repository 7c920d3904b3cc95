#include "formats/onnx/lower/calls.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/evaluate.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/specialize.h"
#include "core/types/dialect.h"
#include "core/types/infer.h"
#include "formats/onnx/lower/rules.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "formats/onnx/verbatim/operators.h"

namespace baton::onnx::lower {
namespace {

/// The value of a small call on constants or fixed shapes, such as a product of scales; else null.
Expr folded(Emitter& e, const CallToWrite& call) {
  constexpr int64_t kMostElements = 4096, kMostWork = 1 << 20;
  const Type type = call.lowered.type();
  const bool isSmall = type.isTensor() && elementCount(type.shape()).value_or(INT64_MAX) <= kMostElements;
  if (!isSmall || !asPlainCall(&call.original)) return {};
  if (const std::optional<Tensor> value = followedConstant(&call.original)) return e.constant(*value);
  Exprs args;
  for (const Expr& arg : call.lowered.children()) {
    if (!e.known(arg)) return {};
    args.push_back(makeConstant(*e.known(arg)));
  }
  const Expr copy = call.lowered.untypedCopy(std::move(args), call.lowered.range());
  copy->setType(type);
  loop::Budget budget{.work = kMostWork};
  try {
    return evaluate(copy->as<Call>(), budget);
  } catch (const ProgramError&) {
    // It may lie in a branch that no run takes.
    return {};
  }
}

/// The nodes of a local function on these arguments; null if attributes would have to be passed to them.
Expr inlinedBody(const ExprNode& call, const Module& module) {
  const Function* function = localFunctionOf(call, module);
  if (!function || !call.as<Apply>().attrs.without(kOutputCount).empty() ||
      function->attrs.find("attribute_names") || function->attrs.find("defaults"))
    return {};
  const Expr copy = redeclared(*function, [](const Var& /*var*/) { return Type(); });
  const std::span<const Expr> args = argumentsOf(call), params = copy->as<Function>().params();
  PointerMap<Expr> given;
  for (size_t i = 0; i < params.size(); ++i) given[params[i].get()] = i < args.size() ? args[i] : omitted();
  const Expr body = substitute(copy->as<Function>().body(), given);
  const Expr inlined = typed(body, &module);
  // A call may take fewer outputs than the function has.
  return flattenTuple(inlined->type()).size() == flattenTuple(call.type()).size() ? inlined : Expr();
}

/// The call as a function of simpler ones.
Replacement expanded(Emitter& e, const CallToWrite& call, Module& module) {
  Replacement replacement;
  Exprs params, children;
  for (size_t i = 0; i < call.original.children().size(); ++i) {
    const Expr &original = call.original.children()[i], &value = call.lowered.children()[i];
    if (original->is<Function>())
      e.refuse(strFormat("opset {} has no such node, and its graph cannot be moved", e.opset));
    if (original->is<Global>() || isLeftOut(*original)) {
      children.push_back(original);
      continue;
    }
    children.push_back(params.emplace_back(typedVar("x", original->type())));
    params.back()->setFollowed(followedValue(original));
    replacement.args.push_back(value);
  }
  const Expr standIn = call.original.untypedCopy(std::move(children), call.original.range());
  standIn->setType(call.original.type());
  Expr body;
  try {
    body = inlinedBody(*standIn, module);
    if (!body) {
      body = expandCall(*standIn, module);
      module = typed(module);
      body = typed(body, &module);
    }
  } catch (const ProgramError& error) {
    e.refuse(strFormat("opset {} has no such node, and it cannot be rewritten: {}", e.opset, error.what()));
  }
  std::vector<Type> types;
  for (const Expr& param : params) types.push_back(param->type());
  replacement.function = makeFunction(params, body, {}, {}, {}, call.original.range());
  replacement.function->setType(Type::function(std::move(types), body->type()));
  return replacement;
}

}  // namespace

Replacement replacementFor(Emitter& e, const CallToWrite& call, Module& module) {
  const Call* lowered = call.lowered.tryAs<Call>();
  if (lowered && !isDialectCall(*lowered)) {
    const Expr value = folded(e, call);
    return {value ? value : writeCall({e, *lowered, call.ownsData})};
  }
  if (call.opset == e.opset) return {&call.lowered};
  const Expr node = lowered ? respelled(e, *lowered, call.opset) : Expr();
  return node ? Replacement{node} : expanded(e, call, module);
}

}  // namespace baton::onnx::lower
