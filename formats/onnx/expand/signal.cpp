// Fourier transforms and their windows.
#include <numbers>

#include "formats/onnx/builder/control.h"
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

Value cosineWindow(Layer& layer, double constant, double first, double second) {
  const Scalar size = layer.integerIn(0);
  const Value angle =
      positions(layer.builder, size, kFloat64) * kTurn / (layer.flag("periodic", true) ? size : size - 1);
  Value window = constant - call("cos", {angle}) * first;
  if (second != 0) window = window + call("cos", {angle * 2}) * second;
  return converted(window, layer.dtype("output_datatype", kFloat32));
}

Value convertHammingWindow(Layer& layer) {
  if (layer.opset < 29) return cosineWindow(layer, 25.0 / 46, 21.0 / 46, 0);
  return cosineWindow(layer, layer.real("alpha", 0.54), layer.real("beta", 0.46), 0);
}

/// The vectors on the last axis, cut or filled with zeros to this length.
Value resized(Value x, const Scalar& length) {
  const Index none(x.rank(), 0);
  const Scalar missing = simplified(length - x.dim(-1));
  return missing.is(0) ? x : pad(x, none, withEntry(none, x.rank() - 1, missing), 0);
}

struct Transform {
  Scalar length;
  bool isInverse = false;
  /// The spectrum holds only the frequencies up to half the length, as that of a real signal may.
  bool isOneSided = false;
};

/// The transform of the last axis but one; the last axis holds the complex parts.
Value fourier(Value x, const Transform& transform) {
  const auto& [length, inverse, onesided] = transform;
  if (!x.dim(-1).is(1) && !x.dim(-1).is(2)) throw Refusal("the last axis must have extent 1 or 2");
  const Scalar half = length / 2 + 1;
  if (inverse && onesided) {
    // Each frequency of a one-sided spectrum also stands for its mirror image, if it has one.
    x = slice(x, -2, 0, min(x.dim(-2), half));
    const Value frequency = positions(x.builder(), x.dim(-2), kInt64, 1);
    x = where(either(equal(frequency, 0), equal(frequency * 2, length)), x, x * 2);
  }
  const Value real = resized(takeAt(x, 0, -1), length);
  const Value imaginary = x.dim(-1).is(2) ? resized(takeAt(x, 1, -1), length) : call("zeros_like", {real});
  Values parts = call("dft", {real, imaginary}, {{"inverse", inverse}}).fields();
  if (inverse && onesided) parts.pop_back();
  for (Value& part : parts) part = onesided && !inverse ? slice(part, -1, 0, half) : part;
  return stack(parts, -1);
}

/// The transform along `axis` if that is `candidate`, and else along a later one.
Value transformAlong(Layer& layer, const Scalar& axis, int candidate) {
  const Value x = layer[0];
  const bool inverse = layer.flag("inverse"), onesided = layer.flag("onesided");
  const auto here = [&] {
    const Scalar length = layer.has(1)          ? layer.integerIn(1)
                          : inverse && onesided ? (x.dim(candidate) - 1) * 2
                                                : x.dim(candidate);
    const Value spectrum = fourier(converted(moveAxis(x, candidate, -2), kFloat64),
                                   {.length = length, .isInverse = inverse, .isOneSided = onesided});
    return Values{converted(moveAxis(spectrum, -2, candidate), x.dtype())};
  };
  if (candidate >= x.rank() - 2) return here()[0];
  return branch(layer.builder.scalar(axis == candidate), here,
                [&] { return Values{transformAlong(layer, axis, candidate + 1)}; })[0];
}

Value convertDft(Layer& layer) {
  const Scalar axis = fromEnd(
      layer.has(2) ? layer.integerIn(2) : layer.integer("axis", layer.opset < 20 ? 1 : -2), layer[0].rank());
  if (inRange(axis, layer[0].rank() - 1).is(0)) throw Refusal("`axis` is out of range");
  return transformAlong(layer, axis, 0);
}

/// `window` is null if the node has none.
Value transformFrames(const Layer& layer, Value signal, Value window) {
  const Scalar step = layer.integerIn(1), length = window ? window.dim(0) : layer.integerIn(3);
  if (signal.dim(-1).is(1) && step.isConstant() && length.isConstant()) {
    if (!window) window = filled(Operand(1).like(signal), {length});
    const Attrs frame{{"n_fft", length.integer()},
                      {"hop_length", step.integer()},
                      {"win_length", length.integer()},
                      {"onesided", layer.flag("onesided", true)}};
    return transpose(call("stft", {reshape(signal, {signal.dim(0), signal.dim(1)}), window}, frame),
                     {0, 2, 1, 3});
  }
  const Value starts = positions(layer.builder, (signal.dim(1) - length) / step + 1, kInt64, 1) * step;
  const Value frames = take(signal, starts + positions(layer.builder, length), 1);
  return fourier(window ? frames * expandDims(window, 1) : frames,
                 {.length = length, .isOneSided = layer.flag("onesided", true)});
}

/// PyTorch gives a negative real number the phase π, but the `atan2` that it exports gives -π unless the
/// imaginary part is above 0. In other runtimes, rounding sees to that. This moves it by far less.
Value aboveBranchCut(Value spectrum) {
  const Value real = takeAt(spectrum, 0, -1), imaginary = takeAt(spectrum, 1, -1);
  return stack({real, where(equal(imaginary, 0), call("abs", {real}) * 0x1p-60, imaginary)}, -1);
}

/// In float32, the faint frequencies of a steady signal cancel to exactly 0. Exporters write a phase as
/// `atan(im / re)`, which would then be NaN.
Value convertStft(Layer& layer) {
  // PyTorch leaves out the axis of a real signal's one part, and ONNX Runtime takes that.
  const Value signal = layer[0].rank() == 2 ? expandDims(layer[0], 2) : layer[0];
  if (signal.rank() != 3) throw Refusal("the signal must have rank 2 or 3, not {}", signal.rank());
  const Value window = layer.has(2) ? converted(layer[2], kFloat64) : Value();
  return converted(aboveBranchCut(transformFrames(layer, converted(signal, kFloat64), window)),
                   signal.dtype());
}

}  // namespace

void addSignal(Converters& all) {
  all["BlackmanWindow"] = [](Layer& layer) { return cosineWindow(layer, 0.42, 0.5, 0.08); };
  all["DFT"] = convertDft;
  all["HammingWindow"] = convertHammingWindow;
  all["HannWindow"] = [](Layer& layer) { return cosineWindow(layer, 0.5, 0.5, 0); };
  all["STFT"] = convertStft;
}

}  // namespace baton::onnx
