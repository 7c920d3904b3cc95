// Storing extents, and their sums and products.
#include <algorithm>
#include <atomic>
#include <charconv>
#include <mutex>
#include <numeric>
#include <unordered_set>

#include "core/ir/extent_terms.h"
#include "core/ir/type.h"
#include "core/support/error.h"
#include "core/support/pointer_map.h"

namespace baton {
namespace {

using Kind = Extent::Kind;

struct NodeHash {
  size_t operator()(const ExtentNode& node) const { return node.hash; }
};
struct NodeEqual {
  bool operator()(const ExtentNode& a, const ExtentNode& b) const {
    return a.kind == b.kind && a.name == b.name && a.operands == b.operands;
  }
};

std::atomic<int64_t> firstUnusedFreshNumber = 0;

/// One more than the number in a name such as `_7`; 0 for any other name.
int64_t freshLimitOf(std::string_view name) {
  if (name.size() < 2 || name[0] != '_' || (name[1] == '0' && name.size() > 2)) return 0;
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(name.data() + 1, name.data() + name.size(), number);
  return error == std::errc() && end == name.data() + name.size() ? int64_t{number} + 1 : 0;
}

ExtentRange clampedRange(__int128 low, __int128 high, int64_t limit) {
  return {static_cast<int64_t>(std::clamp<__int128>(low, -limit, limit)),
          static_cast<int64_t>(std::clamp<__int128>(high, -limit, limit))};
}

ExtentRange rangeOfQuotient(ExtentRange dividend, Extent divisor, Sizes sizes) {
  if (divisor.isConstant()) {
    return {(Extent(dividend.low) / divisor).constant(),
            dividend.high >= kLargestTerm ? kLargestTerm : (Extent(dividend.high) / divisor).constant()};
  }
  if (dividend.low >= 0 && divisor.range(sizes).low >= 0) return {0, dividend.high};
  return {-kLargestTerm, kLargestTerm};
}

/// The range of a sum, a product or an extreme of two values.
ExtentRange combinedRange(Kind kind, ExtentRange a, ExtentRange b) {
  if (kind == Kind::Min) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (kind == Kind::Max) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  const __int128 low = a.low, high = a.high;
  if (kind == Kind::Sum) return clampedRange(low + b.low, high + b.high, INT64_MAX);
  const auto [least, most] = std::minmax({low * b.low, low * b.high, high * b.low, high * b.high});
  return clampedRange(least, most, kLargestTerm);
}

ExtentRange rangeOf(const ExtentNode& node, Sizes sizes) {
  if (node.kind == Kind::Unknown) return {-INT64_MAX, INT64_MAX};
  if (node.kind == Kind::Name) return {sizes == Sizes::Positive ? 1 : 0, kLargestTerm};
  ExtentRange range = node.operands[0].range(sizes);
  if (node.kind == Kind::Quotient) return rangeOfQuotient(range, node.operands[1], sizes);
  if (node.kind == Kind::Remainder) {
    const ExtentRange divisor = node.operands[1].range(sizes);
    return {std::min<int64_t>(divisor.low, -1) + 1, std::max<int64_t>(divisor.high, 1) - 1};
  }
  for (const Extent operand : std::span(node.operands).subspan(1))
    range = combinedRange(node.kind, range, operand.range(sizes));
  return range;
}

void describe(ExtentNode& node) {
  node.leafCount = node.operands.empty() ? 1 : 0;
  node.freshLimit = freshLimitOf(node.name.str());
  node.hasAnonymousName = node.name.str().starts_with('?');
  for (const Extent operand : node.operands) {
    node.leafCount += operand.leafCount();
    node.freshLimit = std::max(node.freshLimit, operand.freshLimit());
    node.hasAnonymousName |= operand.hasAnonymousName();
  }
  node.ranges = {rangeOf(node, Sizes::Any), rangeOf(node, Sizes::Positive)};
}

std::strong_ordering orderOfLists(std::span<const Extent> a, std::span<const Extent> b) {
  return std::lexicographical_compare_three_way(a.begin(), a.end(), b.begin(), b.end(), canonicalOrder);
}

/// Higher degrees come first. Long division relies on products keeping this order.
bool precedes(const ExtentTerm& a, const ExtentTerm& b) {
  if (a.factors.size() != b.factors.size()) return a.factors.size() > b.factors.size();
  return orderOfLists(a.factors, b.factors) < 0;
}

ExtentTerm termOf(Extent term) {
  if (term.isConstant()) return {term.constant(), {}};
  if (term.kind() != Kind::Product) return {1, {term}};
  const std::span<const Extent> operands = term.operands();
  if (operands[0].isConstant()) return {operands[0].constant(), {operands.begin() + 1, operands.end()}};
  return {1, {operands.begin(), operands.end()}};
}

}  // namespace

Extent internExtent(ExtentNode node) {
  static auto* const kNodes = new std::unordered_set<ExtentNode, NodeHash, NodeEqual>;
  static std::mutex mutex;
  int leafCount = 0;
  node.hash = hashCombine(static_cast<size_t>(node.kind), node.name.hash());
  for (const Extent operand : node.operands) {
    leafCount += operand.leafCount();
    if (operand.isUnknown() || leafCount > Extent::kMaxLeaves) return Extent::unknown();
    node.hash = hashCombine(node.hash, operand.hash());
  }
  const std::lock_guard lock(mutex);
  auto found = kNodes->find(node);
  if (found == kNodes->end()) {
    describe(node);
    int64_t unused = firstUnusedFreshNumber;
    while (unused < node.freshLimit && !firstUnusedFreshNumber.compare_exchange_weak(unused, node.freshLimit))
      continue;
    found = kNodes->insert(std::move(node)).first;
  }
  Extent extent;
  extent.node_ = &*found;
  return extent;
}

Extent Extent::unknown() {
  static const Extent kUnknown = internExtent({.kind = Kind::Unknown});
  return kUnknown;
}

Extent Extent::named(Symbol name) { return internExtent({.kind = Kind::Name, .name = name}); }
Extent Extent::fresh(int64_t number) { return named("_" + std::to_string(number)); }
Extent Extent::anonymous(int64_t number) { return named("?" + std::to_string(number)); }
Extent unusedFreshName() { return Extent::fresh(firstUnusedFreshNumber++); }

// A formula's word is its node's address, negated, so that reading it needs no table and no lock.
Extent Extent::ofDim(int64_t dim) {
  if (dim >= kAnyDim) return dim == kAnyDim ? unknown() : Extent(dim);
  Extent extent;
  extent.node_ = reinterpret_cast<const ExtentNode*>(-dim);  // NOLINT(performance-no-int-to-ptr)
  return extent;
}

int64_t Extent::dim() const {
  BATON_CHECK(value_ >= 0, "an extent in a type is not negative");
  return isConstant() ? value_ : isUnknown() ? kAnyDim : -reinterpret_cast<int64_t>(node_);
}

Kind Extent::kind() const { return node_ ? node_->kind : Kind::Constant; }
Symbol Extent::name() const { return node_ ? node_->name : Symbol(); }
std::span<const Extent> Extent::operands() const {
  return node_ ? node_->operands : std::span<const Extent>();
}
int Extent::leafCount() const { return node_ ? node_->leafCount : 1; }
int64_t Extent::freshLimit() const { return node_ ? node_->freshLimit : 0; }
bool Extent::hasAnonymousName() const { return node_ && node_->hasAnonymousName; }
size_t Extent::hash() const { return node_ ? node_->hash : value_; }

ExtentRange Extent::range(Sizes sizes) const {
  return node_ ? node_->ranges[static_cast<size_t>(sizes)] : ExtentRange{value_, value_};
}

std::strong_ordering canonicalOrder(Extent a, Extent b) {
  if (a == b) return std::strong_ordering::equal;
  // Constants go last, as in `min(n, 512)`.
  if (a.isConstant() != b.isConstant()) return a.isConstant() <=> b.isConstant();
  if (a.isConstant()) return a.constant() <=> b.constant();
  if (a.kind() != b.kind()) return a.kind() <=> b.kind();
  if (!a.isName()) return orderOfLists(a.operands(), b.operands());
  // Shorter names go first, so that `_2` comes before `_10`.
  const std::string &x = a.name().str(), &y = b.name().str();
  return x.size() != y.size() ? x.size() <=> y.size() : x <=> y;
}

void sortCanonically(std::vector<Extent>& extents) {
  std::sort(extents.begin(), extents.end(), [](Extent a, Extent b) { return canonicalOrder(a, b) < 0; });
}

Extent ExtentTerm::value() const {
  if (factors.empty() || coefficient == 0) return coefficient;
  if (coefficient > kLargestTerm || coefficient < -kLargestTerm) return Extent::unknown();
  if (coefficient == 1 && factors.size() == 1) return factors[0];
  std::vector<Extent> operands = factors;
  if (coefficient != 1) operands.insert(operands.begin(), coefficient);
  return internExtent({.kind = Kind::Product, .operands = std::move(operands)});
}

ExtentTerm ExtentTerm::without(size_t factor) const {
  ExtentTerm rest = *this;
  rest.factors.erase(rest.factors.begin() + factor);
  return rest;
}

ExtentTerms termsOf(Extent extent) {
  if (extent == 0) return {};
  if (extent.kind() != Kind::Sum) return {termOf(extent)};
  ExtentTerms terms;
  terms.reserve(extent.operands().size());
  for (const Extent term : extent.operands()) terms.push_back(termOf(term));
  return terms;
}

Extent sumOf(ExtentTerms terms) {
  std::sort(terms.begin(), terms.end(), precedes);
  std::vector<Extent> operands;
  for (size_t next = 0; next < terms.size();) {
    ExtentTerm& term = terms[next++];
    for (; next < terms.size() && terms[next].factors == term.factors; ++next) {
      if (__builtin_add_overflow(term.coefficient, terms[next].coefficient, &term.coefficient))
        return Extent::unknown();
    }
    if (term.coefficient != 0) operands.push_back(term.value());
  }
  if (operands.size() < 2) return operands.empty() ? 0 : operands[0];
  // The lowest number has no negative, so it could be neither printed nor subtracted.
  if (operands.back() == INT64_MIN) return Extent::unknown();
  return internExtent({.kind = Kind::Sum, .operands = std::move(operands)});
}

int64_t constantTermOf(Extent extent) {
  return (extent.kind() == Kind::Sum ? extent.operands().back() : extent).constant();
}

int64_t commonCoefficient(Extent extent) {
  int64_t common = 0;
  for (const ExtentTerm& term : termsOf(extent)) {
    if (!term.factors.empty()) common = std::gcd(common, term.coefficient);
  }
  return common;
}

Extent operator+(Extent a, Extent b) {
  if (a.isUnknown() || b.isUnknown()) return Extent::unknown();
  if (a == 0 || b == 0) return a == 0 ? b : a;
  ExtentTerms terms = termsOf(a);
  for (ExtentTerm& term : termsOf(b)) terms.push_back(std::move(term));
  return sumOf(std::move(terms));
}

Extent operator-(Extent a) { return a * -1; }
Extent operator-(Extent a, Extent b) { return a == b && !a.isUnknown() ? 0 : a + -b; }

Extent operator*(Extent a, Extent b) {
  if (a.isUnknown() || b.isUnknown()) return Extent::unknown();
  if (a == 1 || b == 1) return a == 1 ? b : a;
  const ExtentTerms right = termsOf(b);
  ExtentTerms products;
  for (const ExtentTerm& x : termsOf(a)) {
    for (const ExtentTerm& y : right) {
      ExtentTerm& product = products.emplace_back(x);
      if (__builtin_mul_overflow(x.coefficient, y.coefficient, &product.coefficient))
        return Extent::unknown();
      product.factors.insert(product.factors.end(), y.factors.begin(), y.factors.end());
      sortCanonically(product.factors);
    }
  }
  return sumOf(std::move(products));
}

Extent combine(Kind kind, std::vector<Extent> operands) {
  switch (kind) {
    case Kind::Quotient:
      return operands.at(0) / operands.at(1);
    case Kind::Remainder:
      return operands.at(0) % operands.at(1);
    case Kind::Min:
      return minimum(std::move(operands));
    case Kind::Max:
      return maximum(std::move(operands));
    case Kind::Product:
      return std::accumulate(operands.begin(), operands.end(), Extent(1), std::multiplies());
    default:
      return std::accumulate(operands.begin(), operands.end(), Extent(0));
  }
}

Extent substitute(Extent extent, FunctionRef<Extent(Extent name)> valueOf) {
  if (extent.isName()) return valueOf(extent);
  std::vector<Extent> operands;
  for (const Extent operand : extent.operands()) operands.push_back(substitute(operand, valueOf));
  const bool isSame = std::equal(operands.begin(), operands.end(), extent.operands().begin());
  return isSame ? extent : combine(extent.kind(), std::move(operands));
}

void forEachName(Extent extent, FunctionRef<void(Extent name)> visit) {
  if (extent.isName()) visit(extent);
  for (const Extent operand : extent.operands()) forEachName(operand, visit);
}

}  // namespace baton
