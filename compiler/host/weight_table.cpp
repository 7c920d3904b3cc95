#include "compiler/host/weight_table.h"

#include <new>

#include "compiler/runtime/system.h"

namespace baton {
namespace {

/// Anything this large is aligned to it, as GPUs want; the rest to a cache line.
constexpr int64_t kWideAlignment = 256, kAlignment = 64;

}  // namespace

WeightTable::Identity WeightTable::identityOf(const Tensor& tensor) {
  if (tensor.bytes() <= kAlignment) {
    const Tensor rows = tensor.contiguous();
    return {nullptr, 0, {}, {}, rows.bytes() ? std::string(rows.data<char>(), rows.bytes()) : ""};
  }
  if (tensor.isContiguous()) return {tensor.data(), tensor.bytes(), {}, {}, ""};
  return {tensor.data(), tensor.bytes(), tensor.shape(), tensor.strides(), ""};
}

int64_t WeightTable::add(const Tensor& tensor) {
  const int64_t alignment = tensor.bytes() >= kWideAlignment ? kWideAlignment : kAlignment;
  const auto [found, isNew] =
      offsets_.try_emplace(identityOf(tensor), (bytes_ + alignment - 1) / alignment * alignment);
  if (isNew) {
    entries_.push_back({tensor, found->second});
    bytes_ = found->second + tensor.bytes();
  }
  return found->second;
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
    offsets_.clear();
    isGathered_ = true;
  }
  return entries_.front().tensor.data<char>();
}

}  // namespace baton
