#include "compiler/schedule/cpu/coded_weights.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/tied_weights.h"
#include "compiler/schedule/cpu/lookups.h"
#include "compiler/schedule/cpu/tuning.h"
#include "core/support/strings.h"

namespace baton::schedule {
namespace {

constexpr uint32_t kEachByte = 0x01010101;

/// Where a word holds one of its codes. Four neighbours lie in its four bytes, as dot instructions take them.
template <class Count>
Count shiftOf(const Count& code, int bits) {
  return bits == 16 ? code * 16 : code % 4 * 8 + code / 4 * bits;
}

template <class T>
T elementOf(const std::byte* data, int64_t position) {
  T element;
  std::memcpy(&element, data + position * sizeof(T), sizeof(T));
  return element;
}

/// A field of `kBits` bits, or the upper half of one of 32.
template <int kBits>
uint32_t fieldOf(const std::byte* data, uint64_t field) {
  if constexpr (kBits >= 16) {
    return elementOf<uint16_t>(data, kBits == 16 ? field : 2 * field + 1);
  } else {
    return elementOf<uint8_t>(data, field * kBits / 8) >> field * kBits % 8 & ((1U << kBits) - 1);
  }
}

/// Fills `words`, which has the shape (batch, strip, word, lane) and holds zeros.
template <int kStoredBits, int kBits>
void fillWords(const StoredFields& fields, int64_t columns, int64_t depth, uint32_t offset, Tensor& words) {
  constexpr int kCodes = 32 / kBits;
  const int64_t strips = words.shape()[1], length = words.shape()[2], lanes = words.shape()[3];
  const int64_t across = fields.strides[1], along = fields.strides[2];
  const std::byte* const data = fields.source.data();
  const auto wordAt = [&](int64_t field, int64_t codes) {
    uint32_t word = 0;
    for (int code = 0; code < codes; ++code) {
      const uint32_t value = fieldOf<kStoredBits>(data, field + code * along) + offset;
      word |= (value & ((1U << kBits) - 1)) << shiftOf(code, kBits);
    }
    return word;
  };
  for (int64_t strip = 0; strip < words.shape()[0] * strips; ++strip) {
    const int64_t column = strip % strips * lanes, used = std::min(lanes, columns - column);
    const int64_t first = fields.first + strip / strips * fields.strides[0] + column * across;
    for (int64_t k = 0; k < depth; k += kCodes) {
      uint32_t* const vector = words.mutableData<uint32_t>() + (strip * length + k / kCodes) * lanes;
      for (int64_t lane = 0; lane < used; ++lane) {
        const int64_t field = first + lane * across + k * along;
        // A constant count lets the compiler write the usual case out.
        vector[lane] = k + kCodes <= depth ? wordAt(field, kCodes) : wordAt(field, depth - k);
      }
    }
  }
}

/// Whether no element has any of the `forbidden` bits once `offset` is added. Most tensors soon fail.
template <class T>
bool avoidsBits(const Tensor& tensor, T offset, T forbidden) {
  constexpr int64_t kRun = 1024;
  for (int64_t first = 0; first < tensor.size(); first += kRun) {
    T seen = 0;
    for (int64_t i = first, end = std::min(first + kRun, tensor.size()); i < end; ++i)
      seen |= static_cast<T>(elementOf<T>(tensor.data(), i) + offset);
    if (seen & forbidden) return false;
  }
  return true;
}

}  // namespace

std::optional<CodedWeights> CodedWeights::find(ScheduleBuilder& builder, const Decoding& decoding,
                                               const WeightAxes& axes) {
  const DType dtype = decoding.code.dtype();
  const bool isNarrow = decoding.hasIntegerCodes() || (dtype.isFloat() && dtype.bits == 16);
  std::optional<StoredFields> fields = StoredFields::of(decoding.code, axes.all(), builder.simplifier);
  if (!fields && isNarrow) {
    const Tensor codes = computeConstant(axes.all(), decoding.code);
    fields = {codes, dtype.bits, 0, codes.strides()};
  }
  if (!fields || (!isNarrow && dtype != kFloat32)) return std::nullopt;
  CodedWeights weights(decoding, axes, *fields);
  return weights.chooseCodes() ? std::optional(weights) : std::nullopt;
}

bool CodedWeights::chooseCodes() {
  const DType dtype = fields_.source.dtype();
  if (dtype.isFloat()) {
    bits_ = 16;
    floatType_ = dtype == kFloat32 ? kBFloat16 : dtype;
    return dtype != kFloat32 || avoidsBits<uint32_t>(fields_.source, 0, 0xFFFF);
  }
  // A file may hold integers of 4 bits in a byte each.
  const bool areNibbles =
      fields_.bits == 8 && avoidsBits<uint8_t>(fields_.source, dtype.isSigned() ? 8 : 0, 0xF0);
  bits_ = areNibbles ? 4 : fields_.bits;
  offset_ = dtype.isSigned() ? 1 << (bits_ - 1) : 0;
  return true;
}

void CodedWeights::pack(ScheduleBuilder& builder, const Layout& layout) {
  lanes_ = builder.lanesFor(kFloat32);
  strips_ = ceilingOf(axes_.column.extent.integer(), layout.panelWidth) * layout.panelWidth / lanes_;
  blockSize_ = layout.blockSize;
  packWords(builder, layout.granule);
  scales_ = packTable(builder, decoding_.scale, 0);
  zeros_ = packTable(builder, decoding_.zero, offset_);
}

void CodedWeights::packWords(ScheduleBuilder& builder, int64_t granule) {
  const int64_t batches = axes_.batch.extent.integer(), depth = axes_.depth.extent.integer();
  const int64_t length = ceilingOf(depth, granule) * granule / codesInWord();
  Tensor words = Tensor::zeros(kUInt32, {batches, strips_, length, lanes_});
  const auto fill = fields_.bits == 32   ? fillWords<32, 16>
                    : fields_.bits == 16 ? fillWords<16, 16>
                    : fields_.bits == 8  ? (bits_ == 8 ? fillWords<8, 8> : fillWords<8, 4>)
                    : fields_.bits == 4  ? fillWords<4, 4>
                    : fields_.bits == 2  ? fillWords<2, 2>
                                         : fillWords<1, 1>;
  fill(fields_, axes_.column.extent.integer(), depth, offset_, words);
  words_ = Buffer(words.reshaped({batches * strips_, length, lanes_}), "codes");

  const Scalar &column = axes_.column.var, &k = axes_.depth.var;
  const Scalar word = words_(stripOf(axes_.batch.var, column / lanes_), k / codesInWord(), column % lanes_);
  const Scalar code = word >> cast(kUInt32, shiftOf(k % codesInWord(), bits_)) & ((1 << bits_) - 1);
  builder.tiedWeights.noteCopy(decoding_.code, axes_.all(),
                               floatType_.isVoid() ? cast(kInt32, code) - offset_ : asFloat(code),
                               builder.simplifier);
}

CodedWeights::Table CodedWeights::packTable(ScheduleBuilder& builder, const Scalar& value,
                                            int64_t added) const {
  if (value.isConstant())
    return {.uniform = value + added, .isWhole = std::trunc(value.real()) == value.real()};
  const int64_t batches = axes_.batch.extent.integer(), columns = axes_.column.extent.integer();
  const int64_t blocks = ceilingOf(axes_.depth.extent.integer(), blockSize_);
  const Axis block{builder.simplifier.freshVar("block", blocks), blocks};
  const Axes axes{axes_.batch, axes_.column, block};
  const Scalar ofBlock = substitute(value, Index{axes_.depth.var}, Index{block.var * blockSize_});
  const Tensor given = computeConstant(axes, added == 0 ? ofBlock : ofBlock + added);
  const Tensor first = given.reshaped({given.size()}).sliced(0, 0, 1);
  if (given.sameContents(first.broadcastTo(given.shape())))
    return packTable(builder, Scalar::ofReal(kFloat32, first.real(0)), 0);

  Tensor narrowest = given;
  for (const DType dtype : {kUInt8, kBFloat16, kFloat16}) {
    // The first element alone rules most types out.
    const auto holds = [&](const Tensor& part) {
      return part.converted(dtype).converted(kFloat32).sameContents(part);
    };
    if (narrowest.dtype() == kFloat32 && holds(first) && holds(given)) narrowest = given.converted(dtype);
  }
  const Tensor padded = Tensor::zeros(narrowest.dtype(), {batches, strips_ * lanes_, blocks});
  narrowest.copyInto(padded.sliced(1, 0, columns));
  const Buffer values(
      padded.reshaped({batches * strips_, lanes_, blocks}).transposed(Shape{0, 2, 1}).contiguous(), "table");
  const Scalar& column = axes_.column.var;
  const Scalar copy =
      cast(kFloat32, values(stripOf(axes_.batch.var, column / lanes_), block.var, column % lanes_));
  builder.tiedWeights.noteCopy(ofBlock, axes, added == 0 ? copy : copy - added, builder.simplifier);
  return {.values = values, .isWhole = values.dtype() == kUInt8};
}

Scalar CodedWeights::word(const Scalar& strip, const Scalar& index) const {
  return words_.load({strip, index, 0}, lanes_, true);
}

Scalar CodedWeights::read(const Table& table, const Scalar& strip, const Scalar& position) const {
  if (!table.values) return broadcast(table.uniform, lanes_);
  return cast(kFloat32, table.values.load({strip, position / blockSize_, 0}, lanes_, true));
}

std::optional<int64_t> CodedWeights::commonZero() const {
  if (zeros_.values || !zeros_.isWhole || std::abs(zeros_.uniform.real()) > UINT8_MAX) return std::nullopt;
  return static_cast<int64_t>(zeros_.uniform.real());
}

/// The 16-bit float in the lower half of a word.
Scalar CodedWeights::asFloat(const Scalar& bits) const {
  if (floatType_ == kBFloat16) return bitcast(kFloat32, bits << 16);
  return cast(kFloat32, bitcast(kFloat16, cast(kUInt16, bits)));
}

Scalar CodedWeights::centred(const Scalar& word, int code, const Scalar& zero) const {
  const int shift = shiftOf(code, bits_), rest = shift % 16;
  const Scalar half = word >> (shift - rest);
  if (!floatType_.isVoid()) return asFloat(half);
  // Within the significand of a power of two whose bit there is worth 1, a code needs no shift of its own
  // and no conversion. Taking that power away again takes a whole zero point with it.
  constexpr int kSignificandBits = 23;
  const float power = std::ldexp(1.0F, kSignificandBits - rest);
  const Scalar raised =
      bitcast(kFloat32, (half & (((1 << bits_) - 1) << rest)) | std::bit_cast<uint32_t>(power));
  return commonZero() || (zeros_.values && zeros_.isWhole) ? raised - (zero + power) : raised - power - zero;
}

Scalar CodedWeights::centredSparingly(const Scalar& word, int code, const Scalar& zero) const {
  constexpr int kEntries = 16;
  if (bits_ > 4 || lanes_ != kEntries) return centred(word, code, zero);
  // The instruction reads the lowest four bits of each lane, so narrower codes repeat their table.
  const Scalar codes =
      cast(kFloat32,
           ramp(Scalar::ofInteger(kInt32, 0), Scalar::ofInteger(kInt32, 1), lanes_) & ((1 << bits_) - 1));
  const Scalar picked = pickFloats(zeros_.values ? codes : codes - zero, word >> shiftOf(code, bits_));
  return zeros_.values ? picked - zero : picked;
}

Scalar CodedWeights::bytes(const Scalar& word, int group) const {
  return bits_ == 8 ? word : word >> shiftOf(4 * group, bits_) & kEachByte * ((1 << bits_) - 1);
}

Scalar CodedWeights::centredBytes(const Scalar& word, int group, const Scalar& zero) const {
  const DType vector = kInt8.withLanes(4 * lanes_);
  const Scalar zeros =
      (cast(kUInt32, cast(kInt32, clamp(zero, INT16_MIN, INT16_MAX))) & UINT8_MAX) * kEachByte;
  return bitcast(vector, bytes(word, group)) - bitcast(vector, zeros);
}

void CodedWeights::prefetch(ScheduleBuilder& builder, const Scalar& strip, const Scalar& index,
                            int64_t count) const {
  // The locality that LLVM knows as the highest. It streams a twentieth faster than fetching into L2.
  constexpr int kIntoL1 = 3;
  const auto fetch = [&](const Buffer& buffer, const Scalar& vector) {
    builder.evaluate(loop::intrinsic("prefetch", kInt32, {buffer.load({vector * lanes_}, 1, true), kIntoL1}));
  };
  const int64_t wordsInLine = std::max<int64_t>(1, tuning::kCacheLine / (lanes_ * kUInt32.bytes()));
  for (int64_t i = 0; i < count; i += wordsInLine) fetch(words_, strip * wordsInStrip() + index + i);
  for (const Buffer& table : {scales_.values, zeros_.values}) {
    if (table && table.dim(1).integer() > 1)
      fetch(table, strip * table.dim(1) + index * codesInWord() / blockSize_);
  }
}

std::string CodedWeights::str() const {
  if (!floatType_.isVoid()) return strFormat("weights in {}", floatType_);
  const bool hasBlocks = blockSize_ < axes_.depth.extent.integer();
  return strFormat("weights of {} bits{}", bits_, hasBlocks ? strFormat(" in blocks of {}", blockSize_) : "");
}

}  // namespace baton::schedule
