#include "compiler/gpu/combine_dense.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ops/registry.h"
#include "core/types/infer.h"

namespace baton::gpu {
namespace {

/// Joining only two would cost the launch that it saves, since what follows them can no longer be fused.
constexpr size_t kFewestBranches = 3;

struct Branch {
  const Call* dense;
  /// The sum with the bias if there is one, else the product.
  const ExprNode* end;
  std::optional<Tensor> bias;

  const Tensor& weight() const { return *constantValue(dense->arg(1)); }
  int64_t units() const { return weight().shape()[0]; }
  bool joins(const Branch& other) const {
    return dense->type().dtype() == other.dense->type().dtype() &&
           weight().dtype() == other.weight().dtype() && bias.has_value() == other.bias.has_value();
  }
};

/// The node's only reader, for the nodes that have just one.
PointerMap<const ExprNode*> soleReaders(const std::vector<const ExprNode*>& nodes) {
  const PointerMap<uint32_t> uses = countUses(nodes);
  PointerMap<const ExprNode*> readers;
  for (const ExprNode* node : nodes) {
    for (const Expr& child : node->children()) {
      if (uses.get(child.get()) == 1) readers[child.get()] = node;
    }
  }
  return readers;
}

Branch branchOf(const Call& dense, const PointerMap<const ExprNode*>& readers) {
  Branch branch{&dense, &dense};
  const ExprNode *product = &dense, *next = readers.get(product);
  if (next && asCallOf(next, "reshape")) next = readers.get(product = next);
  if (!next || !asCallOf(next, "add") || next->type() != product->type()) return branch;
  const Tensor* bias = constantValue(next->children()[next->children()[0].get() == product ? 1 : 0]);
  if (!bias || bias->rank() == 0 || bias->size() != branch.units() ||
      bias->shape().back() != branch.units() || product->type().shape().back() != branch.units()) {
    return branch;
  }
  return {&dense, next, bias->reshaped({branch.units()})};
}

Tensor stacked(const std::vector<Tensor>& parts) {
  Shape shape = parts[0].shape();
  shape[0] = 0;
  for (const Tensor& part : parts) shape[0] += part.shape()[0];
  const Tensor whole = Tensor::uninitialized(parts[0].dtype(), shape);
  int64_t first = 0;
  for (const Tensor& part : parts) {
    part.copyInto(whole.sliced(0, first, part.shape()[0]));
    first += part.shape()[0];
  }
  return whole;
}

/// Gives what each branch's end becomes, given what their input has become.
Exprs combine(const std::vector<Branch>& branches, const Expr& input) {
  std::vector<Tensor> weights, biases;
  for (const Branch& branch : branches) {
    weights.push_back(branch.weight());
    if (branch.bias) biases.push_back(*branch.bias);
  }
  const Call& first = *branches[0].dense;
  Expr all = makeCall("nn.dense", {input, makeConstant(stacked(weights))}, first.attrs.without("units"),
                      first.range());
  if (!biases.empty()) all = makeCall("add", {all, makeConstant(stacked(biases))}, {}, first.range());
  all = typed(all);
  Exprs ends;
  int64_t begin = 0;
  for (const Branch& branch : branches) {
    const int64_t end = begin + branch.units();
    const Attrs columns{{"begin", Shape{begin}},
                        {"end", Shape{end}},
                        {"strides", Shape{1}},
                        {"axes", Shape{first.type().rank() - 1}}};
    const Expr slice = makeCall("strided_slice", {all}, columns, branch.dense->range());
    ends.push_back(
        typed(makeCall("reshape", {slice}, {{"newshape", branch.end->type().shape()}}, branch.end->range())));
    begin = end;
  }
  return ends;
}

Expr combineInFunction(const Expr& function) {
  const std::vector<const ExprNode*> nodes = postOrder(function);
  const PointerMap<const ExprNode*> readers = soleReaders(nodes);
  PointerMap<std::vector<Branch>> byInput;
  for (const ExprNode* node : nodes) {
    const Call* dense = asCallOf(node, "nn.dense");
    if (!dense || !constantValue(dense->arg(1)) || !dense->type().isStatic() ||
        !(elementCount(dense->type().shape()) > 0))
      continue;
    const Branch branch = branchOf(*dense, readers);
    std::vector<Branch>& siblings = byInput[dense->arg(0).get()];
    if (siblings.empty() || siblings[0].joins(branch)) siblings.push_back(branch);
  }
  PointerMap<Expr> replacements;
  return rewrite(function, [&](const Expr& before, const Expr& rebuilt) {
    const Expr* replacement = replacements.find(before.get());
    const Expr result = replacement ? *replacement : rebuilt;
    const std::vector<Branch>* branches = byInput.find(before.get());
    if (!branches || branches->size() < kFewestBranches) return result;
    const Exprs ends = combine(*branches, result);
    for (size_t i = 0; i < ends.size(); ++i) replacements[(*branches)[i].end] = ends[i];
    return result;
  });
}

}  // namespace

Module combineParallelDense(Module module) {
  for (const GlobalDef& global : std::vector(module.globals()))
    module.define(global.name, combineInFunction(global.function));
  return module;
}

}  // namespace baton::gpu
