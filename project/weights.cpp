#include "project/weights.h"

#include <filesystem>
#include <unordered_set>

#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/loop/kernel.h"
#include "core/support/characters.h"
#include "project/config.h"
#include "project/model_files.h"

namespace baton {
namespace {

using Names = std::unordered_set<std::string>;

std::vector<std::string> parameterNames(const BaseFunction& function) {
  if (const auto* external = function.tryAs<ExternFunc>()) return external->paramNames;
  std::vector<std::string> names;
  if (const auto* loops = function.tryAs<PrimFunc>()) {
    for (const loop::Buffer& param : loops->kernel->params) names.push_back(param.name().str());
  } else if (const auto* relay = function.tryAs<Function>()) {
    for (const Expr& param : relay->params()) names.push_back(param->as<Var>().name);
  }
  return names;
}

Names variableNames(const Module& module) {
  Names names;
  for (const GlobalDef& global : module.globals()) {
    for (const ExprNode* node : postOrder(global.function)) {
      if (const auto* var = node->tryAs<Var>()) names.insert(var->name);
    }
  }
  return names;
}

/// The printer puts a `v` before a name that starts with no letter, and a counter after one that it has used.
Keys namesBeforePrinting(const std::string& name, const Names& variables, const Names& siblings) {
  Keys printed{name}, keys;
  for (size_t end = name.size(); end > 1 && isDigit(name[end - 1]); --end) {
    const std::string stem = name.substr(0, end - 1);
    if (name[end - 1] != '0' && variables.contains(stem) && !siblings.contains(stem)) printed.push_back(stem);
  }
  for (const std::string& form : printed) {
    if (form != name) keys.push_back(form);
    if (form.starts_with('v') && (form.size() == 1 || !isAsciiLetter(form[1])))
      keys.push_back(form.substr(1));
  }
  return keys;
}

std::vector<Keys> keysAmong(const Module& module, const BaseFunction& function, const Names& variables) {
  const std::vector<std::string> names = parameterNames(function);
  const Names own(names.begin(), names.end());
  Names taken = own;
  std::vector<Keys> all;
  for (size_t i = 0; i < names.size(); ++i) {
    Keys others = namesBeforePrinting(names[i], variables, own);
    const std::string origin =
        module.source && function.is<Function>() ? module.source->origin(*function.children()[i]) : "";
    Keys& keys = all.emplace_back(Keys{names[i]});
    for (const std::string& key : others) {
      if (taken.insert(key).second) keys.push_back(key);
    }
    if (!origin.empty() && taken.insert(origin).second) keys.insert(keys.begin() + 1, origin);
  }
  return all;
}

}  // namespace

std::string weightsBeside(const std::string& sourcePath) {
  const std::filesystem::path path = std::filesystem::path(sourcePath).replace_extension(".safetensors");
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) ? path.string() : "";
}

std::string weightsOf(const std::string& sourcePath, const Config& config) {
  if (isModelFile(sourcePath)) return sourcePath;
  const std::string beside = weightsBeside(sourcePath);
  return beside.empty() ? config.params : beside;
}

std::string resultKey(size_t position) { return strFormat("output_{}", position); }

std::vector<Keys> parameterKeys(const Module& module, const BaseFunction& function) {
  return keysAmong(module, function, variableNames(module));
}

std::vector<std::vector<Keys>> parameterKeys(const Module& module, std::span<const Symbol> globals) {
  const Names variables = variableNames(module);
  std::vector<std::vector<Keys>> all;
  for (const Symbol name : globals) all.push_back(keysAmong(module, *module.find(name), variables));
  return all;
}

std::vector<Keys> fieldKeys(const Keys& keys, Type type) {
  if (!type.isTuple()) return {keys};
  std::vector<Keys> all;
  for (size_t i = 0; i < type.parts().size(); ++i) {
    Keys longer = keys;
    for (std::string& key : longer) key += strFormat(".{}", i);
    for (Keys& field : fieldKeys(longer, type.parts()[i])) all.push_back(std::move(field));
  }
  return all;
}

Keys constantKeys(const Module& module, const Constant& constant) {
  Keys keys{constant.data->metaName(), module.source ? module.source->origin(constant) : ""};
  std::erase(keys, "");
  return keys;
}

const Tensor* KeyedTensors::take(const Keys& keys) {
  for (const std::string& key : keys) {
    const auto found = tensors_.find(key);
    if (found == tensors_.end()) continue;
    used_.insert(key);
    return &found->second;
  }
  return nullptr;
}

std::vector<std::string> KeyedTensors::unusedKeys() const {
  std::vector<std::string> keys;
  for (const auto& entry : tensors_) {
    if (!used_.contains(entry.first)) keys.push_back(entry.first);
  }
  return keys;
}

Tensor requireFit(const Tensor& tensor, Type type, std::string_view what) {
  const auto agrees = [](int64_t given, int64_t wanted) { return wanted < 0 || given == wanted; };
  const bool narrows = type.isTensor() && type.dtype() == kBFloat16 && tensor.dtype() == kFloat32;
  if (!type.isTensor() || (tensor.dtype() != type.dtype() && !narrows) ||
      !std::equal(tensor.shape().begin(), tensor.shape().end(), type.shape().begin(), type.shape().end(),
                  agrees))
    throw Error("{} has type `{}`, but `{}` is expected", what, Type::of(tensor), type);
  return narrows ? tensor.converted(kBFloat16) : tensor;
}

std::string listNames(const std::vector<std::string>& names) {
  constexpr size_t kMostShown = 8;
  std::string text;
  for (size_t i = 0; i < std::min(names.size(), kMostShown); ++i)
    text += strFormat("{}`{}`", i == 0 ? "" : i + 1 == names.size() ? " and " : ", ", names[i]);
  return names.size() > kMostShown ? strFormat("{} and {} more", text, names.size() - kMostShown) : text;
}

}  // namespace baton
