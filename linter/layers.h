// The calls that a profile judges.
#pragma once

#include "linter/context.h"

namespace baton {

struct StoredParameter {
  const Var* param;
  /// What the file calls it.
  std::string key;
};

/// The parameters of `@main` that the program's file of weights holds. None if it has no such file.
std::vector<StoredParameter> storedParameters(const Program& program);

/// The calls that run for each input, as against those on weights and fixed shapes alone, which a compiler
/// folds.
class Layers {
 public:
  struct Layer {
    const Call* call;
    /// The ONNX node that it is a part of; null for a call that stands in the text.
    const Call* node = nullptr;

    /// "`nn.relu`", or "`onnx.Relu`, as `nn.relu`,".
    std::string str() const;
  };

  explicit Layers(LintContext& ctx);

  /// Those in the text, without annotations, which compute nothing.
  const std::vector<Layer>& written() const { return written_; }
  /// What the ONNX nodes among those become. Nothing if `expandedModule` gives nothing.
  std::optional<std::vector<Layer>> ofNodes();
  /// Those in the text. But a profile that lists Relay's operators judges each ONNX node that it does not
  /// list by what that becomes.
  std::vector<Layer> judgedBy(const Profile& profile);
  bool isWeight(const ExprNode& value) const { return value.is<Constant>() || weights_.contains(&value); }

 private:
  std::vector<Layer> findLayers(const GraphIndex& graph);

  LintContext& ctx_;
  PointerSet weights_;
  std::vector<Layer> written_;
};

}  // namespace baton
