// Each stage of the fast transform is a plain map, with the columns innermost, so every target has a schedule
// for it.
#include "core/ops/nn/fourier.h"

#include <bit>
#include <numbers>

#include "core/loop/interpreter.h"
#include "core/ops/nn/indexing.h"

namespace baton::ops {
namespace {

/// A length with a larger prime factor goes by Bluestein's algorithm.
constexpr int64_t kLargestRadix = 31;
/// A larger table is computed each time the kernel runs, and not stored.
constexpr int64_t kMostStoredElements = int64_t{1} << 21;

Complex operator*(const Complex& a, const Complex& b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/// `exp(-2 pi i * step / period)` in float64. The angle is taken from the nearest quarter turn, so those are
/// exact.
Complex phase(const Scalar& step, const Scalar& period) {
  const Scalar fourths = step % period * 4, quarter = (fourths + period / 2) / period;
  const Scalar angle =
      cast(kFloat64, fourths - quarter * period) / cast(kFloat64, period) * (std::numbers::pi / 2);
  const Scalar c = unary(Opcode::Cos, angle), s = unary(Opcode::Sin, angle);
  const Complex turned{select(quarter & 1, -s, c), select(quarter & 1, -c, -s)};
  return {select(quarter & 2, -turned.re, turned.re), select(quarter & 2, -turned.im, turned.im)};
}

/// A buffer whose elements depend on their index alone.
Buffer table(loop::Builder& k, const Index& shape, DType real, loop::IndexFn element) {
  const auto rounded = [&](const Index& at) { return cast(real, element(at)); };
  if (!(product(shape) <= kMostStoredElements).is(1)) return k.compute(shape, rounded, "phases");
  loop::Kernel kernel;
  kernel.results = {loop::Builder(kernel.body).compute(shape, rounded)};
  return Buffer(loop::interpret(kernel, {}).front(), "phases");
}

/// Reads a buffer that holds all the real parts and then all the imaginary ones, each in row-major order.
Sequences storedIn(const Buffer& parts, const Scalar& length, const Scalar& columns) {
  return {length, columns, parts.dtype(), [=](const Scalar& position, const Scalar& column) {
            return Complex{parts(position * columns + column), parts((length + position) * columns + column)};
          }};
}

/// One column, with `phase(step(position), period)` at each position.
Sequences phases(loop::Builder& k, const Scalar& length, const Scalar& period, DType real,
                 FunctionRef<Scalar(const Scalar&)> step) {
  const auto element = [&](const Index& at) { return phase(step(at[1]), period).part(at[0]); };
  return storedIn(table(k, {2, length}, real, element), length, 1);
}

Sequences directTransform(loop::Builder& k, const Sequences& signal) {
  const Scalar& length = signal.length;
  const Sequences roots =
      phases(k, length, length, signal.real, [](const Scalar& position) { return position; });
  const auto element = [&](const Index& at) {
    return sum({length}, [&](const Index& r) {
      return (signal.at(r[0], at[2]) * roots.at(at[1] * r[0] % length, 0)).part(at[0]);
    });
  };
  return storedIn(k.compute({2, length, signal.columns}, element, "spectrum"), length, signal.columns);
}

/// The factors that the stages take off a length; nothing if one would be too large. Odd ones come first,
/// while the tables are small.
std::optional<std::vector<int64_t>> radicesOf(int64_t length) {
  std::vector<int64_t> radices;
  const auto takeAll = [&](int64_t radix) {
    for (; length > 1 && length % radix == 0; length /= radix) radices.push_back(radix);
  };
  for (int64_t odd = 3; odd <= kLargestRadix; odd += 2) takeAll(odd);
  for (const int64_t even : {4, 2}) takeAll(even);
  return length > 1 ? std::nullopt : std::optional(radices);
}

/// A stage of Stockham's algorithm. Position `f * spacing + offset` of the state holds frequency `f` of the
/// `done` samples that lie `spacing` apart from `offset` on. The stage joins `radix` such transforms into
/// each of its own.
Sequences stage(loop::Builder& k, const Sequences& state, int64_t done, int64_t radix) {
  const Scalar spacing = state.length / (done * radix);
  // With the rows (-im, re, im), two neighbouring rows give either part of a product.
  const Buffer twiddles = table(k, {3, radix, radix * done}, state.real, [&](const Index& at) {
    const Complex root = phase(at[1] * at[2], radix * done);
    return entryAt({-root.im, root.re, root.im}, at[0]);
  });
  const auto joined = [&](const Index& at) {
    const Scalar &part = at[0], frequency = at[1] * done + at[2];
    Scalar total = cast(state.real, 0);
    for (int64_t member = 0; member < radix; ++member) {
      const Complex value = state.at((at[2] * radix + member) * spacing + at[3], at[4]);
      total = fma(value.re, twiddles(part + 1, member, frequency),
                  fma(value.im, twiddles(part, member, frequency), total));
    }
    return total;
  };
  return storedIn(k.compute({2, radix, done, spacing, state.columns}, joined, "spectrum"), state.length,
                  state.columns);
}

/// Bluestein's algorithm: between two products with a chirp, the transform is a convolution of any longer
/// length.
Sequences chirpTransform(loop::Builder& k, const Sequences& signal) {
  const Scalar& length = signal.length;
  const Scalar padded = std::bit_ceil(static_cast<uint64_t>(2 * length.integer() - 1));
  const Sequences chirp =
      phases(k, length, length * 2, signal.real, [](const Scalar& position) { return position * position; });
  const auto transformed = [&](const Scalar& columns, decltype(Sequences::at) at) {
    return fourierTransform(k, {padded, columns, signal.real, std::move(at)});
  };
  const auto within = [&](const Scalar& position, const Complex& value) {
    return Complex{when(position < length, value.re, 0.0), when(position < length, value.im, 0.0)};
  };
  const Sequences data = transformed(signal.columns, [&](const Scalar& position, const Scalar& column) {
    return within(position, signal.at(position, column) * chirp.at(position, 0));
  });
  const Sequences filter = transformed(1, [&](const Scalar& position, const Scalar& /*column*/) {
    const Scalar distance = min(position, padded - position), scale = 1.0 / cast(signal.real, padded);
    const Complex tap = chirp.at(distance, 0);
    return within(distance, {tap.re * scale, -tap.im * scale});
  });
  const Sequences convolved = transformed(signal.columns, [&](const Scalar& position, const Scalar& column) {
    return (data.at(position, column) * filter.at(position, 0)).exchanged();
  });
  return {length, signal.columns, signal.real, [=](const Scalar& position, const Scalar& column) {
            return convolved.at(position, column).exchanged() * chirp.at(position, 0);
          }};
}

}  // namespace

Sequences fourierTransform(loop::Builder& k, const Sequences& signal) {
  if (!signal.length.isConstant()) return directTransform(k, signal);
  const std::optional<std::vector<int64_t>> radices = radicesOf(signal.length.integer());
  if (!radices) return chirpTransform(k, signal);
  const auto sample = [&](const Index& at) { return signal.at(at[1], at[2]).part(at[0]); };
  Sequences state = storedIn(k.compute({2, signal.length, signal.columns}, sample, "samples"), signal.length,
                             signal.columns);
  int64_t done = 1;
  for (const int64_t radix : *radices) {
    state = stage(k, state, done, radix);
    done *= radix;
  }
  return state;
}

}  // namespace baton::ops
