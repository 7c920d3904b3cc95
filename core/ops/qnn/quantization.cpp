#include "core/ops/qnn/quantization.h"

#include <algorithm>

#include "core/ops/attributes.h"
#include "core/ops/nn/indexing.h"
#include "core/ops/qnn/tflite_rounding.h"

namespace baton::ops {
namespace {

std::string alternatives(std::initializer_list<DType> dtypes) {
  const std::span<const DType> all(dtypes.begin(), dtypes.size());
  if (all.size() == 1) return all[0].str();
  return strFormat("{} or {}", join(all.first(all.size() - 1)), all.back());
}

bool isAmong(DType dtype, std::initializer_list<DType> allowed) {
  return std::find(allowed.begin(), allowed.end(), dtype) != allowed.end();
}

/// `x / ln 2`, roughly.
Scalar exponentOfTwo(const Scalar& x) { return x + (x >> 1) - (x >> 4); }

/// The entries as a tensor, if all are constants. Equal ones become a single value.
std::optional<Tensor> foldedTable(const Scalar& channels, FunctionRef<Scalar(const Scalar&)> entry) {
  if (!channels.isConstant() || channels.is(0) || !entry(0).isConstant()) return std::nullopt;
  const Scalar first = entry(0);
  Tensor table = Tensor::zeros(first.dtype(), {channels.integer()});
  bool uniform = true;
  for (int64_t channel = 0; channel < table.size(); ++channel) {
    const Scalar value = entry(channel);
    if (!value.isConstant()) return std::nullopt;
    uniform = uniform && same(value, first);
    if (value.dtype().isFloat()) {
      table.setReal(channel, value.real());
    } else {
      table.setInteger(channel, value.integer());
    }
  }
  return uniform ? table.sliced(0, 0, 1) : table;
}

}  // namespace

void requireDtypeAmong(OpContext& ctx, int arg, std::initializer_list<DType> allowed) {
  const DType dtype = ctx.tensor(arg).dtype;
  if (isAmong(dtype, allowed)) return;
  const bool needsQuantizing = dtype.isFloat() && allowed.begin()->isInteger();
  ctx.fail(Fault::DtypeMismatch, onArg(arg).helping(needsQuantizing ? "quantise it with `qnn.quantize`" : ""),
           "`{}` is {}, but must be {}", ctx.op().args.at(arg).name, dtype, alternatives(allowed));
}

DType outDtypeAmong(const OpContext& ctx, std::initializer_list<DType> allowed, DType otherwise) {
  const DType dtype = ctx.dtype("out_dtype", otherwise);
  if (isAmong(dtype, allowed)) return dtype;
  ctx.fail(Fault::InvalidAttribute, onAttr("out_dtype"), "`out_dtype` is {}, but must be {}",
           dtype.isVoid() ? "not given" : dtype.str(), alternatives(allowed));
}

void expectScalarOrVector(OpContext& ctx, int arg, DType dtype, const Scalar& channels, int source) {
  const Index shape = ctx.tensor(arg).rank() == 0 ? Index() : Index{channels};
  ctx.expect(arg, {shape, dtype}, "a value for each channel, unless it is a scalar", source);
}

void expectPerTensor(OpContext& ctx, int scaleArg) {
  ctx.expect(scaleArg, {{}, kFloat32}, "a scalar");
  ctx.expect(scaleArg + 1, {{}, kInt32}, "a scalar");
}

void expectPerAxis(OpContext& ctx, int scaleArg, int dataArg, std::string_view axisAttr, DType scaleType) {
  const TensorInfo data = ctx.tensor(dataArg);
  const bool scalars = ctx.tensor(scaleArg).rank() == 0 && ctx.tensor(scaleArg + 1).rank() == 0;
  const Scalar channels = scalars || data.rank() == 0
                              ? Scalar(1)
                              : data.dim(axisAttr.empty() ? 0 : ctx.axis(axisAttr, data.rank()));
  expectScalarOrVector(ctx, scaleArg, scaleType, channels, dataArg);
  expectScalarOrVector(ctx, scaleArg + 1, kInt32, channels, dataArg);
}

Scalar channelOf(const AttrReader& call, std::string_view axisAttr, const Index& at) {
  const auto rank = static_cast<int64_t>(at.size());
  const int64_t axis = axisAttr.empty() ? 0 : call.integer(axisAttr);
  return axis < -rank || axis >= rank ? Scalar(0) : at[axis < 0 ? axis + rank : axis];
}

Scalar Quantization::centred(const Scalar& q, const Scalar& channel) const {
  return cast(kInt32, q) - perChannel(zero, channel);
}

Scalar Quantization::dequantize(const Scalar& q, const Scalar& channel) const {
  return cast(kFloat32, centred(q, channel)) * perChannel(scale, channel);
}

Scalar Quantization::quantize(DType dtype, const Scalar& real, const Scalar& channel, Opcode rounder) const {
  const Scalar steps = unary(rounder, real / perChannel(scale, channel)), offset = perChannel(zero, channel);
  return saturate(dtype, offset.is(0) ? steps : steps + cast(kFloat32, offset));
}

Scalar saturate(DType dtype, const Scalar& value) {
  const auto clamped = [&](const Scalar& wide) {
    return clamp(wide, cast(wide.dtype(), loop::lowest(dtype)), cast(wide.dtype(), loop::highest(dtype)));
  };
  if (!value.dtype().isFloat()) return cast(dtype, dtype.bits >= value.dtype().bits ? value : clamped(value));
  // float32 cannot hold the largest int32, so that bound is applied to integers.
  return cast(dtype, dtype.bits < 32 ? cast(kInt32, clamped(value)) : clamped(cast(kInt64, value)));
}

ChannelTable::ChannelTable(Lowering& k, const Scalar& channels, FunctionRef<Scalar(const Scalar&)> entry) {
  if (const std::optional<Tensor> table = foldedTable(channels, entry)) {
    values_ = Buffer(*table, "table");
  } else {
    values_ = k.compute({channels}, [&](const Index& at) { return entry(at[0]); }, "table");
  }
}

Scalar ChannelTable::operator()(const Scalar& channel) const { return perChannel(values_, channel); }

FixedPoint FixedPoint::of(const Scalar& real) {
  constexpr int64_t kOne = 1, kFractionBits = 52, kDropped = kFractionBits + 1 - 31;
  const Scalar bits = bitcast(kInt64, real), biased = (bits >> kFractionBits) & 0x7ff;
  const Scalar significand = (bits & ((kOne << kFractionBits) - 1)) | (kOne << kFractionBits);
  const Scalar rounded = (significand + (kOne << (kDropped - 1))) >> kDropped, carry = rounded >> 31;
  const Scalar magnitude = select(biased == 0, 0, rounded >> carry);
  return {cast(kInt32, select(bits < 0, -magnitude, magnitude)),
          cast(kInt32, select(biased == 0, 0, biased - 1022 + carry))};
}

Scalar FixedPoint::times(const Scalar& value, bool tiesUpward) const {
  if (multiplier.is(1 << 30) && shift.is(1)) return cast(kInt32, value);
  // Shifting right by less gives the same low 32 bits as shifting the value left first. Past these bounds
  // every product overflows, or rounds to 0.
  const Scalar right = clamp(31 - cast(kInt64, shift), 1, 63);
  const Scalar product = cast(kInt64, value) * cast(kInt64, multiplier), half = Scalar(1) << (right - 1);
  return cast(kInt32, (product + (tiesUpward ? half : half + (product >> 63))) >> right);
}

Scalar FixedPoint::timesInUpperHalf(const Scalar& value) const {
  const Scalar upper = cast(kInt32, (cast(kInt64, value) * cast(kInt64, multiplier)) >> 32),
               right = -1 - shift;
  return (upper + (Scalar::ofInteger(kInt32, 1) << (right - 1))) >> right;
}

Scalar scaleRatio(const Lowering& k, const Quantization& from, const Quantization& to,
                  const Scalar& channel) {
  const Scalar divisor = cast(kFloat64, to.scale(0));
  if (divisor.is(0)) k.fail(Fault::InvalidArgument, onCall(), "the output's scale is 0");
  return cast(kFloat64, perChannel(from.scale, channel)) /
         k.checked(divisor != 0.0, divisor, "the output's scale is 0");
}

FixedRounding fixedRounding(const AttrReader& call) {
  if (roundsAsTflite(call)) return FixedRounding::Tflite;
  return call.text("rounding") == "TONEAREST" ? FixedRounding::AwayFromZero : FixedRounding::Upward;
}

Requantizer::Requantizer(Lowering& k, Quantization from, Quantization to, FixedRounding rounding)
    : from_(std::move(from)), to_(std::move(to)), rounding_(rounding) {
  const auto ratio = [&](const Scalar& channel) {
    return FixedPoint::of(scaleRatio(k, from_, to_, channel));
  };
  multipliers_ = {k, from_.scale.size(), [&](const Scalar& channel) { return ratio(channel).multiplier; }};
  shifts_ = {k, from_.scale.size(), [&](const Scalar& channel) { return ratio(channel).shift; }};
  const Tensor* shifts = shifts_.buffer().contents();
  roundsInUpperHalf_ = rounding == FixedRounding::Upward && shifts &&
                       std::ranges::all_of(shifts->integers(), FixedPoint::roundsInUpperHalf);
}

Scalar Requantizer::operator()(const Scalar& q, const Scalar& channel) const {
  const FixedPoint ratio{multipliers_(channel), shifts_(channel)};
  if (rounding_ == FixedRounding::Tflite)
    return fixed::scaled(centredSum(q, perChannel(from_.zero, channel)), ratio) + to_.zero(0);
  if (roundsInUpperHalf_) return ratio.timesInUpperHalf(from_.centred(q, channel)) + to_.zero(0);
  return ratio.times(from_.centred(q, channel), rounding_ == FixedRounding::Upward) + to_.zero(0);
}

Scalar requantizedInFloats(const Scalar& q, const Scalar& fromZero, const Scalar& ratio, const Scalar& toZero,
                           std::string_view rounding) {
  const DType real = ratio.dtype();
  const Scalar scaled = (cast(real, q) - cast(real, fromZero)) * ratio, zero = cast(real, toZero);
  // ONNX and TensorFlow Lite round before they add the zero point, and TVM after.
  if (rounding == kTfliteRounding) return round(scaled) + zero;
  if (rounding == "TOEVEN") return unary(Opcode::RoundEven, scaled) + zero;
  return rounding == "TONEAREST" ? round(scaled + zero) : floor(scaled + zero + 0.5);
}

DType requantizingFloat(const AttrReader& call) {
  const std::string& compute = call.text("compute_dtype");
  if (compute == "float64") return kFloat64;
  return compute == "float32" || call.text("rounding") == "TOEVEN" ? kFloat32 : kVoid;
}

Scalar leakyRelu(double alpha, const Scalar& centred, const Scalar& requantized, const Scalar& toZero) {
  const Scalar sloped = FixedPoint::of(alpha).times(requantized) + FixedPoint::of(1 - alpha).times(toZero);
  return select(centred < 0, sloped, requantized);
}

IntegerSoftmax::IntegerSoftmax(const Scalar& scale) : one_(saturate(kInt32, round(1.0 / scale))) {}

Scalar IntegerSoftmax::halvings(const Scalar& shifted) const {
  constexpr int kMaxHalvings = 20;
  return clamp(exponentOfTwo(shifted) / -one_, 0, kMaxHalvings);
}

Scalar IntegerSoftmax::power(const Scalar& shifted, const Scalar& mostHalvings) const {
  const Scalar own = halvings(shifted);
  return (((exponentOfTwo(shifted) + own * one_) >> 1) + one_) << (mostHalvings - own);
}

Scalar IntegerSoftmax::share(const Scalar& power, const Scalar& total) {
  constexpr int kSumBits = 30, kResultBits = 7;
  return ((1 << kSumBits) / total * power) >> (kSumBits - kResultBits);
}

std::vector<ArgSpec> requantizingArgs(std::string_view prefix, std::string_view dataDoc) {
  return {{"data", dataDoc},
          {lasting("{}scale", prefix), "float32 scale of `data`."},
          {lasting("{}zero_point", prefix), "int32 zero point of `data`."},
          {"output_scale", "float32 scale of the result."},
          {"output_zero_point", "int32 zero point of the result."}};
}

}  // namespace baton::ops
