// What a model keeps from one run to the next. Each state becomes an input of `@main` with its first value as
// the default, and its next value becomes a result.
#pragma once

#include "formats/tflite/convert/layer.h"

namespace baton::tflite {

/// Makes the parameters of `@main`, each with a name of its own.
class Parameters {
 public:
  explicit Parameters(ProgramBuilder& builder) : builder_(builder) {}
  /// `otherwise` stands in for an empty name, and a name that is taken gets a number.
  Value add(const std::string& name, const std::string& otherwise, Type type,
            const Tensor* fallback = nullptr);

 private:
  ProgramBuilder& builder_;
  std::map<std::string, int> uses_;
};

class States {
 public:
  explicit States(Parameters& parameters) : parameters_(parameters) {}

  /// `key` tells states apart. One that is read before it is set starts as `def` describes, filled with
  /// zeros.
  Value read(const std::string& key, const std::string& name, const TensorDef& def);
  void write(const std::string& key, Value value);
  void setFirstValue(const std::string& key, Tensor contents) { firstValues_[key] = std::move(contents); }

  /// In the order of their inputs.
  Values nextValues() const;

 private:
  Parameters& parameters_;
  std::map<std::string, Tensor> firstValues_;
  std::map<std::string, Value> values_;
  /// The keys of those that have an input.
  std::vector<std::string> order_;
};

}  // namespace baton::tflite
