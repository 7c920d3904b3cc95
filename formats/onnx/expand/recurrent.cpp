// Recurrent layers: RNN, GRU and LSTM, and ONNX Runtime's quantised LSTM.
#include "formats/onnx/builder/control.h"
#include "formats/onnx/expand/fused.h"

namespace baton::onnx {
namespace {

/// Steps that are written out fuse with each other, but make the program longer.
constexpr int64_t kMaxUnrolledSteps = 16;

enum Input : uint8_t { kX, kWeights, kRecurrence, kBias, kLengths, kHidden, kCell, kPeepholes };
/// The quantised LSTM's further inputs. A zero point follows each.
constexpr size_t kWeightScale = 8, kRecurrenceScale = 10;

bool isQuantized(const Layer& layer) { return layer.op() == "com.microsoft.DynamicQuantizeLSTM"; }
bool isLstm(const Layer& layer) { return layer.op() == "LSTM" || isQuantized(layer); }

struct Activation {
  std::string name;
  std::optional<double> alpha;
  std::optional<double> beta;
};

/// Every direction's activations in order. Each takes from the lists of parameters only what it needs.
std::vector<Activation> activationsOf(Layer& layer, const std::vector<std::string>& defaults,
                                      size_t directions) {
  std::vector<std::string> names;
  for (size_t i = 0; i < directions; ++i) names.insert(names.end(), defaults.begin(), defaults.end());
  if (const Attribute* given = layer.find("activations")) {
    if (given->texts.size() < names.size()) throw Refusal("`activations` must name {}", names.size());
    names = given->texts;
  }
  size_t alphasTaken = 0, betasTaken = 0;
  const auto next = [&](const char* list, size_t& position) {
    const Attribute* given = layer.find(list);
    return given && position < given->reals.size() ? std::optional(given->reals[position++]) : std::nullopt;
  };
  std::vector<Activation> activations;
  for (const std::string& name : names) {
    const bool hasBoth = name == "HardSigmoid" || name == "Affine" || name == "ScaledTanh";
    const bool hasAlpha = hasBoth || name == "LeakyRelu" || name == "ThresholdedRelu" || name == "Elu";
    activations.push_back({name, hasAlpha ? next("activation_alpha", alphasTaken) : std::nullopt,
                           hasBoth ? next("activation_beta", betasTaken) : std::nullopt});
  }
  return activations;
}

/// One direction of a layer.
class Cell {
 public:
  Cell(Layer& layer, int64_t direction, std::span<const Activation> activations)
      : layer_(layer),
        direction_(direction),
        activations_(activations),
        recurrence_(own(kRecurrence)),
        size_(recurrence_.dim(isQuantized(layer) ? 0 : 1)) {
    if (layer.has(kBias)) biases_ = parts(own(kBias), 2);
    if (layer.has(kPeepholes)) peepholes_ = parts(own(kPeepholes), 3);
    resetsLate_ = layer.op() == "GRU" && layer.flag("linear_before_reset");
  }

  Value own(size_t input) const { return takeAt(layer_[input], direction_, 0); }
  const Scalar& size() const { return size_; }

  /// All that does not depend on the state, for every step at once.
  Value project(Value x) const {
    const Value projected = multiply(x, own(kWeights), kWeightScale);
    return biases_.empty() ? projected : projected + (resetsLate_ ? biases_[0] : biases_[0] + biases_[1]);
  }

  Values step(Value input, const Values& state) const {
    if (isLstm(layer_)) return lstm(input, state[0], state[1]);
    return {layer_.op() == "GRU" ? gru(input, state[0])
                                 : gate(0, input + matmulTransposed(state[0], recurrence_))};
  }

 private:
  static Values parts(Value x, int64_t count) {
    return split(x, x.rank() - 1, Index(count, x.dim(-1) / count));
  }

  /// Quantised weights are stored transposed, and `x` is quantised as a whole to meet them.
  Value multiply(Value x, Value weight, size_t scaleInput) const {
    if (!isQuantized(layer_)) return matmulTransposed(x, weight);
    const Values parts = expandAs(layer_, "DynamicQuantizeLinear", {x});
    const Value integers = parts[0], scale = parts[1], zeroPoint = parts[2];
    const Value sums =
        expandAs(layer_, "MatMulInteger", {integers, weight, zeroPoint, own(scaleInput + 1)})[0];
    return converted(sums, kFloat32) * (scale * own(scaleInput));
  }

  Value apply(size_t which, Value x) const {
    const Activation& chosen = activations_[which];
    return activate(chosen.name, x, [&](std::string_view name, double otherwise) {
      return (name == "alpha" ? chosen.alpha : chosen.beta).value_or(otherwise);
    });
  }

  Value gate(size_t which, Value x) const {
    const double limit = layer_.real("clip", kInfinity);
    return apply(which, limit < kInfinity ? clip(x, -limit, limit) : x);
  }

  Value gru(Value input, Value hidden) const {
    const Values fromInput = parts(input, 3);
    Value recurrent =
        matmulTransposed(hidden, resetsLate_ ? recurrence_ : slice(recurrence_, 0, 0, size_ * 2));
    if (resetsLate_ && !biases_.empty()) recurrent = recurrent + biases_[1];
    const Values fromState = parts(recurrent, resetsLate_ ? 3 : 2);
    const Value update = gate(0, fromInput[0] + fromState[0]), reset = gate(0, fromInput[1] + fromState[1]);
    const Value memory = resetsLate_
                             ? reset * fromState[2]
                             : matmulTransposed(reset * hidden, slice(recurrence_, 0, size_ * 2, size_ * 3));
    return (1 - update) * gate(1, fromInput[2] + memory) + update * hidden;
  }

  Values lstm(Value input, Value hidden, Value cell) const {
    enum Gate : uint8_t { kInput, kOutput, kForget, kCandidate };
    const Values gates = parts(input + multiply(hidden, recurrence_, kRecurrenceScale), 4);
    const auto opened = [&](Gate which, Value seen) {
      return gate(0, peepholes_.empty() ? gates[which] : gates[which] + peepholes_[which] * seen);
    };
    const Value admitted = opened(kInput, cell),
                kept = layer_.flag("input_forget") ? 1 - admitted : opened(kForget, cell);
    const Value next = kept * cell + admitted * gate(1, gates[kCandidate]);
    return {opened(kOutput, next) * apply(2, next), next};
  }

  Layer& layer_;
  int64_t direction_;
  std::span<const Activation> activations_;
  Value recurrence_;
  Scalar size_;
  Values biases_;
  Values peepholes_;
  bool resetsLate_ = false;
};

enum class Direction : uint8_t { Forwards, Backwards };

/// The final state and then the outputs of one direction, whose input `x` is (time, batch, features).
Values runDirection(Layer& layer, const Cell& cell, Value x, const Values& initial, Direction direction) {
  const bool backwards = direction == Direction::Backwards;
  const Value projected = cell.project(x);
  const Value lengths = layer.has(kLengths) ? expandDims(converted(layer[kLengths], kInt64), 1) : Value();
  const Loop loop{.count = x.dim(0), .state = initial, .unrollLimit = kMaxUnrolledSteps};
  Values results = repeatRounds(layer.builder, loop, [&](Value number, const Values& state) {
    const Value time = backwards ? (loop.count - 1) - number : number;
    Values next = cell.step(sliceFor(time, projected, 0), state);
    if (!lengths) return Round{next, {next[0]}};
    const Value isLive = less(time, lengths), output = where(isLive, next[0], 0);
    for (size_t i = 0; i < next.size(); ++i) next[i] = where(isLive, next[i], state[i]);
    return Round{next, {output}};
  });
  // ONNX Runtime gives an empty sequence a final state of zeros, and not its initial one.
  for (size_t i = 0; lengths && i < initial.size(); ++i) results[i] = where(less(0, lengths), results[i], 0);
  if (backwards) results.back() = reverse(results.back(), 0);
  return results;
}

Value convertRecurrent(Layer& layer) {
  using Names = std::vector<std::string>;
  const bool hasCell = isLstm(layer), batchFirst = layer.flag("layout");
  const Names defaults = hasCell               ? Names{"Sigmoid", "Tanh", "Tanh"}
                         : layer.op() == "GRU" ? Names{"Sigmoid", "Tanh"}
                                               : Names{"Tanh"};
  const std::string direction = layer.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const std::vector<Activation> activations = activationsOf(layer, defaults, directions);

  const Value x = batchFirst ? moveAxis(layer[kX], 0, 1) : layer[kX];
  for (const size_t input : {kHidden, kCell}) {
    const Scalar samples =
        layer.has(input) && layer[input].rank() == 3 ? layer[input].dim(batchFirst ? 0 : 1) : x.dim(1);
    if ((samples != x.dim(1)).is(1)) {
      throw Misfit(Fault::ShapeMismatch,
                   "the initial state is for a batch of {}, but `X` holds a batch of {}", extentOf(samples),
                   extentOf(x.dim(1)));
    }
  }
  std::vector<Values> columns(hasCell ? 3 : 2);
  for (int64_t i = 0; i < directions; ++i) {
    const Cell cell(layer, i, std::span(activations).subspan(i * defaults.size()));
    Values initial;
    for (size_t input = kHidden; input <= (hasCell ? kCell : kHidden); ++input) {
      initial.push_back(layer.has(input) ? takeAt(layer[input], i, batchFirst ? 1 : 0)
                                         : zeros(layer.builder, {x.dim(1), cell.size()}, x.dtype()));
    }
    const Direction way = i == 1 || direction == "reverse" ? Direction::Backwards : Direction::Forwards;
    const Values results = runDirection(layer, cell, x, initial, way);
    for (size_t j = 0; j < columns.size(); ++j) columns[j].push_back(results[j]);
  }
  const Value steps = stack(columns.back(), 1);
  Values outputs{batchFirst ? moveAxis(steps, 2, 0) : steps};
  for (size_t j = 0; j + 1 < columns.size(); ++j) outputs.push_back(stack(columns[j], batchFirst ? 1 : 0));
  return tupleOf(outputs);
}

}  // namespace

void addRecurrent(Converters& all) {
  all["GRU"] = all["LSTM"] = all["RNN"] = all["com.microsoft.DynamicQuantizeLSTM"] = convertRecurrent;
}

}  // namespace baton::onnx
