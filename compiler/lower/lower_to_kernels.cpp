#include "compiler/lower/pipeline.h"

#include <set>
#include <unordered_map>

#include "compiler/lower/constant_pool.h"
#include "compiler/lower/fuse.h"
#include "compiler/lower/inline_stages.h"
#include "compiler/lower/kernel_key.h"
#include "compiler/lower/placement.h"
#include "compiler/schedule/common/constants.h"
#include "compiler/schedule/common/long_sums.h"
#include "compiler/schedule/cpu/schedule.h"
#include "compiler/schedule/gpu/schedule.h"
#include "core/analysis/cost.h"
#include "core/analysis/extents.h"
#include "core/ir/make.h"
#include "core/ir/source_info.h"
#include "core/ir/traverse.h"
#include "core/loop/walk.h"
#include "core/ops/lower_graph.h"
#include "core/support/parallel.h"

namespace baton {
namespace {

/// A group on its way to being a call of a kernel.
struct Job {
  FusedGroup group;
  bool staysOnHost = false;
  std::shared_ptr<const EqualExtents> extents;
  LoweredGraph graph;
  bool isOnDevice = false;
  /// By the direct algorithm, so that a profile credits Winograd's with what it saves.
  int64_t operations = 0;
  std::string key;
  Symbol kernel;
};

/// The kernel without the weights of the one call that it was made for, since others share it.
loop::Kernel withoutContents(loop::Kernel kernel) {
  loop::Rewriter forget;
  for (loop::Buffer& param : kernel.params) {
    if (!param.contents()) continue;
    const loop::Buffer plain(param.name(), param.dtype(), param.shape());
    forget.replace(param, plain);
    param = plain;
  }
  kernel.body = forget(kernel.body);
  return kernel;
}

void scheduleJob(Job& job, const CompileOptions& options, ConstantPool& constants) {
  LoweredGraph& graph = job.graph;
  graph = lowerGraph(
      job.group.root, [&](const ExprNode& node) { return !job.group.members.contains(&node); },
      [&](const ExprNode& node) { return job.extents->of(node); });
  if (options.optLevel >= 1) {
    schedule::foldConstantStages(graph.kernel);
    inlineStages(graph.kernel);
    refreshParams(graph);
  }
  job.operations = static_cast<int64_t>(costOf(graph.kernel).operations);
  job.isOnDevice = !job.staysOnHost && suitsGpu(graph.kernel);
  if (job.isOnDevice) {
    if (options.optLevel >= 1) inlineRowReductions(graph.kernel, /*recomputes=*/true);
    gpu::schedule(graph, options);
  }
  if (!job.isOnDevice && options.optLevel >= 1) {
    inlineRowReductions(graph.kernel);
    schedule::scheduleForCpu(graph, options);
  }
  if (!job.isOnDevice) schedule::sumInBlocks(graph.kernel);
  graph.kernel = withoutContents(std::move(graph.kernel));
  for (Expr& arg : graph.args) arg = constants.share(arg);
  job.key = kernelKey(graph.kernel);
}

/// `conv2d_relu`: the group's main operator, and its last if that is another.
std::string nameOf(const FusedGroup& group) {
  const auto lastPart = [](const Call* call) {
    return std::string(call->op->name.substr(call->op->name.rfind('.') + 1));
  };
  return group.main == group.root ? lastPart(group.main) : lastPart(group.main) + "_" + lastPart(group.root);
}

/// The source lines that a kernel stands for, which profiles show.
Attrs linesOf(const FusedGroup& group, const Module& module) {
  if (!module.source) return {};
  std::set<int64_t> lines;
  const auto isMember = [&](const ExprNode& node) { return group.members.contains(&node); };
  for (const ExprNode* node : postOrder(group.root, isMember)) {
    if (isMember(*node) && node->range().known())
      lines.insert(module.source->file()->lineOf(node->range().begin));
  }
  return {{"lines", Shape(lines.begin(), lines.end())}};
}

/// An argument of a kernel in terms of the rewritten function.
Expr rewritten(const Expr& arg, const PointerMap<Expr>& replacements) {
  if (const Expr* known = replacements.find(arg.get())) return *known;
  return arg->is<Projection>() ? arg->withChildren({rewritten(arg->children()[0], replacements)}) : arg;
}

Expr callKernels(const Expr& function, const PointerMap<const Job*>& jobs, const Module& module) {
  PointerMap<Expr> replacements;
  return rewrite(function, [&](const Expr& before, const Expr& rebuilt) {
    const Job* job = jobs.get(before.get());
    if (!job) return replacements[before.get()] = rebuilt;
    Exprs args;
    for (const Expr& arg : job->graph.args) args.push_back(rewritten(arg, replacements));
    const SourceRange range = job->group.main->range();
    const Expr callee = makeGlobal(job->kernel, range);
    callee->setType(module.find(job->kernel)->type());
    const Expr call = makeApply(callee, std::move(args), range, linesOf(job->group, module));
    call->setType(before->type());
    return replacements[before.get()] = call;
  });
}

}  // namespace

Module lowerToKernels(Module module, const CompileOptions& options) {
  const std::vector<GlobalDef> globals = module.globals();
  std::vector<Job> jobs;
  std::vector<size_t> firstJobs;
  for (const GlobalDef& global : globals) {
    firstJobs.push_back(jobs.size());
    const bool isForCpu = options.device == Device::Cpu;
    const PointerSet pinned = isForCpu ? PointerSet() : callsPinnedToHost(global.function);
    const auto extents = std::make_shared<const EqualExtents>(global.function);
    for (FusedGroup& group : fuseCalls(global.function, options)) {
      const bool staysOnHost = isForCpu || pinned.contains(group.root);
      jobs.push_back({std::move(group), staysOnHost, extents});
    }
  }
  firstJobs.push_back(jobs.size());
  ConstantPool constants;
  runOnAllProcessors(jobs.size(), [&](size_t i) { scheduleJob(jobs[i], options, constants); });

  std::unordered_map<std::string_view, Job*> byKey;
  std::vector<Job*> distinct;
  for (Job& job : jobs) {
    if (byKey.try_emplace(job.key, &job).second) distinct.push_back(&job);
  }
  runOnAllProcessors(distinct.size(), [&](size_t i) {
    if (!distinct[i]->isOnDevice && options.optLevel >= 1)
      schedule::finishForCpu(distinct[i]->graph.kernel, options.cpu);
  });
  for (Job* job : distinct) {
    job->kernel = module.freshName(nameOf(job->group));
    module.define(job->kernel, makePrimFunc(std::move(job->graph.kernel), {{"operations", job->operations}},
                                            job->group.main->range()));
  }

  for (size_t i = 0; i < globals.size(); ++i) {
    PointerMap<const Job*> byRoot;
    for (size_t j = firstJobs[i]; j < firstJobs[i + 1]; ++j) {
      jobs[j].kernel = byKey.at(jobs[j].key)->kernel;
      byRoot[jobs[j].group.root] = &jobs[j];
    }
    module.define(globals[i].name, callKernels(globals[i].function, byRoot, module));
  }
  return module;
}

}  // namespace baton
