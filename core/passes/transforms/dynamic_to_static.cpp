#include <algorithm>

#include "core/analysis/static_forms.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/constant_folder.h"

namespace baton::passes {
namespace {

bool isDynamicCall(const ExprNode* node) {
  return node->is<Call>() && isDynamicOperator(*node->as<Call>().op);
}

std::optional<AttrValue> asAttribute(const Tensor& value, AttrKind kind) {
  std::vector<AttrValue> items;
  for (int64_t i = 0; i < value.size(); ++i) {
    const bool isReal = kind == AttrKind::Float || kind == AttrKind::Floats;
    items.push_back(isReal ? AttrValue(value.real(i)) : AttrValue(value.integer(i)));
  }
  if (kind == AttrKind::Int || kind == AttrKind::Float)
    return items.size() == 1 ? std::optional(items[0]) : std::nullopt;
  if (kind != AttrKind::IntLists) return AttrValue::list(std::move(items));
  std::vector<AttrValue> pairs;
  for (size_t i = 0; i + 1 < items.size(); i += 2) pairs.push_back(AttrValue::list({items[i], items[i + 1]}));
  return AttrValue::list(std::move(pairs));
}

Expr staticCall(const Call& call) {
  const std::optional<StaticForm> form = staticFormOf(call);
  if (!form) return {};
  Attrs attrs;
  for (const Attr& attr : call.attrs) {
    if (form->op->findAttr(attr.name.str()) && attr.name != "axes") attrs = attrs.with(attr.name, attr.value);
  }
  Exprs args = argsOf(call);
  for (auto moved = form->attributes.rbegin(); moved != form->attributes.rend(); ++moved) {
    const Tensor* value = constantValue(call.arg(moved->arg));
    const std::optional<AttrValue> written =
        value ? asAttribute(*value, form->op->findAttr(moved->name)->kind) : std::nullopt;
    if (!written) return {};
    attrs = attrs.with(moved->name, *written);
    args.erase(args.begin() + moved->arg);
  }
  return makeCall(*form->op, std::move(args), std::move(attrs));
}

Expr makeStatic(const Function& function, const Module& module, PassContext& /*context*/) {
  const std::vector<const ExprNode*> nodes = postOrder(&function);
  if (std::none_of(nodes.begin(), nodes.end(), isDynamicCall)) return &function;
  // Shapes are folded on the way, since each call that becomes static may make the next one's shape known.
  ConstantFolder shapes;
  shapes.maxElements = 64;
  shapes.smallOnly = true;
  GraphRewriter rewriter(&module);
  rewriter.inlinesConstants = true;
  return rewriter.run(&function, [&](const Expr& node) {
    const Expr made = isDynamicCall(node.get()) && asPlainCall(node) ? staticCall(node->as<Call>()) : Expr();
    const Expr call = made ? rewriter.tryAdopt(made) : Expr();
    const Expr folded = shapes.fold(call ? call : node);
    return folded ? folded : call;
  });
}

}  // namespace

Pass dynamicToStatic() {
  return graphPass({"DynamicToStatic",
                    2,
                    {},
                    "Replaces a `dyn.` operator whose shape arguments are known by the static one."},
                   makeStatic);
}

}  // namespace baton::passes
