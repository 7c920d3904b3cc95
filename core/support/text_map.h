// A table of names that stays fast with millions of them.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace baton {

/// A hash map from text, which it copies. Entries are never removed, and never move. Its index is flat and
/// small, so a lookup in a large table misses the cache once, where `std::unordered_map` does several times.
template <class Value>
class TextMap {
 public:
  struct Entry {
    std::string key;
    Value value{};
  };

  /// The value, or a default one where the key is absent.
  Value get(std::string_view key) const {
    const uint32_t number = slots_[position(key, hashOf(key))].number;
    return number == 0 ? Value() : entries_[number - 1].value;
  }

  /// Adds the key, with a default value, if it is new.
  Entry& entry(std::string_view key) {
    if (2 * entries_.size() >= slots_.size()) grow();
    const uint32_t hash = hashOf(key);
    Slot& slot = slots_[position(key, hash)];
    if (slot.number == 0) {
      entries_.push_back({std::string(key)});
      slot = {hash, static_cast<uint32_t>(entries_.size())};
    }
    return entries_[slot.number - 1];
  }

 private:
  struct Slot {
    uint32_t hash = 0;
    /// One more than the position in `entries_`.
    uint32_t number = 0;
  };

  static uint32_t hashOf(std::string_view key) { return std::hash<std::string_view>()(key); }

  size_t position(std::string_view key, uint32_t hash) const {
    const size_t mask = slots_.size() - 1;
    size_t at = hash & mask;
    while (slots_[at].number != 0 && (slots_[at].hash != hash || entries_[slots_[at].number - 1].key != key))
      at = (at + 1) & mask;
    return at;
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot slot : old) {
      if (slot.number != 0) slots_[position(entries_[slot.number - 1].key, slot.hash)] = slot;
    }
  }

  std::deque<Entry> entries_;
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace baton
