#include "formats/onnx/expand/obstacles.h"

#include <algorithm>

#include "formats/onnx/schema/signature.h"

namespace baton::onnx {
namespace {

constexpr size_t kMostNodesListed = 8;

/// Relay's attributes and the ONNX attributes that they come from, where the names differ.
constexpr std::pair<std::string_view, std::string_view> kAttributeNames[] = {
    {"padding", "pads"},           {"dilation", "dilations"},
    {"groups", "group"},           {"kernel_size", "kernel_shape"},
    {"pool_size", "kernel_shape"}, {"axes", "perm"},
    {"block_size", "blocksize"},   {"axis", "axes"}};

void rename(std::string& message, std::string_view from, std::string_view to) {
  const std::string old = strFormat("`{}`", from), fresh = strFormat("`{}`", to);
  for (size_t at = message.find(old); at != std::string::npos; at = message.find(old, at + fresh.size()))
    message.replace(at, old.size(), fresh);
}

/// The input that a value was made from by steps of the converter; -1 if there is none.
int inputBehind(Value value, const Values& inputs) {
  while (value) {
    const auto found =
        std::ranges::find_if(inputs, [&](Value input) { return input && &input.data() == &value.data(); });
    if (found != inputs.end()) return static_cast<int>(found - inputs.begin());
    value = value.data().args.empty() ? Value() : value.data().args.front();
  }
  return -1;
}

RelationError reworded(const Misfit& misfit, const Node& node, const Values& inputs) {
  RelationError error{misfit.fault, onCall(), misfit.what()};
  const Signature* signature = findSignature(node.op);
  if (!misfit.op || !signature) return error;
  const auto inputOf = [&](int arg, int field = -1) {
    if (arg < 0 || arg >= std::ssize(misfit.args)) return -1;
    const Value value = misfit.args[arg];
    return inputBehind(value.isTuple() && field >= 0 ? value.field(field) : value, inputs);
  };
  for (int arg = 0; arg < std::ssize(misfit.op->args); ++arg) {
    const bool isAllInputs =
        misfit.args[arg].isTuple() && signature->inputAt(0) && signature->inputAt(0)->repeats;
    const int input = isAllInputs ? 0 : inputOf(arg);
    if (const Signature::Slot* slot = input < 0 ? nullptr : signature->inputAt(input))
      rename(error.message, misfit.op->args[arg].name, slot->name);
  }
  error.blame.arg = inputOf(misfit.blame.arg, misfit.blame.field);
  for (const int arg : misfit.blame.related) error.blame.related.push_back(inputOf(arg));
  if (misfit.blame.field > 0) error.blame.related.push_back(inputOf(misfit.blame.arg, 0));
  error.blame.attr = misfit.blame.attr;
  for (const auto& [relay, own] : kAttributeNames) {
    if (signature->findAttribute(relay) || !signature->findAttribute(own)) continue;
    rename(error.message, relay, own);
    if (error.blame.attr == relay) error.blame.attr = own;
  }
  return error;
}

std::string listed(const Obstacles& obstacles) {
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> nodes;
  for (const Obstacle& obstacle : obstacles)
    nodes[{obstacle.node->op, obstacle.error.message}].push_back("`" + layerName(*obstacle.node) + "`");
  std::string text = "these nodes cannot be converted:";
  for (const auto& [key, names] : nodes) {
    const size_t shown = std::min(names.size(), kMostNodesListed);
    text += strFormat("\n  {}: {} ({} {}{})", key.first, key.second, names.size() == 1 ? "node" : "nodes",
                      join(std::span(names).first(shown)),
                      shown < names.size() ? strFormat(" and {} more", names.size() - shown) : "");
  }
  return text;
}

}  // namespace

std::string layerName(const Node& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

Obstacle Obstacle::of(const Node& node, const Values& inputs, const std::exception& thrown) {
  if (const auto* misfit = dynamic_cast<const Misfit*>(&thrown))
    return {&node, reworded(*misfit, node, inputs)};
  return {&node,
          {Fault::InvalidArgument, onCall(), thrown.what()},
          dynamic_cast<const Unsupported*>(&thrown) != nullptr};
}

bool Obstacle::isAboutSizes() const {
  return error.fault == Fault::ShapeMismatch || error.fault == Fault::RankMismatch ||
         error.fault == Fault::AxisOutOfRange;
}

Obstructed::Obstructed(Obstacles found) : Refusal("{}", listed(found)), obstacles(std::move(found)) {}

}  // namespace baton::onnx
