#include <algorithm>

#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/constant_folder.h"

namespace baton::passes {
namespace {

/// The attributes that a `dyn.` operator takes as its last arguments instead.
const std::map<std::string_view, std::vector<std::string_view>> kMovedAttributes = {
    {"broadcast_to", {"shape"}},
    {"expand_dims", {"axis"}},
    {"full", {"shape"}},
    {"image.resize2d", {"size", "roi"}},
    {"nn.upsampling", {"scale_h", "scale_w"}},
    {"nn.upsampling3d", {"scale_d", "scale_h", "scale_w"}},
    {"one_hot", {"depth"}},
    {"ones", {"shape"}},
    {"reshape", {"newshape"}},
    {"sparse_to_dense", {"output_shape"}},
    {"squeeze", {"axis"}},
    {"strided_slice", {"begin", "end", "strides"}},
    {"tile", {"reps"}},
    {"topk", {"k"}},
    {"zeros", {"shape"}},
};

bool isDynamicCall(const ExprNode* node) {
  return node->is<Call>() && node->as<Call>().op->name.starts_with("dyn.");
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

Expr staticForm(const Call& call) {
  const std::string_view name = call.op->name.substr(std::string_view("dyn.").size());
  const auto moved = kMovedAttributes.find(name);
  if (moved == kMovedAttributes.end() && name != "nn.pad") return {};
  Exprs args = argsOf(call);
  std::vector<std::string_view> names{"pad_width"};
  if (name == "nn.pad") {
    std::swap(args[1], args[2]);
  } else {
    names = moved->second;
  }
  // The two forms fill in missing bounds differently.
  if (name == "strided_slice" && (args[1]->type().shape() != args[2]->type().shape() ||
                                  args[1]->type().shape() != args[3]->type().shape()))
    return {};
  const OpDef& target = op(name);
  Attrs attrs;
  for (const Attr& attr : call.attrs) {
    if (target.findAttr(attr.name.str()) && attr.name != "axes") attrs = attrs.with(attr.name, attr.value);
  }
  for (auto attr = names.rbegin(); attr != names.rend(); ++attr, args.pop_back()) {
    const Tensor* value = constantValue(args.back());
    const std::optional<AttrValue> written =
        value ? asAttribute(*value, target.findAttr(*attr)->kind) : std::nullopt;
    if (!written) return {};
    attrs = attrs.with(*attr, *written);
  }
  return makeCall(target, std::move(args), std::move(attrs));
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
    const Expr made = isDynamicCall(node.get()) && asPlainCall(node) ? staticForm(node->as<Call>()) : Expr();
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
