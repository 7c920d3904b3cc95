// Running two programs side by side to find the first value that differs.
#pragma once

#include <memory>
#include <optional>

#include "compiler/driver/executable.h"
#include "compiler/inspect/difference.h"
#include "compiler/inspect/pairing.h"

namespace baton {

struct ComparedProgram {
  /// What reports call it.
  std::string title;
  std::shared_ptr<const SourceFile> file;
  /// Typed, with its weights bound.
  Module module;
  BuildSettings settings;
};

struct ComparisonReport {
  struct Place {
    std::string label;
    /// Empty for a value that is no operator's call.
    std::string op;
    DType dtype;
    /// Its line is 0 for a value that comes from a file of tensors.
    LineColumn start;
  };
  struct Row {
    Place a;
    Place b;
    std::string_view pairedBy;
    Difference difference;
  };

  ComparedProgram a;
  ComparedProgram b;
  int64_t runs = 0;
  /// The relative error above which two values differ.
  double tolerance = 0;
  /// In the order that the second program computes them.
  std::vector<Row> rows;
  /// From builds without probes, so they also show what optimising across layers changes.
  std::vector<Difference> outputs;
  std::vector<std::string> outputNames;
  /// The first row that differs, and why that may be.
  std::optional<size_t> parting;
  Diagnostic explanation;

  bool outputsAgree() const;
};

/// A program that is compiled twice: with probes, and without. Errors are thrown with its file filled in.
struct ProbedProgram {
  explicit ProbedProgram(ComparedProgram compared) : program(std::move(compared)), graph(program.module) {}
  void build(const std::vector<size_t>& watched, int threads);
  /// Gives the results of the build without probes.
  std::vector<Tensor> run(std::span<const Tensor> inputs, Observer observer);
  const Activation& result(size_t position) const;
  ComparisonReport::Place place(size_t activation) const;

  ComparedProgram program;
  LayerGraph graph;
  Signature signature;
  std::optional<Caller> plain;
  std::optional<Caller> probed;
};

/// The first program is the reference. Errors in either are thrown with their file filled in.
class Comparison {
 public:
  /// Compiles `@main` of each program twice: with probes, and without.
  Comparison(ComparedProgram a, ComparedProgram b, int threads = 0);

  /// Of program 0 or 1.
  const Signature& signature(size_t side) const { return sides_.at(side)->signature; }
  /// Runs both on one set of inputs, and adds to the differences so far.
  void run(std::span<const Tensor> inputsA, std::span<const Tensor> inputsB);
  /// Without a tolerance, takes one that suits the coarsest type that only one of the programs uses.
  ComparisonReport report(std::optional<double> tolerance = {}) const;

 private:
  using Side = ProbedProgram;

  void compareOutputs(const std::vector<Tensor>& a, const std::vector<Tensor>& b);
  double suitableTolerance() const;
  /// The first pair that, like its layer's result, is past the tolerance and `growth` times any earlier
  /// layer's error.
  std::optional<size_t> firstPast(double tolerance, double growth) const;
  Diagnostic explain(size_t pair, double tolerance) const;

  std::array<std::unique_ptr<Side>, 2> sides_;
  std::vector<Pair> pairs_;
  /// One for each pair.
  std::vector<Difference> differences_;
  std::vector<Difference> outputs_;
  int64_t runs_ = 0;
};

}  // namespace baton
