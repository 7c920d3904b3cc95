// The side table that passes keep on nodes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace baton {

inline size_t hashCombine(size_t seed, size_t value) {
  const uint64_t mixed = (seed ^ value) * 0x9E3779B97F4A7C15ULL + seed;
  return mixed ^ (mixed >> 29);
}

/// A flat hash map from non-null pointers. It does not own its keys, and inserting moves its values.
template <class Value>
class PointerMap {
 public:
  const Value* find(const void* key) const {
    if (slots_.empty()) return nullptr;
    const Slot& slot = slots_[position(key)];
    return slot.key ? &slot.value : nullptr;
  }
  Value* find(const void* key) { return const_cast<Value*>(std::as_const(*this).find(key)); }
  bool contains(const void* key) const { return find(key) != nullptr; }
  /// The value, or a default one where the key is absent.
  Value get(const void* key) const {
    const Value* value = find(key);
    return value ? *value : Value();
  }
  Value& operator[](const void* key) {
    if (2 * size_ >= slots_.size()) grow();
    Slot& slot = slots_[position(key)];
    if (!slot.key) {
      slot.key = key;
      ++size_;
    }
    return slot.value;
  }
  /// Adds the key with a default value, and says whether it was new.
  bool insert(const void* key) {
    const size_t before = size_;
    (*this)[key];
    return size_ != before;
  }
  size_t size() const { return size_; }

 private:
  struct Slot {
    const void* key = nullptr;
    Value value{};
  };

  size_t position(const void* key) const {
    const size_t mask = slots_.size() - 1;
    size_t at = (reinterpret_cast<uintptr_t>(key) * 0x9E3779B97F4A7C15ULL >> 32) & mask;
    while (slots_[at].key && slots_[at].key != key) at = (at + 1) & mask;
    return at;
  }
  void grow() {
    std::vector<Slot> old(slots_.empty() ? 16 : 2 * slots_.size());
    old.swap(slots_);
    for (Slot& slot : old) {
      if (slot.key) slots_[position(slot.key)] = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  size_t size_ = 0;
};

using PointerSet = PointerMap<bool>;

}  // namespace baton
