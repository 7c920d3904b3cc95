#include "formats/tflite/read/stored_tensor.h"

#include <algorithm>

#include "core/ir/type.h"
#include "core/support/error.h"

namespace baton::tflite {
namespace {

enum SparsityField : uint8_t { kTraversalOrder, kBlockMap, kLevels };
enum LevelField : uint8_t { kFormat, kDenseSize, kSegmentsType, kSegments, kIndicesType, kIndices };

/// The first element of each byte is in its low bits.
Tensor unpacked(const ElementType& type, const Shape& shape, std::string_view bytes) {
  Tensor result = Tensor::uninitialized(type.dtype, shape);
  const int bits = type.packedBits, signBit = type.dtype.isSigned() ? 1 << (bits - 1) : 0;
  for (int64_t i = 0; i < result.size(); ++i) {
    const int field = static_cast<uint8_t>(bytes[i * bits / 8]) >> (i * bits % 8) & ((1 << bits) - 1);
    result.mutableData<int8_t>()[i] = static_cast<int8_t>((field ^ signBit) - signBit);
  }
  return result;
}

std::vector<int64_t> indexVector(const Table& level, int typeField) {
  enum : uint8_t { kInt32Vector = 1, kUInt16Vector };
  const Table vector = level.table(typeField + 1);
  const int type = level.choice(typeField);
  return type == kInt32Vector    ? vector.integers(0)
         : type == kUInt16Vector ? vector.numbers<uint16_t, int64_t>(0)
                                 : vector.numbers<uint8_t, int64_t>(0);
}

void requireSoundIndex(bool isSound) {
  if (!isSound) throw Error("its sparse index is damaged");
}

/// The row-major position of each stored element. The index is a tree with a level for each axis, and then
/// one for each axis of a block. A level is dense, or lists its entries as compressed sparse rows do.
std::vector<int64_t> sparsePositions(const Shape& shape, const Table& sparsity) {
  const std::vector<int64_t> order = sparsity.integers(kTraversalOrder),
                             blocked = sparsity.integers(kBlockMap);
  const std::vector<Table> levels = sparsity.tables(kLevels);
  requireSoundIndex(order.size() == levels.size() && order.size() == shape.size() + blocked.size());
  Shape extents = shape, strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  for (const int64_t axis : blocked) {
    const size_t level = std::ranges::find(order, std::ssize(extents)) - order.begin();
    requireSoundIndex(level < levels.size() && axis >= 0 && axis < std::ssize(shape));
    const int64_t block = levels[level].integer(kDenseSize);
    requireSoundIndex(block > 0 && extents[axis] % block == 0);
    extents.push_back(block);
    strides.push_back(strides[axis]);
    extents[axis] /= block;
    strides[axis] *= block;
  }
  std::vector<int64_t> positions{0};
  for (size_t level = 0; level < levels.size(); ++level) {
    requireSoundIndex(order[level] >= 0 && order[level] < std::ssize(extents) &&
                      std::ranges::count(order, order[level]) == 1);
    const int64_t extent = extents[order[level]], stride = strides[order[level]];
    const bool isDense = levels[level].choice(kFormat) == 0;
    const std::vector<int64_t> segments = indexVector(levels[level], kSegmentsType);
    const std::vector<int64_t> indices = indexVector(levels[level], kIndicesType);
    requireSoundIndex(isDense || (segments.size() > positions.size() && std::ranges::is_sorted(segments) &&
                                  segments.front() >= 0 && segments.back() <= std::ssize(indices)));
    std::vector<int64_t> next;
    for (size_t parent = 0; parent < positions.size(); ++parent) {
      const int64_t begin = isDense ? 0 : segments[parent], end = isDense ? extent : segments[parent + 1];
      sparsity.charge((end - begin) * sizeof(int64_t));
      for (int64_t i = begin; i < end; ++i) {
        const int64_t index = isDense ? i : indices[i];
        requireSoundIndex(index >= 0 && index < extent);
        next.push_back(positions[parent] + index * stride);
      }
    }
    positions = std::move(next);
  }
  return positions;
}

Tensor denseTensor(const ElementType& type, const Shape& shape, std::string_view bytes,
                   const std::shared_ptr<const void>& owner) {
  const int64_t bits = type.packedBits ? type.packedBits : type.dtype.bits;
  const int64_t needed = (*elementCount(shape) * bits + 7) / 8;
  if (needed > std::ssize(bytes))
    throw Error("it has {}, but its shape {} needs {}", counted(std::ssize(bytes), "byte"), shapeText(shape),
                needed);
  if (type.packedBits) return unpacked(type, shape, bytes);
  const std::shared_ptr<const void> data(owner, bytes.data());
  return type.dtype.isBool() ? Tensor(kUInt8, shape, data).converted(kBool) : Tensor(type.dtype, shape, data);
}

}  // namespace

Tensor storedTensor(const TensorDef& def, std::string_view bytes, const std::shared_ptr<const void>& owner,
                    const Table& table, const Table& sparsity) {
  const int64_t size = def.type.dtype.bytes(), count = *elementCount(def.shape);
  if (sparsity || def.type.packedBits || def.type.dtype.isBool()) table.charge(count * size);
  if (!sparsity || count == 0) return denseTensor(def.type, def.shape, bytes, owner);
  const std::vector<int64_t> positions = sparsePositions(def.shape, sparsity);
  const Tensor stored = denseTensor(def.type, {std::ssize(positions)}, bytes, owner);
  Tensor dense = Tensor::zeros(def.type.dtype, def.shape);
  for (size_t i = 0; i < positions.size(); ++i)
    std::memcpy(dense.mutableData() + positions[i] * size, stored.data() + i * size, size);
  return dense;
}

}  // namespace baton::tflite
