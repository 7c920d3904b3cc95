#include "compiler/lower/inline_stages.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/lower/sink_into_parts.h"
#include "compiler/schedule/common/contraction.h"
#include "compiler/schedule/common/decoding.h"
#include "compiler/schedule/common/windows.h"
#include "core/types/limits.h"

namespace baton {
namespace {

using loop::Buffer;
using loop::Index;
using loop::Opcode;
using loop::Scalar;
using loop::Stmt;
using schedule::estimate;

/// Larger expressions gain nothing, and chains that use each result twice would grow exponentially.
constexpr int kMostNodes = 600;

struct Cost {
  int nodes = 0;
  int loads = 0;
  /// Operations on data, as opposed to indices.
  int operations = 0;
  bool reduces = false;
  bool contracts = false;
};

Cost costOf(const Scalar& value) {
  Cost cost;
  forEachNode(value, [&](const Scalar& part) {
    ++cost.nodes;
    cost.loads += part.op() == Opcode::Load;
    cost.operations += part.op() != Opcode::Load && part.op() != Opcode::Select && part.dtype() != kInt64 &&
                       part.dtype() != kBool;
    cost.reduces |= part.op() == Opcode::Reduce;
    cost.contracts |= schedule::isProductSum(part);
  });
  return cost;
}

/// One distinct load of a stage.
struct Site {
  size_t statement;
  /// Simplified.
  Scalar load;
  double reads;
  bool inContraction = false;
  bool inMap = false;
  /// The axes of the reductions round it.
  schedule::Axes reduced;

  bool inReduction() const { return !reduced.empty(); }
};

struct InlineRules {
  bool inlinesRowReductions = false;
  SharedStages shared = SharedStages::Store;
};

class Inliner {
 public:
  Inliner(loop::Kernel& kernel, InlineRules rules) : kernel_(kernel), body_(kernel.body), rules_(rules) {
    simplifier_.bindExtents(kernel);
    for (size_t i = 0; i < body_.size(); ++i) {
      loop::forEachStmt({&body_[i], 1}, [&](const Stmt& stmt) {
        if (stmt.kind == Stmt::Kind::For) simplifier_.bind(stmt.var, stmt.value);
        if (stmt.kind == Stmt::Kind::Store) writers_[stmt.buffer.node()].push_back(i);
      });
      noteReads(i);
      noteDecoding(i);
    }
  }

  /// Consumers come first, so that a stage's loads have all reached their last place when it is judged.
  void run() {
    PointerSet gone;
    for (size_t i = body_.size(); i-- > 0;) {
      const std::optional<loop::Map> map = asMap(body_[i]);
      if (!map || !isStage(*map, i)) continue;
      const std::vector<Site> sites = sitesOf(map->store->buffer);
      if (!sites.empty() && !isWorthwhile(*map, sites)) continue;
      inlineInto(*map, sites);
      gone.insert(map->store->buffer.node());
      body_[i] = {.kind = Stmt::Kind::Evaluate, .value = true};
    }
    // A check that cannot fail goes too, since its place in the source would keep equal kernels apart.
    std::erase_if(body_, [&](const Stmt& stmt) {
      if (stmt.kind == Stmt::Kind::Allocate) return gone.contains(stmt.buffer.node());
      return stmt.kind == Stmt::Kind::Evaluate && simplifier_(stmt.value).isConstant();
    });
  }

 private:
  bool recomputes() const { return rules_.shared == SharedStages::Recompute; }

  void noteReads(size_t statement) {
    loop::forEachNode(std::span(&body_[statement], 1), [&](const Scalar& part) {
      if (part.op() == Opcode::Load) readers_[part.node()->buffer.node()].insert(statement);
    });
  }

  void noteDecoding(size_t statement) {
    const std::optional<loop::Map> map = asMap(body_[statement]);
    if (!map || containsOp(map->store->value, Opcode::Reduce)) return;
    bool isNarrow = false;
    for (const Scalar& load : schedule::loadsOf(map->store->value)) {
      const Buffer& source = load.node()->buffer;
      if (!source.contents() && !constantStages_.contains(source.node())) return;
      isNarrow |= source.dtype().bits <= 16 || constantStages_.get(source.node());
    }
    constantStages_[map->store->buffer.node()] = isNarrow;
  }

  /// Whether the stage only decodes narrow constants, or scales bytes. Reading through it moves less memory,
  /// and lets a product see the integers behind it.
  bool decodes(const loop::Map& stage, const std::vector<Site>& sites) const {
    if (!std::ranges::all_of(sites, &Site::inMap)) return false;
    if (constantStages_.get(stage.store->buffer.node())) return true;
    const schedule::Decoding decoding = schedule::Decoding::of(stage.store->value);
    return sites.size() == 1 && decoding.hasIntegerCodes() && decoding.code.op() == Opcode::Load &&
           containsOp(decoding.scale, Opcode::Load);
  }

  /// Whether the map alone defines its buffer, from buffers that do not change afterwards.
  bool isStage(const loop::Map& map, size_t statement) {
    const Buffer& buffer = map.store->buffer;
    if (!map.coversBuffer() || writers_[buffer.node()].size() != 1 ||
        std::find(kernel_.results.begin(), kernel_.results.end(), buffer) != kernel_.results.end()) {
      return false;
    }
    const Index loads = schedule::loadsOf(map.store->value);
    return std::all_of(loads.begin(), loads.end(), [&](const Scalar& load) {
      const std::vector<size_t>* writers = writers_.find(load.node()->buffer.node());
      return !writers || writers->back() < statement;
    });
  }

  std::vector<Site> sitesOf(const Buffer& buffer) {
    std::vector<Site> sites;
    for (const size_t statement : readers_.get(buffer.node())) {
      const std::optional<loop::Map> map = asMap(body_[statement]);
      const double reads = map ? static_cast<double>(estimate(product(map->extents))) : 1;
      const Site outermost{.statement = statement, .reads = reads, .inMap = map.has_value()};
      PointerSet seen;
      loop::forEachStmt({&body_[statement], 1}, [&](const Stmt& stmt) {
        for (const Scalar& root : expressionsOf(stmt))
          collectSites(simplifier_(root), buffer, outermost, seen, sites);
      });
    }
    return sites;
  }

  void collectSites(const Scalar& value, const Buffer& buffer, Site site, PointerSet& seen,
                    std::vector<Site>& sites) {
    if (!value.node() || !seen.insert(value.node())) return;
    if (value.op() == Opcode::Reduce) {
      site.reads *= static_cast<double>(estimate(product(reduceExtents(value))));
      for (const schedule::Axis& axis : schedule::axesOf(value)) site.reduced.push_back(axis);
      site.inContraction |= schedule::isProductSum(value);
    }
    for (const Scalar& operand : value.operands()) collectSites(operand, buffer, site, seen, sites);
    site.load = value;
    if (value.op() == Opcode::Load && value.node()->buffer == buffer) sites.push_back(site);
  }

  bool isWorthwhile(const loop::Map& stage, const std::vector<Site>& sites) {
    const Cost cost = costOf(simplifier_(stage.store->value));
    const double size = static_cast<double>(std::max<int64_t>(estimate(stage.store->buffer.size()), 1));
    double reads = 0;
    std::map<size_t, int> added;
    for (const Site& site : sites) {
      reads += site.reads;
      added[site.statement] += cost.nodes;
    }
    for (auto [statement, nodes] : added) {
      if (const auto consumer = asMap(body_[statement]))
        nodes += costOf(simplifier_(consumer->store->value)).nodes;
      if (nodes > kMostNodes) return false;
    }
    if (cost.reduces) return sites.size() == 1 && takesReduction(sites[0], cost, size);
    if (decodes(stage, sites)) return true;
    // Shapes are read outside maps too, where they must be seen to depend on no data.
    const bool isLikeShape = cost.loads == 0 && size <= kMaxRank && stage.store->buffer.dtype().isSigned();
    if (isLikeShape && cost.operations <= 1) return true;
    if (cost.loads <= 1 && cost.operations == 0)
      return !transposesForWindow(stage, sites.front(), reads / size);
    const auto isPlain = [](const Site& site) { return site.inMap && !site.inContraction; };
    if (!std::all_of(sites.begin(), sites.end(), isPlain)) return false;
    const auto isPointwise = [&](const Site& site) { return !site.inReduction() && site.reads <= size; };
    if (recomputes() && added.size() == 1 && sites.size() <= 3 &&
        std::any_of(sites.begin(), sites.end(), isPointwise))
      return true;
    return reads <= size * (cost.operations <= 2 && cost.loads <= 2 ? 3 : 1);
  }

  /// Windows run on whole vectors of channels, which they would have to gather. A matrix product does not.
  bool transposesForWindow(const loop::Map& stage, const Site& site, double readsEach) {
    constexpr int64_t kFewChannels = 8;
    constexpr double kSparse = 0.5;
    const Scalar value = simplifier_(stage.store->value);
    const std::optional<loop::Map> consumer = asMap(body_[site.statement]);
    if (value.op() != Opcode::Load || !consumer || consumer->axes.size() != stage.axes.size() ||
        !site.inReduction() || readsEach <= kSparse || estimate(stage.extents.back()) < kFewChannels ||
        schedule::distanceAlong(value, stage.axes.back(), simplifier_) < kFewChannels)
      return false;
    const auto count = [&](schedule::Spacing spacing) {
      return findWindows(site.load, schedule::axesOf(*consumer), site.reduced, simplifier_, spacing).size();
    };
    return count(schedule::Spacing::Overlapping) > 0 || count(schedule::Spacing::Touching) > 1;
  }

  bool takesReduction(const Site& site, const Cost& cost, double size) {
    if (!site.inMap || !site.load.operands().back().is(1)) return false;
    const loop::Map consumer = *asMap(body_[site.statement]);
    const Scalar value = simplifier_(consumer.store->value);
    const Cost existing = costOf(value);
    if (existing.contracts || (cost.contracts && existing.reduces)) return false;
    // A broadcast of unknown extents would hide the contraction's rows and columns from its schedule.
    if (cost.contracts && containsOp(schedule::positionOf(site.load), Opcode::Min)) return false;
    if (!site.inReduction() && site.reads <= size && !existing.reduces) return true;
    if (!rules_.inlinesRowReductions || cost.contracts) return false;

    // The reduction must be computed once for each of its elements, in the same loop as any already there.
    const Scalar& position = schedule::positionOf(site.load);
    const Index others = outerReductions(value);
    double rounds = 1;
    for (size_t i = 0; i < consumer.axes.size(); ++i) {
      const bool used = mentions(position, consumer.axes[i]);
      if (used) rounds *= static_cast<double>(estimate(consumer.extents[i]));
      if (!others.empty() && used != mentions(others.back(), consumer.axes[i])) return false;
    }
    constexpr double kFewRows = 4, kWorthThreads = 1 << 15;
    // A processor shares out the elements of a lone row instead.
    const bool keepsThreadsBusy = rounds >= kFewRows || (rounds == 1 && !recomputes()) ||
                                  estimate(product(consumer.extents)) < kWorthThreads;
    return rounds <= size && keepsThreadsBusy && !usesReductionAxis(value, position) &&
           !containsOp(position, Opcode::Load);
  }

  static bool usesReductionAxis(const Scalar& value, const Scalar& position) {
    bool uses = false;
    forEachNode(value, [&](const Scalar& part) {
      if (part.op() != Opcode::Reduce) return;
      for (const Scalar& axis : reduceAxes(part)) uses |= mentions(position, axis);
    });
    return uses;
  }

  void inlineInto(const loop::Map& stage, const std::vector<Site>& sites) {
    const Buffer& buffer = stage.store->buffer;
    const auto& readers = readers_.get(buffer.node());
    for (const size_t statement : readers) {
      PointerMap<Scalar> expansions;
      loop::Rewriter expand([&](const Scalar& before, const Scalar& load) {
        if (load.op() != Opcode::Load || load.node()->buffer != buffer) return load;
        const Scalar key = simplifier_(before);
        if (!key.node()) return key;
        if (!expansions.contains(key.node())) expansions[key.node()] = schedule::valueOfStage(stage, load);
        return expansions.get(key.node());
      });
      body_[statement] = std::move(expand(loop::Block{body_[statement]}).front());
      if (!sites.empty()) noteReads(statement);
    }
  }

  loop::Kernel& kernel_;
  loop::Block& body_;
  const InlineRules rules_;
  loop::Simplifier simplifier_;
  /// For each buffer, the top-level statements that store to it, and those that may read it.
  PointerMap<std::vector<size_t>> writers_;
  PointerMap<std::set<size_t>> readers_;
  /// The stages that are made of constants alone, and whether one of those is narrow.
  PointerMap<bool> constantStages_;
};

}  // namespace

void inlineStages(loop::Kernel& kernel) {
  Inliner(kernel, {}).run();
  sinkIntoParts(kernel);
}

void inlineRowReductions(loop::Kernel& kernel, SharedStages shared) {
  Inliner(kernel, {.inlinesRowReductions = true, .shared = shared}).run();
}

}  // namespace baton
