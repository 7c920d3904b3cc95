// Letting a lookup in a table read the copy that a product has packed, so that tied weights are stored once.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "compiler/schedule/common/decoding.h"
#include "core/loop/kernel.h"

namespace baton::schedule {

/// Once the lookups are noted, this is safe to use from several threads.
class TiedWeights {
 public:
  /// Whether the kernel picks from a large constant by its data, and has no product that would pack one. It
  /// is best scheduled after all that have.
  static bool onlyLooksUp(const loop::Kernel& kernel);

  /// Gives whether there are any.
  bool noteLookups(const loop::Kernel& kernel);
  /// Whether the value reads a table of those lookups, under any view.
  bool isLookedUp(const Scalar& value) const;

  /// Notes that `copy` equals `value` at each point of the axes. That is of use if
  /// the value reads each part of one such table once.
  void noteCopy(const Scalar& value, const Axes& axes, const Scalar& copy, loop::Simplifier& simplifier);
  /// Makes the kernel's lookups read those copies. Its parameters must then be refreshed.
  void readCopies(loop::Kernel& kernel);

 private:
  struct Copy {
    StoredFields fields;
    Axes axes;
    Scalar value;

    /// The source's element at a position.
    Scalar at(const Scalar& position) const;
  };

  std::set<const void*> tables_;
  std::mutex mutex_;
  /// By the memory of the source.
  std::map<std::pair<const void*, int64_t>, Copy> copies_;
};

}  // namespace baton::schedule
