#include "core/types/origins.h"

#include "core/ir/traverse.h"

namespace baton {
namespace {

constexpr int kMostSteps = 1000;

}  // namespace

const ExprNode* Origins::valueOf(const Var& var) {
  if (!letValues_) {
    letValues_.emplace();
    for (const GlobalDef& global : module_.globals()) {
      for (const ExprNode* node : postOrder(global.function)) {
        if (const Let* let = node->tryAs<Let>()) (*letValues_)[&let->var()] = let->value().get();
      }
    }
  }
  return letValues_->get(&var);
}

const ExprNode* Origins::sourceOf(const ExprNode& node) {
  if (const Var* var = node.tryAs<Var>()) return var->annotation ? nullptr : valueOf(*var);
  const Projection* projection = node.tryAs<Projection>();
  const ExprNode& maker = projection ? *projection->tuple() : node;
  if (projection && maker.is<Tuple>() && projection->index < std::ssize(maker.children()))
    return maker.children()[projection->index].get();
  const bool isKnownCall = maker.is<Call>() && !maker.as<Call>().op->unknown;
  return isKnownCall && !maker.children().empty() ? maker.children().front().get() : nullptr;
}

const ExprNode* Origins::stepBack(const ExprNode& node, bool ofDtype) {
  const ExprNode* source = node.type().isTensor() ? sourceOf(node) : nullptr;
  if (!source || !source->type().isTensor()) return nullptr;
  const bool same =
      ofDtype ? node.type().dtype() == source->type().dtype() : node.type().shape() == source->type().shape();
  return same ? source : nullptr;
}

const ExprNode& Origins::find(const ExprNode& value, bool ofDtype) {
  const ExprNode* origin = &value;
  for (int step = 0; step < kMostSteps; ++step) {
    const ExprNode* source = stepBack(*origin, ofDtype);
    if (!source) break;
    origin = source;
  }
  return *origin;
}

bool Origins::takesDtypeFrom(const ExprNode& value, const PointerSet& nodes) {
  const ExprNode* node = nodes.size() > 0 ? &value : nullptr;
  for (int step = 0; node && step < kMostSteps; ++step, node = stepBack(*node, true)) {
    if (nodes.contains(node)) return true;
  }
  return false;
}

}  // namespace baton
