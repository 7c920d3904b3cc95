#include "compiler/driver/inputs.h"

#include <cmath>
#include <random>

#include "core/ir/extent.h"
#include "core/ir/traverse.h"
#include "project/bind_weights.h"

namespace baton {
namespace {

/// Integers are 0 or 1, which is a valid index for most tables. Floats are small enough that sums along all
/// axes but the first stay near 1, and those of a vector are positive, since it may be a variance.
Tensor randomTensor(Type type, std::mt19937& random) {
  Shape shape = type.shape();
  for (int64_t& dim : shape) {
    const Extent size = substitute(Extent::ofDim(dim), [](Extent /*name*/) { return 1; });
    dim = size.isUnknown() ? 1 : std::max<int64_t>(size.constant(), 0);
  }
  Tensor tensor = Tensor::uninitialized(type.dtype(), shape);
  const double reach =
      shape.size() > 1 && tensor.size() > 0
          ? std::sqrt(3.0 * static_cast<double>(shape[0]) / static_cast<double>(tensor.size()))
          : 1;
  std::uniform_real_distribution<double> real(shape.size() > 1 ? -reach : 0.5, reach);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (type.dtype().isFloat()) {
      tensor.setReal(i, real(random));
    } else {
      tensor.setInteger(i, static_cast<int64_t>(random() % 2));
    }
  }
  return tensor;
}

[[noreturn]] void refuseMissing(const Signature& function, const std::vector<std::string>& names,
                                Type firstType, std::span<KeyedTensors* const> sources) {
  std::vector<std::string> unused;
  for (const KeyedTensors* source : sources) {
    for (std::string& key : source->unusedKeys()) unused.push_back(std::move(key));
  }
  throw Error("`@{}` needs {}{}", function.name,
              names.size() == 1
                  ? strFormat("a value for `{}`, of type `{}`", names[0], firstType)
                  : strFormat("values for {}; the first has type `{}`", listNames(names), firstType),
              unused.empty() ? "; use `--inputs` or `--random-inputs`"
                             : strFormat("; no parameter is named {}", listNames(unused)));
}

}  // namespace

Inputs gatherInputs(const Signature& function, std::span<KeyedTensors* const> sources,
                    MissingInputs missing) {
  const bool allowsRandom = missing == MissingInputs::MakeUp;
  Inputs inputs;
  std::mt19937 random(0);
  Type firstMissing;
  for (size_t i = 0; i < function.inputs.size(); ++i) {
    const Keys& keys = function.inputKeys[i];
    const Tensor* given = nullptr;
    for (KeyedTensors* source : sources) given = given ? given : source->take(keys);
    if (given) {
      inputs.tensors.push_back(
          requireFit(*given, function.inputs[i], strFormat("the input `{}`", keys.front())).contiguous());
      continue;
    }
    if (!firstMissing) firstMissing = function.inputs[i];
    inputs.random.push_back(keys.front());
    if (allowsRandom) inputs.tensors.push_back(randomTensor(function.inputs[i], random));
  }
  if (firstMissing && !allowsRandom) refuseMissing(function, inputs.random, firstMissing, sources);
  return inputs;
}

std::vector<std::string> makeUpConstants(Module& module) {
  NamedTensors values;
  std::vector<std::string> names;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      const auto* constant = node->tryAs<Constant>();
      if (!constant || constant->data->hasValue()) continue;
      const std::string name = constant->data->metaName();
      const Type type = node->type();
      if (values.contains(name) || !type.isTensor() || !type.dtype().isComputable()) continue;
      std::seed_seq seed(name.begin(), name.end());
      std::mt19937 random(seed);
      values.emplace(names.emplace_back(name), randomTensor(type, random));
    }
  }
  KeyedTensors keyed(std::move(values));
  if (!names.empty()) module = bindConstants(std::move(module), keyed);
  return names;
}

}  // namespace baton
