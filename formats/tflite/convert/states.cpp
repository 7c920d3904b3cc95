#include "formats/tflite/convert/states.h"

namespace baton::tflite {
namespace {

Tensor emptyState(const TensorDef& def) {
  // A file can state any shape for a tensor that it does not hold.
  constexpr int64_t kMostElements = 1 << 24;
  if (!def.obstacle.empty()) throw Refusal("{}", def.obstacle);
  if (*elementCount(def.shape) > kMostElements)
    throw Refusal("a state of shape {} is too large", shapeText(def.shape));
  const int64_t zero = def.type.dtype == kInt8 ? Encoding{kInt8, def.quantization}.zero() : 0;
  return Tensor::integerScalar(kInt64, zero).converted(def.type.dtype).broadcastTo(def.shape).contiguous();
}

}  // namespace

Value Parameters::add(const std::string& name, const std::string& otherwise, Type type,
                      const Tensor* fallback) {
  const std::string& stem = name.empty() ? otherwise : name;
  std::string own = stem;
  while (!uses_.emplace(own, 0).second) own = strFormat("{}_{}", stem, ++uses_[stem]);
  if (fallback) builder_.setDefault(own, *fallback);
  return builder_.input(own, type);
}

Value States::read(const std::string& key, const std::string& name, const TensorDef& def) {
  Value& value = values_[key];
  if (value) return value;
  const Tensor first = firstValues_.contains(key) ? firstValues_.at(key) : emptyState(def);
  value = parameters_.add(name, "state", Type::of(first), &first);
  order_.push_back(key);
  return value;
}

void States::write(const std::string& key, Value value) { values_[key] = value; }

Values States::nextValues() const {
  Values values;
  for (const std::string& key : order_) values.push_back(values_.at(key));
  return values;
}

}  // namespace baton::tflite
