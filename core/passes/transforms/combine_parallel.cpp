// CombineParallelDense and CombineParallelConv2D: layers that read one input become one wider layer.
#include <algorithm>

#include "core/analysis/equality.h"
#include "core/analysis/scopes.h"
#include "core/ir/traverse.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

/// A layer, and the constant that is added to its channels, perhaps after a reshape that keeps them last.
struct Branch {
  const Call* layer;
  /// The sum if there is a bias, else the layer.
  const ExprNode* end;
  Expr bias;
};

struct Family {
  std::vector<Branch> branches;
  int64_t channels = 0;
  Expr combined;
};

/// The node's only reader, for the nodes that have just one.
PointerMap<const ExprNode*> soleReaders(const std::vector<const ExprNode*>& nodes) {
  PointerMap<const ExprNode*> readers;
  for (const ExprNode* node : nodes) {
    for (const Expr& child : node->children()) {
      const bool isFirst = readers.insert(child.get());
      readers[child.get()] = isFirst ? node : nullptr;
    }
  }
  return readers;
}

Branch denseBranch(const Call& dense, const PointerMap<const ExprNode*>& readers) {
  const int64_t units = dense.arg(1)->type().shape()[0];
  const ExprNode *product = &dense, *next = readers.get(product);
  if (next && asCallOf(next, "reshape") && isStaticTensor(product) && isStaticTensor(next))
    next = readers.get(product = next);
  const Call* sum = next ? asCallAmong(next, {"add"}) : nullptr;
  const Tensor* bias = sum ? constantValue(sum->arg(sum->arg(0).get() == product ? 1 : 0)) : nullptr;
  const auto endsInUnits = [&](const Shape& shape) { return !shape.empty() && shape.back() == units; };
  if (!bias || !bias->dtype().isComputable() || sum->type() != product->type() || bias->size() != units ||
      !endsInUnits(bias->shape()) || !endsInUnits(product->type().shape()))
    return {&dense, &dense};
  return {&dense, sum, makeConstant(bias->reshaped({units}))};
}

class Combiner {
 public:
  Combiner(std::string_view name, int64_t minBranches, bool constantWeightsOnly)
      : name_(name),
        minBranches_(std::max<int64_t>(minBranches, 2)),
        constantWeightsOnly_(constantWeightsOnly) {}

  Expr run(const Function& function, const Module& module, const Scopes& scopes) {
    findFamilies(function, scopes);
    GraphRewriter rewriter(&module);
    return rewriter.run(&function, [&](const Expr& node) {
      const ExprNode* original = rewriter.original().get();
      const Member member = members_.get(original);
      if (!member.family || member.family->branches.size() < minBranches_) return Expr();
      Expr& whole = member.family->combined;
      if (!whole) whole = rewriter.adopt(combined(*member.family, node->as<Call>()));
      if (original != member.branch.end) return Expr();
      const Expr slice = rewriter.adopt(sliceOf(member));
      return slice->type() == node->type() || !isStaticTensor(node)
                 ? slice
                 : makeReshape(slice, node->type().shape());
    });
  }

 private:
  struct Member {
    Family* family = nullptr;
    Branch branch{};
    int64_t firstChannel = 0;
  };

  bool isDense() const { return name_ == "nn.dense"; }
  Symbol sizeAttr() const { return isDense() ? "units" : "channels"; }
  static int weightAxis(const Call& layer) { return weightOutputAxis(layer).value(); }
  static int64_t channelsOf(const Call& layer) { return layer.arg(1)->type().shape()[weightAxis(layer)]; }

  bool isCombinable(const Call& layer) const {
    if (!isStaticTensor(layer.arg(1)) || (constantWeightsOnly_ && !constantValue(layer.arg(1)))) return false;
    if (!weightOutputAxis(layer) || !resultChannelAxis(layer)) return false;
    return isDense() ? layer.arg(1)->type().rank() == 2 : layer.read().integer("groups") == 1;
  }

  bool areAlike(const Call& a, const Call& b) const {
    const auto plain = [&](const Call& layer) {
      return makeCall(*layer.op, {}, layer.attrs.without(sizeAttr()).without("kernel_size"));
    };
    Shape shape = a.arg(1)->type().shape();
    shape[weightAxis(a)] = channelsOf(b);
    return sameOperation(*plain(a), *plain(b)) &&
           Type::tensor(shape, a.arg(1)->type().dtype()) == b.arg(1)->type();
  }

  void findFamilies(const Function& function, const Scopes& scopes) {
    // A weight must be at hand wherever the first of the layers stands.
    PointerSet atHand;
    for (const Expr& param : function.params()) atHand.insert(param.get());
    const auto isAtHand = [&](const Expr& node) {
      return node->is<Constant>() || atHand.contains(node.get());
    };
    const std::vector<const ExprNode*> nodes = postOrder(&function, kUnsealed);
    const PointerMap<const ExprNode*> readers =
        isDense() ? soleReaders(nodes) : PointerMap<const ExprNode*>();
    for (const ExprNode* node : nodes) {
      const Call* layer = asCallAmong(node, {name_});
      if (layer && isAtHand(layer->arg(1)) && isCombinable(*layer))
        addToFamily(isDense() ? denseBranch(*layer, readers) : Branch{layer, layer}, scopes);
      if (!layer && isPureDataflow(*node) &&
          std::all_of(node->children().begin(), node->children().end(), isAtHand))
        atHand.insert(node);
    }
  }

  void addToFamily(const Branch& branch, const Scopes& scopes) {
    const Call& layer = *branch.layer;
    std::deque<Family>& families = byInput_[{layer.arg(0).get(), &scopes.scopeOf(layer)}];
    const auto found = std::find_if(families.begin(), families.end(), [&](const Family& family) {
      return areAlike(*family.branches[0].layer, layer);
    });
    Family& family = found != families.end() ? *found : families.emplace_back();
    family.branches.push_back(branch);
    for (const ExprNode* node : {static_cast<const ExprNode*>(&layer), branch.end})
      members_[node] = {&family, branch, family.channels};
    family.channels += channelsOf(layer);
  }

  Expr combined(const Family& family, const Call& first) const {
    Exprs weights;
    for (const Branch& branch : family.branches) weights.push_back(branch.layer->arg(1));
    Expr layer = remake(first, {first.arg(0), makeConcatenate(std::move(weights), weightAxis(first))},
                        {{sizeAttr(), family.channels}});
    const auto hasBias = [](const Branch& branch) { return static_cast<bool>(branch.bias); };
    if (std::none_of(family.branches.begin(), family.branches.end(), hasBias)) return layer;
    // Adding -0 changes no bit.
    const Tensor nothing = Tensor::realScalar(first.type().dtype(), -0.0);
    Exprs biases;
    for (const Branch& branch : family.branches)
      biases.push_back(branch.bias ? branch.bias
                                   : makeConstant(nothing.broadcastTo({channelsOf(*branch.layer)})));
    return makeCall("add", {layer, makeConcatenate(std::move(biases), 0)});
  }

  static Expr sliceOf(const Member& member) {
    const Call& layer = *member.branch.layer;
    return makeCall("strided_slice", {member.family->combined},
                    {{"begin", Shape{member.firstChannel}},
                     {"end", Shape{member.firstChannel + channelsOf(layer)}},
                     {"strides", Shape{1}},
                     {"axes", Shape{resultChannelAxis(layer).value()}}});
  }

  std::string_view name_;
  int64_t minBranches_;
  bool constantWeightsOnly_;
  std::map<std::pair<const ExprNode*, const EvalScope*>, std::deque<Family>> byInput_;
  /// For each layer, and for the end of its branch.
  PointerMap<Member> members_;
};

Pass combiningPass(PassInfo info, std::string_view name, int minBranches, bool constantWeightsOnly) {
  return graphPass(
      std::move(info), [=](const Function& function, const Module& module, PassContext& context) {
        const int64_t least =
            minBranches > 0 ? minBranches : context.option("relay.CombineParallel.min_branches").integer();
        return Combiner(name, least, constantWeightsOnly)
            .run(function, module, context.analyses.of<Scopes>(&function));
      });
}

}  // namespace

Pass combineParallelDense(int minBranches, bool constantWeightsOnly) {
  return combiningPass({"CombineParallelDense",
                        4,
                        {},
                        "Merges dense layers that share their input into one, and slices its result."},
                       "nn.dense", minBranches, constantWeightsOnly);
}

Pass combineParallelConv2D(int minBranches) {
  return combiningPass({"CombineParallelConv2D",
                        4,
                        {},
                        "Merges similar convolutions of one input into one, and slices its result."},
                       "nn.conv2d", minBranches, /*constantWeightsOnly=*/false);
}

}  // namespace baton::passes
