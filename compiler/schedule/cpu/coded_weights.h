// Constant weights in 2, 4, 8 or 16 bits, laid out to be decoded in registers.
//
// The columns lie in strips of one vector's width. Each lane of a strip is a run of 32-bit words, which hold
// the codes of one column along the depth. Scales and zero points have a vector for each strip and block.
#pragma once

#include "compiler/schedule/common/decoding.h"
#include "compiler/schedule/cpu/schedule_builder.h"

namespace baton::schedule {

/// The axes of a contraction's weights, each joined into one.
struct WeightAxes {
  Axis batch, column, depth;

  Axes all() const { return {batch, column, depth}; }
};

class CodedWeights {
 public:
  /// Neighbours along the depth in each block of `blockSize` share their scale and zero point. The depth is
  /// padded to a multiple of `granule`, and the columns to a multiple of `panelWidth`.
  struct Layout {
    int64_t blockSize, granule, panelWidth;
  };

  /// Finds the codes, if they are integers or 16-bit floats, or float32 values that bfloat16 holds exactly.
  static std::optional<CodedWeights> find(ScheduleBuilder& builder, const Decoding& decoding,
                                          const WeightAxes& axes);
  int bits() const { return bits_; }
  int64_t codesInWord() const { return 32 / bits_; }

  /// The rest is for use after this.
  void pack(ScheduleBuilder& builder, const Layout& layout);

  Scalar stripOf(const Scalar& batch, const Scalar& vector) const { return batch * strips_ + vector; }
  int64_t wordsInStrip() const { return words_.dim(1).integer(); }
  Scalar word(const Scalar& strip, const Scalar& index) const;
  /// Vectors of float32, for the block that holds this position of the depth.
  Scalar scale(const Scalar& strip, const Scalar& position) const { return read(scales_, strip, position); }
  Scalar zero(const Scalar& strip, const Scalar& position) const { return read(zeros_, strip, position); }
  int64_t blockSize() const { return blockSize_; }
  /// The zero point of every block, if they all have the same whole one.
  std::optional<int64_t> commonZero() const;

  /// One of a word's codes less its zero point, in float32 and exactly.
  Scalar centred(const Scalar& word, int code, const Scalar& zero) const;
  /// The same, with as few registers for constants as the processor allows.
  Scalar centredSparingly(const Scalar& word, int code, const Scalar& zero) const;
  /// The word's four integer codes from `4 * group` on, one in each byte.
  Scalar bytes(const Scalar& word, int group) const;
  /// The same less a whole zero point, as int8.
  Scalar centredBytes(const Scalar& word, int group, const Scalar& zero) const;

  /// Fetches `count` words from `index` on, which may lie beyond the strip, and what else they need.
  void prefetch(ScheduleBuilder& builder, const Scalar& strip, const Scalar& index, int64_t count) const;

  /// For remarks.
  std::string str() const;

 private:
  /// A value for each strip, block and lane, in the narrowest type that holds them all; or one for all.
  struct Table {
    Buffer values;
    Scalar uniform;
    bool isWhole = false;
  };

  CodedWeights(Decoding decoding, WeightAxes axes, StoredFields fields)
      : decoding_(std::move(decoding)), axes_(std::move(axes)), fields_(std::move(fields)) {}
  bool chooseCodes();
  void packWords(ScheduleBuilder& builder, int64_t granule);
  Table packTable(ScheduleBuilder& builder, const Scalar& value, int64_t added) const;
  Scalar read(const Table& table, const Scalar& strip, const Scalar& position) const;
  Scalar asFloat(const Scalar& bits) const;

  Decoding decoding_;
  WeightAxes axes_;
  StoredFields fields_;
  int bits_ = 0;
  /// Void for integers, which are stored unsigned after adding `offset_`.
  DType floatType_;
  int64_t offset_ = 0;

  int lanes_ = 0;
  /// In each batch.
  int64_t strips_ = 0;
  int64_t blockSize_ = 0;
  Buffer words_;
  Table scales_, zeros_;
};

}  // namespace baton::schedule
