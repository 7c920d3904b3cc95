// Setting a program's values against those that another engine computed.
#pragma once

#include "compiler/inspect/comparison.h"

namespace baton {

class ReferenceComparison {
 public:
  /// The tensors are keyed by the names of bindings, which for an ONNX model are those of its tensors, or of
  /// layers. Throws `Error` if none names a value or an output of the program.
  ReferenceComparison(ComparedProgram program, std::string title, KeyedTensors& reference, int threads = 0);

  const Signature& signature() const { return side_.signature; }
  /// Without a tolerance, takes one that suits the coarsest type that the program computes in.
  ComparisonReport run(std::span<const Tensor> inputs, std::optional<double> tolerance = {});

 private:
  struct Match {
    size_t activation;
    std::string key;
    Tensor expected;
  };

  double suitableTolerance() const;
  void findParting(ComparisonReport& report) const;

  ProbedProgram side_;
  std::string title_;
  std::vector<Match> matches_;
  /// By the position of the output.
  std::map<size_t, Tensor> outputs_;
};

}  // namespace baton
