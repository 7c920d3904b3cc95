// Sums of products in Einstein's notation.
#include <algorithm>
#include <map>

#include "core/ops/tensor/common.h"
#include "core/ops/tensor/einsum.h"
#include "core/ops/tensor/einsum_order.h"

namespace baton::ops {
namespace {

Equation equationOf(OpContext& ctx, const std::vector<TensorInfo>& fields) {
  std::vector<int> ranks;
  for (const TensorInfo& field : fields) ranks.push_back(field.rank());
  try {
    return parseEquation(ctx.text("equation"), ranks);
  } catch (const Error& error) {
    ctx.fail(Fault::InvalidAttribute, onAttr("equation").with(0), "{}", error.what());
  }
}

std::map<int, Scalar> labelExtents(OpContext& ctx, const std::vector<TensorInfo>& fields,
                                   const Equation& equation) {
  std::map<int, Scalar> extents;
  for (int i = 0; i < fields.size(); ++i) {
    for (int axis = 0; axis < fields[i].rank(); ++axis) {
      const Scalar& given = fields[i].dim(axis);
      Scalar& extent = extents.try_emplace(equation.operands[i][axis], 1).first->second;
      ctx.require(extent == given || extent == 1 || given == 1, Fault::ShapeMismatch, onArg(0, i),
                  "axis {} of field {} has extent {}, but the equation ties it to one of extent {}", axis, i,
                  given, extent);
      extent = ctx.broadcast({extent}, {given}, 0, 0).front();
    }
  }
  return extents;
}

void relate(OpContext& ctx) {
  const std::vector<TensorInfo> fields = sameTypedFields(ctx, 0);
  const Equation equation = equationOf(ctx, fields);
  const std::map<int, Scalar> extents = labelExtents(ctx, fields, equation);
  Index shape;
  for (const int label : equation.result) shape.push_back(extents.at(label));
  ctx.result({shape, fields[0].dtype});
}

/// An operand or a partial result, with the label of each axis.
struct Factor {
  Buffer buffer;
  std::vector<int> axes;

  /// An axis of extent 1 only broadcasts, so the factor does not vary along it.
  Labels labels() const {
    Labels varying;
    for (int axis = 0; axis < buffer.rank(); ++axis) {
      if (!buffer.dim(axis).is(1)) varying.insert(axes[axis]);
    }
    return varying;
  }
};

/// Computes an `einsum` as a stage for each pair of factors, since one loop over all labels at once takes
/// time that is exponential in the number of operands.
class PairwiseLowering {
 public:
  explicit PairwiseLowering(Lowering& k)
      : k_(k),
        equation_(equationOf(k, k.tensors(0))),
        extents_(labelExtents(k, k.tensors(0), equation_)),
        result_(equation_.result.begin(), equation_.result.end()) {}

  void run() {
    std::vector<Factor> factors, last;
    for (const Buffer& operand : k_.args(0)) factors.push_back({operand, equation_.operands[factors.size()]});
    if (factors.size() == 1) last = factors;
    if (factors.size() > 1) sumLoneLabels(factors);
    const std::vector<ContractionStep> steps = orderOf(factors);
    for (const ContractionStep& step : steps) {
      last = {factors[step.left], factors[step.right]};
      if (&step != &steps.back()) factors.push_back(stage(last, step.kept));
    }
    k_.define([&](const Index& at) { return sumOfProducts(last, equation_.result, at); });
  }

 private:
  /// A label that only one operand has is summed within that operand.
  void sumLoneLabels(std::vector<Factor>& factors) {
    std::map<int, int> holders;
    for (const Factor& factor : factors) {
      for (const int label : factor.labels()) ++holders[label];
    }
    for (Factor& factor : factors) {
      Labels kept = factor.labels();
      if (std::erase_if(kept, [&](int label) { return holders[label] == 1 && !result_.contains(label); }) > 0)
        factor = stage({factor}, kept);
    }
  }

  std::vector<ContractionStep> orderOf(const std::vector<Factor>& factors) const {
    // An open extent is taken to be long beside a rank or a head, and short beside the width of a layer.
    constexpr int64_t kOpenExtent = 256;
    std::map<int, double> lengths;
    for (const auto& [label, extent] : extents_)
      lengths[label] = static_cast<double>(extent.known().value_or(kOpenExtent));
    std::vector<Labels> operands;
    for (const Factor& factor : factors) operands.push_back(factor.labels());
    return orderContractions(operands, result_, lengths);
  }

  /// Partial results stay in the type of the sums, so a 16-bit result is rounded only once.
  Factor stage(const std::vector<Factor>& factors, Labels kept) {
    std::vector<int> axes;
    Index shape;
    for (const Factor& factor : factors) {
      for (const int label : factor.axes) {
        if (kept.erase(label) == 0) continue;
        axes.push_back(label);
        shape.push_back(extents_.at(label));
      }
    }
    return {k_.compute(
                shape, [&](const Index& at) { return sumOfProducts(factors, axes, at); }, "partial"),
            axes};
  }

  /// Sums over the labels of the factors that are not among `axes`, whose positions are `at`.
  Scalar sumOfProducts(const std::vector<Factor>& factors, std::vector<int> axes, const Index& at) const {
    Index summed;
    for (const Factor& factor : factors) {
      for (const int label : factor.labels()) {
        if (std::ranges::count(axes, label) > 0) continue;
        axes.push_back(label);
        summed.push_back(extents_.at(label));
      }
    }
    const DType wide = sumType(k_.output().dtype);
    return sum(summed, [&](const Index& within) {
      const Index positions = concatenated(at, within);
      Scalar term = Scalar::ofInteger(wide, 1);
      for (const Factor& factor : factors) {
        Index index;
        for (const int label : factor.axes) {
          const auto found = std::ranges::find(axes, label);
          index.push_back(found == axes.end() ? Scalar(0) : positions[found - axes.begin()]);
        }
        term = term * cast(wide, factor.buffer.broadcastAt(index));
      }
      return term;
    });
  }

  Lowering& k_;
  Equation equation_;
  std::map<int, Scalar> extents_;
  Labels result_;
};

}  // namespace

void add_einsum_ops(OperatorSet& operators) {
  operators.add({
      .name = "einsum",
      .doc = "Multiplies tensors and sums over the axes that an equation leaves out of its result.",
      .args = {{"data", "Tuple of tensors of one dtype."}},
      .attrsClass = "relay.attrs.EinsumAttrs",
      .attrs = {{"equation", AttrKind::String, kRequired,
                 "A letter for each axis, as in `bij,bjk->bik`; `...` stands for axes that broadcast."}},
      .fusion = Fusion::Reduction,
      .relate = relate,
      .lower = [](Lowering& k) { PairwiseLowering(k).run(); },
  });
}

}  // namespace baton::ops
