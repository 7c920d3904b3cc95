#include "core/analysis/quantization.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/channels.h"
#include "core/support/strings.h"

namespace baton {
namespace {

constexpr int kResult = -1;

/// Positions among a call's arguments.
struct PortLayout {
  int tensor;
  int scale;
  int zeroPoint;
  std::string_view axisAttr = "axis";
};

bool isProduct(const OpDef& op) {
  return isOneOf(op.name, {"qnn.conv2d", "qnn.conv2d_transpose", "qnn.dense", "qnn.contrib_dense_pack",
                           "qnn.batch_matmul"});
}

std::vector<PortLayout> layoutOf(const Call& call) {
  if (!isQuantizedOperator(*call.op)) return {};
  if (call.op->name == "qnn.quantize") return {{kResult, 1, 2}};
  if (call.op->name == "qnn.dequantize") return {{0, 1, 2}};
  // Products take both zero points first, whatever TVM calls those arguments.
  if (isProduct(*call.op)) return {{0, 4, 2}, {1, 5, 3}};
  if (call.args().size() == 8) return {{0, 2, 3, "lhs_axis"}, {1, 4, 5, "rhs_axis"}, {kResult, 6, 7}};
  if (call.args().size() == 5) return {{0, 1, 2}, {kResult, 3, 4}};
  return {};
}

int axisOf(const Call& call, const PortLayout& port, int rank) {
  if (isProduct(*call.op)) return port.tensor == 1 ? weightOutputAxis(call).value_or(0) : 0;
  return rank > 1 && call.op->findAttr(port.axisAttr) ? wrapAxis(call.read().integer(port.axisAttr), rank)
                                                      : 0;
}

/// Whether each element of the result is the element at the same place of the first argument, or a bound or a
/// bias in the same encoding has been applied to it.
bool keepsEncodingInPlace(const OpDef& op) {
  return op.identity || isOneOf(op.name, {"nn.relu", "clip", "cast", "copy", "nn.bias_add"});
}

/// Whether the result's elements are picked from the first argument's, or are averages of them.
bool movesEncodedValues(const Call& call) {
  const std::string_view name = call.op->name;
  const bool pools =
      name.starts_with("nn.") && name.find("_pool") != std::string_view::npos && call.args().size() == 1;
  return call.op->view || pools || name.starts_with("image.resize") || name.starts_with("nn.upsampling") ||
         isOneOf(name, {"transpose",
                        "layout_transform",
                        "strided_slice",
                        "dyn.strided_slice",
                        "slice_like",
                        "split",
                        "nn.pad",
                        "nn.mirror_pad",
                        "nn.depth_to_space",
                        "nn.space_to_depth",
                        "nn.batch_to_space_nd",
                        "nn.space_to_batch_nd",
                        "take",
                        "gather",
                        "gather_nd",
                        "tile",
                        "repeat",
                        "reverse",
                        "broadcast_to",
                        "max",
                        "min",
                        "mean"});
}

std::optional<EncodingMismatch> firstDifference(const std::vector<double>& made,
                                                const std::vector<double>& read, double tolerance) {
  if (made.empty() || read.empty()) return std::nullopt;
  const size_t count = std::max(made.size(), read.size());
  for (size_t channel = 0; channel < count; ++channel) {
    const double a = made[channel % made.size()], b = read[channel % read.size()];
    if (std::abs(a - b) > tolerance * std::max(std::abs(a), std::abs(b)))
      return EncodingMismatch{
          .made = a, .read = b, .channel = count > 1 ? std::optional(channel) : std::nullopt};
  }
  return std::nullopt;
}

}  // namespace

std::string EncodingMismatch::describe(double number) const {
  return strFormat("{} {:.6g}{}", inScale ? "scale" : "zero point", number,
                   channel ? strFormat(" in channel {}", *channel) : "");
}

std::optional<EncodingMismatch> findMismatch(const Encoding& made, const Encoding& read) {
  // A number printed with six digits is off by up to 5e-6, and a product's scale is compared through three.
  constexpr double kScaleTolerance = 2e-5;
  std::optional<EncodingMismatch> mismatch = firstDifference(made.scales, read.scales, kScaleTolerance);
  if (!mismatch) return firstDifference(made.zeros, read.zeros, 0);
  mismatch->inScale = true;
  return mismatch;
}

bool isQuantizedOperator(const OpDef& op) {
  return op.name.starts_with("qnn.") && !op.name.starts_with("qnn.simulated") && !op.unknown;
}

std::vector<QuantizedPort> portsOf(const Call& call, const GraphIndex& graph) {
  std::vector<QuantizedPort> ports;
  for (const PortLayout& port : layoutOf(call)) {
    const Expr tensor = port.tensor == kResult ? Expr() : call.arg(port.tensor);
    const Type type = tensor ? tensor->type() : call.type();
    if (type.isTensor()) {
      ports.push_back({&call, tensor, call.arg(port.scale), call.arg(port.zeroPoint), type.dtype(),
                       axisOf(call, port, type.rank())});
      continue;
    }
    // `qnn.concatenate` takes three tuples of the same length.
    const auto tensors = graph.fieldsOf(*tensor), scales = graph.fieldsOf(*call.arg(port.scale)),
               zeroPoints = graph.fieldsOf(*call.arg(port.zeroPoint));
    for (size_t i = 0; i < std::min({tensors.size(), scales.size(), zeroPoints.size()}); ++i)
      ports.push_back({&call, tensors[i], scales[i], zeroPoints[i], tensors[i]->type().dtype()});
  }
  return ports;
}

EncodingTracer::EncodingTracer(const Module& module, const GraphIndex& graph,
                               std::function<bool(const Call&)> isSound)
    : module_(module), graph_(graph), isSound_(std::move(isSound)) {
  for (const ExprNode* node : graph.ofKind(ExprKind::Apply)) {
    const Function* function = calleeOf(node->as<Apply>());
    if (!function) continue;
    callsOf_[function].push_back(&node->as<Apply>());
    if (callsOf_[function].size() > 1) continue;
    for (size_t i = 0; i < function->params().size(); ++i) parameters_[&function->param(i)] = {function, i};
  }
}

const Function* EncodingTracer::calleeOf(const Apply& apply) const {
  const ExprNode& callee = graph_.valueOf(*apply.callee());
  const Function* function =
      callee.is<Global>() ? module_.findFunction(callee.as<Global>().name) : callee.tryAs<Function>();
  return function && !isForeignFunction(*function) && function->params().size() == apply.args().size()
             ? function
             : nullptr;
}

EncodingTracer::Trace EncodingTracer::resultOf(const Apply& apply, std::optional<int64_t> field, int depth) {
  constexpr int kMostCallDepth = 32;
  const Function* function = calleeOf(apply);
  if (!function || depth > kMostCallDepth) return {};
  const std::span<const Expr> fields = graph_.fieldsOf(*function->body());
  if (field && *field >= std::ssize(fields)) return {};
  const Trace inside = traceOf(field ? *fields[*field] : *function->body(), depth + 1);
  const Parameter parameter = parameters_.get(inside.source);
  if (parameter.function != function) return inside.then({.source = inside.source, .entersCall = true});
  return {apply.args()[parameter.position].get(), inside.movesChannels};
}

EncodingTracer::Trace EncodingTracer::operandOf(const Call& call) const {
  if (call.args().empty() || !isSound_(call)) return {};
  const Type result = call.op->name == "split" ? call.arg(0)->type() : call.type();
  if (!result.isTensor() || !result.dtype().isInteger()) return {};
  const auto operand = [&](size_t arg) {
    return Trace{.source = call.arg(arg).get(),
                 .movesChannels = call.arg(arg)->type().rank() != result.rank()};
  };
  if (keepsEncodingInPlace(*call.op)) return operand(0);
  if (movesEncodedValues(call)) return {.source = call.arg(0).get(), .movesChannels = true};
  const bool bounds = isOneOf(call.op->name, {"maximum", "minimum"});
  if (!bounds && call.op->name != "add") return {};
  for (const size_t side : {0, 1}) {
    // What is added to a product's sums is a bias. Any other sum may be a change of the zero point.
    const Call* before = graph_.valueOf(*call.arg(side)).tryAs<Call>();
    if (bounds ? graph_.valueOf(*call.arg(1 - side)).is<Constant>() : before && isProduct(*before->op))
      return operand(side);
  }
  return {};
}

EncodingTracer::Trace EncodingTracer::stepBack(const ExprNode& node, int depth) {
  if (const Call* call = node.tryAs<Call>()) return operandOf(*call);
  if (const Apply* apply = node.tryAs<Apply>()) return resultOf(*apply, std::nullopt, depth);
  const Projection* projection = node.tryAs<Projection>();
  if (!projection) return {};
  const ExprNode& tuple = graph_.valueOf(*projection->tuple());
  if (tuple.is<Apply>()) return resultOf(tuple.as<Apply>(), projection->index, depth);
  if (const Call* split = asCallOf(&tuple, "split")) return operandOf(*split);
  const std::span<const Expr> fields = graph_.fieldsOf(tuple);
  return {projection->index < std::ssize(fields) ? fields[projection->index].get() : nullptr};
}

EncodingTracer::Trace EncodingTracer::traceOf(const ExprNode& value, int depth) {
  std::vector<std::pair<const ExprNode*, Trace>> steps;
  const ExprNode* node = &graph_.valueOf(value);
  // A node stands for itself while it is being traced, which ends the search in a recursive function.
  while (!traces_.contains(node)) {
    traces_[node] = {node};
    const Trace step = stepBack(*node, depth);
    if (!step.source) break;
    steps.emplace_back(node, step);
    node = &graph_.valueOf(*step.source);
  }
  Trace trace = traces_.get(node);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step)
    traces_[step->first] = trace = step->second.then(trace);
  return trace;
}

/// The values that meet at the end of a trace, if there are several.
Exprs EncodingTracer::branchesOf(const Trace& trace) const {
  constexpr size_t kMostCalls = 64;
  if (const Parameter parameter = parameters_.get(trace.source); parameter.function) {
    Exprs args;
    for (const Apply* call : *callsOf_.find(parameter.function)) {
      if (args.size() == kMostCalls) break;
      args.push_back(call->args()[parameter.position]);
    }
    return args;
  }
  // From within a function, the branches would lead to all its calls rather than to the one that was entered.
  const Call* call = trace.source->tryAs<Call>();
  if (!call || trace.entersCall || !isSound_(*call) || !call->type().dtype().isInteger()) return {};
  std::span<const Expr> operands;
  if (isOneOf(call->op->name, {"maximum", "minimum"})) operands = call->args();
  if (isOneOf(call->op->name, {"concatenate", "stack"})) operands = graph_.fieldsOf(*call->arg(0));
  if (call->op->name == "where") operands = call->args().subspan(1);
  return {operands.begin(), operands.end()};
}

std::vector<double> EncodingTracer::numbersIn(const Expr& value) const {
  const Expr known = &graph_.valueOf(*value);
  if (const std::optional<double> number = uniformValue(known)) return {*number};
  const Tensor* numbers = constantValue(known);
  return numbers && numbers->dtype().isComputable() ? numbers->reals() : std::vector<double>();
}

/// A product computes nothing with its scales, and one of plain integers gives 1 for both.
bool EncodingTracer::isUnscaledProduct(const Call& call) const {
  const auto isOne = [&](size_t arg) { return uniformValue(&graph_.valueOf(*call.arg(arg))) == 1; };
  return isProduct(*call.op) && isOne(4) && isOne(5);
}

Encoding EncodingTracer::encodingOf(const QuantizedPort& port) const {
  return {isUnscaledProduct(*port.call) ? std::vector<double>() : numbersIn(port.scale),
          numbersIn(port.zeroPoint), port.axis};
}

std::optional<Encoding> EncodingTracer::encodingMadeBy(const ExprNode& source) const {
  const Call* call = source.tryAs<Call>();
  const std::vector<QuantizedPort> ports =
      call && isSound_(*call) ? portsOf(*call, graph_) : std::vector<QuantizedPort>();
  if (ports.empty()) return std::nullopt;
  if (!ports.back().tensor) return encodingOf(ports.back());
  if (!isProduct(*call->op) || isUnscaledProduct(*call)) return std::nullopt;
  const std::vector<double> dataScale = numbersIn(ports[0].scale);
  const std::optional<int> axis = resultChannelAxis(*call);
  Encoding sums{numbersIn(ports[1].scale), {0}, axis.value_or(0)};
  if (dataScale.size() != 1 || (sums.isPerAxis() && !axis)) sums.scales.clear();
  for (double& scale : sums.scales) scale *= dataScale[0];
  return sums;
}

std::vector<EncodingTracer::Origin> EncodingTracer::originsOf(const ExprNode& value) {
  constexpr size_t kMostTraces = 64;
  std::vector<Trace> traces{traceOf(value, 0)};
  std::vector<Origin> origins;
  for (size_t i = 0; i < traces.size(); ++i) {
    const Trace trace = traces[i];
    const Exprs branches = branchesOf(trace);
    for (const Expr& branch : branches) {
      if (traces.size() == kMostTraces) break;
      Trace further = trace.then(traceOf(*branch, 0));
      further.movesChannels |= branch->type() != trace.source->type();
      const auto isSame = [&](const Trace& other) { return other.source == further.source; };
      if (std::none_of(traces.begin(), traces.end(), isSame)) traces.push_back(further);
    }
    if (!branches.empty()) continue;
    std::optional<Encoding> encoding = encodingMadeBy(*trace.source);
    if (encoding && trace.movesChannels) {
      if (encoding->scales.size() > 1) encoding->scales.clear();
      if (encoding->zeros.size() > 1) encoding->zeros.clear();
    }
    origins.push_back({trace.source, std::move(encoding)});
  }
  return origins;
}

}  // namespace baton
