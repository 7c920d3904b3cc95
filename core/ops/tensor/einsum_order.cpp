#include "core/ops/tensor/einsum_order.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>
#include <tuple>

namespace baton::ops {
namespace {

/// The exact search looks at 3^n ways to split n operands.
constexpr size_t kMostForSearch = 8;
/// The greedy one looks at the pairs among this many, so that its time is linear in the number of operands.
constexpr size_t kMostCandidates = 32;

Labels united(Labels a, const Labels& b) {
  a.insert(b.begin(), b.end());
  return a;
}

class Planner {
 public:
  Planner(const std::vector<Labels>& operands, const Labels& result, const std::map<int, double>& extents)
      : tensors_(operands), result_(result), extents_(extents) {
    for (const Labels& labels : operands) countReader(labels, 1);
    countReader(result, 1);
  }

  std::vector<ContractionStep> plan() {
    if (tensors_.size() <= kMostForSearch) {
      const std::vector<unsigned> splits = cheapestSplits();
      contractSet(splits.size() - 1, splits);
    } else {
      contractGreedily();
    }
    return std::move(steps_);
  }

 private:
  double sizeOf(const Labels& labels) const {
    double size = 1;
    for (const int label : labels) size *= extents_.at(label);
    return size;
  }

  void countReader(const Labels& labels, int change) {
    for (const int label : labels) readers_[label] += change;
  }

  Labels keptBy(const Labels& left, const Labels& right) const {
    Labels kept = united(left, right);
    std::erase_if(kept,
                  [&](int label) { return readers_.at(label) == left.count(label) + right.count(label); });
    return kept;
  }

  /// Adds a step, and gives the number of its result.
  size_t contract(size_t left, size_t right) {
    const Labels kept = keptBy(tensors_[left], tensors_[right]);
    countReader(tensors_[left], -1);
    countReader(tensors_[right], -1);
    countReader(kept, 1);
    steps_.push_back({left, right, kept});
    tensors_.push_back(kept);
    return tensors_.size() - 1;
  }

  /// A set of operands is a mask of bits. For each set, gives the part that is best contracted by itself
  /// before it meets the rest.
  std::vector<unsigned> cheapestSplits() const {
    const unsigned all = (1U << tensors_.size()) - 1;
    std::vector<Labels> within(all + 1);
    for (unsigned set = 1; set <= all; ++set)
      within[set] = united(within[set & (set - 1)], tensors_[std::countr_zero(set)]);
    std::vector<Labels> kept = within;
    std::vector<double> costs(all + 1);
    std::vector<unsigned> splits(all + 1);
    for (unsigned set = 1; set <= all; ++set) {
      std::erase_if(kept[set], [&](int label) {
        return !result_.contains(label) && !within[all ^ set].contains(label);
      });
      for (unsigned part = (set - 1) & set; part != 0; part = (part - 1) & set) {
        const unsigned rest = set ^ part;
        if (part > rest) continue;
        const double cost = costs[part] + costs[rest] + sizeOf(united(kept[part], kept[rest]));
        if (splits[set] != 0 && cost >= costs[set]) continue;
        costs[set] = cost;
        splits[set] = part;
      }
    }
    return splits;
  }

  size_t contractSet(unsigned set, const std::vector<unsigned>& splits) {
    if (std::has_single_bit(set)) return std::countr_zero(set);
    const size_t left = contractSet(splits[set], splits);
    return contract(left, contractSet(set ^ splits[set], splits));
  }

  /// The least is best: no outer product, then the most memory saved, then the fewest multiplications.
  std::tuple<bool, double, double> rankOf(const Labels& left, const Labels& right) const {
    const Labels both = united(left, right);
    const bool isOuter = both.size() == left.size() + right.size();
    return {isOuter, sizeOf(keptBy(left, right)) - sizeOf(left) - sizeOf(right), sizeOf(both)};
  }

  void contractGreedily() {
    std::vector<size_t> waiting(tensors_.size());
    std::iota(waiting.begin(), waiting.end(), 0);
    while (waiting.size() > 1) {
      const size_t count = std::min(waiting.size(), kMostCandidates);
      std::optional<std::tuple<bool, double, double>> best;
      size_t left = 0, right = 0;
      for (size_t i = 0; i < count; ++i) {
        for (size_t j = i + 1; j < count; ++j) {
          const auto rank = rankOf(tensors_[waiting[i]], tensors_[waiting[j]]);
          if (!best || rank < *best) std::tie(best, left, right) = std::tuple(rank, i, j);
        }
      }
      waiting[left] = contract(waiting[left], waiting[right]);
      waiting.erase(waiting.begin() + static_cast<ptrdiff_t>(right));
    }
  }

  std::vector<Labels> tensors_;
  const Labels& result_;
  const std::map<int, double>& extents_;
  /// For each label, how many of the tensors that are not yet contracted have it, and the result too.
  std::map<int, int> readers_;
  std::vector<ContractionStep> steps_;
};

}  // namespace

std::vector<ContractionStep> orderContractions(const std::vector<Labels>& operands, const Labels& result,
                                               const std::map<int, double>& extents) {
  return Planner(operands, result, extents).plan();
}

}  // namespace baton::ops
