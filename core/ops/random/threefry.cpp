#include "core/ops/random/threefry.h"

#include "core/ops/nn/indexing.h"

namespace baton::ops {
namespace {

constexpr int kBlock = 4, kPath = 4, kCounter = 6, kMarker = 8, kRounds = 20;
/// From the Threefish-256 specification.
constexpr int kRotations[8][2] = {{14, 16}, {52, 57}, {23, 40}, {5, 37},
                                  {25, 33}, {46, 12}, {58, 22}, {32, 32}};
constexpr uint64_t kParity = 0x1BD11BDAA9FC1A22, kTopBit = uint64_t{1} << 63;

Scalar word(uint64_t value) { return Scalar::ofInteger(kUInt64, static_cast<int64_t>(value)); }

Index chosen(const Scalar& condition, Index a, const Index& b) {
  for (size_t i = 0; i < a.size(); ++i) a[i] = select(condition, a[i], b[i]);
  return a;
}

}  // namespace

Threefry::Threefry(loop::Builder& builder, const Buffer& key) : builder_(&builder) {
  for (int i = 0; i < kWords; ++i) words_.push_back(builder.let(key(i), "key"));
}

/// Unlike Threefish, TVM uses no tweak and adds no key after the last round.
Index Threefry::encrypt(Index block) const {
  Index key = entries(words_, 0, kBlock);
  key.push_back(key[0] ^ key[1] ^ key[2] ^ key[3] ^ word(kParity));
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < kBlock && round % 4 == 0; ++i)
      block[i] = block[i] + key[(round / 4 + i) % (kBlock + 1)] + word(i == kBlock - 1 ? round / 4 : 0);
    for (size_t pair = 0; pair < 2; ++pair) {
      const int turn = kRotations[round % 8][pair];
      Scalar &a = block[2 * pair], &b = block[2 * pair + 1];
      a = builder_->let(a + b, "mixed");
      b = builder_->let(a ^ (b << turn | b >> (64 - turn)), "mixed");
    }
    std::swap(block[1], block[3]);
  }
  return block;
}

/// The state after recording one more split, if there is room for it.
Index Threefry::descend(bool right) const {
  Index next = words_;
  for (int i = 0; i < 2 && right; ++i) next[kPath + i] = words_[kPath + i] | words_[kMarker + i];
  const Scalar &high = words_[kMarker], &low = words_[kMarker + 1];
  next[kMarker] = high >> 1;
  next[kMarker + 1] = select(high == 1, word(kTopBit), select(high == 0, low >> 1, word(0)));
  return next;
}

void Threefry::renewUnless(const Scalar& hasRoom) {
  if (hasRoom.is(1)) return;
  const Index rekeyed = concatenated(encrypt(Index(kBlock, word(~uint64_t{0}))),
                                     {word(0), word(0), word(0), word(0), word(kTopBit), word(0)});
  Index renewed = chosen(words_[kMarker] == 0, rekeyed, descend(/*right=*/true));
  renewed[kCounter] = renewed[kCounter + 1] = word(0);
  words_ = chosen(hasRoom, words_, renewed);
  for (Scalar& value : words_) value = builder_->let(value, "key");
}

Buffer Threefry::draw(const Scalar& count) {
  const Scalar counted = cast(kUInt64, count), whole = count / kBlock;
  renewUnless(words_[kCounter + 1] < ~counted);
  const Buffer values = builder_->allocate({count}, kUInt64, "bits");
  builder_->forEach({ceilDiv(count, kBlock)}, [&](const Index& at) {
    // A last block that is not full advances the counter alone; the others advance every word.
    Index block = entries(words_, kPath, kPath + kBlock);
    for (int i = 0; i < kBlock; ++i)
      block[i] = block[i] + cast(kUInt64, select(at[0] < whole, at[0], i == kBlock - 1 ? whole * kBlock : 0));
    block = encrypt(block);
    for (int i = 0; i < kBlock; ++i)
      builder_->store(values, {at[0] * kBlock + i}, block[i], at[0] * kBlock + i < count);
  });
  words_[kCounter] = word(0);
  words_[kCounter + 1] = words_[kCounter + 1] + cast(kUInt64, ceilDiv(count, kBlock) * kBlock);
  return values;
}

Threefry Threefry::half(bool right) const {
  const Index rekeyed =
      concatenated(encrypt(entries(words_, kPath, kPath + kBlock)),
                   {word(right ? kTopBit : 0), word(0), word(0), word(0), word(kTopBit >> 1), word(0)});
  Threefry next = *this;
  // TVM rekeys as soon as the marker's first word is used up.
  next.words_ = chosen(words_[kMarker] == 0, rekeyed, descend(right));
  return next;
}

}  // namespace baton::ops
