#include "core/ops/nn/layout.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"
#include "core/passes/transforms/transpose_sinker.h"
#include "core/support/split.h"

namespace baton::passes {
namespace {

bool takesLayout(const OpDef& op) { return op.findAttr(layoutAttribute(op)) != nullptr; }

enum class Channels : uint8_t { First, Last };

DesiredLayouts forConvolutionsAndPools(Channels channels, const std::string& kernel) {
  DesiredLayouts layouts;
  for (const OpDef* op : OperatorSet::builtin().all()) {
    const bool pools = op->name.find("_pool") != std::string_view::npos && op->name.ends_with('d') &&
                       !op->name.ends_with("_grad");
    if (!pools && !isConvolution(*op) && !isTransposedConvolution(*op)) continue;
    const std::string spatial = op->findAttr(layoutAttribute(*op))->fallback->text().substr(2);
    layouts[std::string(op->name)] = {channels == Channels::Last ? "N" + spatial + "C" : "NC" + spatial,
                                      kernel};
  }
  return layouts;
}

DesiredLayouts parseLayouts(const std::string& text) {
  if (text == "NHWC") return forConvolutionsAndPools(Channels::Last, "default");
  if (text == "NCHW") return forConvolutionsAndPools(Channels::First, "default");
  DesiredLayouts layouts;
  for (const std::string& entry : splitText(text, ',')) {
    const std::vector<std::string> sides = splitText(entry, '=');
    const std::vector<std::string> names = splitText(sides.size() == 2 ? sides[1] : "", ':');
    if (names.empty() || names.size() > 2)
      throw Error("`{}` is not a desired layout; write one such as `nn.conv2d=NHWC:HWIO`", entry);
    layouts[sides[0]] = {names[0], names.size() == 2 ? names[1] : "default"};
  }
  return layouts;
}

/// A grouped weight may have an axis `G` besides the usual ones.
bool suitsWeight(const OpDef& op, const std::string& text) {
  const std::optional<Layout> layout = Layout::parse(text);
  const AttrSpec* spec = op.findAttr("kernel_layout");
  if (!layout || !spec) return layout.has_value();
  const std::string& usual = spec->fallback->text();
  return layout->hasLetters(usual) || layout->hasLetters("G" + usual);
}

/// Whether an argument besides the data and a plain weight depends on the layout, and would have to move too.
bool hasOtherLaidOutArguments(const OpDef& op) {
  return isOneOf(op.name, {"nn.deformable_conv2d", "nn.correlation", "nn.conv2d_backward_weight",
                           "nn.sparse_conv2d"}) ||
         op.name.ends_with("_grad") || op.name.ends_with("_without_weight_transform");
}

void requireValid(const DesiredLayouts& layouts) {
  for (const auto& [name, desired] : layouts) {
    const OpDef* op = OperatorSet::builtin().find(name);
    if (!op || !takesLayout(*op))
      throw Error("ConvertLayout: `{}` is not an operator that has a layout", name);
    const std::optional<Layout> data = Layout::parse(desired.data);
    const std::optional<AttrValue>& usual = op->findAttr(layoutAttribute(*op))->fallback;
    if (!data || (usual && !data->hasLetters(usual->text())))
      throw Error("ConvertLayout: `{}` is not a layout for the data of `{}`", desired.data, name);
    if (!desired.kernel.empty() && desired.kernel != "default" && !suitsWeight(*op, desired.kernel))
      throw Error("ConvertLayout: `{}` is not a layout for the weight of `{}`", desired.kernel, name);
  }
}

std::string kernelLayoutFor(const Call& call, const DesiredLayout& desired) {
  const std::string& current = call.read().text("kernel_layout");
  if (desired.kernel != "default") return desired.kernel.empty() ? current : desired.kernel;
  const std::string& usual = call.op->findAttr("kernel_layout")->fallback->text();
  if (current.size() != usual.size() || usual.find('O') == std::string::npos) return current;
  if (desired.data.back() != 'C') return usual;
  const bool isDepthwise =
      call.read().integer("groups") > 1 && call.arg(1)->type().shape()[current.find('I')] == 1;
  return usual.substr(2) + (isDepthwise || isTransposedConvolution(*call.op) ? "OI" : "IO");
}

/// The transpose from one layout to another; nothing if one is blocked.
std::optional<Shape> orderBetween(const std::string& from, const std::string& to) {
  const std::optional<Layout> source = Layout::parse(from), target = Layout::parse(to);
  if (!source || !target || source->isBlocked() || target->isBlocked() || !source->hasLetters(to))
    return std::nullopt;
  Shape order;
  for (const char letter : to) order.push_back(source->find(letter));
  return order;
}

class LayoutConverter {
 public:
  LayoutConverter(const DesiredLayouts& layouts, const GraphRewriter& rewriter)
      : layouts_(layouts), rewriter_(rewriter), sinker_(rewriter) {}

  Expr step(const Expr& node) {
    if (Expr field = pickedField(node)) return field;
    const Call* call = asPlainCall(node);
    if (!call) return {};
    const auto desired = layouts_.find(std::string(call->op->name));
    return desired == layouts_.end() ? sinker_.sink(*call) : convert(*call, desired->second);
  }

 private:
  Expr convert(const Call& call, const DesiredLayout& desired) {
    const std::string_view attr = layoutAttribute(*call.op);
    const std::string& current = call.read().text(attr);
    const bool hasKernel = call.op->findAttr("kernel_layout") != nullptr;
    if (hasOtherLaidOutArguments(*call.op)) return {};
    const std::string kernel = hasKernel ? kernelLayoutFor(call, desired) : "";
    if (current == desired.data && (!hasKernel || kernel == call.read().text("kernel_layout"))) return {};

    Exprs args = argsOf(call);
    Attrs changes{{attr, desired.data}};
    args[0] = relaid(args[0], current, desired.data);
    if (call.attrs.find("out_layout")) changes = changes.with("out_layout", "");
    if (hasKernel) {
      args[1] = relaid(args[1], call.read().text("kernel_layout"), kernel);
      changes = changes.with("kernel_layout", kernel);
    }
    const Expr converted = remake(call, std::move(args), changes);
    if (const std::optional<Shape> order = orderBetween(resultLayout(call), desired.data))
      return sinker_.movedBack(converted, *order);
    return rewriter_.tryAdopt(relaid(converted, desired.data, resultLayout(call)));
  }

  Expr relaid(const Expr& value, const std::string& from, const std::string& to) {
    if (from == to) return value;
    if (const std::optional<Shape> order = orderBetween(from, to)) return sinker_.moved(value, *order);
    return makeCall("layout_transform", {value}, {{"src_layout", from}, {"dst_layout", to}});
  }

  const DesiredLayouts& layouts_;
  const GraphRewriter& rewriter_;
  TransposeSinker sinker_;
};

}  // namespace

DesiredLayouts channelsLast(const std::string& kernel) {
  return forConvolutionsAndPools(Channels::Last, kernel);
}

Pass convertLayout(DesiredLayouts layouts) {
  requireValid(layouts);
  auto body = [given = std::move(layouts)](const Function& function, const Module& module,
                                           PassContext& context) {
    const DesiredLayouts desired =
        given.empty() ? parseLayouts(context.option("relay.ConvertLayout.layouts").text()) : given;
    requireValid(desired);
    GraphRewriter rewriter(&module);
    LayoutConverter converter(desired, rewriter);
    return rewriter.run(&function, [&](const Expr& node) { return converter.step(node); });
  };
  return graphPass({"ConvertLayout",
                    3,
                    {},
                    "Changes the layout of convolutions and poolings, and carries it through the graph."},
                   body);
}

}  // namespace baton::passes
