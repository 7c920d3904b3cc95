#include "formats/tflite/convert/layer.h"

namespace baton::tflite {

double Encoding::scale() const {
  if (quantization.scales.size() != 1)
    throw Refusal("a tensor of {} has {}, where it needs one", dtype,
                  counted(std::ssize(quantization.scales), "scale"));
  return quantization.scales[0];
}

int64_t Encoding::zero() const {
  if (quantization.zeros.size() > 1) throw Refusal("a tensor of {} has more than one zero point", dtype);
  return quantization.zeros.empty() ? 0 : quantization.zeros[0];
}

int64_t Layer::positionOf(size_t input) const {
  if (!has(input)) throw Refusal("it lacks its input {}", input + 1);
  return operation_.inputs[input];
}

Encoding Layer::encodingAt(int64_t tensor) const {
  return {graph_.tensors[tensor].type.dtype, graph_.tensors[tensor].quantization};
}

Input Layer::input(size_t input) const { return {encodingAt(positionOf(input)), (*this)[input]}; }

Encoding Layer::output(size_t index) const {
  if (index >= operation_.outputs.size()) throw Refusal("it lacks its output {}", index + 1);
  return encodingAt(operation_.outputs[index]);
}

Encoding Layer::intermediate(size_t index) const {
  if (index >= operation_.intermediates.size())
    throw Refusal("it lacks the scales of its intermediate values");
  return encodingAt(operation_.intermediates[index]);
}

Values Layer::inputs() const {
  Values values;
  for (size_t i = 0; i < inputCount(); ++i) values.push_back((*this)[i]);
  return values;
}

Index Layer::numbers(size_t input) const {
  const Value given = (*this)[input];
  if (!given.dtype().isInteger())
    throw Refusal("its input {} must hold integers, not {}", input + 1, given.dtype());
  Index numbers = builder.numbers(given);
  for (Scalar& number : numbers) number = simplified(cast(kInt64, number));
  return numbers;
}

Integers Layer::constants(size_t input, std::optional<size_t> count) const {
  const std::optional<Integers> values = constantsOf(numbers(input));
  if (!values) throw Refusal("its input {} must be a constant", input + 1);
  if (count && values->size() != *count)
    throw Refusal("its input {} has {}, but needs {}", input + 1, counted(std::ssize(*values), "element"),
                  *count);
  return *values;
}

Value Layer::table(Tensor contents, std::string_view role) const {
  const Value value = builder.constant(std::move(contents), strFormat("{}_{}", name_, role));
  value.data().isWeight = true;
  return value;
}

Value unquantized(const Input& input) {
  if (input.isQuantized()) throw Refusal("it is not supported for quantised {}", input.dtype);
  return input.value;
}

Value ofRank(Value x, int rank) {
  if (x.rank() != rank) throw Refusal("a tensor of shape {} must have rank {}", shapeText(x.shape()), rank);
  return x;
}

int64_t fixedExtent(const Scalar& extent) {
  if (const std::optional<int64_t> known = simplified(extent).known()) return *known;
  throw Refusal("it needs a fixed size where the model has `{}`", extent);
}

}  // namespace baton::tflite
