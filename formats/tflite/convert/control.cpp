// Operators that run other subgraphs.
#include "formats/onnx/builder/control.h"

#include "formats/tflite/convert/layer.h"

namespace baton::tflite {
namespace {

Value convertIf(const Layer& layer) {
  enum : uint8_t { kThen, kElse };
  const Value condition = layer[0];
  Values inputs = layer.inputs();
  inputs.erase(inputs.begin());
  const auto run = [&](int field) {
    return layer.around.run(layer.options.integer(field), inputs, condition.constant());
  };
  return tupleOf(branch(condition, [&] { return run(kThen); }, [&] { return run(kElse); }));
}

/// Recurrent layers that the converter could not fuse count their steps, and index with the count. Writing
/// such rounds out keeps every shape fixed, which devices need.
Value convertWhile(const Layer& layer) {
  enum : uint8_t { kCondition, kBody };
  constexpr int kMostRoundsWrittenOut = 128;
  const auto proceeds = [&](const Values& state) {
    const Values results = layer.around.run(layer.options.integer(kCondition), state, /*isCertain=*/false);
    if (results.size() != 1) throw Refusal("its condition must give one value");
    return reshape(converted(results[0], kBool), {});
  };
  const auto step = [&](const Values& state, bool isCertain) {
    return layer.around.run(layer.options.integer(kBody), state, isCertain);
  };
  Values state = layer.inputs();
  for (int round = 0; round <= kMostRoundsWrittenOut; ++round) {
    const Tensor* known = proceeds(state).constant();
    if (!known) break;
    if (known->integer(0) == 0) return tupleOf(state);
    state = step(state, /*isCertain=*/true);
  }
  const onnx::Loop loop{.count = INT64_MAX, .state = state, .proceeds = proceeds(state)};
  return tupleOf(repeatRounds(layer.builder, loop, [&](Value /*round*/, const Values& before) {
    const Values after = step(before, /*isCertain=*/false);
    return onnx::Round{.state = after, .proceeds = proceeds(after)};
  }));
}

}  // namespace

void addControl(Converters& all) {
  all["IF"] = convertIf;
  all["STABLEHLO_COMPOSITE"] = [](const Layer& layer) {
    constexpr int kDecomposition = 1;
    return tupleOf(
        layer.around.run(layer.options.integer(kDecomposition), layer.inputs(), /*isCertain=*/true));
  };
  all["WHILE"] = convertWhile;
}

}  // namespace baton::tflite
