// Simplifying index arithmetic with what is known of each variable's range.
#pragma once

#include <deque>
#include <unordered_map>

#include "core/loop/kernel.h"
#include "core/loop/polynomial.h"
#include "core/support/pointer_map.h"

namespace baton::loop {

/// Both ends are included. An end at `kUnbounded`, or its negative, stands for no bound.
struct Interval {
  static constexpr int64_t kUnbounded = int64_t{1} << 62;
  int64_t low = -kUnbounded;
  int64_t high = kUnbounded;
};

/// Brings int64 arithmetic to a normal form, decides comparisons, and removes the divisions that reshapes
/// leave. Equal expressions come back as the very same node, and every load gets one row-major position.
class Simplifier {
 public:
  /// Declares that a variable runs from 0 up to `extent`. Do so before its first use, and only once.
  void bind(const Scalar& var, const Scalar& extent);
  void bind(const Index& vars, const Index& extents);
  /// Declares that the variables in the shapes of the parameters are extents, and so not negative.
  void bindExtents(const Kernel& kernel);
  /// A new variable that runs from 0 up to `extent`.
  Scalar freshVar(Symbol name, const Scalar& extent);

  Scalar operator()(const Scalar& value);
  Index operator()(const Index& values);
  /// Also drops loops and branches that never run. Stores keep their number of indices.
  Block operator()(const Block& block);

  /// These take an int64 value.
  Interval bounds(const Scalar& value) { return boundsOf(polynomialOf((*this)(value))); }
  /// The largest value over the range of the bound variables, which it then no longer holds if it is linear
  /// in them.
  Scalar largest(const Scalar& value) { return toScalar(extreme(polynomialOf((*this)(value)), true)); }
  /// How much the value grows when `var` grows by 1; null unless it is linear in `var`.
  Scalar stride(const Scalar& value, const Scalar& var);

 private:
  /// A value that is no sum or product.
  struct Atom {
    Scalar value;
    Interval range;
    /// If not null, the atom is at least 0 and less than this.
    Scalar limit;
    /// It is computed from a tensor's elements, so sums and products of it may wrap.
    bool isData = false;
  };

  Scalar simplifyNode(const Scalar& value);
  Scalar simplifyIndexOperation(Opcode op, const Scalar& a, const Scalar& b);
  Scalar simplifyReduction(const Scalar& reduction);
  Scalar intern(const Scalar& value);

  int atomOf(const Scalar& value);
  Atom describe(const Scalar& value);
  Polynomial polynomialOf(const Scalar& simplified);
  Scalar toScalar(const Polynomial& polynomial);
  Interval boundsOf(const Polynomial& polynomial) const;
  Polynomial extreme(const Polynomial& polynomial, bool largest);
  bool isNonNegative(const Polynomial& polynomial);
  bool isBelow(const Polynomial& value, const Polynomial& limit);
  /// Floor division and its remainder, for a positive divisor.
  Polynomial quotient(const Polynomial& dividend, const Polynomial::Term& divisor);
  Polynomial remainder(const Polynomial& dividend, const Polynomial::Term& divisor);
  Polynomial divisionAtom(bool isRemainder, const Polynomial& dividend, const Polynomial::Term& divisor);
  struct Digits;
  std::optional<Digits> splitDigits(const Polynomial& value, const Polynomial::Term& divisor);
  std::optional<std::pair<Polynomial, Polynomial::Term>> asDivision(int atom, bool isRemainder);
  Polynomial rejoinDigits(Polynomial polynomial);

  std::deque<Atom> atoms_;
  PointerMap<int> atomNumbers_;
  PointerMap<Polynomial> polynomials_;
  /// Each entry holds its key too, so that the address is not used again.
  PointerMap<std::pair<Scalar, Scalar>> answers_;
  std::unordered_multimap<size_t, Scalar> interned_;
};

}  // namespace baton::loop
