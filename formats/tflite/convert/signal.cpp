// The Fourier transform that audio models start with, and the complex numbers that it gives.
#include "formats/tflite/convert/layer.h"

namespace baton::tflite {
namespace {

/// The input is cut or padded with zeros to the transform's size. Of the last axis, which is symmetric, only
/// the first half is kept.
Value convertRealFourier(const Layer& layer) {
  const Value given = unquantized(layer.input(0));
  const Integers lengths = layer.constants(1, 2);
  Index after(given.rank(), Scalar(0));
  for (const int axis : {-2, -1}) after[given.axis(axis)] = lengths[axis + 2] - given.dim(axis);
  const Value x = pad(given, Index(given.rank(), Scalar(0)), after, 0);
  Values parts = call("dft", {x, zeros(layer.builder, x.shape(), x.dtype())}).fields();
  for (Value& part : parts) part = slice(part, -1, 0, lengths[1] / 2 + 1);
  if (lengths[0] == 1) return tupleOf(parts);
  parts = call("dft", {moveAxis(parts[0], -1, -2), moveAxis(parts[1], -1, -2)}).fields();
  return tupleOf({moveAxis(parts[0], -1, -2), moveAxis(parts[1], -1, -2)});
}

}  // namespace

void addSignal(Converters& all) {
  all["COMPLEX_ABS"] = [](const Layer& layer) {
    const Values& parts = layer[0].fields();
    return sqrt(parts[0] * parts[0] + parts[1] * parts[1]);
  };
  all["IMAG"] = [](const Layer& layer) { return layer[0].field(1); };
  all["REAL"] = [](const Layer& layer) { return layer[0].field(0); };
  all["RFFT2D"] = convertRealFourier;
}

}  // namespace baton::tflite
