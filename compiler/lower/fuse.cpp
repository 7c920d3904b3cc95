#include "compiler/lower/fuse.h"

#include <algorithm>

#include "core/ir/traverse.h"

namespace baton {
namespace {

/// A group takes no more calls that compute once it has the first many members, and none at all at the
/// second.
constexpr size_t kMostToCompute = 64, kMostMembers = 400;
/// A rearrangement that more groups than this read is done once instead.
constexpr size_t kMostCopies = 64;

/// How a group reads a node.
struct Use {
  size_t group;
  /// Each element leads to the same position of a contraction's argument, of the group's result, or of one
  /// part of that if it is a concatenation.
  bool pointwise = true;
  bool feedsReduction = false;
  /// The nearest contraction that the node leads to.
  const Call* contraction = nullptr;
};

struct Readers {
  std::vector<Use> uses;
  /// Something other than a kernel needs the value.
  bool escapes = false;

  void add(const Use& use) {
    auto found =
        std::find_if(uses.begin(), uses.end(), [&](const Use& other) { return other.group == use.group; });
    if (found == uses.end()) {
      escapes |= uses.size() == kMostCopies;
      if (!escapes) uses.push_back(use);
      return;
    }
    found->pointwise &= use.pointwise;
    found->feedsReduction |= use.feedsReduction;
    if (use.contraction) found->contraction = use.contraction;
  }
};

struct Contents {
  int contractions = 0;
  int reductions = 0;
  /// A batched matrix product reads a softmax.
  bool isAttention = false;
};

bool isPointwise(const Call& call) {
  return call.op->view || call.op->fusion == Fusion::Elementwise || call.op->fusion == Fusion::Broadcast;
}

/// A depthwise convolution or pooling with the channels last, which does little work for each byte.
bool isLightWindow(const Call& call) {
  const AttrReader attrs = call.read();
  if (call.op->name == "nn.max_pool2d" || call.op->name == "nn.avg_pool2d")
    return attrs.text("layout") == "NHWC";
  return attrs.text("data_layout") == "NHWC" && attrs.integer("groups") > 1 &&
         attrs.integer("groups") == call.type().shape().back();
}

/// Whether reading the node costs a kernel no more than reading its arguments.
bool isFree(const ExprNode& node) {
  if (node.is<Projection>()) return node.as<Projection>().tuple()->is<Call>();
  if (!node.is<Call>()) return node.is<Tuple>();
  const OpDef& op = *node.as<Call>().op;
  constexpr std::string_view kRearranging[] = {"transpose", "strided_slice", "split", "broadcast_to",
                                               "full",      "zeros",         "ones"};
  return op.view ||
         std::find(std::begin(kRearranging), std::end(kRearranging), op.name) != std::end(kRearranging);
}

class Fuser {
 public:
  explicit Fuser(const CompileOptions& options) : options_(options) {}

  std::vector<FusedGroup> run(const Expr& function) {
    const std::vector<const ExprNode*> nodes = postOrder(function);
    uses_ = countUses(nodes);
    for (const ExprNode* node : nodes) findSource(*node);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) place(**node);
    std::reverse(groups_.begin(), groups_.end());
    return std::move(groups_);
  }

 private:
  void findSource(const ExprNode& node) {
    const Call* call = node.tryAs<Call>();
    if (!call) return;
    if (call->op->fusion == Fusion::Contraction) sources_[call] = call;
    const auto isReduced = [](const Expr& arg) {
      return arg->is<Call>() && arg->as<Call>().op->fusion == Fusion::Reduction;
    };
    if (!isPointwise(*call) || std::any_of(call->args().begin(), call->args().end(), isReduced)) return;
    const ExprNode* rival = nullptr;
    for (const Expr& arg : call->args()) {
      const Call* source = sources_.get(arg.get());
      if (!source) continue;
      const ExprNode* narrowest = narrowestSince(arg.get());
      if (rival && narrowest) stored_.insert(rival);
      if (narrowest || !rival) sources_[call] = source;
      if (narrowest) rival = narrowest;
    }
  }

  /// Where a value is best stored on its way from a contraction, if nothing else reads it on that way.
  const ExprNode* narrowestSince(const ExprNode* node) const {
    const ExprNode* narrowest = node;
    for (size_t steps = 0; steps < kMostToCompute && uses_.get(node) == 1; ++steps) {
      if (node->type().dtype().bytes() < narrowest->type().dtype().bytes()) narrowest = node;
      const Call* source = sources_.get(node);
      if (node == source) return narrowest;
      const auto args = node->children();
      node = std::find_if(args.begin(), args.end(), [&](const Expr& arg) {
               return sources_.get(arg.get()) == source;
             })->get();
    }
    return nullptr;
  }

  void place(const ExprNode& node) {
    const Readers readers = std::move(readers_[&node]);
    const Call* call = node.tryAs<Call>();
    const auto hasRoom = [&](const Use& use) {
      return groups_[use.group].members.size() < (isFree(node) ? kMostMembers : kMostToCompute);
    };
    const bool canJoin =
        !readers.escapes && !stored_.contains(&node) && !(call && call->op->identity) &&
        (node.is<Tuple>() ||
         (options_.optLevel >= 2 && std::all_of(readers.uses.begin(), readers.uses.end(), hasRoom)));
    if (canJoin && (isFree(node) || (call && readers.uses.size() == 1 && fits(*call, readers.uses[0])))) {
      for (const Use& use : readers.uses) join(node, use);
    } else if (call && !call->op->identity &&
               !(call->op->view && call->type().isStatic() && call->arg(0)->type().isStatic())) {
      groups_.push_back({call, call});
      contents_.emplace_back();
      join(node, {groups_.size() - 1});
    } else {
      for (const Expr& child : node.children()) readers_[child.get()].escapes = true;
    }
  }

  bool fits(const Call& call, const Use& use) const {
    const Contents& contents = contents_[use.group];
    const OpDef& root = *groups_[use.group].root->op;
    if (call.op->stateful || call.op->fusion == Fusion::Opaque) return false;
    if (root.fusion == Fusion::Opaque && root.name != "concatenate") return false;
    if (use.contraction) return options_.optLevel >= 3 && (fitsAttention(call, use) || fitsChain(call, use));
    if (call.op->fusion == Fusion::Reduction) return contents.contractions == 0;
    if (call.op->fusion != Fusion::Contraction) return !use.feedsReduction || !sources_.contains(&call);
    // Each part of a concatenation can be written by a contraction of its own.
    return use.pointwise && contents.reductions == 0 &&
           (contents.contractions == 0 || root.name == "concatenate");
  }

  /// Scores, their softmax and the weighted sum share a kernel.
  bool fitsAttention(const Call& call, const Use& use) const {
    const Contents& contents = contents_[use.group];
    if (contents.contractions != 1 || groups_[use.group].main->op->name != "nn.batch_matmul") return false;
    if (!contents.isAttention) return call.op->name == "nn.softmax";
    return use.feedsReduction && (call.op->name == "nn.batch_matmul" || isPointwise(call));
  }

  /// A processor runs a light window and its neighbours in bands, if the values between them outgrow its
  /// cache.
  bool fitsChain(const Call& call, const Use& use) const {
    constexpr int kLongestChain = 3;
    const Call* source = sources_.get(&call);
    if (options_.device != Device::Cpu || !source || !use.pointwise ||
        contents_[use.group].contractions >= kLongestChain)
      return false;
    const Type passed = use.contraction->arg(0)->type();
    Shape image = passed.shape();
    if (image.size() != 4 || call.type().rank() != 4 || call.type().shape() != image) return false;
    image[0] = std::max<int64_t>(image[0], 1);
    return elementCount(image).value_or(0) * passed.dtype().bytes() >= options_.cpu.l2Bytes / 4 &&
           (isLightWindow(*source) || isLightWindow(*use.contraction));
  }

  void join(const ExprNode& node, Use use) {
    FusedGroup& group = groups_[use.group];
    Contents& contents = contents_[use.group];
    group.members.insert(&node);
    if (const Call* call = node.tryAs<Call>()) {
      const Fusion fusion = call->op->fusion;
      const auto weight = [](const Call& c) { return c.op->view ? -1 : static_cast<int>(c.op->fusion); };
      if (weight(*call) > weight(*group.main)) group.main = call;
      contents.isAttention |= fusion == Fusion::Reduction && use.contraction;
      contents.contractions += fusion == Fusion::Contraction;
      contents.reductions += fusion == Fusion::Reduction;
      use.pointwise =
          fusion == Fusion::Contraction ||
          (use.pointwise && (isPointwise(*call) || (call == group.root && call->op->name == "concatenate")));
      use.feedsReduction =
          fusion == Fusion::Reduction || (use.feedsReduction && fusion != Fusion::Contraction);
      if (fusion == Fusion::Contraction) use.contraction = call;
    }
    for (const Expr& child : node.children()) readers_[child.get()].add(use);
  }

  const CompileOptions& options_;
  /// The contraction on whose result each call could run while that is still in registers.
  PointerMap<const Call*> sources_;
  /// Where two contractions meet only one can take the epilogue, and the other's result is stored here.
  PointerSet stored_;
  PointerMap<uint32_t> uses_;
  PointerMap<Readers> readers_;
  std::vector<FusedGroup> groups_;
  std::vector<Contents> contents_;
};

}  // namespace

std::vector<FusedGroup> fuseCalls(const Expr& function, const CompileOptions& options) {
  return Fuser(options).run(function);
}

}  // namespace baton
