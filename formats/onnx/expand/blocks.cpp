#include "formats/onnx/expand/blocks.h"

#include <algorithm>

namespace baton::onnx {
namespace {

Value integerScalar(Layer& layer, int64_t number) {
  return layer.builder.scalar(Scalar::ofInteger(kInt32, number));
}

Value withLength(Value x, const Scalar& length) {
  return same(x.dim(-1), length) ? x : slice(x, x.rank() - 1, 0, length);
}

Value unpacked(Value bytes, int64_t bits) {
  return bits == 8 ? bytes : call("qnn.unpack", {bytes}, {{"bits", bits}});
}

int64_t bitsOf(const Layer& layer) {
  const int64_t bits = layer.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) throw Refusal("`bits` must be 2, 4 or 8, not {}", bits);
  return bits;
}

int64_t positiveAttribute(const Layer& layer, std::string_view name) {
  const int64_t number = layer.integer(name);
  if (number < 1 || number > INT32_MAX) throw Refusal("`{}` cannot be {}", name, number);
  return number;
}

/// The zero points of bytes that hold integers of `bits` bits, in the shape of their scales. Integer ones are
/// packed likewise, and without any the middle of the range is zero.
Value zeroPointsOfBytes(Layer& layer, size_t input, int64_t bits, const Index& shape) {
  if (!layer.has(input)) return integerScalar(layer, 1 << (bits - 1));
  if (layer[input].dtype().isFloat()) return reshape(layer[input], shape);
  const Index packed = withEntry(shape, shape.size() - 1, simplified(ceilDiv(shape.back() * bits, 8)));
  return withLength(unpacked(reshape(layer[input], packed), bits), shape.back());
}

/// An order of the depth in which each position comes to lie in the block that `groups` gives it. Nothing if
/// the groups are not known, or do not fill their blocks.
std::optional<Integers> orderByGroup(Value groups, int64_t depth, int64_t blockSize) {
  if (!groups.constant() || groups.constant()->size() < depth) return std::nullopt;
  const Integers numbers = groups.constant()->integers();
  Integers order = axisRange(0, depth);
  std::ranges::stable_sort(order, {}, [&](int64_t position) { return numbers[position]; });
  for (int64_t i = 0; i < depth; ++i) {
    if (numbers[order[i]] != i / blockSize) return std::nullopt;
  }
  return order;
}

/// Rounded to int8 and back, so that a product with quantised weights can be done on integers.
Value roundedInBlocks(Layer& layer, Value x, int64_t blockSize) {
  const Value parts = call("qnn.block_quantize", {x}, {{"block_size", blockSize}});
  return dequantizedInBlocks({parts.field(0), integerScalar(layer, 0)}, parts.field(1), -1, blockSize);
}

Value multiplyByBlocks(Layer& layer, Value x, int64_t units, int64_t depth) {
  enum Input : uint8_t { kWeight = 1, kScales, kZeroPoints, kGroups };
  constexpr int64_t kAccuracyOfInt8 = 4;
  const int64_t bits = bitsOf(layer), blockSize = positiveAttribute(layer, "block_size");
  const Index blocks{units, (depth + blockSize - 1) / blockSize};
  const Value bytes = reshape(layer[kWeight], {units, blocks[1] * blockSize * bits / 8});
  Codes codes{withLength(unpacked(bytes, bits), depth), zeroPointsOfBytes(layer, kZeroPoints, bits, blocks)};
  const Value scale = reshape(layer[kScales], blocks);
  if (layer.has(kGroups)) {
    const std::optional<Integers> order = orderByGroup(layer[kGroups], depth, blockSize);
    if (!order) {
      const Value groups = withLength(layer[kGroups], depth);
      if (codes.zero.rank() > 0) codes.zero = take(codes.zero, groups, 1);
      return matmulTransposed(x, dequantizedInBlocks(codes, take(scale, groups, 1), -1, 1));
    }
    if (!std::ranges::is_sorted(*order)) {
      const Value positions = layer.builder.constant(Tensor::ofIntegers(kInt32, {depth}, *order));
      x = take(withCheckedExtent(x, x.axis(-1), depth), positions, -1, "clip");
      codes.integers = take(codes.integers, positions, 1, "clip");
    }
    return matmulTransposed(x, dequantizedInBlocks(codes, scale, -1, blockSize));
  }
  // Zero points that are floats leave no integers to multiply.
  if (layer.integer("accuracy_level", 0) == kAccuracyOfInt8 && !codes.zero.dtype().isFloat())
    x = roundedInBlocks(layer, x, blockSize);
  return matmulTransposed(x, dequantizedInBlocks(codes, scale, -1, blockSize));
}

Value convertMatMulNBits(Layer& layer) {
  constexpr size_t kBias = 5;
  if (layer.flag("weight_prepacked"))
    throw Unsupported("weights that are laid out for CUDA are not supported");
  const int64_t units = positiveAttribute(layer, "N"), depth = positiveAttribute(layer, "K");
  const Value x = converted(layer[0], kFloat32);
  // An empty weight stands for a projection that is left out.
  const Value product = layer[1].size().is(0)
                            ? zeros(layer.builder, withEntry(x.shape(), x.axis(-1), units), kFloat32)
                            : multiplyByBlocks(layer, x, units, depth);
  return converted(layer.has(kBias) ? product + converted(layer[kBias], kFloat32) : product,
                   layer[0].dtype());
}

Value convertGatherBlockQuantized(Layer& layer) {
  constexpr int64_t kDefaultBlockSize = 128;
  const Value data = layer[0], indices = layer[1], scale = layer[2];
  const Codes codes =
      data.dtype() == kUInt8 && !data.data().isPacked
          ? Codes{unpacked(data, bitsOf(layer)), zeroPointsOfBytes(layer, 3, bitsOf(layer), scale.shape())}
          : keptPacked(data, layer.has(3) ? layer[3] : integerScalar(layer, 0));
  const Value table = dequantizedInBlocks(codes, scale, layer.integer("quantize_axis", 1),
                                          layer.integer("block_size", kDefaultBlockSize));
  // Unlike `Gather`, this gives zeros for an index that is out of range.
  const int axis = table.axis(layer.integer("gather_axis", 0));
  const Value exists = both(lessEqual(-table.dim(axis), indices), less(indices, table.dim(axis)));
  const int trailing = table.rank() - 1 - axis;
  const Value rows = take(table, where(exists, indices, 0), axis);
  return converted(where(trailing > 0 ? expandDims(exists, indices.rank(), trailing) : exists, rows, 0),
                   scale.dtype());
}

Value convertUnpack(Layer& layer) {
  const ElementType type = ElementType::numbered(layer.integer("to"));
  if (type.packedBits == 0) type.refuse();
  const Index shape = loop::toIndex(layer.integers("shape"));
  Value codes =
      converted(reshape(withLength(unpacked(layer[0], type.packedBits), product(shape)), shape), type.dtype);
  if (type.dtype.isSigned())
    codes = where(less(codes, 1 << (type.packedBits - 1)), codes, codes - (1 << type.packedBits));
  codes.data().isPacked = true;
  return codes;
}

}  // namespace

Codes keptPacked(Value integers, Value zero) {
  // Smaller tensors are not worth the longer text.
  constexpr int64_t kManyElements = 4096;
  const Tensor* known = integers.data().isPacked ? integers.constant() : nullptr;
  if (!known || known->size() < kManyElements || known->shape().back() % 2 != 0) return {integers, zero};
  // `qnn.unpack` gives unsigned numbers, so signed ones move up, and their zero points with them.
  const int offset = known->dtype().isSigned() ? 8 : 0;
  Shape shape = known->shape();
  shape.back() /= 2;
  const Tensor source = known->contiguous();
  Tensor bytes = Tensor::uninitialized(kUInt8, shape);
  const auto* from = source.data<int8_t>();
  auto* to = bytes.mutableData<uint8_t>();
  for (int64_t i = 0, count = bytes.size(); i < count; ++i)
    to[i] = static_cast<uint8_t>((from[2 * i] + offset) | (from[2 * i + 1] + offset) << 4);
  return {unpacked(integers.builder().constant(bytes, integers.data().name), 4),
          offset == 0 ? zero : zero + offset};
}

Value dequantizedInBlocks(const Codes& codes, Value scale, int64_t axis, int64_t blockSize) {
  const Attrs attrs{{"block_size", blockSize}};
  const bool isLast = codes.integers.axis(axis) == codes.integers.rank() - 1;
  return call("qnn.block_dequantize", {codes.integers, scale, codes.zero},
              isLast ? attrs : attrs.with("axis", axis));
}

void addBlocks(Converters& all) {
  all[kUnpackOperator] = convertUnpack;
  all["com.microsoft.GatherBlockQuantized"] = convertGatherBlockQuantized;
  all["com.microsoft.MatMulNBits"] = convertMatMulNBits;
}

}  // namespace baton::onnx
