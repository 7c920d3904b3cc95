// The arena against a map of every byte.
#include "compiler/runtime/arena.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace baton {
namespace {

constexpr int64_t kAlignment = 8;
constexpr int kMostValues = 200;

struct Value {
  int64_t offset, bytes;
};

/// An arena beside the bytes that it has handed out, with every answer checked against those.
class CheckedArena {
 public:
  explicit CheckedArena(BatonFit fit = kBatonWarmestFit) { arena_.fit = fit; }

  Value take(int64_t bytes) {
    const int64_t needed = padded(bytes), before = std::ssize(used_);
    const bool fitsGap = std::search_n(used_.begin(), used_.end(), needed, false) != used_.end();
    const int64_t freeAtEnd = std::find(used_.rbegin(), used_.rend(), true) - used_.rbegin();

    const int64_t offset = baton_arena_take(&arena_, bytes);
    EXPECT_EQ(offset % kAlignment, 0);
    EXPECT_EQ(arena_.size, fitsGap ? before : before + needed - freeAtEnd) << "it grows no more than it must";
    used_.resize(arena_.size);
    for (int64_t byte = offset; byte < offset + needed; ++byte) {
      EXPECT_FALSE(used_.at(byte)) << "two values overlap at " << byte;
      used_.at(byte) = true;
    }
    return {offset, bytes};
  }

  void give(Value value) {
    baton_arena_give(&arena_, value.offset, value.bytes);
    std::fill_n(used_.begin() + value.offset, padded(value.bytes), false);
  }

  int64_t size() const { return arena_.size; }

 private:
  static int64_t padded(int64_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

  std::vector<BatonGap> gaps_ = std::vector<BatonGap>(kMostValues);
  BatonArena arena_{.alignment = kAlignment, .gaps = gaps_.data()};
  std::vector<bool> used_;
};

TEST(Arena, RandomLifetimesNeverOverlapAndGapsAreReused) {
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    CheckedArena arena(seed % 2 ? kBatonLowestFit : kBatonWarmestFit);
    std::vector<Value> live;
    for (int step = 0; step < kMostValues; ++step) {
      if (live.empty() || random() % 100 < 55) {
        live.push_back(arena.take(random() % 70));
        continue;
      }
      std::swap(live[random() % live.size()], live.back());
      arena.give(live.back());
      live.pop_back();
    }
    for (const Value& value : live) arena.give(value);
    EXPECT_EQ(arena.take(arena.size()).offset, 0) << "the gaps have joined up again";
  }
}

TEST(Arena, PrefersWhatWasFreedLast) {
  CheckedArena arena;
  std::vector<Value> values;
  for (int i = 0; i < 6; ++i) values.push_back(arena.take(16));
  for (const int i : {0, 4, 2}) arena.give(values[i]);
  for (const int i : {2, 4, 0}) EXPECT_EQ(arena.take(16).offset, values[i].offset);
}

TEST(Arena, CanPreferWhatIsLowest) {
  CheckedArena arena(kBatonLowestFit);
  std::vector<Value> values;
  for (int i = 0; i < 6; ++i) values.push_back(arena.take(16));
  for (const int i : {0, 4, 2}) arena.give(values[i]);
  for (const int i : {0, 2, 4}) EXPECT_EQ(arena.take(16).offset, values[i].offset);
}

}  // namespace
}  // namespace baton
