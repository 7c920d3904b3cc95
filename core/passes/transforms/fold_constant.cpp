#include <algorithm>

#include "core/analysis/decodings.h"
#include "core/ir/traverse.h"
#include "core/passes/evaluate.h"
#include "core/passes/rewrite/calls.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/transforms.h"
#include "core/passes/transforms/constant_folder.h"
#include "core/types/followed_values.h"

namespace baton::passes {
namespace {

constexpr int64_t kHuge = int64_t{1} << 48;

/// Counts nothing for a tensor whose extents are not known.
int64_t elementsOf(Type type) {
  int64_t total = 0;
  for (const Type leaf : flattenTuple(type)) {
    if (leaf.isStatic())
      total = std::min(total + std::min(elementCount(leaf.shape()).value_or(kHuge), kHuge), kHuge);
  }
  return total;
}

/// A call that fails is left to fail at run time, which may never reach it.
Expr tryEvaluate(const Call& call, loop::Budget budget) {
  try {
    return evaluate(call, budget);
  } catch (const ProgramError&) {
    return {};
  }
}

/// Whether an argument is a `shape_of`, or has been followed as part of a shape.
bool readsShape(const Call& call) {
  return std::any_of(call.args().begin(), call.args().end(), [](const Expr& arg) {
    return asCallOf(arg, "shape_of") || (arg->followed() && !arg->is<Constant>());
  });
}

/// Arithmetic on the shape of a tensor with open extents may still come to constants.
Expr foldKnownExtents(const Call& call) {
  const std::optional<Tensor> value = asPlainCall(&call) && !call.op->identity && call.type().isTensor() &&
                                              call.type().dtype().isInteger() && readsShape(call)
                                          ? followedConstant(&call)
                                          : std::nullopt;
  return value ? makeConstant(*value) : Expr();
}

}  // namespace

Expr ConstantFolder::fold(const Expr& node) {
  if (Expr field = pickedField(node)) return field;
  if (const If* branch = node->tryAs<If>(); branch && constantValue(branch->condition()))
    return constantValue(branch->condition())->integer(0) ? branch->thenBranch() : branch->elseBranch();
  return node->is<Call>() ? foldCall(node->as<Call>()) : Expr();
}

Expr ConstantFolder::foldCall(const Call& call) {
  const bool readsOnlyType =
      isOneOf(call.op->name, {"shape_of", "ndarray_size"}) && isStaticTensor(call.arg(0));
  const auto isGiven = [](const Expr& arg) { return arg->is<Constant>() || arg->is<Tuple>(); };
  if (!readsOnlyType && !std::all_of(call.args().begin(), call.args().end(), isGiven))
    return foldKnownExtents(call);
  if (!asPlainCall(&call) || call.op->identity || (!foldsQnn && call.op->name.starts_with("qnn."))) return {};
  const int64_t produced = elementsOf(call.type());
  if (smallOnly && produced > maxElements) return {};
  if (!readsOnlyType && !std::all_of(call.args().begin(), call.args().end(), isConstantValue)) return {};

  const int64_t read = admitArguments(call);
  const int64_t limit = std::min(smallOnly ? maxElements : std::max(maxElements, 2 * read), spareElements_);
  if (produced > limit) return {};
  // About a tenth of a second, and more for a call that has more data to get through.
  const int64_t work = (int64_t{1} << 26) + 64 * (read + produced);
  const Expr value = tryEvaluate(call, {.work = work, .elements = 4 * std::max(limit, read)});
  if (!value || elementsOf(value->type()) > limit) return {};
  if (!call.op->view) spareElements_ -= elementsOf(value->type());
  for (const ExprNode* part : postOrder(value)) counted_[part] = part;
  return value;
}

int64_t ConstantFolder::admitArguments(const Call& call) {
  constexpr int64_t kCopiesOfEach = 16;
  int64_t total = 0;
  for (const ExprNode* node : postOrder(call.args(), [](const ExprNode& arg) { return arg.is<Tuple>(); })) {
    const Tensor* value = constantValue(node);
    if (!value) continue;
    total += value->size();
    if (!std::exchange(counted_[node], node)) spareElements_ += kCopiesOfEach * value->size();
  }
  return total;
}

Pass foldConstant(bool forCompilation) {
  return graphPass(
      {"FoldConstant", 2, {}, "Computes what depends only on constants, within limits of size and work."},
      [forCompilation](const Function& function, const Module& module, PassContext& context) {
        ConstantFolder folder;
        folder.maxElements =
            std::clamp<int64_t>(context.option("relay.FoldConstant.max_elements").integer(), 0, kHuge);
        folder.foldsQnn = forCompilation || context.option("relay.FoldConstant.fold_qnn").integer();
        GraphRewriter rewriter(&module);
        rewriter.inlinesConstants = true;
        const PointerSet decodings = forCompilation ? findDecodings(postOrder(&function)) : PointerSet();
        return rewriter.run(&function, [&](const Expr& node) {
          return decodings.contains(rewriter.original().get()) ? Expr() : folder.fold(node);
        });
      });
}

}  // namespace baton::passes
