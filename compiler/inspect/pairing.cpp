#include "compiler/inspect/pairing.h"

#include <algorithm>
#include <deque>
#include <map>

namespace baton {
namespace {

/// A name that somebody chose. A number says only where a line stands.
std::string chosenName(const ProbeSite& site) {
  const bool chosen = site.name.find_first_not_of("0123456789") != std::string::npos;
  return chosen ? strFormat("{}/{}", site.function, site.name) : "";
}

class Pairer {
 public:
  Pairer(const LayerGraph& a, const LayerGraph& b)
      : a_(a), b_(b), matches_(b.layers.size()), taken_(a.layers.size()) {}

  std::vector<Pair> run() {
    matchByLabel("span", [](const LayerGraph& graph, size_t step) { return graph.activations[step].origin; });
    matchByLabel("name", [](const LayerGraph& graph, size_t step) { return chosenName(graph.siteOf(step)); });
    matchByStructure();
    for (size_t layer = 0; layer < matches_.size(); ++layer) {
      if (matches_[layer]) pairSteps(layer, *matches_[layer]);
    }
    std::stable_sort(pairs_.begin(), pairs_.end(), [](const Pair& x, const Pair& y) { return x.b < y.b; });
    return std::move(pairs_);
  }

 private:
  struct Match {
    size_t layer;
    std::string_view reason;
  };
  using Candidates = std::map<std::string, std::deque<size_t>>;
  using LabelFn = std::string (*)(const LayerGraph&, size_t step);

  /// How many layers that only one program has may lie between two that match.
  static constexpr size_t kSearchLimit = 16;

  void match(size_t layer, size_t partner, std::string_view reason) {
    matches_[layer] = Match{partner, reason};
    taken_[partner] = true;
  }

  void matchFirstFree(size_t layer, std::deque<size_t>& candidates, std::string_view reason) {
    while (!candidates.empty() && taken_[candidates.front()]) candidates.pop_front();
    if (!matches_[layer] && !candidates.empty()) match(layer, candidates.front(), reason);
  }

  /// One label often covers several layers, so those of the same kind are matched first, and in order.
  void matchByLabel(std::string_view reason, LabelFn labelOf) {
    for (const bool sameKind : {true, false}) {
      const auto keys = [&](const LayerGraph& graph, size_t layer) {
        std::vector<std::string> found;
        for (const size_t step : graph.layers[layer].steps) {
          const std::string label = labelOf(graph, step);
          if (!label.empty())
            found.push_back(strFormat("{} {} {}", label, graph.activations[step].size,
                                      sameKind ? graph.layers[layer].key : ""));
        }
        return found;
      };
      Candidates candidates;
      for (size_t layer = 0; layer < a_.layers.size(); ++layer) {
        for (const std::string& key : keys(a_, layer)) candidates[key].push_back(layer);
      }
      for (size_t n = 0; n < b_.layers.size(); ++n) {
        // Where the kinds differ, only the last layers under a label give the same value.
        const size_t layer = sameKind ? n : b_.layers.size() - 1 - n;
        for (const std::string& key : keys(b_, layer)) {
          std::deque<size_t>& layers = candidates[key];
          if (!sameKind && !layers.empty()) layers = {layers.back()};
          matchFirstFree(layer, layers, reason);
          if (!sameKind) layers.clear();
        }
      }
    }
  }

  /// The first layer, breadth first along `edges` and within the limit, for which `wanted` holds.
  static std::optional<size_t> nearest(const LayerGraph& graph, size_t start,
                                       std::vector<size_t> Layer::* edges, FunctionRef<bool(size_t)> wanted) {
    std::vector<size_t> queue{start};
    for (size_t i = 0; i < queue.size() && i < kSearchLimit; ++i) {
      for (const size_t next : graph.layers[queue[i]].*edges) {
        if (wanted(next)) return next;
        if (queue.size() < kSearchLimit) queue.push_back(next);
      }
    }
    return std::nullopt;
  }

  /// Follows the flow of data from layers that already match.
  void matchByStructure() {
    Candidates candidates;
    for (size_t layer = 0; layer < a_.layers.size(); ++layer)
      candidates[a_.layers[layer].key].push_back(layer);
    for (size_t layer = 0; layer < b_.layers.size(); ++layer) {
      if (matches_[layer]) continue;
      const std::string& key = b_.layers[layer].key;
      const std::optional<size_t> ancestor =
          nearest(b_, layer, &Layer::inputs, [&](size_t input) { return matches_[input].has_value(); });
      if (!ancestor) {
        matchFirstFree(layer, candidates[key], "structure");
        continue;
      }
      const auto fits = [&](size_t user) { return !taken_[user] && a_.layers[user].key == key; };
      if (const auto partner = nearest(a_, matches_[*ancestor].value_or(Match()).layer, &Layer::users, fits))
        match(layer, *partner, "structure");
    }
  }

  /// The position, from `first` on, of the step of the first program that does what `step` does.
  std::optional<size_t> counterpart(const std::vector<size_t>& steps, size_t first, size_t step) const {
    const Activation& wanted = b_.activations[step];
    for (size_t i = first; i < steps.size(); ++i) {
      const bool sameType = a_.siteOf(steps[i]).type().dtype() == b_.siteOf(step).type().dtype();
      if (a_.activations[steps[i]].family == wanted.family && (sameType || !wanted.converts)) return i;
      if (wanted.converts) break;
    }
    return std::nullopt;
  }

  /// Pairs the steps that do the same, in order. A conversion that only the second program has is paired with
  /// the last value before their next common step, since it may stand for an activation that it absorbed.
  void pairSteps(size_t layer, const Match& match) {
    const std::vector<size_t>&ours = b_.layers[layer].steps, &theirs = a_.layers[match.layer].steps;
    const size_t before = pairs_.size();
    std::vector<size_t> waiting;
    const auto pairWaiting = [&](size_t partner) {
      for (const size_t step : std::exchange(waiting, {}))
        pairs_.push_back({partner, step, match.reason, layer});
    };
    size_t next = 0;
    for (const size_t step : ours) {
      const std::optional<size_t> found = counterpart(theirs, next, step);
      if (found && *found > 0) pairWaiting(theirs[*found - 1]);
      if (found || !b_.activations[step].converts) waiting.clear();
      if (found || b_.activations[step].converts) waiting.push_back(step);
      if (found) pairWaiting(theirs[*found]);
      next = found ? *found + 1 : next;
    }
    const bool endsPaired =
        pairs_.size() > before && pairs_.back().a == theirs.back() && pairs_.back().b == ours.back();
    if (waiting.empty() && !endsPaired) waiting.push_back(ours.back());
    pairWaiting(theirs.back());
  }

  const LayerGraph& a_;
  const LayerGraph& b_;
  /// For each layer of the second program.
  std::vector<std::optional<Match>> matches_;
  /// For each layer of the first.
  std::vector<bool> taken_;
  std::vector<Pair> pairs_;
};

}  // namespace

std::vector<Pair> pairActivations(const LayerGraph& a, const LayerGraph& b) { return Pairer(a, b).run(); }

}  // namespace baton
