// Discrete Fourier transforms, of whole signals and of their frames.
#include <cmath>

#include "core/ops/attributes.h"
#include "core/ops/nn/fourier.h"
#include "core/ops/nn/indexing.h"

namespace baton::ops {
namespace {

/// The row-major number of the sequence that an index lies in, among those of this shape.
Scalar columnOf(const Index& at, const Index& batch) {
  return Buffer("batch", kInt64, batch).position(entries(at, 0, batch.size()));
}

void relateDft(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1);
  beyondTvm([&] { ctx.requireFloat(0); });
  ctx.expect(1, data, "that of `re_data`", 0);
  ctx.results({data, data});
}

void lowerDft(Lowering& k) {
  const Buffer &re = k.arg(0), &im = k.arg(1);
  const Index batch = withoutEntry(re.shape(), re.rank() - 1);
  const Scalar length = OpContext::merged(re.dim(-1), im.dim(-1));
  const bool inverse = k.flag("inverse");
  const auto oriented = [&](const Complex& value) { return inverse ? value.exchanged() : value; };
  const auto sample = [&](const Scalar& position, const Scalar& column) {
    return oriented({widened(re(column * length + position)), widened(im(column * length + position))});
  };
  const Sequences spectrum = fourierTransform(k, {length, product(batch), workingFloat(re.dtype()), sample});
  for (const int part : {0, 1}) {
    k.define([&](const Index& at) {
      const Scalar total = oriented(spectrum.at(at.back(), columnOf(at, batch))).part(part);
      return inverse ? total / cast(spectrum.real, length) : total;
    });
  }
}

void relateStft(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1), window = ctx.tensorOfRank(1, 1);
  const int64_t size = integerFrom(ctx, "n_fft", 1), taps = integerFrom(ctx, "win_length", 1);
  ctx.require(taps <= size, Fault::InvalidAttribute, onAttr("win_length"),
              "`win_length` is {}, but `n_fft` is only {}", taps, size);
  ctx.require(taps <= window.dim(0), Fault::ShapeMismatch, onArg(1),
              "`window` has {} elements, but `win_length` is {}", window.dim(0), taps);
  ctx.require(size <= data.dim(-1), Fault::ShapeMismatch, onArg(0),
              "the signal has {} samples, but `n_fft` is {}", data.dim(-1), size);
  const Scalar frames = floorDiv(data.dim(-1) - size, integerFrom(ctx, "hop_length", 1)) + 1;
  const int64_t frequencies = ctx.flag("onesided") ? size / 2 + 1 : size;
  ctx.result({concatenated(entries(data.shape, 0, data.rank() - 1), {frequencies, frames, 2}), data.dtype});
}

/// TVM takes the window's length for the period, not `n_fft`; importers pad the window so that they agree.
void lowerStft(Lowering& k) {
  const Buffer& data = k.arg(0);
  const DType real = workingFloat(data.dtype());
  const int axis = data.rank() - 1;
  const Index batch = entries(data.shape(), 0, axis);
  const Scalar taps = k.integer("win_length"), frames = k.output().dim(-2);
  const auto sample = [&](const Scalar& position, const Scalar& column) {
    const Scalar signal = product(batch).is(1) ? 0 : column / frames, frame = column - signal * frames;
    const Scalar value = data(signal * data.dim(-1) + frame * k.integer("hop_length") + position);
    return Complex{cast(real, value) * cast(real, k.arg(1)(position)), cast(real, 0)};
  };
  const Sequences spectrum = fourierTransform(k, {taps, product(batch) * frames, real, sample});
  const double scale = k.flag("normalized") ? 1 / std::sqrt(k.real("n_fft")) : 1;
  k.define([&](const Index& at) {
    return spectrum.at(at[axis] % taps, columnOf(at, batch) * frames + at[axis + 1]).part(at.back()) * scale;
  });
}

}  // namespace

void add_fourier_ops(OperatorSet& operators) {
  operators.add({
      .name = "dft",
      .doc = "Takes the discrete Fourier transform along the last axis. Gives its real and imaginary parts.",
      .args = {{"re_data", "Real parts."}, {"im_data", "Imaginary parts."}},
      .attrsClass = "relay.attrs.DFTAttrs",
      .attrs = {{"inverse", AttrKind::Bool, false,
                 "Takes the inverse transform, which divides by the length."}},
      .relate = relateDft,
      .lower = lowerDft,
  });
  operators.add({
      .name = "stft",
      .doc = "Takes the Fourier transform of each frame of a signal. The result has the shape (batch, "
             "frequencies, "
             "frames, 2), with the real part first.",
      .args = {{"data", "Signal, or a batch of them."}, {"window", "Weight of each sample of a frame."}},
      .attrsClass = "relay.attrs.StftAttrs",
      .attrs = {{"n_fft", AttrKind::Int, -1, "Samples in a frame."},
                {"hop_length", AttrKind::Int, -1, "Samples between the starts of frames."},
                {"win_length", AttrKind::Int, -1, "Samples of a frame that are transformed."},
                {"normalized", AttrKind::Bool, false, "Divides by the square root of `n_fft`."},
                {"onesided", AttrKind::Bool, true, "Leaves out the frequencies that mirror others."}},
      .relate = relateStft,
      .lower = lowerStft,
  });
}

}  // namespace baton::ops
