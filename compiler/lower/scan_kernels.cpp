#include "compiler/lower/scan_kernels.h"

#include <algorithm>

#include "compiler/lower/inline_stages.h"
#include "compiler/lower/kernel_pass.h"
#include "compiler/schedule/common/constants.h"
#include "core/ir/make.h"
#include "core/ir/operator.h"
#include "core/ir/traverse.h"
#include "core/loop/builder.h"

namespace baton {
namespace {

using loop::Buffer;
using loop::Index;
using loop::Scalar;
using loop::Stmt;

/// A longer step outweighs the host program's work, and fares better with fusion's own choice of kernels.
constexpr size_t kMostStepNodes = 128;

/// `@f(first, count, state..., fixed...)`, which gives the state after `count` rounds and then what they
/// collect.
struct Scan {
  const Function& function;
  /// The results of one round.
  Expr step;
  size_t states;
};

bool isNumber(const Expr& value, int64_t number) {
  const Tensor* constant = constantValue(value);
  return constant && constant->rank() == 0 && constant->dtype() == kInt64 && constant->integer(0) == number;
}

bool isCallOn(const Expr& value, std::string_view name, const Expr& a, const Expr& b) {
  const Call* call = asCallOf(value, name);
  return call && call->arg(0) == a && call->arg(1) == b;
}

bool isField(const Expr& value, const Expr& tuple, size_t position) {
  const auto* field = value->tryAs<Projection>();
  return field && field->tuple() == tuple && field->index == position;
}

/// Matches `if (count == 1) { step } else { the first half of the rounds, the second, and their results
/// joined }`.
std::optional<Scan> asScan(Symbol name, const Function& function) {
  const std::span<const Expr> params = function.params();
  const If* choice = function.body()->tryAs<If>();
  const Call* test = choice ? asCallOf(choice->condition(), "equal") : nullptr;
  if (!test || params.size() < 2 || test->arg(0) != params[1] || !isNumber(test->arg(1), 1) ||
      !choice->thenBranch()->is<Tuple>() || !choice->elseBranch()->is<Tuple>() ||
      choice->elseBranch()->children().empty())
    return std::nullopt;
  const std::span<const Expr> results = choice->elseBranch()->children();
  const auto partsOf = [](const Expr& result) {
    const Call* joined = asCallOf(result, "concatenate");
    const bool joinsTwo = joined && joined->read().integer("axis") == 0 && joined->arg(0)->is<Tuple>() &&
                          joined->arg(0)->children().size() == 2;
    return joinsTwo ? joined->arg(0)->children() : std::span<const Expr>();
  };
  const auto recursionIn = [&](const Expr& part) {
    const Apply* call = part->is<Projection>() ? part->as<Projection>().tuple()->tryAs<Apply>() : nullptr;
    return call && call->callee()->is<Global>() && kernelNameOf(*call) == name ? call : nullptr;
  };
  if (partsOf(results.back()).empty()) return std::nullopt;
  const Apply *early = recursionIn(partsOf(results.back())[0]),
              *late = recursionIn(partsOf(results.back())[1]);
  if (!early || !late) return std::nullopt;

  const Expr& half = early->args()[1];
  const Call* halving = asCallOf(half, "divide");
  bool matches = halving && halving->arg(0) == params[1] && isNumber(halving->arg(1), 2) &&
                 early->args()[0] == params[0] && isCallOn(late->args()[0], "add", params[0], half) &&
                 isCallOn(late->args()[1], "subtract", params[1], half);
  size_t states = 0;
  while (isField(results[states], late, states)) ++states;
  matches &= states + 2 <= params.size();
  for (size_t i = 2; i < params.size(); ++i) {
    matches &= early->args()[i] == params[i] &&
               (i - 2 < states ? isField(late->args()[i], early, i - 2) : late->args()[i] == params[i]);
  }
  for (size_t i = states; i < results.size(); ++i) {
    const std::span<const Expr> parts = partsOf(results[i]);
    matches &= !parts.empty() && isField(parts[0], early, i) && isField(parts[1], late, i);
  }
  return matches ? std::optional(Scan{function, choice->thenBranch(), states}) : std::nullopt;
}

bool fitsOneKernel(const Scan& scan) {
  const std::vector<const ExprNode*> nodes = postOrder(scan.step);
  const auto computes = [&](const ExprNode* node) {
    if (const Call* call = node->tryAs<Call>())
      return call->op->fusion != Fusion::Opaque && !call->op->stateful && !call->op->identity &&
             !call->op->unknown;
    if (node->is<Var>() || node->is<Constant>())
      return node->type().isTensor() && node->type().dtype().isComputable() &&
             node != scan.function.params()[1].get();
    return node->is<Tuple>() || node->is<Projection>();
  };
  const auto isTensor = [](const Expr& value) { return value->type().isTensor(); };
  return nodes.size() <= kMostStepNodes && std::ranges::all_of(nodes, computes) &&
         std::ranges::all_of(scan.step->children(), isTensor) &&
         std::ranges::all_of(scan.function.params(), isTensor);
}

/// Puts a loop round the kernel of one step.
class ScanKernel {
 public:
  explicit ScanKernel(const Scan& scan)
      : scan_(scan), graph_(lowerGraph(scan.step, [](const ExprNode& node) { return node.is<Var>(); })) {
    schedule::foldConstantStages(graph_.kernel);
    inlineStages(graph_.kernel);
    inlineRowReductions(graph_.kernel, SharedStages::Store);
  }

  /// Nothing if a shape could change from one round to the next.
  std::optional<LoweredGraph> build() {
    const std::vector<Buffer> stepResults = std::exchange(graph_.kernel.results, {});
    loop::Block step;
    for (Stmt& stmt : std::exchange(graph_.kernel.body, {})) {
      bool readsMemory = false;
      loop::forEachNode({&stmt, 1},
                        [&](const Scalar& part) { readsMemory |= part.op() == loop::Opcode::Load; });
      const bool declares = stmt.kind == Stmt::Kind::Allocate || stmt.kind == Stmt::Kind::Let;
      if (declares && readsMemory) return std::nullopt;
      const bool staysOutside = declares || (stmt.kind == Stmt::Kind::Evaluate && !readsMemory);
      (staysOutside ? graph_.kernel.body : step).push_back(std::move(stmt));
    }

    loop::Builder builder(graph_.kernel.body);
    const Buffer first = paramAt(0), round = builder.allocate({}, kInt64, "round");
    const Scalar count = builder.let(max(paramAt(1)(), 0), "count");
    loop::Rewriter withinLoop;
    withinLoop.replace(first, round);
    for (size_t i = 0; i < stepResults.size(); ++i) {
      Index shape = stepResults[i].shape();
      if (i < scan_.states) {
        const Buffer initial = paramAt(i + 2);
        if (!initial || !same(shape, initial.shape())) return std::nullopt;
        graph_.kernel.results.push_back(
            builder.compute(shape, [&](const Index& at) { return initial.at(at); }, "state"));
        withinLoop.replace(initial, graph_.kernel.results.back());
        continue;
      }
      if (!shape[0].is(1)) return std::nullopt;
      shape[0] = count;
      graph_.kernel.results.push_back(builder.allocate(shape, stepResults[i].dtype(), "collected"));
    }
    builder.loop(count, [&](const Scalar& done) {
      builder.set(round, first() + done);
      for (Stmt& stmt : withinLoop(step)) builder.append(std::move(stmt));
      for (size_t i = 0; i < stepResults.size(); ++i) {
        builder.forEach(stepResults[i].shape(), [&](const Index& at) {
          Index place = at;
          if (i >= scan_.states) place[0] = done;
          builder.store(graph_.kernel.results[i], place, stepResults[i].at(at));
        });
      }
    });
    refreshParams(graph_);
    return std::move(graph_);
  }

 private:
  /// The buffer for a parameter of the function. One that the step does not read is added if it is static.
  Buffer paramAt(size_t position) {
    const Expr& param = scan_.function.params()[position];
    const auto found = std::ranges::find(graph_.args, param);
    if (found != graph_.args.end()) return graph_.kernel.params[found - graph_.args.begin()];
    if (!param->type().isStatic()) return {};
    graph_.args.push_back(param);
    return graph_.kernel.params.emplace_back("x", param->type().dtype(),
                                             loop::toIndex(param->type().shape()));
  }

  const Scan& scan_;
  LoweredGraph graph_;
};

Module withScanKernels(const Module& module) {
  Module result = module;
  for (const GlobalDef& global : module.globals()) {
    const Function* function = global.function->tryAs<Function>();
    const std::optional<Scan> scan = function ? asScan(global.name, *function) : std::nullopt;
    std::optional<LoweredGraph> graph =
        scan && fitsOneKernel(*scan) ? ScanKernel(*scan).build() : std::nullopt;
    if (!graph) continue;
    const Symbol name = result.freshName("scan");
    const SourceRange range = function->range();
    result.define(name, makePrimFunc(std::move(graph->kernel), placementAttrs(Placement::Host), range));
    const Expr call =
        makeKernelCall(result, name, std::move(graph->args), function->type().result(), range, {});
    result.define(global.name,
                  makeFunction({function->params().begin(), function->params().end()}, call,
                               function->type().result(), function->typeParams, function->attrs, range));
  }
  return result;
}

}  // namespace

Pass fuseScans(Device device) {
  return modulePass({"FuseScans", 0, {}, "Runs all the steps of a recurrent layer in one kernel."},
                    [device](const Module& module, PassContext&) {
                      return device == Device::Cpu ? withScanKernels(module) : module;
                    });
}

}  // namespace baton
