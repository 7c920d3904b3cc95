// Operators that hold graphs.
#include "formats/onnx/builder/control.h"
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// A model may have a branch for other sizes than these, such as another sampling rate. It is an error only
/// in a run that takes it.
Value guarded(Layer& layer, Values outputs, Value isTaken, const UnfitBranch& other) {
  const Obstacle& first = other.obstacles.front();
  const Attrs attrs{{"message", strFormat("this run takes a branch that does not fit its sizes: {} `{}`: {}",
                                          first.node->op, layerName(*first.node), first.error.message)}};
  for (Value& output : outputs) {
    if (!isSequence(output)) output = layer.builder.call("guard", {output, isTaken}, attrs);
  }
  return tupleOf(outputs);
}

Value convertIf(Layer& layer) {
  const Value truth = truthOf(layer[0]);
  if (truth.constant())
    return tupleOf(layer.run(truth.constant()->integer(0) != 0 ? "then_branch" : "else_branch", {}));
  Values ifTrue, ifFalse;
  try {
    ifTrue = layer.run("then_branch", {});
  } catch (const UnfitBranch& unfit) {
    return guarded(layer, layer.run("else_branch", {}), call("logical_not", {truth}), unfit);
  }
  try {
    ifFalse = layer.run("else_branch", {});
  } catch (const UnfitBranch& unfit) {
    return guarded(layer, ifTrue, truth, unfit);
  }
  return tupleOf(branch(truth, [&] { return ifTrue; }, [&] { return ifFalse; }));
}

/// A body's outputs, of which the first `stateCount` are carried on.
Round roundOf(const Values& outputs, size_t first, size_t stateCount) {
  if (outputs.size() < first + stateCount) throw Refusal("its body gives too few values");
  const auto state = outputs.begin() + first;
  return {{state, state + stateCount}, {state + stateCount, outputs.end()}};
}

/// As in ONNX Runtime, and as exporters expect, the body's condition counts even if the node is given none.
Value convertLoop(Layer& layer) {
  constexpr int64_t kEndless = int64_t{1} << 62;
  const Loop loop{layer.has(0) ? layer.integerIn(0) : kEndless, layer.inputs(2),
                  layer.has(1) ? layer[1] : Value()};
  const std::shared_ptr<const Graph> body = layer.attribute("body").graph;
  // Some exporters declare the round's number and the condition as vectors of one.
  const auto declared = [&](Value scalar, size_t input) {
    const bool hasShape = body && input < body->inputs.size() && body->inputs[input].shape;
    return expandDims(scalar, 0, hasShape ? std::ssize(*body->inputs[input].shape) : 0);
  };
  return tupleOf(repeatRounds(layer.builder, loop, [&](Value number, Values inputs) {
    inputs.insert(inputs.begin(), {declared(number, 0), declared(layer.builder.scalar(true), 1)});
    const Values outputs = layer.run("body", inputs);
    Round round = roundOf(outputs, 1, loop.state.size());
    round.proceeds = outputs[0];
    return round;
  }));
}

Values scan(Layer& layer, Values inputs, const char* directionsName) {
  const int64_t scannedCount = layer.integer("num_scan_inputs");
  if (scannedCount < 1 || scannedCount > inputs.size())
    throw Refusal("`num_scan_inputs` does not fit its inputs");
  const size_t stateCount = inputs.size() - scannedCount;
  const auto setting = [&](const char* name, size_t i) {
    return i < layer.integers(name).size() ? layer.integers(name)[i] : 0;
  };
  const Loop loop{inputs[stateCount].dim(setting("scan_input_axes", 0)),
                  {inputs.begin(), inputs.begin() + stateCount}};
  for (size_t i = 1; i < scannedCount; ++i) {
    Value& scanned = inputs[stateCount + i];
    scanned = withCheckedExtent(scanned, scanned.axis(setting("scan_input_axes", i)), loop.count);
  }
  Values results = repeatRounds(layer.builder, loop, [&](Value number, Values arguments) {
    for (size_t i = 0; i < scannedCount; ++i) {
      const Value position = setting(directionsName, i) != 0 ? (loop.count - 1) - number : number;
      arguments.push_back(sliceFor(position, inputs[stateCount + i], setting("scan_input_axes", i)));
    }
    return roundOf(layer.run("body", arguments), 0, stateCount);
  });
  for (size_t i = 0; stateCount + i < results.size(); ++i) {
    Value& stacked = results[stateCount + i];
    if (setting("scan_output_directions", i) != 0) stacked = reverse(stacked, 0);
    stacked = moveAxis(stacked, 0, setting("scan_output_axes", i));
  }
  return results;
}

Value convertScan(Layer& layer) {
  if (layer.opset >= 9) return tupleOf(scan(layer, layer.inputs(), "scan_input_directions"));
  // Opset 8 scans each entry of a batch.
  if (layer.has(0)) throw Unsupported("`sequence_lens` is not supported");
  return tupleOf(repeatRounds(layer.builder, {.count = layer[1].dim(0), .unrollLimit = 1},
                              [&](Value entry, const Values& /*state*/) {
                                Values inputs = layer.inputs(1);
                                for (Value& input : inputs) input = sliceFor(entry, input, 0);
                                return Round{{}, scan(layer, inputs, "directions")};
                              }));
}

}  // namespace

void addControl(Converters& all) {
  all["If"] = convertIf;
  all["Loop"] = convertLoop;
  all["Scan"] = convertScan;
}

}  // namespace baton::onnx
