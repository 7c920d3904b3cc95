// A program seen as layers, which is the level at which two versions of a model can be matched.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/inspect/probes.h"
#include "core/analysis/quantization.h"

namespace baton {

/// A tensor that depends on the program's inputs.
struct Activation {
  size_t site = 0;
  /// The operator, under one name for its plain, quantised and blocked forms.
  std::string family;
  /// The number of elements, with `?` as 1.
  int64_t size = 0;
  /// The activations that it is computed from.
  std::vector<size_t> inputs;
  /// It only changes how its input is stored: a cast, a change of scale or of layout.
  bool converts = false;
  /// The name in its `span=` comment.
  std::string origin;
  /// Empty if no operator says.
  std::string layout;
  std::optional<Encoding> encoding;
  /// Set if its operator reads an input under another encoding than that was written in.
  std::optional<Label> conflict;
};

/// An operator and the elementwise steps that follow it alone, such as a bias, an activation and a
/// requantisation.
struct Layer {
  std::vector<size_t> steps;
  /// Layers can match only if these do: the first step's family and sizes.
  std::string key;
  std::vector<size_t> inputs;
  std::vector<size_t> users;
};

/// Each activation and layer comes after those that it is computed from.
struct LayerGraph {
  /// For a typed module whose weights are bound.
  explicit LayerGraph(const Module& module);

  const ProbeSite& siteOf(size_t activation) const { return sites[activations[activation].site]; }

  std::vector<ProbeSite> sites;
  std::vector<Activation> activations;
  std::vector<Layer> layers;
  /// For each tensor that `@main` returns, its activation if that is plain to see.
  std::vector<std::optional<size_t>> results;
};

}  // namespace baton
