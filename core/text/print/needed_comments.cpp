#include "core/text/print/needed_comments.h"

#include <algorithm>

#include "core/ir/source_info.h"
#include "core/ops/dialect_operators.h"
#include "core/types/relation.h"

namespace baton {
namespace {

bool holdsOpaque(const AttrValue& value) {
  return value.kind() == AttrValue::Kind::Opaque ||
         std::any_of(value.items().begin(), value.items().end(), holdsOpaque);
}

bool lacksValue(const Constant& constant, bool withMetadata) {
  const Type type = constant.data->type();
  return !(withMetadata || (type.isTensor() && type.rank() == 0)) || !constant.data->hasValue();
}

bool isForeignGlobal(const Expr& expr, const Module& module) {
  if (!expr->is<Global>()) return false;
  const BaseFunction* function = module.find(expr->as<Global>().name);
  return !function || function->is<OpaqueFunc>();
}

bool hasForeignForm(const Call& call, const Module& module) {
  if (isExpanded(*call.op)) return module.source && module.source->commentedType(call);
  return call.op->unknown || !call.op->relate ||
         std::any_of(call.attrs.begin(), call.attrs.end(), [&](const Attr& attr) {
           return !call.op->findAttr(attr.name.str()) || holdsOpaque(attr.value);
         });
}

/// What the relation makes of a call that has a comment; nothing for any other, which it must have typed.
std::optional<RelationOutcome> relateCommented(const Call& call, const Module& module) {
  if (!module.source || !call.type() || !call.op->relate || call.args().size() != call.op->args.size())
    return std::nullopt;
  std::vector<Type> types;
  for (const Expr& arg : call.args()) types.push_back(arg->type());
  const RelationQuery query{*call.op, call.attrs, types, call.args()};
  const auto isKnown = [](Type type) { return type && !type.contains(TypeKind::Unknown); };
  if (!std::all_of(types.begin(), types.end(), isKnown)) return RelationOutcome();
  if (rememberedResult(query) || !module.source->commentedType(call)) return std::nullopt;
  return runRelation(query);
}

}  // namespace

PointerSet nodesNeedingTypes(std::span<const ExprNode* const> nodes, const Module& module,
                             bool withMetadata) {
  PointerSet needed;
  const auto isForeign = [&](const Expr& child) { return isForeignGlobal(child, module); };
  for (const ExprNode* node : nodes) {
    if (node->is<Constant>() && lacksValue(node->as<Constant>(), withMetadata)) needed.insert(node);
    const Call* call = node->tryAs<Call>();
    if (!call && !node->is<Apply>()) continue;
    if (std::any_of(node->children().begin(), node->children().end(), isForeign) ||
        (call && hasForeignForm(*call, module))) {
      needed.insert(node);
    } else if (const auto outcome = call ? relateCommented(*call, module) : std::nullopt;
               outcome && !outcome->result) {
      needed.insert(node);
      // A meaningless call that TVM let pass is accepted only while its arguments match their comments too.
      for (const Expr& arg : outcome->error ? call->args() : std::span<const Expr>())
        needed.insert(arg.get());
    }
  }
  return needed;
}

}  // namespace baton
