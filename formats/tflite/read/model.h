// The parts of a TensorFlow Lite file that the importer uses.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/tensor.h"
#include "formats/tflite/read/table.h"

namespace baton::tflite {

/// The real value of `q` is `scale * (q - zero)`. Each list has one entry, or one for each position on
/// `axis`.
struct Quantization {
  std::vector<float> scales;
  std::vector<int64_t> zeros;
  int64_t axis = 0;
};

struct ElementType {
  std::string_view name;
  /// Void if Baton cannot hold it.
  DType dtype;
  /// For integers that are packed several to a byte, their width. They are widened to 8 bits.
  int packedBits = 0;

  static ElementType numbered(int number);
};

struct TensorDef {
  std::string name;
  ElementType type;
  Shape shape;
  /// Its lists are empty if the tensor is not quantised.
  Quantization quantization;
  /// Those of a constant, which are dense and may be unaligned.
  std::optional<Tensor> contents;
  /// The model was made for several sizes, of which `shape` is only one.
  bool hasOpenExtents = false;
  /// It keeps its value from one run to the next.
  bool isVariable = false;
  /// Why the tensor cannot be used, or empty.
  std::string obstacle;
};

struct Operation {
  /// A built-in operator's name, such as `CONV_2D`, or a custom one's.
  std::string name;
  /// Positions among the subgraph's tensors. An optional input that is left out is negative.
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;
  /// Tensors that only carry the quantisation of values within the operator.
  std::vector<int64_t> intermediates;
  Table options;
  /// A custom operator's options.
  std::string_view customOptions;
};

struct Subgraph {
  std::vector<TensorDef> tensors;
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;
  /// In the order in which they run.
  std::vector<Operation> operations;
};

struct Model {
  /// There is at least one, and the first is the model's own. Every position of a tensor is in range.
  std::vector<Subgraph> subgraphs;
  std::shared_ptr<const void> owner;
};

/// For the bytes of a file that `owner` keeps alive; tensors are views of them. Throws `Error`.
Model parseModel(std::string_view bytes, std::shared_ptr<const void> owner);

}  // namespace baton::tflite
