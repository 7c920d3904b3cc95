#include "core/types/checker.h"

#include <algorithm>
#include <set>

#include "core/types/kinds.h"
#include "core/types/limits.h"

namespace baton {

void Checker::check(const ExprNode& root) {
  assumed_ = {};
  if (!hasType(root)) stack_.push_back({&root});
  while (!stack_.empty()) {
    if (const ExprNode* next = nextToVisit(stack_.back())) {
      if (!hasType(*next)) stack_.push_back({next});
      continue;
    }
    const ExprNode& node = *stack_.back().node;
    // A global's function may have reached this node again, and typed it, on the way.
    if (!hasType(node)) assign(node, infer(node));
    stack_.pop_back();
    if (unifier_.hasWoken()) propagate();
  }
}

const ExprNode* Checker::nextToVisit(Frame& frame) {
  const ExprNode& node = *frame.node;
  switch (node.kind()) {
    case ExprKind::Let:
      return nextOfLet(node.as<Let>(), frame);
    case ExprKind::Match:
      return nextOfMatch(node.as<Match>(), frame);
    case ExprKind::Global:
      return frame.step++ == 0 ? nextOfGlobal(node.as<Global>()) : nullptr;
    case ExprKind::Function:
      if (frame.step++ > 0) return nullptr;
      enter(node.as<Function>());
      return node.as<Function>().body().get();
    case ExprKind::If:
      assumed_ = {};
      break;
    case ExprKind::Call:
      if (isExpanded(*node.as<Call>().op)) return nextOfExpandedCall(node.as<Call>(), frame);
      break;
    default:
      break;
  }
  return frame.step < node.children().size() ? node.children()[frame.step++].get() : nullptr;
}

Type Checker::infer(const ExprNode& node) {
  switch (node.kind()) {
    case ExprKind::Call:
    case ExprKind::Apply:
    case ExprKind::Projection:
      return attemptOrWait(node);
    case ExprKind::Var:
      // No binder has declared it, so it is free, or used in a closure that its `let` wraps.
      return written(node.as<Var>().annotation ? node.as<Var>().annotation : Type::unknown(), node);
    case ExprKind::Constant: {
      const Type stored = node.as<Constant>().data->type();
      const Type type = stored ? stored : report_.commentedType(node);
      return written(type ? type : Type::unknown(), node);
    }
    case ExprKind::Global:
      return inferGlobal(node.as<Global>());
    case ExprKind::OpRef:
      return inferOpRef(node.as<OpRef>());
    case ExprKind::Constructor:
      return inferConstructor(node.as<Constructor>());
    case ExprKind::Tuple:
      return inferTuple(node.as<Tuple>());
    case ExprKind::Let:
      return typeOf(node.as<Let>().body());
    case ExprKind::If:
      return inferIf(node.as<If>());
    case ExprKind::Match:
      return inferMatch(node.as<Match>());
    case ExprKind::RefCreate:
      // Later writes may have other sizes.
      return Type::reference(keepingOnly(typeOf(node.as<RefCreate>().value()), KeptExtents::Constants));
    case ExprKind::RefRead:
      return contentOf(node);
    case ExprKind::RefWrite:
      return inferRefWrite(node.as<RefWrite>());
    case ExprKind::Function: {
      const Type type = inferFunction(node.as<Function>());
      assumed_ = {};
      return type;
    }
    case ExprKind::Invalid:
    case ExprKind::PrimFunc:
    case ExprKind::ExternFunc:
    case ExprKind::OpaqueFunc:
      break;
  }
  return recover(node);
}

Type Checker::attempt(const ExprNode& node, bool force) {
  if (node.is<Call>() || node.is<Apply>()) {
    const Type type = node.is<Call>() ? inferCall(node.as<Call>()) : inferApply(node.as<Apply>(), force);
    return !type || type.isStatic() ? type : withFreshNames(node, type);
  }
  if (node.is<Projection>()) return inferProjection(node.as<Projection>());
  const Type function = typeOf(node);
  if (!function.is(TypeKind::Function)) return Type::unknown();
  const Type result = relate(node, {*node.as<OpRef>().op, {}, function.params(), {}});
  return result ? hideAnonymousNames(result) : result;
}

Type Checker::attemptOrWait(const ExprNode& node) {
  if (const Type type = attempt(node, false)) return type;
  waiting_.push_back({&node, unifier_.freshHole()});
  watchOperands(waiting_.size() - 1);
  return waiting_.back().result;
}

void Checker::watchOperands(uint32_t index) {
  const ExprNode& node = *waiting_[index].node;
  if (node.is<OpRef>()) unifier_.watch(typeOf(node), index);
  for (const Expr& child : node.children()) unifier_.watch(typeOf(child), index);
}

void Checker::retry(uint32_t index, bool force) {
  const auto [node, hole, done] = waiting_[index];
  if (done) return;
  // The step may lie in another branch or function than the one that is being checked.
  const ExtentAssumptions assumed = std::exchange(assumed_, {});
  const Type type = attempt(*node, force);
  assumed_ = assumed;
  if (!type) return force ? void() : watchOperands(index);
  waiting_[index].done = true;
  if (type.is(TypeKind::Unknown)) {
    if (unifier_.resolve(hole) == hole) unifier_.close(hole);
    return unifier_.excuse(hole);
  }
  if (!unifier_.unify(hole, type)) {
    report_.mismatch(report_.headOf(*node), "the result", unifier_.resolve(type), "it is used as",
                     unifier_.resolve(hole));
  }
  // Its uses may have settled on a type that merely agrees, with `?` in other places.
  if (!node->is<OpRef>()) provisional_[node] = type;
}

void Checker::propagate() {
  // Operands come before their users, so in this order a step with many operands is not tried after each.
  std::set<uint32_t> due;
  while (unifier_.hasWoken() || !due.empty()) {
    for (const uint32_t index : unifier_.takeWoken()) due.insert(index);
    retry(due.extract(due.begin()).value(), false);
  }
}

void Checker::useCommentedTypes() {
  for (const ExprNode* node : provisionalOrder_) {
    if (!typeOf(*node).contains(TypeKind::Hole)) continue;
    if (const Type commented = commentedType(*node)) unifier_.unify(typeOf(*node), commented);
    propagate();
  }
}

void Checker::reportOpenHoles() {
  // Variables come first, since an annotation on one is what usually settles the rest.
  for (const bool variables : {true, false}) {
    for (const ExprNode* node : provisionalOrder_) {
      const Type type = typeOf(*node);
      if (node->is<Var>() != variables || !type.contains(TypeKind::Hole)) continue;
      const std::string known = type.is(TypeKind::Hole) ? "" : " beyond " + quotedType(type);
      report_
          .error("cannot-infer", variables ? node->range() : report_.headOf(*node),
                 strFormat("the type of {} cannot be inferred{}", report_.nameOf(*node, "this expression"),
                           known))
          .help = variables ? "write its type, as in `%x: Tensor[(1, 8), float32]`"
                            : "bind it with a `let` that has a type, or write the function's result type";
      unifier_.close(type);
      propagate();
      unifier_.closeExcused();
      propagate();
    }
  }
}

void Checker::finish() {
  for (uint32_t index = 0; index < waiting_.size(); ++index) {
    if (waiting_[index].node->is<Apply>()) retry(index, true);
    propagate();
  }
  useCommentedTypes();
  do {
    propagate();
    unifier_.closeExcused();
  } while (unifier_.hasWoken());
  reportOpenHoles();

  for (const auto& [var, value] : reused_) stale_ |= var->type() != unifier_.resolve(value);
  for (const ExprNode* node : provisionalOrder_) {
    provisional_[node] = typeOf(*node);
    if (unifier_.takeOverflow()) reportTooLarge(*node);
  }
  if (!options_.isStrict || !report_.hasErrors()) {
    for (const ExprNode* node : provisionalOrder_) node->setType(provisional_.get(node));
  }
  provisionalOrder_.clear();
  waiting_.clear();
}

void Checker::assign(const ExprNode& node, Type type) {
  if (unifier_.takeOverflow()) reportTooLarge(node);
  if (isTooLarge(type)) {
    reportTooLarge(node);
    type = recover(node);
  }
  if (options_.namesUnknowns) type = withNamedUnknowns(node, type);
  // A typed node vouches for all below it, so it cannot be written before its children are.
  const auto isWritten = [](const Expr& child) { return static_cast<bool>(child->type()); };
  if (!type.contains(TypeKind::Hole) &&
      std::all_of(node.children().begin(), node.children().end(), isWritten) &&
      !(options_.isStrict && report_.hasErrors())) {
    return node.setType(type);
  }
  provisional_[&node] = type;
  provisionalOrder_.push_back(&node);
}

void Checker::reportTooLarge(const ExprNode& node) {
  if (!std::exchange(reportedTooLarge_, true))
    report_.error("limit-exceeded", report_.headOf(node), tooLargeMessage());
}

Type Checker::commentedType(const ExprNode& node) {
  const Type type = report_.commentedType(node);
  return type && !type.contains(TypeKind::Hole) && !checkWrittenType(type, module_) ? type : Type();
}

Type Checker::recover(const ExprNode& node, Type guess) {
  for (const Expr& child : node.children()) unifier_.excuse(typeOf(child));
  const Type commented = commentedType(node);
  return commented ? commented : guess ? guess : Type::unknown();
}

Diagnostic* Checker::expect(Mention mention, Type wanted, std::string_view subject, std::string_view demand) {
  const Type found = typeOf(mention.node());
  if (!unifier_.unify(wanted, found)) return &reportMismatch(mention, wanted, subject, demand, "");
  const std::optional<std::string> reason = findContradiction(wanted, found);
  return reason ? &reportMismatch(mention, wanted, subject, demand, *reason) : nullptr;
}

Diagnostic& Checker::reportMismatch(Mention mention, Type wanted, std::string_view subject,
                                    std::string_view demand, std::string_view reason) {
  const Type found = typeOf(mention.node());
  unifier_.excuse(found);
  unifier_.excuse(wanted);
  mention = mention.result();
  Diagnostic& diagnostic = report_.mismatch(report_.rangeOf(mention), subject, unifier_.resolve(found),
                                            demand, unifier_.resolve(wanted));
  if (!reason.empty()) diagnostic.help = reason;
  report_.addOrigin(diagnostic, mention.node(), diagnostic.code == faultCode(Fault::DtypeMismatch));
  return diagnostic;
}

}  // namespace baton
