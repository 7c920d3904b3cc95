#include "compiler/lower/lower_to_kernels.h"

#include <set>

#include "compiler/lower/inline_stages.h"
#include "compiler/lower/kernel_pass.h"
#include "compiler/lower/placement.h"
#include "core/ir/make.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/ops/lower_graph.h"
#include "core/support/parallel.h"

namespace baton {
namespace {

/// The body of the fused function that a node calls; null if it calls none. A `Primitive` function of the
/// program's own has been fused within, so its body is no longer a call that computes.
const Call* fusedBody(const ExprNode& node) {
  const Function* callee = node.is<Apply>() ? node.as<Apply>().callee()->tryAs<Function>() : nullptr;
  const Call* body = callee && callee->attrs.isSet("Primitive") ? callee->body()->tryAs<Call>() : nullptr;
  return body && !body->op->identity ? body : nullptr;
}

/// Whether the call only gives its argument another static shape, which takes no kernel.
bool isStaticView(const Call& call) {
  const auto isComputed = [](const Expr& arg) { return arg->is<Call>(); };
  return call.op->view && call.type().isStatic() && call.arg(0)->type().isStatic() &&
         std::ranges::none_of(call.args(), isComputed);
}

/// The host program does these itself.
bool takesNoKernel(const Call& call) { return isStaticView(call) || call.op->name == "random.seed"; }

/// The call that names and locates a kernel: the last of those that do the most work for each element.
const Call& heaviestCall(const Call& body) {
  const auto weight = [](const Call& call) {
    constexpr Fusion kLightestFirst[] = {Fusion::Elementwise, Fusion::Broadcast,   Fusion::Injective,
                                         Fusion::Reduction,   Fusion::Contraction, Fusion::Opaque};
    return call.op->view ? -1 : std::ranges::find(kLightestFirst, call.op->fusion) - kLightestFirst;
  };
  const Call* heaviest = nullptr;
  for (const ExprNode* node : postOrder(&body)) {
    if (asCallOf(node, "evaluate_extents") && node != &body) continue;
    if (node->is<Call>() && (!heaviest || weight(node->as<Call>()) >= weight(*heaviest)))
      heaviest = &node->as<Call>();
  }
  return *heaviest;
}

/// `conv2d_relu`: the heaviest operator, and the last if that is another.
std::string nameOf(const Call& heaviest, const Call& last) {
  const auto shortName = [](const Call& call) {
    return std::string(call.op->name.substr(call.op->name.rfind('.') + 1));
  };
  return &heaviest == &last ? shortName(last) : shortName(heaviest) + "_" + shortName(last);
}

Attrs linesOf(const Call& body, const Module& module) {
  if (!module.source) return {};
  std::set<int64_t> lines;
  for (const ExprNode* node : postOrder(&body)) {
    if (!node->is<Var>() && !node->is<Constant>() && node->range().known())
      lines.insert(module.source->file()->lineOf(node->range().begin));
  }
  return {{"lines", Shape(lines.begin(), lines.end())}};
}

/// Restates an expression in a fused function's parameters in terms of the arguments of its call.
class ArgumentMap {
 public:
  explicit ArgumentMap(const Apply& call) {
    const std::span<const Expr> params = call.callee()->as<Function>().params();
    for (size_t i = 0; i < params.size(); ++i) args_[params[i].get()] = call.args()[i];
  }
  Expr operator()(const Expr& inside) const { return substitute(inside, args_); }

 private:
  PointerMap<Expr> args_;
};

struct Job {
  const Apply* call;
  Placement placement;
  LoweredGraph graph;
  Attrs attrs;
};

/// A view of open shape is a kernel for the sake of its checks and its result's shape. It is marked, so that
/// compiled code leaves out its copying.
void lowerJob(Job& job) {
  const Call& body = *fusedBody(*job.call);
  job.graph = lowerGraph(&body, [](const ExprNode& node) { return node.is<Var>(); });
  job.attrs = placementAttrs(job.placement);
  const auto viewed = body.op->view ? std::ranges::find(job.graph.args, body.arg(0)) : job.graph.args.end();
  if (viewed == job.graph.args.end()) return;
  inlineStages(job.graph.kernel);
  job.attrs = job.attrs.with("view_of", viewed - job.graph.args.begin());
}

Module lower(const Module& module, Device device) {
  std::vector<Job> jobs;
  PointerMap<size_t> jobOfCall;
  Module lowered = module;
  for (const GlobalDef& global : module.globals()) {
    const PointerSet pinned = device == Device::Cpu ? PointerSet() : callsPinnedToHost(global.function);
    for (const ExprNode* node : postOrder(global.function)) {
      if (!fusedBody(*node) || takesNoKernel(*fusedBody(*node))) continue;
      const bool staysOnHost = device == Device::Cpu || pinned.contains(node);
      jobOfCall[node] = jobs.size();
      jobs.push_back({&node->as<Apply>(), staysOnHost ? Placement::Host : Placement::Device});
    }
  }
  runOnAllProcessors(jobs.size(), [&](size_t i) { lowerJob(jobs[i]); });

  const auto callKernel = [&](const Expr& before, const Expr& rebuilt) {
    const Call* body = fusedBody(*before);
    if (!body) return rebuilt;
    const ArgumentMap atCall(rebuilt->as<Apply>());
    if (takesNoKernel(*body)) return atCall(body);
    Job& job = jobs[jobOfCall.get(before.get())];
    for (Expr& arg : job.graph.args) arg = atCall(arg);
    const Call& heaviest = heaviestCall(*body);
    const Symbol name = lowered.freshName(nameOf(heaviest, *body));
    lowered.define(name, makePrimFunc(std::move(job.graph.kernel), job.attrs, heaviest.range()));
    return makeKernelCall(lowered, name, std::move(job.graph.args), before->type(), heaviest.range(),
                          linesOf(*body, module));
  };
  for (const GlobalDef& global : module.globals()) {
    if (global.function->is<Function>()) lowered.define(global.name, rewrite(global.function, callKernel));
  }
  return lowered;
}

}  // namespace

Pass keepWrittenKernels() {
  return primFuncPass(
      {"KeepWrittenKernels", 0, {}, "Sets a program's own PrimFuncs apart from the compiler's."},
      [](const PrimFunc& function, const Module&, PassContext&) { return markedAsFinished(function); });
}

Pass lowerToKernels(Device device) {
  return modulePass({"LowerToKernels", 0, {}, "Writes each fused function as plain loops."},
                    [device](const Module& module, PassContext&) { return lower(module, device); });
}

}  // namespace baton
