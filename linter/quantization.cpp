#include "linter/quantization.h"

#include <algorithm>

namespace baton {
namespace {

constexpr int kResult = -1;
constexpr int kMostCallDepth = 32;

/// Positions among a call's arguments.
struct PortLayout {
  int tensor;
  int scale;
  int zeroPoint;
};

bool isProduct(const OpDef& op) {
  return isOneOf(op.name, {"qnn.conv2d", "qnn.conv2d_transpose", "qnn.dense", "qnn.contrib_dense_pack",
                           "qnn.batch_matmul"});
}

bool isQuantizedOperator(const OpDef& op) {
  return op.name.starts_with("qnn.") && !op.name.starts_with("qnn.simulated");
}

std::vector<PortLayout> layoutOf(const Call& call) {
  if (call.op->name == "qnn.quantize") return {{kResult, 1, 2}};
  if (call.op->name == "qnn.dequantize") return {{0, 1, 2}};
  // Products take both zero points first, whatever TVM calls those arguments.
  if (isProduct(*call.op)) return {{0, 4, 2}, {1, 5, 3}};
  if (call.args().size() == 8) return {{0, 2, 3}, {1, 4, 5}, {kResult, 6, 7}};
  if (call.args().size() == 5) return {{0, 1, 2}, {kResult, 3, 4}};
  return {};
}

void addPorts(const Call& call, const GraphIndex& graph, std::vector<QuantizedPort>& ports) {
  for (const PortLayout& port : layoutOf(call)) {
    const Expr tensor = port.tensor == kResult ? Expr() : call.arg(port.tensor);
    const Type type = tensor ? tensor->type() : call.type();
    if (type.isTensor()) {
      ports.push_back({&call, tensor, call.arg(port.scale), call.arg(port.zeroPoint), type.dtype()});
      continue;
    }
    // `qnn.concatenate` takes three tuples of the same length.
    const auto fieldsOf = [&](const Expr& value) {
      return graph.valueOf(*value).is<Tuple>() ? graph.valueOf(*value).children() : std::span<const Expr>();
    };
    const auto tensors = fieldsOf(tensor), scales = fieldsOf(call.arg(port.scale)),
               zeroPoints = fieldsOf(call.arg(port.zeroPoint));
    for (size_t i = 0; i < std::min({tensors.size(), scales.size(), zeroPoints.size()}); ++i)
      ports.push_back({&call, tensors[i], scales[i], zeroPoints[i], tensors[i]->type().dtype()});
  }
}

bool keepsEncoding(const Call& call) {
  const OpDef& op = *call.op;
  if (call.args().empty() || !call.type().isTensor() || !call.type().dtype().isInteger()) return false;
  const bool pools = op.name.starts_with("nn.") && op.name.find("_pool") != std::string_view::npos &&
                     call.args().size() == 1;
  return op.view || op.identity || pools ||
         isOneOf(op.name, {"nn.relu",
                           "clip",
                           "cast",
                           "copy",
                           "transpose",
                           "layout_transform",
                           "strided_slice",
                           "nn.pad",
                           "nn.bias_add",
                           "nn.depth_to_space",
                           "nn.space_to_depth",
                           "nn.upsampling",
                           "image.resize2d",
                           "take",
                           "tile",
                           "repeat",
                           "reverse",
                           "broadcast_to",
                           "max",
                           "min"});
}

}  // namespace

std::vector<QuantizedPort> quantizedPorts(const LintContext& ctx) {
  std::vector<QuantizedPort> ports;
  for (const Call* call : ctx.callsWhere(isQuantizedOperator)) addPorts(*call, ctx.graph, ports);
  return ports;
}

EncodingTracer::EncodingTracer(const LintContext& ctx) : ctx_(ctx) {
  for (const ExprNode* node : ctx.graph.ofKind(ExprKind::Apply)) {
    const Function* function = calleeOf(node->as<Apply>());
    if (!function) continue;
    callsOf_[function].push_back(&node->as<Apply>());
    if (callsOf_[function].size() > 1) continue;
    for (size_t i = 0; i < function->params().size(); ++i) parameters_[&function->param(i)] = {function, i};
  }
}

const Function* EncodingTracer::calleeOf(const Apply& apply) const {
  const ExprNode& callee = ctx_.graph.valueOf(*apply.callee());
  const Function* function = callee.is<Global>() ? ctx_.program.module.findFunction(callee.as<Global>().name)
                                                 : callee.tryAs<Function>();
  return function && !isForeignFunction(*function) && function->params().size() == apply.args().size()
             ? function
             : nullptr;
}

const ExprNode* EncodingTracer::resultOf(const Apply& apply, std::optional<int64_t> field, int depth) {
  const Function* function = calleeOf(apply);
  if (!function || depth > kMostCallDepth) return nullptr;
  const ExprNode* result = &ctx_.graph.valueOf(*function->body());
  if (field && (!result->is<Tuple>() || *field >= std::ssize(result->children()))) return nullptr;
  result = sourceOf(field ? *result->children()[*field] : *result, depth + 1);
  const Parameter parameter = parameters_.get(result);
  return parameter.function == function ? apply.args()[parameter.position].get() : result;
}

const ExprNode* EncodingTracer::stepBack(const ExprNode& node, int depth) {
  if (const Call* call = node.tryAs<Call>()) return keepsEncoding(*call) ? call->arg(0).get() : nullptr;
  if (const Apply* apply = node.tryAs<Apply>()) return resultOf(*apply, std::nullopt, depth);
  const Projection* projection = node.tryAs<Projection>();
  if (!projection) return nullptr;
  const ExprNode& tuple = ctx_.graph.valueOf(*projection->tuple());
  if (tuple.is<Apply>()) return resultOf(tuple.as<Apply>(), projection->index, depth);
  if (const Call* split = ctx_.producer(&tuple, {"split"})) return split->arg(0).get();
  return tuple.is<Tuple>() && projection->index < std::ssize(tuple.children())
             ? tuple.children()[projection->index].get()
             : nullptr;
}

const ExprNode* EncodingTracer::sourceOf(const ExprNode& value, int depth) {
  std::vector<const ExprNode*> path;
  const ExprNode* node = &ctx_.graph.valueOf(value);
  // A node stands for itself while it is being traced, which ends the search in a recursive function.
  while (!sources_.contains(node)) {
    sources_[node] = node;
    path.push_back(node);
    if (const ExprNode* earlier = stepBack(*node, depth)) node = &ctx_.graph.valueOf(*earlier);
  }
  const ExprNode* source = sources_.get(node);
  for (const ExprNode* passed : path) sources_[passed] = source;
  return source;
}

std::optional<double> EncodingTracer::numberIn(const Expr& value) const {
  return uniformValue(&ctx_.graph.valueOf(*value));
}

Encoding EncodingTracer::encodingAt(const ExprNode& source) const {
  const Call* call = source.tryAs<Call>();
  if (!call || !isQuantizedOperator(*call->op) || !ctx_.isSound(*call)) return {&source};
  if (isProduct(*call->op)) {
    const std::optional<double> left = numberIn(call->arg(4)), right = numberIn(call->arg(5));
    return {call, true, left && right ? std::optional(*left * *right) : std::nullopt, 0.0};
  }
  const std::vector<PortLayout> ports = layoutOf(*call);
  if (ports.empty() || ports.back().tensor != kResult) return {&source};
  return {call, true, numberIn(call->arg(ports.back().scale)), numberIn(call->arg(ports.back().zeroPoint))};
}

std::vector<Encoding> EncodingTracer::encodingsOf(const Expr& value) {
  constexpr size_t kMostSources = 64;
  std::vector<const ExprNode*> sources{sourceOf(*value, 0)};
  std::vector<Encoding> encodings;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Parameter parameter = parameters_.get(sources[i]);
    if (!parameter.function) {
      encodings.push_back(encodingAt(*sources[i]));
      continue;
    }
    const std::vector<const Apply*>& calls = *callsOf_.find(parameter.function);
    for (size_t call = 0; call < std::min(calls.size(), kMostSources) && sources.size() < kMostSources;
         ++call) {
      const ExprNode* source = sourceOf(*calls[call]->args()[parameter.position], 0);
      if (std::find(sources.begin(), sources.end(), source) == sources.end()) sources.push_back(source);
    }
  }
  return encodings;
}

}  // namespace baton
