// Operators that fold axes, or run along them.
#include <set>

#include "formats/onnx/builder/control.h"
#include "formats/onnx/expand/families.h"

namespace baton::onnx {
namespace {

/// Folds the axes that a node names, which may be known only at run time.
class Reducer {
 public:
  explicit Reducer(Layer& layer)
      : axes_(layer.list("axes", 1).value_or(Index())), keepsAxes_(layer.flag("keepdims", true)) {
    if (!layer.flag("noop_with_empty_axes") && axes_.empty())
      axes_ = loop::toIndex(axisRange(0, layer[0].rank()));
    std::set<int> named;
    std::erase_if(axes_, [&](const Scalar& axis) {
      return axis.isConstant() && !named.insert(layer[0].axis(axis.integer())).second;
    });
  }

  Value operator()(std::string_view op, Value x) const {
    const std::optional<Integers> fixed = constantsOf(axes_);
    return fixed && !keepsAxes_ ? reducedAway(op, x, *fixed) : finished(keeping(op, x));
  }

  /// The same, with the folded axes kept whatever the node says.
  Value keeping(std::string_view op, Value x) const {
    if (const std::optional<Integers> fixed = constantsOf(axes_)) return reduced(op, x, *fixed);
    if (op == "mean") return keeping("sum", x) / count(x);
    for (const Scalar& axis : axes_) {
      Index shape = x.shape();
      for (int i = 0; i < x.rank(); ++i) shape[i] = select(fromEnd(axis, x.rank()) == i, 1, shape[i]);
      x = reshape(reduced(op, aroundAxis(x, axis), {1}), shape);
    }
    return x;
  }

  Value finished(Value kept) const { return keepsAxes_ ? kept : squeeze(kept, axes_); }

 private:
  Scalar count(Value x) const {
    Scalar total = 1;
    for (const Scalar& axis : axes_) total = total * entryAt(x.shape(), fromEnd(axis, x.rank()));
    return total;
  }

  Index axes_;
  bool keepsAxes_;
};

Value asFloat(Value x) { return x.dtype().isFloat() ? x : converted(x, kFloat64); }

Value convertLogSumExp(Layer& layer) {
  const Reducer reduce(layer);
  const Value x = asFloat(layer[0]), peak = reduce.keeping("max", x),
              shift = where(call("isfinite", {peak}), peak, 0);
  return converted(reduce.finished(log(reduce.keeping("sum", exp(x - shift))) + shift), layer[0].dtype());
}

Value convertArgExtreme(Layer& layer) {
  const Attrs attrs{{"axis", Integers{layer.integer("axis", 0)}},
                    {"keepdims", layer.flag("keepdims", true)},
                    {"select_last_index", layer.flag("select_last_index")}};
  return converted(call(layer.op() == "ArgMax" ? "argmax" : "argmin", {layer[0]}, attrs), kInt64);
}

Value convertCumulative(Layer& layer) {
  const Scalar given = layer.integerIn(1);
  const int64_t axis = given.known().value_or(1);
  const auto oriented = [&](Value x) { return layer.flag("reverse") ? reverse(x, axis) : x; };
  const Value x = oriented(given.isConstant() ? layer[0] : aroundAxis(layer[0], given));
  const Value totals = call(layer.op() == "CumSum" ? "cumsum" : "cumprod", {x},
                            {{"axis", axis}, {"exclusive", layer.flag("exclusive")}});
  return reshape(oriented(totals), layer[0].shape());
}

Value convertLogCumSumExp(Layer& layer) {
  const int64_t axis = layer.integer("axis", 0);
  const Value x = moveAxis(layer[0], axis, 0);
  const Value nothing = filled(Operand(-kInfinity).like(x), entriesFrom(x.shape(), 1));
  const Values results =
      repeatRounds(layer.builder, {x.dim(0), {nothing}}, [&](Value round, const Values& state) {
        const Value next = sliceFor(round, x, 0), peak = maximum(state[0], next);
        const Value total = where(call("isinf", {peak}), peak, peak + log1p(exp(-abs(state[0] - next))));
        return Round{{total}, {total}};
      });
  return moveAxis(results[1], 0, axis);
}

/// Before opset 13, these work on all the axes from `axis` on as one.
template <Value (*Function)(Value, int64_t)>
Value alongSoftmaxAxis(Layer& layer) {
  const Value x = layer[0];
  const int axis = x.axis(layer.integer("axis", layer.opset < 13 ? 1 : -1));
  if (layer.opset >= 13 || axis + 1 == x.rank()) return Function(x, axis);
  return overTrailingAxes(x, axis, [&](Value rows) { return Function(rows, axis); });
}

Value softmax(Value x, int64_t axis) { return call("nn.softmax", {x}, {{"axis", axis}}); }

Value logSoftmax(Value x, int64_t axis) { return call("nn.log_softmax", {x}, {{"axis", axis}}); }

Value hardmax(Value x, int64_t axis) {
  const Value places = positions(x.builder(), x.dim(axis), kInt32, x.rank() - 1 - static_cast<int>(axis));
  return converted(equal(reduced("argmax", x, {axis}), expandDims(places, 0, static_cast<int>(axis))),
                   x.dtype());
}

}  // namespace

void addReductions(Converters& all) {
  all["ArgMax"] = all["ArgMin"] = convertArgExtreme;
  all["CumProd"] = all["CumSum"] = convertCumulative;
  all["Hardmax"] = alongSoftmaxAxis<hardmax>;
  all["LogCumSumExp"] = convertLogCumSumExp;
  all["LogSoftmax"] = alongSoftmaxAxis<logSoftmax>;
  all["ReduceL1"] = [](Layer& layer) { return Reducer(layer)("sum", abs(layer[0])); };
  all["ReduceL2"] = [](Layer& layer) {
    return converted(sqrt(Reducer(layer)("sum", power(asFloat(layer[0]), 2))), layer[0].dtype());
  };
  all["ReduceLogSum"] = [](Layer& layer) {
    return converted(log(Reducer(layer)("sum", asFloat(layer[0]))), layer[0].dtype());
  };
  all["ReduceLogSumExp"] = convertLogSumExp;
  all["ReduceMax"] = [](Layer& layer) { return Reducer(layer)("max", layer[0]); };
  all["ReduceMean"] = [](Layer& layer) { return Reducer(layer)("mean", layer[0]); };
  all["ReduceMin"] = [](Layer& layer) { return Reducer(layer)("min", layer[0]); };
  all["ReduceProd"] = [](Layer& layer) { return Reducer(layer)("prod", layer[0]); };
  all["ReduceSum"] = [](Layer& layer) { return Reducer(layer)("sum", layer[0]); };
  all["ReduceSumSquare"] = [](Layer& layer) { return Reducer(layer)("sum", layer[0] * layer[0]); };
  all["Softmax"] = alongSoftmaxAxis<softmax>;
  keepHalves(all, {"ArgMax", "ArgMin", "Hardmax"});
}

}  // namespace baton::onnx
