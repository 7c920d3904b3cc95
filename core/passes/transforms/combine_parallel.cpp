// CombineParallelDense and CombineParallelConv2D: layers that read one input become one wider layer.
#include <algorithm>

#include "core/analysis/equality.h"
#include "core/analysis/scopes.h"
#include "core/ir/traverse.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/rules.h"

namespace baton::passes {
namespace {

class Combiner {
 public:
  Combiner(std::string_view name, int64_t minBranches)
      : name_(name), minBranches_(std::max<int64_t>(minBranches, 2)) {}

  Expr run(const Function& function, const Module& module, const Scopes& scopes) {
    // A weight must be at hand wherever the first of the layers stands.
    PointerSet atHand;
    for (const Expr& param : function.params()) atHand.insert(param.get());
    const auto isAtHand = [&](const Expr& node) {
      return node->is<Constant>() || atHand.contains(node.get());
    };
    for (const ExprNode* node :
         postOrder(&function, [](const ExprNode& inner) { return !isSealed(inner); })) {
      const Call* layer = asCallAmong(node, {name_});
      if (layer && isAtHand(layer->arg(1)) && isCombinable(*layer)) addToFamily(*layer, scopes);
      if (!layer && isPureDataflow(*node) &&
          std::all_of(node->children().begin(), node->children().end(), isAtHand))
        atHand.insert(node);
    }
    GraphRewriter rewriter(&module);
    return rewriter.run(&function, [&](const Expr& node) {
      Family* family = familyOf_.get(rewriter.original().get());
      if (!family || family->members.size() < minBranches_) return Expr();
      if (!family->combined) family->combined = rewriter.adopt(combined(*family, node->as<Call>()));
      return sliceOf(*family, rewriter.original()->as<Call>());
    });
  }

 private:
  struct Family {
    std::vector<const Call*> members;
    int64_t channels = 0;
    Expr combined;
  };

  bool isDense() const { return name_ == "nn.dense"; }
  Symbol sizeAttr() const { return isDense() ? "units" : "channels"; }
  int weightAxis(const Call& layer) const {
    return isDense() ? 0 : static_cast<int>(layer.read().text("kernel_layout").find('O'));
  }
  int resultAxis(const Call& layer) const {
    return isDense() ? layer.type().rank() - 1 : static_cast<int>(layer.read().text("data_layout").find('C'));
  }
  int64_t channelsOf(const Call& layer) const { return layer.arg(1)->type().shape()[weightAxis(layer)]; }

  bool isCombinable(const Call& layer) const {
    if (!isStaticTensor(layer.arg(1))) return false;
    if (isDense()) return layer.arg(1)->type().rank() == 2;
    return layer.read().integer("groups") == 1 && layer.read().text("out_layout").empty() &&
           layer.type().rank() == 4 && layer.arg(1)->type().rank() == 4;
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

  void addToFamily(const Call& layer, const Scopes& scopes) {
    std::deque<Family>& families = byInput_[layer.arg(0)];
    const auto found = std::find_if(families.begin(), families.end(), [&](const Family& family) {
      return &scopes.scopeOf(*family.members[0]) == &scopes.scopeOf(layer) &&
             areAlike(*family.members[0], layer);
    });
    Family& family = found != families.end() ? *found : families.emplace_back();
    family.members.push_back(&layer);
    familyOf_[&layer] = &family;
    firstChannel_[&layer] = std::exchange(family.channels, family.channels + channelsOf(layer));
  }

  Expr combined(const Family& family, const Call& first) const {
    Exprs weights;
    for (const Call* member : family.members) weights.push_back(member->arg(1));
    const Expr weight =
        makeCall("concatenate", {makeTuple(std::move(weights))}, {{"axis", weightAxis(first)}});
    return remake(first, {first.arg(0), weight}, {{sizeAttr(), family.channels}});
  }

  Expr sliceOf(const Family& family, const Call& layer) const {
    const int64_t begin = firstChannel_.get(&layer);
    return makeCall("strided_slice", {family.combined},
                    {{"begin", Shape{begin}},
                     {"end", Shape{begin + channelsOf(layer)}},
                     {"strides", Shape{1}},
                     {"axes", Shape{resultAxis(layer)}}});
  }

  std::string_view name_;
  int64_t minBranches_;
  std::unordered_map<Expr, std::deque<Family>> byInput_;
  PointerMap<Family*> familyOf_;
  PointerMap<int64_t> firstChannel_;
};

Pass combiningPass(PassInfo info, std::string_view name, int minBranches) {
  return graphPass(
      std::move(info), [=](const Function& function, const Module& module, PassContext& context) {
        const int64_t least =
            minBranches > 0 ? minBranches : context.option("relay.CombineParallel.min_branches").integer();
        return Combiner(name, least).run(function, module, context.analyses.of<Scopes>(&function));
      });
}

}  // namespace

Pass combineParallelDense(int minBranches) {
  return combiningPass({"CombineParallelDense",
                        4,
                        {},
                        "Merges dense layers that share their input into one, and slices its result."},
                       "nn.dense", minBranches);
}

Pass combineParallelConv2D(int minBranches) {
  return combiningPass({"CombineParallelConv2D",
                        4,
                        {},
                        "Merges like convolutions that share their input into one, and slices its result."},
                       "nn.conv2d", minBranches);
}

}  // namespace baton::passes
