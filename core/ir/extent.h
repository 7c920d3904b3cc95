// Extents as whole numbers that may depend on named sizes, such as `past + length` or `(height + 1) / 2`.
//
// Every operation gives a canonical form, which is stored once for the life of the process, so `==` compares
// two words. A simplification holds for all sizes from 0 up. It assumes only that no term passes 2^56, which
// no tensor's size does.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/support/function_ref.h"
#include "core/support/symbol.h"

namespace baton {

struct ExtentNode;

/// The values that a question about extents lets their names take.
enum class Sizes : uint8_t { Any, Positive };

/// Both ends are included.
struct ExtentRange {
  int64_t low = 0;
  int64_t high = 0;
};

class Extent {
 public:
  /// The kinds from `Name` to `Max` are atoms, which sums and products are made of.
  enum class Kind : uint8_t {
    Constant,
    Unknown,
    Name,
    Quotient,   ///< Rounds down. A divisor of 0 gives 0.
    Remainder,  ///< Has the divisor's sign. A divisor of 0 gives 0.
    Min,
    Max,
    Product,  ///< A constant unless that is 1, then atoms.
    Sum,      ///< Products and atoms, then a constant unless that is 0.
  };

  /// No formula has more names and numbers than this. Arithmetic that would need more gives `unknown`.
  static constexpr int kMaxLeaves = 64;

  /// A constant. Unlike an extent in a type, it may be negative.
  Extent(int64_t value = 0) : value_(value) {}
  /// `?`, which absorbs arithmetic.
  static Extent unknown();
  static Extent named(Symbol name);
  /// The name `_number`, which inference gives to an extent that depends on data.
  static Extent fresh(int64_t number);
  /// A name that no text can spell, which stands for one `?` during one computation.
  static Extent anonymous(int64_t number);

  /// An extent as a `Shape` holds it, and back. A constant must not be negative there.
  static Extent ofDim(int64_t dim);
  int64_t dim() const;

  Kind kind() const;
  bool isConstant() const { return node_ == nullptr; }
  bool isUnknown() const { return kind() == Kind::Unknown; }
  bool isName() const { return kind() == Kind::Name; }
  int64_t constant() const { return value_; }
  Symbol name() const;
  std::span<const Extent> operands() const;

  /// How many names and numbers it has when written out.
  int leafCount() const;
  /// One more than the highest number of a fresh name within it; 0 if it has none.
  int64_t freshLimit() const;
  bool hasFreshName() const { return freshLimit() > 0; }
  bool hasAnonymousName() const;
  /// Bounds that are quick to find and need not be tight.
  ExtentRange range(Sizes sizes = Sizes::Any) const;

  /// Whether both are the same form. `compare` also knows forms that differ and are equal.
  bool operator==(const Extent&) const = default;
  size_t hash() const;
  /// The spelling that `parseExtent` reads back.
  std::string str() const;

 private:
  friend Extent internExtent(ExtentNode node);
  const ExtentNode* node_ = nullptr;
  int64_t value_ = 0;
};

Extent operator+(Extent a, Extent b);
Extent operator-(Extent a, Extent b);
Extent operator-(Extent a);
Extent operator*(Extent a, Extent b);
Extent operator/(Extent a, Extent b);
Extent operator%(Extent a, Extent b);
Extent minimum(std::vector<Extent> values);
Extent maximum(std::vector<Extent> values);
/// The operation of a kind from `Quotient` on.
Extent combine(Extent::Kind kind, std::vector<Extent> operands);

/// `a / b` wherever `b` is not 0, with their common factors cancelled.
Extent cancelledQuotient(Extent a, Extent b);

/// Replaces every name at once.
Extent substitute(Extent extent, FunctionRef<Extent(Extent name)> valueOf);
void forEachName(Extent extent, FunctionRef<void(Extent name)> visit);

/// A fresh name with a higher number than any that this process has met.
Extent unusedFreshName();

}  // namespace baton

template <>
struct std::hash<baton::Extent> {
  size_t operator()(baton::Extent extent) const { return extent.hash(); }
};
