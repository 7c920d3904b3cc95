#include "formats/onnx/expand/layer.h"

#include <algorithm>
#include <charconv>

#include "core/support/from_chars.h"
#include "formats/onnx/expand/families.h"

namespace baton::onnx {

Values Layer::convert() {
  const Converter& converter = converters().at(op());
  const auto run = [&] {
    const Value result = converter.function(*this);
    return result.isTuple() && !result.data().isSequence ? result.fields() : Values{result};
  };
  if (converter.takesHalves) return run();
  for (Value& input : inputs_) {
    if (input && !isSequence(input)) input = widened(input);
  }
  Values outputs = run();
  const Values rounded = inputs_;
  bool readsUnrounded = false;
  for (Value& input : inputs_) {
    const Value unrounded =
        input && input.beforeWidening() ? input.beforeWidening().data().beforeRounding : Value();
    if (unrounded)
      input = unrounded.isInput() ? unrounded : builder.widening(unrounded, input.beforeWidening());
    readsUnrounded |= static_cast<bool>(unrounded);
  }
  const Values unrounded = readsUnrounded ? run() : outputs;
  inputs_ = rounded;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const bool followsInput = has(0) && inputs_[0].beforeWidening() && outputs[i].dtype() == kFloat32;
    if (followsInput) outputTypes_.try_emplace(i, declaredType(0));
    if (!outputTypes_.contains(i) || outputs[i].dtype() == outputTypes_[i]) continue;
    outputs[i] = narrowed(outputs[i], outputTypes_[i]);
    if (!unrounded[i].beforeWidening()) outputs[i].data().beforeRounding = unrounded[i];
  }
  return outputs;
}

DType Layer::declaredType(size_t input) const {
  const Value value = (*this)[input];
  return (value.beforeWidening() ? value.beforeWidening() : value).dtype();
}

Value Layer::operator[](size_t input) const {
  if (!has(input)) throw Refusal("input {} is missing", input + 1);
  return inputs_[input];
}

Values Layer::inputs(size_t first) const {
  Values values;
  for (size_t i = first; i < inputs_.size(); ++i) values.push_back((*this)[i]);
  return values;
}

Index Layer::integersIn(size_t input) const {
  Index numbers = builder.numbers((*this)[input]);
  for (Scalar& number : numbers) number = simplified(cast(kInt64, number));
  return numbers;
}

Scalar Layer::integerIn(size_t input) const {
  const Index numbers = integersIn(input);
  if (numbers.size() != 1)
    throw Refusal("input {} must be one number, but holds {}", input + 1, numbers.size());
  return numbers[0];
}

std::optional<Index> Layer::list(std::string_view attribute, size_t input) const {
  if (find(attribute)) return loop::toIndex(integers(attribute));
  return has(input) ? std::optional(integersIn(input)) : std::nullopt;
}

const Attribute* Layer::find(std::string_view name) const {
  const auto found = attributes_.find(name);
  return found == attributes_.end() ? nullptr : &found->second;
}

const Attribute& Layer::attribute(std::string_view name) const {
  if (const Attribute* found = find(name)) return *found;
  throw Refusal("the attribute `{}` is missing", name);
}

int64_t Layer::integer(std::string_view name) const {
  // Some writers leave out a field that holds 0.
  const Integers& values = attribute(name).integers;
  return values.empty() ? 0 : values[0];
}

double Layer::real(std::string_view name, double otherwise) const {
  const Attribute* found = find(name);
  if (!found) return otherwise;
  const float stored =
      found->reals.empty() ? static_cast<float>(integer(name)) : static_cast<float>(found->reals[0]);
  char digits[32];
  double value = stored;
  fromChars(digits, std::to_chars(digits, std::end(digits), stored).ptr, value);
  return value;
}

Integers Layer::integers(std::string_view name, Integers otherwise) const {
  return find(name) ? attribute(name).integers : std::move(otherwise);
}

std::string Layer::choice(std::string_view name, std::initializer_list<std::string_view> choices) const {
  const Attribute* found = find(name);
  if (!found || found->texts.empty() || found->texts[0].empty()) return std::string(*choices.begin());
  if (std::find(choices.begin(), choices.end(), found->texts[0]) != choices.end()) return found->texts[0];
  throw Refusal("`{}` must be one of {}", name, join(choices));
}

DType Layer::dtype(std::string_view name, DType otherwise) const {
  const int64_t number = integer(name, 0);
  return number == 0 && !otherwise.isVoid() ? otherwise : ElementType::numbered(number).computable();
}

Values Layer::run(std::string_view graph, const Values& inputs) {
  if (!attribute(graph).graph) throw Refusal("`{}` must be a graph", graph);
  return runGraph_(*attribute(graph).graph, inputs);
}

Value storedValue(ProgramBuilder& builder, const StoredTensor& stored) {
  std::optional<Tensor> contents = stored.value();
  if (!contents) stored.type.refuse();
  const Value value = builder.constant(std::move(*contents));
  value.data().isPacked = stored.type.packedBits != 0;
  return value;
}

const Converters& converters() {
  static const Converters kAll = [] {
    Converters all;
    for (const auto add :
         {addControl, addFusedQuantized, addIndexing, addQuantized, addRandom, addSequences, addShapes})
      add(all);
    // Those families only move floats, or choose their precision themselves.
    for (auto& entry : all) entry.second.takesHalves = true;
    for (const auto add : {addAttention, addElementwise, addLosses, addNormalization, addProducts,
                           addRecurrent, addReductions, addResize, addSignal, addVision, addWindows}) {
      add(all);
    }
    for (const auto add : {addBlockedChannels, addFusedActivations, addFusedNormalization, addFusedProducts})
      add(all);
    return all;
  }();
  return kAll;
}

}  // namespace baton::onnx
