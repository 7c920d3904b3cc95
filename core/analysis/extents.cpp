#include "core/analysis/extents.h"

#include <algorithm>

#include "core/ir/traverse.h"

namespace baton {
namespace {

bool hasOpenExtent(const ExprNode* node) { return node->is<Call>() && !node->type().isStatic(); }

bool mayHoldExtents(Type type) {
  return type.isTensor() && !type.dtype().isFloat() &&
         elementCount(type.shape()).value_or(INT64_MAX) <= kMaxFollowedElements;
}

void appendShapes(const Facts& facts, std::vector<Index>& shapes) {
  for (const Facts& field : facts.fields) appendShapes(field, shapes);
  if (!facts.isTuple) shapes.push_back(facts.info.shape);
}

}  // namespace

EqualExtents::EqualExtents(const Expr& function) {
  const std::vector<const ExprNode*> nodes = postOrder(function);
  if (std::none_of(nodes.begin(), nodes.end(), hasOpenExtent)) return;
  const auto isUnfused = [](const ExprNode& node) {
    return !node.is<Function>() || !node.as<Function>().attrs.isSet("Primitive");
  };
  const std::function<void(const Expr&)> visit = [&](const Expr& root) {
    for (const ExprNode* node : postOrder(root, isUnfused)) {
      if (!node->type() || (node->is<Var>() && facts_.contains(node))) continue;
      const Function* fused = node->is<Apply>() ? node->as<Apply>().callee()->tryAs<Function>() : nullptr;
      Facts facts;
      if (fused && !isUnfused(*fused)) {
        for (size_t i = 0; i < fused->params().size(); ++i) {
          Facts argument = facts_.get(node->as<Apply>().args()[i].get());
          facts_[fused->params()[i].get()] = std::move(argument);
        }
        visit(fused->body());
        facts = facts_.get(fused->body().get());
      } else {
        facts = factsOf(*node);
      }
      facts_[node] = std::move(facts);
    }
  };
  visit(function);
}

std::vector<Index> EqualExtents::of(const ExprNode& node) const {
  std::vector<Index> shapes;
  if (const Facts* facts = facts_.find(&node)) appendShapes(*facts, shapes);
  return shapes;
}

Facts EqualExtents::factsOf(const ExprNode& node) {
  if (const auto* projection = node.tryAs<Projection>()) {
    const Facts* tuple = facts_.find(projection->tuple().get());
    if (tuple && tuple->isTuple) return tuple->fields.at(projection->index);
  }
  if (node.is<Call>() && (!node.type().isStatic() || mayHoldExtents(node.type())))
    return deduced(node.as<Call>());
  Facts facts = declared(node.type());
  for (size_t i = 0; node.is<Tuple>() && i < facts.fields.size(); ++i)
    facts.fields[i] = facts_.get(node.children()[i].get());
  if (node.is<Constant>() && mayHoldExtents(node.type()) && node.as<Constant>().value()) {
    facts.elements = elementsOf(*node.as<Constant>().value());
  }
  return facts;
}

Facts EqualExtents::deduced(const Call& call) {
  std::vector<Facts> args;
  for (const Expr& arg : call.args()) args.push_back(facts_.get(arg.get()));
  if (call.op->identity) return args.at(0);
  if (!call.op->lower && !call.op->view) return declared(call.type());
  try {
    Facts facts = deduce(*call.op, args, call.attrs, simplifier_);
    settle(facts, call.type());
    return facts;
  } catch (const RelationError&) {
    // The call fails if it is ever reached, and its kernel reports that.
  } catch (const RelationPending&) {
  } catch (const ProgramError&) {
  }
  return declared(call.type());
}

Facts EqualExtents::declared(Type type) {
  Facts facts{.isTuple = type.isTuple()};
  if (type.isTensor()) facts.info = TensorInfo::of(type);
  for (size_t i = 0; facts.isTuple && i < type.parts().size(); ++i)
    facts.fields.push_back(declared(type.parts()[i]));
  for (Scalar& extent : facts.info.shape) {
    if (!extent.isUnknown()) continue;
    const Scalar fresh = newExtent(simplifier_);
    extent =
        extent.integer() == kAnyDim ? fresh : symbols_.try_emplace(extent.integer(), fresh).first->second;
  }
  return facts;
}

/// Gives a variable to each extent that the relation left open, and forgets what has grown too large.
void EqualExtents::settle(Facts& facts, Type type) {
  for (size_t i = 0; i < facts.fields.size(); ++i) settle(facts.fields[i], type.parts().at(i));
  for (size_t axis = 0; axis < facts.info.shape.size(); ++axis) {
    Scalar& extent = facts.info.shape[axis];
    if (type.shape().at(axis) >= 0) extent = type.shape()[axis];
    if (!isSimple(extent)) extent = newExtent(simplifier_);
  }
  if (facts.elements && !std::all_of(facts.elements->begin(), facts.elements->end(), isSimple))
    facts.elements.reset();
}

}  // namespace baton
