#include "core/loop/interpreter_rows.h"

#include <cstring>

#include "core/loop/evaluate.h"

namespace baton::loop::rows {
namespace {

/// Calls `work` with a value of the C++ type that holds the dtype's bits; the 16-bit floats are `uint16_t`.
template <class Work>
void withStorage(DType dtype, Work work) {
  if (dtype == kFloat32) return work(float());
  if (dtype == kFloat64) return work(double());
  if (dtype.bits == 64) return work(int64_t());
  if (dtype.bits == 32) return dtype.isSigned() ? work(int32_t()) : work(uint32_t());
  if (dtype.bits == 16) return dtype.isSigned() ? work(int16_t()) : work(uint16_t());
  return dtype.isSigned() ? work(int8_t()) : work(uint8_t());
}

template <class T>
auto& field(auto& word) {
  if constexpr (std::floating_point<T>) {
    return word.real;
  } else {
    return word.integer;
  }
}

bool isHalf(DType dtype) { return dtype.isFloat() && dtype.bits == 16; }

void roundRow(DType dtype, const Word* values, Word* out, int count) {
  if (dtype == kFloat32) {
    for (int i = 0; i < count; ++i) out[i].real = static_cast<float>(values[i].real);
  } else if (dtype != kFloat64 || values != out) {
    for (int i = 0; i < count; ++i) out[i].real = roundTo(dtype, values[i].real);
  }
}

void wrapRow(DType dtype, const Word* values, Word* out, int count) {
  if (dtype.isBool()) {
    for (int i = 0; i < count; ++i) out[i].integer = values[i].integer != 0;
    return;
  }
  withStorage(dtype, [&]<class T>(T) {
    for (int i = 0; i < count; ++i) out[i].integer = static_cast<int64_t>(static_cast<T>(values[i].integer));
  });
}

void computeReals(Opcode op, const Word* a, const Word* b, Word* out, int count) {
  switch (op) {
    case Opcode::Add:
      for (int i = 0; i < count; ++i) out[i].real = a[i].real + b[i].real;
      return;
    case Opcode::Sub:
      for (int i = 0; i < count; ++i) out[i].real = a[i].real - b[i].real;
      return;
    case Opcode::Mul:
      for (int i = 0; i < count; ++i) out[i].real = a[i].real * b[i].real;
      return;
    case Opcode::Div:
      for (int i = 0; i < count; ++i) out[i].real = a[i].real / b[i].real;
      return;
    default:
      for (int i = 0; i < count; ++i) out[i].real = evaluateReal(op, a[i].real, b[i].real);
  }
}

void computeIntegers(Opcode op, DType dtype, const Word* a, const Word* b, Word* out, int count) {
  const auto each = [&](auto operation) {
    for (int i = 0; i < count; ++i)
      out[i].integer = static_cast<int64_t>(operation(a[i].integer, b[i].integer));
  };
  if (op == Opcode::Add || op == Opcode::Sub || op == Opcode::Mul) {
    if (op == Opcode::Add) each([](uint64_t x, uint64_t y) { return x + y; });
    if (op == Opcode::Sub) each([](uint64_t x, uint64_t y) { return x - y; });
    if (op == Opcode::Mul) each([](uint64_t x, uint64_t y) { return x * y; });
    if (dtype.bits < 64) wrapRow(dtype, out, out, count);
  } else if (op == Opcode::And) {
    each([](int64_t x, int64_t y) { return x & y; });
  } else if (op == Opcode::Lt && dtype.isSigned()) {
    each([](int64_t x, int64_t y) { return x < y; });
  } else if (op == Opcode::Le && dtype.isSigned()) {
    each([](int64_t x, int64_t y) { return x <= y; });
  } else {
    each([&](int64_t x, int64_t y) { return evaluateInteger(op, dtype, x, y); });
  }
}

/// Rounds once, which going through a double would not.
template <class Integer>
double integerToReal(Integer value, DType to) {
  return to == kFloat64 ? static_cast<double>(value) : static_cast<float>(value);
}

}  // namespace

void load(DType dtype, const std::byte* from, int64_t stride, Word* to, int count) {
  withStorage(dtype, [&]<class T>(T value) {
    const int64_t step = stride * static_cast<int64_t>(sizeof(T));
    for (int i = 0; i < count; ++i) {
      std::memcpy(&value, from + i * step, sizeof(T));
      field<T>(to[i]) = value;
    }
  });
  if (dtype.isBool()) wrapRow(dtype, to, to, count);
  if (!isHalf(dtype)) return;
  const auto widen = dtype == kFloat16 ? float16ToFloat : bfloat16ToFloat;
  for (int i = 0; i < count; ++i) to[i].real = widen(to[i].integer);
}

void store(DType dtype, const Word* from, std::byte* to, int64_t stride, int count) {
  if (isHalf(dtype)) {
    for (int i = 0; i < count; ++i) {
      const uint16_t bits = dtype == kFloat16 ? floatToFloat16(from[i].real)
                                              : floatToBFloat16(static_cast<float>(from[i].real));
      std::memcpy(to + i * stride * 2, &bits, 2);
    }
    return;
  }
  withStorage(dtype, [&]<class T>(T value) {
    const int64_t step = stride * static_cast<int64_t>(sizeof(T));
    for (int i = 0; i < count; ++i) {
      value = static_cast<T>(field<T>(from[i]));
      std::memcpy(to + i * step, &value, sizeof(T));
    }
  });
}

void compute(Opcode op, DType dtype, const Word* a, const Word* b, Word* out, int count) {
  if (!dtype.isFloat()) return computeIntegers(op, dtype, a, b, out, count);
  computeReals(op, a, b, out, count);
  if (!isComparison(op)) return roundRow(dtype, out, out, count);
  for (int i = 0; i < count; ++i) out[i].integer = out[i].real != 0;
}

void cast(DType from, DType to, const Word* values, Word* out, int count) {
  if (from.isFloat() == to.isFloat()) return (to.isFloat() ? roundRow : wrapRow)(to, values, out, count);
  if (from.isFloat()) {
    for (int i = 0; i < count; ++i)
      out[i].integer = to.isBool() ? values[i].real != 0 : truncateTo(to, values[i].real);
    return;
  }
  for (int i = 0; i < count; ++i) {
    out[i].real = from == kUInt64 ? integerToReal(static_cast<uint64_t>(values[i].integer), to)
                                  : integerToReal(values[i].integer, to);
  }
  if (isHalf(to)) roundRow(to, out, out, count);
}

void bitcast(DType from, DType to, const Word* values, Word* out, int count) {
  for (int i = 0; i < count; ++i) {
    std::byte bits[sizeof(Word)];
    store(from, values + i, bits, 1, 1);
    load(to, bits, 1, out + i, 1);
  }
}

}  // namespace baton::loop::rows
