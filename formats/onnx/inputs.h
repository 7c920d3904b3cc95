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
std::vector<Port> parametersOf(const Graph& graph, const Defaults& defaults);

class Inputs {
 public:
  /// Each open axis starts with a name of its own, which no text is to show.
  Inputs(std::vector<Port> ports, const Defaults& defaults, const ImportOptions& options);

  /// Converts the graph once, if that can tell anything, to see which axes its nodes need to agree. Gives
  /// nothing if it cannot be converted.
  std::optional<Ties> findTies(const Model& model) const;
  /// The ties that hold if the model means every name.
  Ties tiesByName() const;
  /// Gives the axes their names for the text, one for all that are tied. Gives the ties within branches.
  Ties nameAxes(const Ties& ties);

  Extent extentAt(size_t input, size_t axis) const { return Extent::ofDim(shapes_[input][axis]); }

  /// Makes the parameters, and gives them by name.
  std::map<std::string, Value> declare(ProgramBuilder& builder) const;

 private:
  struct OpenAxis {
    size_t input;
    size_t axis;
    Ties::Statement statement;
  };
  Extent extentOf(const OpenAxis& open) const { return extentAt(open.input, open.axis); }
  bool mayHaveTies() const;
  /// What the model states of the axes, with none of them tied yet.
  Ties statements() const;

  const Defaults& defaults_;
  std::vector<Port> ports_;
  DimensionNames dimensions_;
  std::vector<Shape> shapes_;
  std::vector<OpenAxis> openAxes_;
};

}  // namespace baton::onnx
