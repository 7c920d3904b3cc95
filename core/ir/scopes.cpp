#include "core/ir/scopes.h"

#include "core/ir/traverse.h"

namespace baton {
namespace {

const EvalScope* ancestorAt(const EvalScope* scope, uint32_t depth) {
  while (scope->depth > depth) scope = scope->skip->depth >= depth ? scope->skip : scope->parent;
  return scope;
}

const EvalScope* commonScope(const EvalScope* a, const EvalScope* b) {
  a = ancestorAt(a, b->depth);
  b = ancestorAt(b, a->depth);
  while (a != b) {
    const bool far = a->skip != b->skip;
    a = far ? a->skip : a->parent;
    b = far ? b->skip : b->parent;
  }
  return a;
}

}  // namespace

bool opensScope(const ExprNode& parent, size_t position) {
  if (parent.is<Function>()) return !isBinder(parent, position);
  return (parent.is<If>() || parent.is<Match>()) && position > 0 && !isBinder(parent, position);
}

const Let* bindingAfter(std::span<const EvalStep> steps, size_t position) {
  if (position + 1 >= steps.size() || !steps[position + 1].binds) return nullptr;
  const Let& let = steps[position + 1].node->as<Let>();
  return let.value().get() == steps[position].node ? &let : nullptr;
}

bool EvalScope::encloses(const EvalScope& inner) const { return ancestorAt(&inner, depth) == this; }

Scopes::Scopes(Expr root) : root_(std::move(root)) {
  EvalScope& top = scopes_.emplace_back();
  top.function = top.skip = &top;
  top.result = root_.get();
  main_ = places_[root_.get()].usedIn = &top;
  const std::vector<const ExprNode*> nodes = postOrder(root_);
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (!isAtom(**node)) placeChildren(**node, scopeOf(**node));
  }
  orderSteps();
}

void Scopes::placeChildren(const ExprNode& node, const EvalScope& scope) {
  // Backwards, since the scope of a parameter or a pattern's variable is opened by a later child.
  const EvalScope* current = &scope;
  for (size_t i = node.children().size(); i-- > 0;) {
    const ExprNode* child = node.children()[i].get();
    if (isBinder(node, i)) {
      places_[child].boundIn = current;
      continue;
    }
    current = opensScope(node, i) ? &open(node, i, scope) : &scope;
    if (&node == root_.get() && node.is<Function>()) main_ = current;
    if (!child->is<Var>() && (isAtom(*child) || (current == main_ && !child->isShared()))) continue;
    const EvalScope*& place = places_[child].usedIn;
    place = place ? commonScope(place, current) : current;
  }
}

const EvalScope& Scopes::open(const ExprNode& owner, size_t position, const EvalScope& parent) {
  EvalScope& scope = scopes_.emplace_back();
  scope.owner = &owner;
  scope.position = position;
  scope.parent = &parent;
  scope.function = owner.is<Function>() ? &scope : parent.function;
  scope.depth = parent.depth + 1;
  scope.result = owner.children()[position].get();
  const EvalScope* far = parent.skip;
  scope.skip = parent.depth - far->depth == far->depth - far->skip->depth ? far->skip : &parent;
  opened_[&owner.children()[position]] = &scope;
  return scope;
}

void Scopes::orderSteps() {
  struct Frame {
    const ExprNode* node;
    size_t next = 0;
  };
  const auto record = [&](EvalStep step) {
    steps_.push_back(step);
    const_cast<EvalScope&>(scopeOf(*step.node)).steps.push_back(step);
  };
  if (isAtom(*root_)) return;
  PointerSet seen;
  std::vector<Frame> stack{{root_.get()}};
  while (!stack.empty()) {
    const ExprNode* node = stack.back().node;
    const size_t position = stack.back().next++;
    if (position == node->children().size()) {
      record({node});
      stack.pop_back();
      continue;
    }
    if (node->is<Let>() && position == 2) record({.node = node, .binds = true});
    const ExprNode* child = node->children()[position].get();
    if (!isAtom(*child) && (!child->isShared() || seen.insert(child))) stack.push_back({child});
  }
}

const EvalScope& Scopes::inner(const ExprNode& owner, size_t position) const {
  const EvalScope* scope = opened_.get(&owner.children()[position]);
  BATON_CHECK(scope, "the child opens a scope of this expression");
  return *scope;
}

const EvalScope& Scopes::scopeOf(const ExprNode& node) const {
  if (isAtom(node) && !node.is<Var>()) return outermost();
  const Place* place = places_.find(&node);
  if (node.is<Var>()) return place && place->boundIn ? *place->boundIn : outermost();
  return place && place->usedIn ? *place->usedIn : *main_;
}

std::vector<const ExprNode*> Scopes::captures(const Function& function) const {
  const EvalScope& body = bodyOf(function);
  const auto isInside = [&](const ExprNode& node) { return body.encloses(scopeOf(node)); };
  std::vector<const ExprNode*> nodes = postOrder(function.body(), isInside);
  std::erase_if(nodes,
                [&](const ExprNode* node) { return (isAtom(*node) && !node->is<Var>()) || isInside(*node); });
  return nodes;
}

}  // namespace baton
