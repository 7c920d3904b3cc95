// How a program's integers stand for real numbers, as far as its `qnn` operators say.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/expr.h"

namespace baton {

/// The real value of `q` is `scale * (q - zero)`. A list holds one value, or one for each position on `axis`.
struct Encoding {
  std::vector<double> scales;
  std::vector<double> zeros;
  int axis = 0;

  bool isPerAxis() const { return scales.size() > 1 || zeros.size() > 1; }
  /// Whether both give nearly the same reals.
  bool agreesWith(const Encoding& other) const;
  /// "scale 0.5 and zero point 3", for the first channel in which it differs from `other`.
  std::string describeAgainst(const Encoding& other) const;
};

/// Gives a constant argument's value, and null for any other.
using ConstantLookup = std::function<const Tensor*(const Expr&)>;

/// The encoding that a `qnn` call gives its result.
std::optional<Encoding> resultEncoding(const Call& call, const ConstantLookup& constant);
/// The encoding that a `qnn` call takes one of its arguments to have.
std::optional<Encoding> assumedEncoding(const Call& call, int arg, const ConstantLookup& constant);
/// The encoding of a plain operator's integer result, if that follows from its first argument's.
std::optional<Encoding> inheritedEncoding(const Call& call, const Encoding& argument);

}  // namespace baton
