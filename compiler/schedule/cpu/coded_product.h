// Products whose constant side stays in few bits.
//
// Tiles decode the weights in registers as they multiply. Where that would take the multipliers' time, many
// rows of floats share one decoding of each panel, which the ordinary product then reads from the cache.
#pragma once

#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/cpu/coded_tiles.h"

namespace baton::schedule {

class CodedProduct {
 public:
  /// Nothing if the weights are as well packed decoded. Emits nothing. The product's batches run over
  /// `batch`.
  static std::optional<CodedProduct> plan(ScheduleBuilder& builder, const Contraction& contraction,
                                          const Axes& batch, const Dot& dot);

  /// The extents and the tile, for making the epilogue.
  const Product& outline() const { return product_; }
  /// Takes the outline with its `finish`, and gives a remark.
  std::string emit(const Product& product);

 private:
  CodedProduct(ScheduleBuilder& builder, const Contraction& contraction, const Axes& batch, const Dot& dot);
  /// A value of the contraction, in terms of `axes_` and the row.
  Scalar joined(const Scalar& value) const;
  /// The length of the aligned runs of the depth over which the values stay the same; 1 if those are short.
  int64_t blockSizeOf(const Index& values) const;
  int64_t segmentFor(int64_t blockSize) const;
  bool chooseWeights();
  bool sumsIntegers() const { return product_.dot.sum == kInt32; }
  /// Whether many rows of floats decode the weights in registers too.
  bool sharesInRegisters() const;
  void emitPanels(const Product& product);
  /// These give a panel as `Product::right`.
  Buffer computePanel(const Scalar& batch, const Scalar& panel);
  Buffer decodePanel(const Scalar& batch, const Scalar& panel);

  ScheduleBuilder& builder_;
  Contraction contraction_;
  Axes batch_;
  Product product_;
  /// What lays out the left side for `emitPanels`, and where that then finds a row.
  loop::Block leftPreparation_;
  Scalar rowStart_;
  /// The contraction's depth, in the order that the product runs through it.
  Axes depth_;
  WeightAxes axes_;
  CodedRows rows_;
  /// Nothing if the decoding has no form that suits registers, so that each panel runs it as it is written.
  std::optional<CodedWeights> weights_;
};

}  // namespace baton::schedule
