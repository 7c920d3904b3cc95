// Groups grow from the result back. A call that computes joins a group only if all its readers are in it, so
// each group has one result, and no path leaves a group to come back to it.
#include "core/analysis/fusion.h"

#include <algorithm>

#include "core/analysis/decodings.h"
#include "core/ir/operator.h"

namespace baton {
namespace {

/// A group of this size takes only calls that rearrange. More arithmetic would spill registers.
constexpr size_t kMostToCompute = 64;
/// A rearrangement that more groups than this read is done once instead.
constexpr size_t kMostCopies = 64;
/// A chain is at most an expansion, a depthwise convolution and a projection. Longer ones recompute too much.
constexpr int kMostChainedContractions = 3;

/// How a group reads a node.
struct Use {
  size_t group;
  /// Each element leads to the same position of a contraction's argument, of the group's result, or of one
  /// part of that if it is a concatenation.
  bool isPointwise = true;
  bool feedsReduction = false;
  /// The nearest contraction that the node leads to.
  const Call* contraction = nullptr;
};

struct Readers {
  std::vector<Use> uses;
  /// Something other than a kernel needs the value.
  bool escapes = false;

  void add(const Use& use) {
    const auto found = std::ranges::find(uses, use.group, &Use::group);
    if (found == uses.end()) {
      escapes |= uses.size() == kMostCopies;
      if (!escapes) uses.push_back(use);
      return;
    }
    found->isPointwise &= use.isPointwise;
    found->feedsReduction |= use.feedsReduction;
    if (use.contraction) found->contraction = use.contraction;
  }
};

struct Contents {
  int contractions = 0;
  int reductions = 0;
  /// A contraction reads a reduction, as attention's weighted sum reads a softmax.
  bool isAttention = false;
};

bool isPointwise(const Call& call) {
  return call.op->view || call.op->fusion == Fusion::Elementwise || call.op->fusion == Fusion::Broadcast;
}

bool hasTextAttr(const Call& call, std::string_view name, std::string_view text) {
  return call.op->findAttr(name) && call.read().text(name) == text;
}

/// A depthwise convolution or pooling with the channels last, which does little work for each byte.
bool isLightWindow(const Call& call) {
  if (call.op->role == FusionRole::Pooling) return hasTextAttr(call, "layout", "NHWC");
  if (!hasTextAttr(call, "data_layout", "NHWC") || !call.op->findAttr("groups")) return false;
  const int64_t groups = call.read().integer("groups");
  return groups > 1 && groups == call.type().shape().back();
}

/// Whether reading the node costs a kernel no more than reading its arguments.
bool isFree(const ExprNode& node) {
  if (node.is<Projection>()) return node.as<Projection>().tuple()->is<Call>();
  if (!node.is<Call>()) return node.is<Tuple>();
  return node.as<Call>().op->view || node.as<Call>().op->role == FusionRole::Rearrangement;
}

bool belongsInGroup(const Call& call) {
  return !call.op->identity && !call.op->unknown && call.type() && !call.type().contains(TypeKind::Unknown);
}

class Fuser {
 public:
  explicit Fuser(const FusionRules& rules) : rules_(rules) {}

  std::vector<FusedGroup> run(const std::vector<const ExprNode*>& nodes) {
    useCounts_ = countUses(nodes);
    decodings_ = findDecodings(nodes);
    for (const ExprNode* node : nodes) {
      findProducer(*node);
      if (rules_.fusesAttention && node->is<Call>()) findAttention(node->as<Call>());
    }
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) place(**node);
    std::ranges::reverse(groups_);
    return std::move(groups_);
  }

 private:
  /// Notes the contraction whose epilogue the node could be part of.
  void findProducer(const ExprNode& node) {
    const Call* call = node.tryAs<Call>();
    if (!call || !belongsInGroup(*call)) return;
    if (call->op->fusion == Fusion::Contraction) producers_[call] = call;
    const auto isReduced = [](const Expr& arg) {
      return arg->is<Call>() && arg->as<Call>().op->fusion == Fusion::Reduction;
    };
    if (!isPointwise(*call) || std::ranges::any_of(call->args(), isReduced)) return;
    const ExprNode* rival = nullptr;
    for (const Expr& arg : call->args()) {
      const Call* producer = producers_.get(arg.get());
      if (!producer) continue;
      const ExprNode* narrowest = narrowestSinceProducer(arg.get());
      if (rival && narrowest) stored_.insert(rival);
      if (narrowest || !rival) producers_[call] = producer;
      if (narrowest) rival = narrowest;
    }
  }

  /// Follows the softmax of a batched product through elementwise work, to the product that it weighs.
  void findAttention(const Call& call) {
    if (call.op->role == FusionRole::Softmax) {
      const Call* scores = producers_.get(call.arg(0).get());
      if (scores && scores->op->role == FusionRole::BatchedProduct) scoresOfWeights_[&call] = scores;
    }
    for (const Expr& arg : call.args()) {
      const Call* scores = scoresOfWeights_.get(arg.get());
      if (scores && isPointwise(call)) scoresOfWeights_[&call] = scores;
      if (!scores || call.op->role != FusionRole::BatchedProduct) continue;
      attentionProducts_.insert(scores);
      attentionProducts_.insert(&call);
    }
  }

  /// Where a value is best stored on its way from a contraction, if nothing else reads it on that way.
  const ExprNode* narrowestSinceProducer(const ExprNode* node) const {
    const ExprNode* narrowest = node;
    for (size_t steps = 0; steps < kMostToCompute && useCounts_.get(node) == 1; ++steps) {
      if (node->type().dtype().bytes() < narrowest->type().dtype().bytes()) narrowest = node;
      const Call* producer = producers_.get(node);
      if (node == producer) return narrowest;
      const auto leadsBack = [&](const Expr& arg) { return producers_.get(arg.get()) == producer; };
      node = std::ranges::find_if(node->children(), leadsBack)->get();
    }
    return nullptr;
  }

  void place(const ExprNode& node) {
    const Readers readers = std::move(readers_[&node]);
    if (joinsReaders(node, readers)) {
      for (const Use& use : readers.uses) join(node, use);
      return;
    }
    const Call* call = node.tryAs<Call>();
    const bool startsGroup = call && belongsInGroup(*call);
    if (startsGroup) {
      groups_.push_back({call});
      contents_.emplace_back();
      join(node, {groups_.size() - 1});
    }
    // A view costs nothing by itself, so what it reads had better end a kernel of its own. The
    // formulas of its shape stay with it.
    if (!startsGroup || call->op->view) {
      for (const Expr& child : node.children())
        readers_[child.get()].escapes |= !startsGroup || !asCallOf(child, "evaluate_extents");
    }
  }

  bool joinsReaders(const ExprNode& node, const Readers& readers) const {
    const Call* call = node.tryAs<Call>();
    if (readers.escapes || stored_.contains(&node) || (call && !belongsInGroup(*call))) return false;
    // A tuple is only a way to pass several tensors, so any call takes it in.
    if (node.is<Tuple>()) return true;
    const bool isRepeated = isFree(node) || decodings_.contains(&node);
    const size_t most = isRepeated ? rules_.mostMembers : std::min(rules_.mostMembers, kMostToCompute);
    const auto hasRoom = [&](const Use& use) { return groups_[use.group].members.size() < most; };
    if (!std::ranges::all_of(readers.uses, hasRoom)) return false;
    if (isRepeated || !call) return isRepeated;
    return readers.uses.size() == 1 ? fits(*call, readers.uses[0]) : isWidenedByEach(*call, readers);
  }

  /// Several readers each dequantise bytes for themselves, which keeps a quarter as much in memory.
  bool isWidenedByEach(const Call& call, const Readers& readers) const {
    // Of the contractions, pools have one argument. The others would read each element many times.
    const auto readsOnce = [&](const Use& use) {
      return groups_[use.group].root->op->fusion != Fusion::Opaque &&
             (!use.contraction || use.contraction->args().size() == 1);
    };
    return call.op->name == "qnn.dequantize" && call.arg(0)->type().dtype().bits == 8 &&
           !readers.uses.empty() && std::ranges::all_of(readers.uses, readsOnce);
  }

  bool fits(const Call& call, const Use& use) const {
    const Contents& contents = contents_[use.group];
    const OpDef& root = *groups_[use.group].root->op;
    if (call.op->stateful || call.op->fusion == Fusion::Opaque || root.fusion == Fusion::Opaque) return false;
    if (use.contraction) return fitsAttention(call, use) || fitsOperand(call, use) || fitsChain(call, use);
    if (call.op->fusion == Fusion::Reduction) return contents.contractions == 0;
    if (call.op->fusion != Fusion::Contraction) return !use.feedsReduction || !mayEndEpilogue(call);
    // Each part of a concatenation can be written by a contraction of its own.
    return use.isPointwise && contents.reductions == 0 &&
           (contents.contractions == 0 || root.role == FusionRole::Concatenation);
  }

  /// Whether the call could be the last of a contraction's kernel. It cannot if later calls read what it
  /// does.
  bool mayEndEpilogue(const Call& call) const {
    return producers_.contains(&call) && std::ranges::any_of(call.args(), [&](const Expr& arg) {
             const Readers* others = readers_.find(arg.get());
             return producers_.contains(arg.get()) && (!others || (!others->escapes && others->uses.empty()));
           });
  }

  /// Scores, their softmax and the weighted sum share a kernel.
  bool fitsAttention(const Call& call, const Use& use) const {
    const Contents& contents = contents_[use.group];
    if (!rules_.fusesAttention || contents.contractions != 1 ||
        use.contraction->op->role != FusionRole::BatchedProduct)
      return false;
    if (!contents.isAttention)
      return call.op->role == FusionRole::Softmax || scoresOfWeights_.contains(&call);
    return use.feedsReduction && (call.op->role == FusionRole::BatchedProduct || isPointwise(call));
  }

  /// Attention reads its operands through what repeats, cuts or scales them, so that a cache is not copied.
  bool fitsOperand(const Call& call, const Use& use) const {
    if (!attentionProducts_.contains(use.contraction) || use.feedsReduction || call.args().empty())
      return false;
    const auto isSetting = [](const Expr& arg) {
      return asCallOf(arg, "evaluate_extents") || (arg->is<Constant>() && arg->type().rank() <= 1);
    };
    if (std::ranges::count_if(call.args(), isSetting) + 1 != std::ssize(call.args())) return false;
    if (call.op->fusion == Fusion::Injective) return call.arg(0)->type().isTensor();
    return rules_.attentionConvertsOperands && isPointwise(call) && !producers_.contains(&call) &&
           call.type().dtype() == kFloat32 &&
           (call.args().size() > 1 || call.arg(0)->type().dtype() != kFloat32);
  }

  /// A light window and its neighbours share a kernel, which runs them a band of rows at a time.
  bool fitsChain(const Call& call, const Use& use) const {
    const Call* producer = producers_.get(&call);
    if (!producer || !use.isPointwise || contents_[use.group].contractions >= kMostChainedContractions)
      return false;
    const Type passed = use.contraction->arg(0)->type();
    Shape image = passed.shape();
    if (image.size() != 4 || call.type().shape() != image) return false;
    image[0] = std::max<int64_t>(image[0], 1);
    // An image of open size may be large, and its kernel decides when it runs.
    const int64_t elements = std::min(elementCount(image).value_or(INT32_MAX), int64_t{INT32_MAX});
    return elements * passed.dtype().bytes() >= rules_.leastChainedBytes &&
           (isLightWindow(*producer) || isLightWindow(*use.contraction));
  }

  /// Adds the node to the group, and tells its children how the group then reads them.
  void join(const ExprNode& node, Use use) {
    FusedGroup& group = groups_[use.group];
    Contents& contents = contents_[use.group];
    group.members.insert(&node);
    if (const Call* call = node.tryAs<Call>()) {
      const bool contracts = call->op->fusion == Fusion::Contraction;
      const bool reduces = call->op->fusion == Fusion::Reduction;
      const bool writesParts = call == group.root && call->op->role == FusionRole::Concatenation;
      contents.isAttention |= reduces && use.contraction;
      contents.contractions += contracts;
      contents.reductions += reduces;
      use.isPointwise = contracts || (use.isPointwise && (isPointwise(*call) || writesParts));
      use.feedsReduction = reduces || (use.feedsReduction && !contracts);
      if (contracts) use.contraction = call;
    }
    for (const Expr& child : node.children()) readers_[child.get()].add(use);
  }

  const FusionRules& rules_;
  /// The contraction on whose result each call could run while that is still in registers.
  PointerMap<const Call*> producers_;
  /// Where two contractions meet only one can take the epilogue, and the other's result is stored here.
  PointerSet stored_;
  /// Each reader decodes a weight for itself, which is faster than reading it decoded.
  PointerSet decodings_;
  /// For attention's softmax and what follows it element by element, the product that gave the scores.
  PointerMap<const Call*> scoresOfWeights_;
  PointerSet attentionProducts_;
  PointerMap<uint32_t> useCounts_;
  PointerMap<Readers> readers_;
  std::vector<FusedGroup> groups_;
  std::vector<Contents> contents_;
};

}  // namespace

std::vector<FusedGroup> findFusedGroups(const Expr& function, const FusionRules& rules, Descend descend) {
  return Fuser(rules).run(postOrder(function, descend));
}

}  // namespace baton
