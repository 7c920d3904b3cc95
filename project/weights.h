// Where a program's weights are, and which keys of a tensor file name its parameters and constants.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/ir/module.h"

namespace baton {

struct Config;

/// `MODEL.safetensors` beside `MODEL.relay`; empty if there is no such file.
std::string weightsBeside(const std::string& sourcePath);

/// The file of weights, for `readWeightsFile`, that a program takes unless it is given one: the model itself
/// if it is one, the file beside it, or else `run.params`.
std::string weightsOf(const std::string& sourcePath, const Config& config);

/// What a file of results calls one: `output_0`, `output_1` and so on.
std::string resultKey(size_t position);

/// The names that a value goes by, best first. The first is its own.
using Keys = std::vector<std::string>;

/// For each parameter: its name, its `span=` name, and its name before TVM's printer changed it. No key
/// stands for a parameter if it is another's own name.
std::vector<Keys> parameterKeys(const Module& module, const BaseFunction& function);
/// The same for each of several globals, in one walk of the module.
std::vector<std::vector<Keys>> parameterKeys(const Module& module, std::span<const Symbol> globals);

/// The keys of each tensor within a value of this type, depth first: `NAME.0`, `NAME.1.0`.
std::vector<Keys> fieldKeys(const Keys& keys, Type type);

/// `meta[relay.Constant][N]`, and its `span=` name.
Keys constantKeys(const Module& module, const Constant& constant);

/// The contents of tensor files, which remembers the keys that were asked for.
class KeyedTensors {
 public:
  KeyedTensors() = default;
  explicit KeyedTensors(NamedTensors tensors) : tensors_(std::move(tensors)) {}

  /// The tensor of the first key that is present; null if none is.
  const Tensor* take(const Keys& keys);
  void erase(const std::string& key) { tensors_.erase(key); }
  std::vector<std::string> unusedKeys() const;

 private:
  NamedTensors tensors_;
  std::set<std::string> used_;
};

/// The tensor as a value of the type, which may need float32 to become bfloat16. Throws `Error` if it does
/// not fit; `what` is its subject, as in "the weight `w`".
Tensor requireFit(const Tensor& tensor, Type type, std::string_view what);

/// "`a`, `b`, `c` and 7 more".
std::string listNames(const std::vector<std::string>& names);

}  // namespace baton
