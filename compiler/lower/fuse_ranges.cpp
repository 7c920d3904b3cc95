#include "compiler/lower/fuse_ranges.h"

#include <algorithm>

#include "compiler/lower/kernel_pass.h"
#include "compiler/schedule/common/extremes.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/loop/builder.h"

namespace baton {
namespace {

using loop::Buffer;
using loop::Scalar;
using schedule::Extreme;

/// A smaller tensor is read again from L1 in less time than a kernel takes to start.
constexpr int64_t kLeastElements = 4096;

class RangeFuser {
 public:
  explicit RangeFuser(const Module& module) : module_(module) {}

  Module run() {
    for (const Apply* call : findKernelCalls(module_)) moveExtremes(*call);
    if (changes_.size() == 0) return module_;
    const Module before = module_;
    for (const GlobalDef& global : before.globals()) {
      if (!global.function->is<Function>()) continue;
      module_.define(global.name, rewrite(global.function, [&](const Expr& old, const Expr& rebuilt) {
                       return remake(old, rebuilt);
                     }));
    }
    return module_;
  }

 private:
  /// A result of another kernel's call.
  struct Source {
    const ExprNode* call;
    int64_t result;
  };
  struct Change {
    loop::Kernel kernel;
    /// For the parameters that the kernel has gained.
    std::vector<Source> sources;
    bool givesExtremes = false;
  };

  /// Null unless the node calls a kernel that computes on the host.
  const PrimFunc* hostKernelOf(const ExprNode& node) const {
    if (!node.is<Apply>() || !node.as<Apply>().callee()->is<Global>()) return nullptr;
    const BaseFunction& callee = *module_.find(kernelNameOf(node.as<Apply>()));
    return placementOf(callee) == Placement::Host && !callee.attrs.find("view_of") ? &callee.as<PrimFunc>()
                                                                                   : nullptr;
  }

  Change& changeOf(const ExprNode& call) {
    if (!changes_.contains(&call)) changes_[&call].kernel = *hostKernelOf(call)->kernel;
    return changes_[&call];
  }

  void moveExtremes(const Apply& call) {
    const PrimFunc* reader = hostKernelOf(call);
    if (!reader) return;
    const std::vector<Buffer>& params = reader->kernel->params;
    loop::forEachNode(reader->kernel->body, [&](const Scalar& part) {
      const std::optional<Extreme> extreme = Extreme::of(part);
      const auto param = extreme ? std::ranges::find(params, extreme->source) : params.end();
      if (param == params.end() || param->size().known().value_or(kLeastElements) < kLeastElements) return;
      const ExprNode& arg = *call.args()[param - params.begin()];
      const PrimFunc* writer = hostKernelOf(arg);
      if (!writer || writer->kernel->returnsTuple ||
          !schedule::storesEachOnce(*writer->kernel, writer->kernel->results.front()))
        return;
      const int64_t result = addResult(changeOf(arg), *extreme);
      Change& change = changeOf(call);
      change.sources.push_back({&arg, result});
      loop::Rewriter read;
      read.replace(part, change.kernel.params.emplace_back("extreme", part.dtype(), loop::Index())());
      change.kernel.body = read(change.kernel.body);
    });
  }

  static int64_t addResult(Change& change, const Extreme& extreme) {
    loop::Kernel& kernel = change.kernel;
    const Scalar value = extreme.over(kernel.results.front());
    kernel.results.push_back(
        loop::Builder(kernel.body).compute({}, [&](const loop::Index& /*at*/) { return value; }, "extreme"));
    kernel.returnsTuple = change.givesExtremes = true;
    return std::ssize(kernel.results) - 1;
  }

  static Expr fieldOf(const Expr& call, int64_t result) {
    Expr field = makeProjection(call, result, call->range());
    field->setType(call->type().parts()[result]);
    return field;
  }

  Expr remake(const Expr& old, const Expr& rebuilt) {
    if (!changes_.contains(old.get())) return rebuilt;
    const Change& change = changes_[old.get()];
    const Apply& call = rebuilt->as<Apply>();
    const PrimFunc& function = *hostKernelOf(call);
    module_.define(kernelNameOf(call), makePrimFunc(change.kernel, function.attrs, function.range()));
    Exprs args(call.args().begin(), call.args().end());
    for (const Source& source : change.sources)
      args.push_back(fieldOf(tuples_.get(source.call), source.result));
    std::vector<Type> results{old->type()};
    for (const Buffer& result : std::span(change.kernel.results).subspan(1))
      results.push_back(Type::scalar(result.dtype()));
    const Expr made =
        makeKernelCall(module_, kernelNameOf(call), std::move(args),
                       change.givesExtremes ? Type::tuple(results) : old->type(), call.range(), call.attrs);
    return change.givesExtremes ? fieldOf(tuples_[old.get()] = made, 0) : made;
  }

  Module module_;
  /// Both by the call as it was.
  PointerMap<Change> changes_;
  PointerMap<Expr> tuples_;
};

}  // namespace

Pass fuseRanges() {
  return modulePass({"FuseRanges", 0, {}, "Finds the range of a tensor in the kernel that computes it."},
                    [](const Module& module, PassContext&) { return RangeFuser(module).run(); });
}

}  // namespace baton
