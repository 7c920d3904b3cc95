// Working out what names stand for, from extents that must be equal.
#pragma once

#include <unordered_map>
#include <vector>

#include "core/ir/extent.h"

namespace baton {

/// An extent as it is declared, and as it is found.
struct ExtentMatch {
  Extent pattern;
  Extent value;
};

/// The values that the names in some patterns take, as when a function is called. The values have names of
/// their own, which are never replaced, even where they are spelled the same.
class ExtentBindings {
 public:
  /// Whether `a * b` and `a` tell `b`. Where `a` is 0 they do not, but any `b` then fits them.
  enum class Products : uint8_t { Opaque, Divided };

  explicit ExtentBindings(Products products = Products::Divided) : products_(products) {}

  /// Learns all that the matches tell. It does not check them: compare each value with `valueOf` its pattern.
  /// A pattern that cannot be solved for its names, such as `a + b`, is remembered whole.
  void learn(std::span<const ExtentMatch> matches);
  void bind(Extent pattern, Extent value) { values_.try_emplace(pattern, value); }

  /// Unknown if the pattern needs a name that has no value.
  Extent valueOf(Extent pattern) const;
  bool knows(Extent pattern) const { return !valueOf(pattern).isUnknown(); }
  /// The patterns that took their values by solving, in that order. The matches can hold only if each value
  /// lies in its pattern's range.
  const std::vector<Extent>& solved() const { return solved_; }

 private:
  enum class Goal : uint8_t { Names, Anything };
  bool solve(const ExtentMatch& match, Goal goal);

  Products products_;
  std::unordered_map<Extent, Extent> values_;
  std::vector<Extent> solved_;
};

/// Equations over one set of names, which finds out when they cannot all hold, as `n == 3` and `n == 4`.
class ExtentAssumptions {
 public:
  /// False if no positive sizes make both equal, given the equations before.
  bool assumeEqual(Extent a, Extent b);
  /// The extent with the names replaced that the equations so far have settled.
  Extent settled(Extent extent) const;

 private:
  std::unordered_map<Extent, Extent> values_;
};

}  // namespace baton
