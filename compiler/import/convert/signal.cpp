// Fourier transforms and their windows.
#include <numbers>

#include "compiler/import/control.h"
#include "compiler/import/convert/families.h"

namespace baton::onnx {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

Value cosineWindow(Layer& layer, double constant, double first, double second) {
  const Scalar size = layer.integerIn(0);
  const Value angle =
      positions(layer.emitter, size, kFloat64) * kTurn / (layer.flag("periodic", true) ? size : size - 1);
  Value window = constant - call("cos", {angle}) * first;
  if (second != 0) window = window + call("cos", {angle * 2}) * second;
  return converted(window, layer.dtype("output_datatype", kFloat32));
}

Value convertHammingWindow(Layer& layer) {
  if (layer.opset < 29) return cosineWindow(layer, 25.0 / 46, 21.0 / 46, 0);
  return cosineWindow(layer, layer.real("alpha", 0.54), layer.real("beta", 0.46), 0);
}

/// The transform of the last axis but one, as a matrix product; the last axis holds the complex parts.
Value fourier(Value x, const Scalar& length, bool inverse, bool onesided) {
  if (!x.dim(-1).is(1) && !x.dim(-1).is(2)) throw Refusal("the last axis must have extent 1 or 2");
  Emitter& emitter = x.emitter();
  const Scalar half = length / 2 + 1, inputs = min(x.dim(-2), inverse && onesided ? half : length);
  const Value signal = slice(x, -2, 0, inputs), time = positions(emitter, inputs);
  const Value turns =
      arithmetic("mod", positions(emitter, onesided && !inverse ? half : length, kInt64, 1) * time, length);
  const Value angle = converted(turns, kFloat64) * (inverse ? kTurn : -kTurn) / length;
  const auto basis = [&](const char* wave) {
    Value matrix = call(wave, {angle});
    // Each frequency of a one-sided spectrum also stands for its mirror image, if it has one.
    if (inverse && onesided)
      matrix = where(either(equal(time, 0), equal(time * 2, length)), matrix, matrix * 2);
    return converted(inverse ? matrix / length : matrix, signal.dtype());
  };
  const Value cosine = basis("cos"), sine = basis("sin"), real = takeAt(signal, 0, -1);
  Values parts{matmulTransposed(real, cosine), matmulTransposed(real, sine)};
  if (x.dim(-1).is(2)) {
    const Value imaginary = takeAt(signal, 1, -1);
    parts = {parts[0] - matmulTransposed(imaginary, sine), parts[1] + matmulTransposed(imaginary, cosine)};
  }
  if (inverse && onesided) parts.pop_back();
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
    const Value spectrum =
        fourier(converted(moveAxis(x, candidate, -2), kFloat64), length, inverse, onesided);
    return Values{converted(moveAxis(spectrum, -2, candidate), x.dtype())};
  };
  if (candidate >= x.rank() - 2) return here()[0];
  return branch(layer.emitter.scalar(axis == candidate), here,
                [&] { return Values{transformAlong(layer, axis, candidate + 1)}; })[0];
}

Value convertDft(Layer& layer) {
  const Scalar axis = fromEnd(
      layer.has(2) ? layer.integerIn(2) : layer.integer("axis", layer.opset < 20 ? 1 : -2), layer[0].rank());
  if (inRange(axis, layer[0].rank() - 1).is(0)) throw Refusal("`axis` is out of range");
  return transformAlong(layer, axis, 0);
}

Value convertStft(Layer& layer) {
  const Value signal = layer[0];
  const Scalar step = layer.integerIn(1), length = layer.has(2) ? layer[2].dim(0) : layer.integerIn(3);
  const Value starts = positions(layer.emitter, (signal.dim(1) - length) / step + 1, kInt64, 1) * step;
  const Value frames = take(signal, starts + positions(layer.emitter, length), 1);
  return fourier(layer.has(2) ? frames * expandDims(layer[2], 1) : frames, length, false,
                 layer.flag("onesided", true));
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
