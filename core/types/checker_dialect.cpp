// Inference for calls of the dialect's operators and of its local functions.
#include "core/types/checker.h"

namespace baton {

const ExprNode* Checker::nextOfExpandedCall(const Call& call, Frame& frame) {
  if (frame.step == call.args().size()) return nullptr;
  const ExprNode* argument = call.arg(frame.step++).get();
  if (!argument->is<Function>() || expansions_.contains(&call)) return argument;
  // The call gives its graphs the types of their parameters, so it is typed before they are.
  const Expansion& expansion =
      expansions_[&call] = {expand(call), report_.errorCount(), report_.isSoftened()};
  // If it has a type, a mistake in one of its graphs lies in a branch that only some runs may take.
  if (expansion.outcome && expansion.outcome->result) report_.soften();
  return argument;
}

std::optional<DialectOutcome> Checker::expand(const ExprNode& call) {
  if (!dialect_) dialect_ = DialectTyper::make(module_);
  if (!dialect_) return DialectOutcome();
  bool waits = false;
  const auto knownType = [&](const ExprNode& node) {
    const Type type = hasType(node) ? typeOf(node) : Type::unknown();
    waits |= type.contains(TypeKind::Hole);
    return type.contains(TypeKind::Hole) ? Type::unknown() : type;
  };
  DialectOutcome outcome = dialect_->infer({call, knownType, follower_});
  if (waits) return std::nullopt;
  for (const auto& [param, type] : outcome.parameters) {
    if (!param->as<Var>().annotation)
      hasType(*param) ? void(unifier_.unify(typeOf(*param), type)) : assign(*param, type);
  }
  return outcome;
}

Type Checker::inferExpandedCall(const ExprNode& call) {
  std::optional<DialectOutcome> outcome;
  bool isReported = false;
  if (Expansion* early = expansions_.find(&call); early && !std::exchange(early->isUsed, true)) {
    outcome = std::move(early->outcome);
    isReported = report_.errorCount() > early->errorsBefore;
    report_.soften(early->wasSoftened);
  }
  if (!outcome) outcome = expand(call);
  if (!outcome) return {};
  if (outcome->result) {
    call.setFollowed(outcome->value);
    for (const Expr& child : call.children()) unifier_.excuse(typeOf(child));
    return outcome->result;
  }
  if (outcome->formFault) report_.formFault(call, *outcome->formFault, false);
  if (outcome->error && !isReported) reportExpansionError(call, *outcome->error, outcome->isUnsupported);
  return recover(call);
}

void Checker::reportExpansionError(const ExprNode& node, const RelationError& error, bool isUnsupported) {
  const Call* call = node.tryAs<Call>();
  const std::string name =
      call ? strFormat("`{}`", call->op->name) : report_.nameOf(*node.children().front(), "");
  if (isUnsupported) {
    const char* consequence = commentedType(node) ? "it takes the type in its `ty=` comment"
                                                  : "what follows from it is not checked";
    report_
        .error("unchecked-node", report_.headOf(node), strFormat("{}: {}", name, error.message),
               Severity::Warning)
        .help = strFormat("{}, and it cannot be run", consequence);
  } else if (call) {
    std::vector<Type> types;
    for (const Expr& arg : call->args()) types.push_back(typeOf(arg));
    report_.relationError(node, {*call->op, call->attrs, types, call->args()}, {.error = error}, false);
  } else {
    report_.error(faultCode(error.fault), report_.headOf(node), strFormat("{}: {}", name, error.message));
  }
}

void Checker::leaveUntypedInputsUnknown(const Function& function) {
  for (const Expr& param : function.params()) {
    if (param->as<Var>().annotation || hasType(*param)) continue;
    assign(*param, Type::unknown());
    if (function.attrs.find(kFunctionDomain)) continue;
    report_
        .error("unchecked-node", param->range(),
               strFormat("the input {} has no type, so what follows from it is not checked",
                         report_.nameOf(*param, "")),
               Severity::Warning)
        .help = "write its type, as in `%x: Tensor[(batch, 8), float32]`";
  }
}

}  // namespace baton
