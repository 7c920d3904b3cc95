// TVM's splittable random generator, built on the Threefry block cipher.
#pragma once

#include "core/loop/builder.h"

namespace baton::ops {

/// Ten uint64 words: four of cipher key, two that record the splits so far, two of counter, and two whose one
/// set bit marks where the next split is recorded.
class Threefry {
 public:
  static constexpr int kWords = 10;

  /// Reads the state from a key tensor.
  Threefry(loop::Builder& builder, const loop::Buffer& key);

  /// A vector of random uint64 values. The generator moves past them.
  loop::Buffer draw(const loop::Scalar& count);
  /// One of the two independent generators that this one splits into.
  Threefry half(bool right) const;
  const loop::Index& words() const { return words_; }

 private:
  loop::Index encrypt(loop::Index block) const;
  loop::Index descend(bool right) const;
  void renewUnless(const loop::Scalar& hasRoom);

  loop::Builder* builder_;
  loop::Index words_;
};

}  // namespace baton::ops
