// Layers with a state: LSTMs, plain recurrent layers, and SVDF.
#include "formats/onnx/builder/control.h"
#include "formats/tflite/convert/lstm_cell.h"

namespace baton::tflite {
namespace {

/// TVM's executors for small devices run no loops, and keyword models have about fifty steps.
constexpr int64_t kMostStepsWrittenOut = 64;

/// A layer's data as rows, and the way back.
struct Sequence {
  Input rows;
  Index shape;
  int timeAxis;

  /// A matrix is a single step.
  Sequence(const Layer& layer, bool isTimeMajor)
      : rows(layer.input(0)), shape(rows.value.shape()), timeAxis(isTimeMajor ? 0 : 1) {
    if (shape.size() != 2) ofRank(rows.value, 3);
    rows.value = reshape(rows.value, {product(entries(shape, 0, shape.size() - 1)), shape.back()});
  }

  /// Gives the first state after each step, and leaves the last states in `state`. `projected` are matrices
  /// with a row for each of `rows`, or null.
  Value scan(Values projected, Values& state, bool isBackward,
             FunctionRef<Values(const Values&, const Values&)> step) const {
    if (shape.size() == 2) return (state = step(projected, state))[0];
    for (Value& part : projected) part = part ? reshape(part, withEntry(shape, 2, part.dim(1))) : part;
    const onnx::Loop loop{.count = shape[timeAxis], .state = state, .unrollLimit = kMostStepsWrittenOut};
    state = repeatRounds(rows.value.builder(), loop, [&](Value round, const Values& before) {
      Values parts = projected;
      for (Value& part : parts)
        part = part ? sliceFor(isBackward ? (loop.count - 1) - round : round, part, timeAxis) : part;
      const Values after = step(parts, before);
      return onnx::Round{after, {after[0]}};
    });
    const Value outputs = state.back();
    state.pop_back();
    return moveAxis(isBackward ? reverse(outputs, 0) : outputs, 0, timeAxis);
  }
};

Value runLstm(const Layer& layer, const Sequence& sequence, LstmInputs inputs, bool isAsymmetric,
              bool isBackward = false) {
  const LstmCell cell(layer, inputs, isAsymmetric);
  const Scalar batch = sequence.shape[sequence.shape.size() == 2 ? 0 : 1 - sequence.timeAxis];
  Values state{layer[inputs.state], layer[inputs.state + 1]};
  for (Value& part : state) part = reshape(part, {batch, part.size() / batch});
  const Value outputs =
      sequence.scan(cell.project(sequence.rows), state, isBackward,
                    [&](const Values& parts, const Values& before) { return cell.step(parts, before); });
  for (size_t i = 0; i < state.size(); ++i) layer.update(inputs.state + i, state[i]);
  return outputs;
}

Value convertLstm(const Layer& layer) {
  enum : uint8_t { kKernel = 3, kAsymmetric };
  if (layer.options.choice(kKernel) != 0) throw Refusal("its basic kernel is not supported");
  return runLstm(layer, Sequence(layer, true), {}, layer.options.flag(kAsymmetric));
}

Value convertSequenceLstm(const Layer& layer) {
  enum : uint8_t { kTimeMajor = 3, kAsymmetric, kDiagonal };
  if (layer.options.flag(kDiagonal)) throw Refusal("diagonal recurrent weights are not supported");
  return runLstm(layer, Sequence(layer, layer.options.flag(kTimeMajor)), {}, layer.options.flag(kAsymmetric));
}

Value convertBidirectionalLstm(const Layer& layer) {
  enum : uint8_t { kMerges = 3, kTimeMajor, kAsymmetric };
  constexpr size_t kAuxiliaryData = 39;
  if (layer.has(kAuxiliaryData)) throw Refusal("an auxiliary input is not supported");
  const Sequence sequence(layer, layer.options.flag(kTimeMajor, true));
  const bool isAsymmetric = layer.options.flag(kAsymmetric);
  const Values both{runLstm(layer, sequence, {1, 35, std::nullopt}, isAsymmetric),
                    runLstm(layer, sequence, {18, 37, std::nullopt}, isAsymmetric, /*isBackward=*/true)};
  return layer.options.flag(kMerges) ? concatenate(both, -1) : tupleOf(both);
}

/// `activationField` is the option that `asymmetric_quantize_inputs` follows.
Value runRnn(const Layer& layer, bool isTimeMajor, int activationField) {
  enum : uint8_t { kWeight = 1, kStateWeight, kBias, kState };
  unquantized(layer.input(0));
  const Sequence sequence(layer, isTimeMajor);
  const auto product = [&](Value x, size_t weight) {
    return Product::dense(layer[weight])
        .hybrid(layer, x, layer.input(weight), 1, layer.options.flag(activationField + 1));
  };
  Values state{layer[kState]};
  const Value outputs = sequence.scan({withBias(product(sequence.rows.value, kWeight), layer[kBias])}, state,
                                      false, [&](const Values& parts, const Values& before) -> Values {
                                        return {activated(parts[0] + product(before[0], kStateWeight),
                                                          activationIn(layer, activationField), {kFloat32})};
                                      });
  layer.update(kState, state[0]);
  return outputs;
}

/// Each filter's latest responses to the data are kept, and weighed over time. A unit sums `rank` filters.
Value convertSvdf(const Layer& layer) {
  enum : uint8_t { kRank, kActivation, kAsymmetric };
  enum : uint8_t { kFeatureWeight = 1, kTimeWeight, kBias, kState };
  const Input x = layer.input(0), features = layer.input(kFeatureWeight), times = layer.input(kTimeWeight),
              state = layer.input(kState);
  const Product dense = Product::dense(features.value);
  const Value latest = x.isQuantized()
                           ? requantized(layer, dense.sums(layer, x, features, kInt32),
                                         {x.scale() * features.scale()}, 0, state)
                           : dense.hybrid(layer, x.value, features, 1, layer.options.flag(kAsymmetric));
  const Scalar batch = ofRank(x.value, 2).dim(0), filters = ofRank(times.value, 2).dim(0),
               length = times.value.dim(1);
  const Value earlier = slice(reshape(state.value, {batch, filters, length}), 2, 1, length);
  const Value memory = concatenate({earlier, expandDims(latest, 2)}, 2);
  layer.update(kState, memory);

  const Value terms =
      x.isQuantized()
          ? (converted(memory, kInt32) - state.zero()) * converted(times.value, kInt32)
          : memory * (times.isQuantized() ? dequantized(layer, hybridWeight(times)) : times.value);
  const int64_t rank = layer.options.integer(kRank);
  const Value sums = withBias(reducedAway("sum", reshape(terms, {batch, filters / rank, length * rank}), {2}),
                              layer.optional(kBias));
  // The integer kernel leaves the activation to the range of its result.
  if (!x.isQuantized()) return activated(sums, activationIn(layer, kActivation), {kFloat32});
  return requantized(layer, sums, {state.scale() * times.scale()}, 0, layer.output());
}

}  // namespace

void addRecurrent(Converters& all) {
  all["BIDIRECTIONAL_SEQUENCE_LSTM"] = convertBidirectionalLstm;
  all["LSTM"] = convertLstm;
  all["RNN"] = [](const Layer& layer) { return runRnn(layer, true, 0); };
  all["SVDF"] = convertSvdf;
  all["UNIDIRECTIONAL_SEQUENCE_LSTM"] = convertSequenceLstm;
  all["UNIDIRECTIONAL_SEQUENCE_RNN"] = [](const Layer& layer) {
    return runRnn(layer, layer.options.flag(0), 1);
  };
}

}  // namespace baton::tflite
