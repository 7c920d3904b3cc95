// The inputs of a model as the parameters of `@main`.
#pragma once

#include "formats/onnx/builder/program_builder.h"
#include "formats/onnx/dimensions.h"
#include "formats/onnx/import.h"

namespace baton::onnx {

/// The initialisers that are also listed as inputs, and that a run may therefore replace, by name.
using Defaults = std::map<std::string, Tensor>;
Defaults defaultsOf(const Model& model);

/// The graph's inputs. One with an initialiser is left out unless it is among the `defaults`.
class Inputs {
 public:
  /// Each open axis starts with a name of its own, which no text is to show.
  Inputs(const Graph& graph, const Defaults& defaults, const ImportOptions& options);

  /// Whether converting the graph could show two of the axes to be one.
  bool mayHaveTies() const;
  /// What the model states of the axes, with none of them tied yet.
  Ties statements() const;
  /// The ties that hold if the model means every name.
  Ties tiesByName() const;
  /// Gives the axes their names for the text, one for all that are tied. Gives the ties within branches.
  Ties nameAxes(const Ties& ties);

  /// Makes the parameters, and gives them by name.
  std::map<std::string, Value> declare(ProgramBuilder& builder) const;

 private:
  struct OpenAxis {
    size_t input;
    size_t axis;
    Ties::Statement statement;
  };
  Extent extentOf(const OpenAxis& open) const { return Extent::ofDim(shapes_[open.input][open.axis]); }

  const Defaults& defaults_;
  std::vector<Port> ports_;
  DimensionNames dimensions_;
  std::vector<Shape> shapes_;
  std::vector<OpenAxis> openAxes_;
};

}  // namespace baton::onnx
