// The least and the greatest of several extents.
#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/ir/extent_terms.h"

namespace baton {
namespace {

using Kind = Extent::Kind;

bool isExtreme(Extent extent) { return extent.kind() == Kind::Min || extent.kind() == Kind::Max; }

struct Extreme {
  Kind kind;
  std::vector<Extent> operands;
};

/// `n - max(a, b)` as `min(n - a, n - b)`, if exactly one term is such an extreme.
std::optional<Extreme> asExtreme(Extent extent) {
  std::optional<Extreme> found;
  for (const ExtentTerm& term : termsOf(extent)) {
    if (term.factors.size() != 1 || !isExtreme(term.factors[0])) continue;
    if (found) return std::nullopt;
    const bool isMin = (term.factors[0].kind() == Kind::Min) == (term.coefficient > 0);
    found = Extreme{isMin ? Kind::Min : Kind::Max};
    for (const Extent operand : term.factors[0].operands())
      found->operands.push_back(extent - term.value() + operand * term.coefficient);
  }
  return found;
}

/// Sorts the values, and drops each one that another always beats.
void keepContenders(Kind kind, std::vector<Extent>& values) {
  const auto beats = [&](Extent a, Extent b) {
    if (a.isConstant() && b.isConstant())
      return kind == Kind::Min ? a.constant() <= b.constant() : a.constant() >= b.constant();
    const ExtentRange low = (kind == Kind::Min ? a : b).range(), high = (kind == Kind::Min ? b : a).range();
    return low.high <= high.low || isNonNegative(kind == Kind::Min ? b - a : a - b);
  };
  sortCanonically(values);
  std::vector<Extent> kept;
  for (const Extent value : values) {
    if (std::any_of(kept.begin(), kept.end(), [&](Extent other) { return beats(other, value); })) continue;
    std::erase_if(kept, [&](Extent other) { return beats(value, other); });
    kept.push_back(value);
    if (kept.size() > Extent::kMaxLeaves) break;
  }
  values = std::move(kept);
}

Extent extremeOf(Kind kind, std::vector<Extent> values);

/// The value as an extreme, where that is shorter: `n - max(n - 3, 0)` is `min(n, 3)`.
Extent shortened(Extent value) {
  std::optional<Extreme> extreme = isExtreme(value) ? std::nullopt : asExtreme(value);
  const Extent other = extreme ? extremeOf(extreme->kind, std::move(extreme->operands)) : value;
  return !other.isUnknown() && other.leafCount() < value.leafCount() ? other : value;
}

Extent extremeOf(Kind kind, std::vector<Extent> values) {
  if (std::any_of(values.begin(), values.end(), [](Extent value) { return value.isUnknown(); }))
    return Extent::unknown();
  keepContenders(kind, values);
  if (values.size() == 1) return shortened(values[0]);
  if (values.size() > Extent::kMaxLeaves) return Extent::unknown();
  std::vector<Extent> flat;
  for (const Extent value : values) {
    const std::optional<Extreme> inner = asExtreme(value);
    if (inner && inner->kind == kind) {
      flat.insert(flat.end(), inner->operands.begin(), inner->operands.end());
    } else {
      flat.push_back(shortened(value));
    }
  }
  if (flat != values) return extremeOf(kind, std::move(flat));
  return internExtent({.kind = kind, .operands = std::move(values)});
}

}  // namespace

Extent minimum(std::vector<Extent> values) { return extremeOf(Kind::Min, std::move(values)); }
Extent maximum(std::vector<Extent> values) { return extremeOf(Kind::Max, std::move(values)); }

}  // namespace baton
