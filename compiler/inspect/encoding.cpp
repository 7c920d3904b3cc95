#include "compiler/inspect/encoding.h"

#include <algorithm>
#include <cmath>

#include "core/ops/nn/layout.h"

namespace baton {
namespace {

double entry(const std::vector<double>& values, size_t channel) { return values[channel % values.size()]; }

size_t channelCount(const Encoding& a, const Encoding& b) {
  return std::max({a.scales.size(), a.zeros.size(), b.scales.size(), b.zeros.size()});
}

/// `channelCount` if there is none. Printed scales have only six digits.
size_t firstDifference(const Encoding& a, const Encoding& b) {
  constexpr double kSlack = 1e-3;
  size_t channel = 0;
  for (; channel < channelCount(a, b); ++channel) {
    const double x = entry(a.scales, channel), y = entry(b.scales, channel);
    if (std::abs(x - y) > kSlack * std::abs(x) || entry(a.zeros, channel) != entry(b.zeros, channel)) break;
  }
  return channel;
}

/// The values of the argument that the operator's definition gives this name; empty unless it is a constant.
std::vector<double> namedValues(const Call& call, const std::string& name, const ConstantLookup& constant) {
  for (size_t i = 0; i < call.op->args.size(); ++i) {
    const Tensor* value = call.op->args[i].name == name ? constant(call.arg(i)) : nullptr;
    if (value) return value->reals();
  }
  return {};
}

std::optional<Encoding> named(const Call& call, const std::string& prefix, int rank,
                              const ConstantLookup& constant) {
  Encoding encoding{namedValues(call, prefix + "scale", constant),
                    namedValues(call, prefix + "zero_point", constant)};
  if (encoding.scales.empty() || encoding.zeros.empty()) return std::nullopt;
  const std::string attr = call.op->findAttr(prefix + "axis") ? prefix + "axis" : "axis";
  if (encoding.isPerAxis() && call.op->findAttr(attr) && rank > 1)
    encoding.axis = static_cast<int>((call.read().integer(attr) + rank) % rank);
  return encoding;
}

/// A convolution or a matrix product.
std::optional<Encoding> productEncoding(const Call& call, const ConstantLookup& constant) {
  const Tensor *dataScale = constant(call.arg(4)), *weightScales = constant(call.arg(5));
  if (!dataScale || !weightScales || weightScales->size() == 0) return std::nullopt;
  Encoding encoding{weightScales->reals(), {0}, call.type().rank() - 1};
  for (double& scale : encoding.scales) scale *= dataScale->real(0);
  if (!call.op->findAttr("data_layout")) return encoding;
  const std::string& relaid = call.read().text("out_layout");
  const Layout layout =
      Layout::parse(relaid.empty() ? call.read().text("data_layout") : relaid).value_or(Layout());
  encoding.axis = layout.find('C');
  return encoding.isPerAxis() && layout.factor('C') > 1 ? std::nullopt : std::optional(encoding);
}

bool isQuantized(const Call& call) { return call.op->name.starts_with("qnn.") && !call.op->unknown; }

}  // namespace

bool Encoding::agreesWith(const Encoding& other) const {
  return firstDifference(*this, other) == channelCount(*this, other);
}

std::string Encoding::describeAgainst(const Encoding& other) const {
  const size_t channel = firstDifference(*this, other);
  return strFormat("scale {:.6g} and zero point {}{}", entry(scales, channel), entry(zeros, channel),
                   isPerAxis() ? strFormat(" in channel {}", channel) : "");
}

std::optional<Encoding> resultEncoding(const Call& call, const ConstantLookup& constant) {
  if (!isQuantized(call) || !call.type().dtype().isInteger()) return std::nullopt;
  const bool multiplies = call.args().size() == 6;
  return multiplies ? productEncoding(call, constant) : named(call, "output_", call.type().rank(), constant);
}

std::optional<Encoding> assumedEncoding(const Call& call, int arg, const ConstantLookup& constant) {
  const Type type = call.arg(arg)->type();
  if (!isQuantized(call) || !type.isTensor() || !type.dtype().isInteger()) return std::nullopt;
  const std::string name(call.op->args[arg].name);
  if (name != "data") return named(call, name == "weight" ? "kernel_" : name + "_", type.rank(), constant);
  std::optional<Encoding> encoding = named(call, "input_", type.rank(), constant);
  return encoding ? encoding : named(call, "", type.rank(), constant);
}

std::optional<Encoding> inheritedEncoding(const Call& call, const Encoding& argument) {
  constexpr std::string_view kKeepsScale[] = {"nn.bias_add", "add",     "clip", "cast", "maximum",
                                              "minimum",     "nn.relu", "mean", "max",  "copy"};
  const OpDef& op = *call.op;
  const bool moves = op.view || op.identity || op.fusion == Fusion::Injective ||
                     op.name.find("_pool") != std::string_view::npos;
  if (!call.type().dtype().isInteger() ||
      (!moves && std::count(std::begin(kKeepsScale), std::end(kKeepsScale), op.name) == 0))
    return std::nullopt;
  if (argument.isPerAxis() && (moves || call.type().shape() != call.arg(0)->type().shape()))
    return std::nullopt;
  return argument;
}

}  // namespace baton
