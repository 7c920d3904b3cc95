// One step of an LSTM, in floats, with hybrid weights, or in integers.
#pragma once

#include "formats/tflite/convert/products.h"

namespace baton::tflite {

/// Where an operator lists the tensors of one direction.
struct LstmInputs {
  /// The first of seventeen: four weights for the data and four for the output state, three peepholes, four
  /// biases, and the projection's weight and bias.
  size_t weights = 1;
  /// The output state, which the cell state follows.
  size_t state = 18;
  /// The first of four coefficients for layer normalisation, if the operator has those.
  std::optional<size_t> norms = 20;
};

class LstmCell {
 public:
  /// The options start with the activation and the two clips, in every kind of LSTM.
  LstmCell(const Layer& layer, LstmInputs inputs, bool isAsymmetric);

  /// What each gate takes from a matrix of data. It needs no state, so one product serves all steps. Without
  /// an input gate, the first is null.
  Values project(const Input& data) const;
  /// The next output state and cell state, from one step's part of `project`.
  Values step(const Values& projected, const Values& state) const;

 private:
  enum Gate : uint8_t { kInput, kForget, kCell, kOutput };

  size_t dataWeight(int gate) const { return inputs_.weights + gate; }
  size_t stateWeight(int gate) const { return inputs_.weights + 4 + gate; }
  size_t bias(int gate) const { return inputs_.weights + 11 + gate; }
  size_t projection() const { return inputs_.weights + 15; }
  std::optional<Input> peephole(int gate) const;
  std::optional<Input> norm(int gate) const;

  Value floatProduct(Value x, size_t weight) const;
  Value floatGate(int gate, Value projected, Value output, Value cell) const;
  Values floatStep(const Values& projected, const Values& state) const;

  double gateScale(int gate) const;
  Value integerProduct(const Input& x, size_t weight, Value bias, double scale) const;
  Value integerGate(int gate, Value projected, Value output, Value cell) const;
  Value integerNorm(int gate, Value x) const;
  Values integerStep(const Values& projected, const Values& state) const;
  Value squashed(Value x, bool isTanh, int integerBits) const;

  const Layer& layer_;
  LstmInputs inputs_;
  bool isAsymmetric_;
  bool isInteger_;
  /// The results of a function for every int16, by whether it is tanh and by the input's integer bits.
  mutable std::map<std::pair<bool, int>, Value> tables_;
};

}  // namespace baton::tflite
