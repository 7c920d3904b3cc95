#include "compiler/host/weight_table.h"

#include <new>

#include "compiler/runtime/system.h"
#include "core/support/pointer_map.h"

namespace baton {
namespace {

/// Anything this large is aligned to it, as GPUs want; the rest to a cache line.
constexpr int64_t kWideAlignment = 256, kAlignment = 64;

/// Looks at few elements, so that telling weights apart does not read them.
size_t fingerprintOf(const Tensor& tensor) {
  constexpr int64_t kSamples = 31;
  size_t hash = hashCombine(tensor.dtype().key(), tensor.size());
  for (int64_t position = 0; position < tensor.size(); position += tensor.size() / kSamples + 1)
    hash = hashCombine(hash, std::hash<double>()(tensor.real(position)));
  return hash;
}

}  // namespace

int64_t WeightTable::add(const Tensor& tensor) {
  constexpr size_t kMostCompared = 4;
  std::vector<size_t>& similar = similar_[fingerprintOf(tensor)];
  for (const size_t position : similar) {
    if (entries_[position].tensor.sameContents(tensor)) return entries_[position].offset;
  }
  if (similar.size() == kMostCompared) similar.erase(similar.begin());
  similar.push_back(entries_.size());
  const int64_t alignment = tensor.bytes() >= kWideAlignment ? kWideAlignment : kAlignment;
  const int64_t offset = (bytes_ + alignment - 1) / alignment * alignment;
  entries_.push_back({tensor, offset});
  bytes_ = offset + tensor.bytes();
  return offset;
}

void WeightTable::write(FunctionRef<void(const void*, size_t)> sink) const {
  static constexpr char kPadding[kWideAlignment] = {};
  int64_t written = 0;
  for (const Entry& entry : entries_) {
    sink(kPadding, entry.offset - written);
    sink(entry.tensor.contiguous().data(), entry.tensor.bytes());
    written = entry.offset + entry.tensor.bytes();
  }
}

const char* WeightTable::gather() {
  if (!isGathered_) {
    const auto release = [bytes = bytes_](char* memory) { baton_unreserve(memory, bytes); };
    const std::shared_ptr<char> block(static_cast<char*>(baton_reserve(bytes_)), release);
    if (!block) throw std::bad_alloc();
    int64_t written = 0;
    for (Entry& entry : entries_) {
      const Tensor source = std::move(entry.tensor);
      std::fill(block.get() + written, block.get() + entry.offset, 0);
      source.copyInto(Tensor(source.dtype(), source.shape(),
                             std::shared_ptr<const void>(block, block.get() + entry.offset)));
      written = entry.offset + source.bytes();
    }
    entries_ = {{Tensor(kUInt8, {bytes_}, block), 0}};
    similar_.clear();
    isGathered_ = true;
  }
  return entries_.front().tensor.data<char>();
}

}  // namespace baton
