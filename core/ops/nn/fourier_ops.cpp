// Discrete Fourier transforms, as products with a table of phases.
#include <cmath>
#include <numbers>

#include "core/ops/nn/attributes.h"
#include "core/ops/nn/indexing.h"

namespace baton::ops {
namespace {

/// The real and imaginary parts of `exp(-2 pi i * step / period)` for each step, as a matrix of two columns.
Buffer phases(Lowering& k, const Scalar& period, DType real) {
  return k.compute(
      {period, 2},
      [&](const Index& at) {
        const Scalar angle = cast(real, at[0]) / cast(real, period) * (-2 * std::numbers::pi);
        return select(at[1] == 0, unary(Opcode::Cos, angle), unary(Opcode::Sin, angle));
      },
      "phases");
}

void relateDft(OpContext& ctx) {
  const TensorInfo data = ctx.tensorOfRankAtLeast(0, 1);
  beyondTvm([&] { ctx.requireFloat(0); });
  ctx.expect(1, data, "that of `re_data`", 0);
  ctx.results({data, data});
}

void lowerDft(Lowering& k) {
  const DType real = workingFloat(k.arg(0).dtype());
  const int axis = k.arg(0).rank() - 1;
  const Scalar& length = k.arg(0).dim(axis);
  const Buffer table = phases(k, length, real);
  for (const bool imaginary : {false, true}) {
    k.define([&](const Index& at) {
      const Scalar total = sum({length}, [&](const Index& r) {
        const Scalar step = at[axis] * r[0] % length, cosine = table(step, 0);
        const Scalar sine = k.flag("inverse") ? -table(step, 1) : table(step, 1);
        const Index source = withEntry(at, axis, r[0]);
        const Scalar re = cast(real, k.arg(0).at(source)), im = cast(real, k.arg(1).at(source));
        return imaginary ? re * sine + im * cosine : re * cosine - im * sine;
      });
      return k.flag("inverse") ? total / cast(real, length) : total;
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
  const Scalar frames = (data.dim(-1) - size) / integerFrom(ctx, "hop_length", 1) + 1;
  const int64_t frequencies = ctx.flag("onesided") ? size / 2 + 1 : size;
  ctx.result({concatenated(entries(data.shape, 0, data.rank() - 1), {frequencies, frames, 2}), data.dtype});
}

/// TVM takes the window's length for the period, not `n_fft`; importers pad the window so that they agree.
void lowerStft(Lowering& k) {
  const Buffer& data = k.arg(0);
  const DType real = workingFloat(data.dtype());
  const Scalar taps = k.integer("win_length");
  const double scale = k.flag("normalized") ? 1 / std::sqrt(k.real("n_fft")) : 1;
  const Buffer table = phases(k, taps, real);
  const Buffer basis = k.compute(
      {k.output().dim(-3), 2, taps},
      [&](const Index& at) {
        return table(at[0] * at[2] % taps, at[1]) * cast(real, k.arg(1)(at[2])) * scale;
      },
      "basis");
  const int axis = data.rank() - 1;
  k.define([&](const Index& at) {
    return sum({taps}, [&](const Index& r) {
      const Index sample =
          concatenated(entries(at, 0, axis), {at[axis + 1] * k.integer("hop_length") + r[0]});
      return cast(real, data.at(sample)) * basis(at[axis], at[axis + 2], r[0]);
    });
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
