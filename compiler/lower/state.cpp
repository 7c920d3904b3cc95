#include "compiler/lower/state.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "compiler/runtime/program.h"
#include "core/ir/make.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"

namespace baton {
namespace {

class StateUpdates {
 public:
  StateUpdates(const Function& function, const Module& module) : function_(function), rewriter_(&module) {
    for (const Expr& param : function.params().last(stateAxesOf(function).size()))
      stored_[param.get()] = param;
  }

  Expr run() {
    return rewriter_.run(
        &function_, [&](const Expr& node) { return node->is<Call>() ? update(node->as<Call>()) : Expr(); });
  }

 private:
  /// Moves the transpose of a stored value from the call's first tensor to its result.
  Expr update(const Call& call) {
    if (call.args().empty()) return {};
    const bool joins = call.op->name == "concatenate" && call.arg(0)->is<Tuple>();
    const Call* back = asCallOf(joins ? call.arg(0)->children()[0] : call.arg(0), "transpose");
    if (!back || !stored_.contains(back->arg(0).get())) return {};
    const Shape declared = transposeAxes(*back), order = inversePermutation(declared);
    const auto movedAxis = [&] {
      const int64_t axis = call.read().integer("axis");
      return Attrs{{"axis", declared[axis < 0 ? axis + std::ssize(order) : axis]}};
    };
    Expr updated;
    if (joins) {
      Exprs parts{back->arg(0)};
      for (const Expr& part : call.arg(0)->children().subspan(1)) parts.push_back(makeTranspose(part, order));
      updated = remake(call, {makeTuple(std::move(parts))}, movedAxis());
    } else if (call.op->name == "scatter_elements") {
      updated =
          remake(call, {back->arg(0), makeTranspose(call.arg(1), order), makeTranspose(call.arg(2), order)},
                 movedAxis());
    } else if (call.op->name == "scatter_nd") {
      updated = scatterSlices(call, back->arg(0), order);
    }
    if (!updated || !(updated = rewriter_.tryAdopt(updated))) return {};
    stored_[updated.get()] = updated;
    return makeTranspose(updated, declared);
  }

  /// Only the rows of the indices change places, as long as the slices keep their axes.
  Expr scatterSlices(const Call& call, const Expr& stored, const Shape& order) {
    const int64_t indexed = call.arg(1)->type().shape()[0];
    if (order[0] >= indexed) return {};
    Expr& indices = movedIndices_[call.arg(1)][order];
    if (!indices) {
      Tensor rows = Tensor::uninitialized(kInt64, {indexed});
      for (int64_t i = 0; i < indexed; ++i) rows.setInteger(i, order[i]);
      indices = rewriter_.adopt(makeCall("take", {call.arg(1), makeConstant(rows)}, {{"axis", 0}}));
    }
    return remake(call, {stored, indices, call.arg(2)});
  }

  const Function& function_;
  GraphRewriter rewriter_;
  /// The states and their updates. Each entry holds its key, so that the address is not used again.
  PointerMap<Expr> stored_;
  /// All layers scatter to the same places, so they share these.
  std::unordered_map<Expr, std::map<Shape, Expr>> movedIndices_;
};

bool fitsState(Type type, const AttrValue& axes) {
  const size_t count = axes.items().size();
  if (axes.kind() != AttrValue::Kind::List || !type.result().isTuple() ||
      type.result().contains(TypeKind::Data) ||
      count > std::min(type.params().size(), type.result().parts().size()))
    return false;
  for (size_t i = 0; i < count; ++i) {
    const Type before = type.params().last(count)[i], after = std::span(type.result().parts()).last(count)[i];
    const AttrValue& axis = axes.items()[i];
    if (!before.isTensor() || !after.isTensor() || before.dtype() != after.dtype() ||
        before.rank() != after.rank() || before.rank() > kBatonMostStateRank ||
        axis.kind() != AttrValue::Kind::Int || axis.integer() < 0 ||
        axis.integer() >= std::max(before.rank(), 1))
      return false;
  }
  return true;
}

}  // namespace

Shape stateAxesOf(const BaseFunction& function) {
  const AttrValue* axes = function.attrs.find(kStateAxes);
  if (!axes) return {};
  if (fitsState(function.type(), *axes)) return axes->integers();
  throw ProgramError(
      "cannot-compile",
      strFormat("`{}` must list an axis for each of the last parameters, and those must be tensors of "
                "rank {} at most that are like the last results",
                kStateAxes, int{kBatonMostStateRank}),
      function.range());
}

Shape storedOrder(int rank, int64_t growingAxis) {
  Shape order = identityPermutation(rank);
  if (rank > 0) std::rotate(order.begin(), order.begin() + growingAxis, order.begin() + growingAxis + 1);
  return order;
}

Pass updateStateInStoredOrder() {
  return graphPass(
      {"UpdateStateInStoredOrder", 0, {}, "Appends and scatters to a state without transposing it."},
      [](const Function& function, const Module& module, PassContext&) -> Expr {
        return function.attrs.find(kStateAxes) ? StateUpdates(function, module).run() : &function;
      });
}

}  // namespace baton
