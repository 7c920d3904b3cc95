// Inference for calls of operators.
#include <algorithm>

#include "core/types/checker.h"
#include "core/types/recovery.h"

namespace baton {
namespace {

bool hasArgumentWith(const RelationQuery& query, TypeKind kind) {
  return std::any_of(query.args.begin(), query.args.end(), [&](Type type) { return type.contains(kind); });
}

}  // namespace

Type Checker::inferCall(const Call& call) {
  if (isExpanded(*call.op)) return inferExpandedCall(call);
  argumentTypes_.clear();
  for (const Expr& arg : call.args()) argumentTypes_.push_back(typeOf(arg));
  const RelationQuery query{*call.op, call.attrs, argumentTypes_, call.args(),
                            options_.followsValues ? &follower_ : nullptr};
  if (const Type remembered = rememberedResult(query)) return remembered;
  return relate(call, query);
}

Type Checker::inferOpRef(const OpRef& reference) {
  if (reference.op->unknown) {
    report_.unknownOperator(reference, *reference.op, false);
    return Type::unknown();
  }
  // Like any function that is not generic, it has one type, which its uses decide.
  waiting_.push_back({&reference, unifier_.freshHole()});
  const Type type = Type::function(unifier_.freshHoles(reference.op->args.size()), waiting_.back().result);
  unifier_.watch(type, waiting_.size() - 1);
  return type;
}

Type Checker::relate(const ExprNode& node, const RelationQuery& query) {
  if (query.op.unknown) {
    report_.unknownOperator(node, query.op, static_cast<bool>(commentedType(node)));
    return recover(node);
  }
  if (const auto fault = checkCallForm(query.op, query.args.size(), query.attrs))
    return afterFormFault(node, query, *fault);
  if (!query.op.relate || hasArgumentWith(query, TypeKind::Unknown)) return recover(node);

  try {
    const RelationOutcome outcome = runRelation(query);
    for (const auto& [arg, type] : outcome.inferred) unifier_.unify(query.args[arg], type);
    usedValues_ |= outcome.usedValues;
    if (outcome.result) return outcome.result;
    // With no hole left to wait for, what it lacks is a value that the file does not hold.
    if (!outcome.error) return hasArgumentWith(query, TypeKind::Hole) ? Type() : recover(node);
    if (report_.isFull() && report_.hasErrors()) return recover(node);
    report_.relationError(node, query, outcome, outcome.error->blame.passesTvm && isAsTvmTypedIt(node));
    return recover(node, guessResult(query, *outcome.error));
  } catch (const ProgramError& damaged) {
    for (const Diagnostic& diagnostic : damaged.diagnostics)
      report_.error(diagnostic.code, diagnostic.range.known() ? diagnostic.range : node.range(),
                    diagnostic.message);
    return recover(node);
  }
}

bool Checker::isAsTvmTypedIt(const ExprNode& call) {
  const auto keepsItsType = [&](const Expr& arg) {
    const Type commented = commentedType(*arg);
    return commented &&
           keepingOnly(commented, KeptExtents::Constants) == keepingOnly(typeOf(arg), KeptExtents::Constants);
  };
  return commentedType(call) && std::all_of(call.children().begin(), call.children().end(), keepsItsType);
}

Type Checker::afterFormFault(const ExprNode& node, const RelationQuery& query, const FormFault& fault) {
  if (fault.kind == FormFault::Kind::ValueNotInFile) return recover(node);
  const bool unknownName = fault.kind == FormFault::Kind::UnknownAttribute;
  report_.formFault(node, fault, unknownName && commentedType(node));
  if (!unknownName || fault.replacement.empty()) return recover(node);

  const Attrs mended = query.attrs.without(fault.attr).with(fault.replacement, *query.attrs.find(fault.attr));
  if (checkCallForm(query.op, query.args.size(), mended) || hasArgumentWith(query, TypeKind::Unknown))
    return recover(node);
  return recover(node, resultOf({query.op, mended, query.args, {}}));
}

}  // namespace baton
