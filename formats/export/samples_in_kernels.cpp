// A kernel keeps the samples apart if each store reads the tensors that hold samples only at the sample that
// it writes, and uses that sample's number for nothing else. Reading this off the loop IR needs no list of
// the operators that work along an axis.
#include <algorithm>

#include "core/analysis/calls.h"
#include "core/ir/make.h"
#include "core/loop/arithmetic.h"
#include "core/loop/simplify.h"
#include "core/loop/walk.h"
#include "core/ops/lower_graph.h"
#include "core/passes/rewrite/bindings.h"
#include "core/types/followed_values.h"
#include "formats/export/samples.h"

namespace baton {
namespace {

using loop::Buffer;
using loop::Index;
using loop::Opcode;
using loop::Scalar;
using loop::Stmt;

/// The kernel is built for a batch of this size, at which the tests for an extent of 1 fall away.
constexpr int64_t kTrialBatch = 7;

[[noreturn]] void refuseReading() { throw Mixing{"works along the axis that holds them"}; }

class KernelCheck {
 public:
  explicit KernelCheck(const loop::Kernel& kernel) : kernel_(kernel) {
    simplifier_.bindExtents(kernel);
    loop::forEachStmt(kernel.body, [&](const Stmt& stmt) {
      if (stmt.kind == Stmt::Kind::For) simplifier_.bind(stmt.var, stmt.value);
      if (stmt.kind == Stmt::Kind::Let) plain_.replace(stmt.var, plain_(stmt.value));
    });
  }

  void setAxis(const Buffer& buffer, int axis) {
    hasLearned_ = hasLearned_ || !axes_.contains(buffer.node());
    axes_[buffer.node()] = axis;
  }

  bool holdsSamples(const Buffer& buffer) const { return axes_.contains(buffer.node()); }

  /// What is learned of a buffer bears on the statements before, so the kernel is read until nothing is new.
  void run() {
    while (std::exchange(hasLearned_, false)) check(kernel_.body, {});
  }

 private:
  /// What lies around a statement.
  struct Context {
    Index loops;
    /// The lengths of those loops, and the conditions of branches.
    Index controls;
  };

  void check(const loop::Block& block, const Context& context) {
    for (const Stmt& stmt : block) {
      if (stmt.kind == Stmt::Kind::Allocate) loopsAround_[stmt.buffer.node()] = context.loops;
      if (stmt.kind == Stmt::Kind::Store) checkStore(stmt, context);
      if (stmt.kind > Stmt::Kind::If) continue;
      Context inner = context;
      if (stmt.kind == Stmt::Kind::For) inner.loops.push_back(stmt.var);
      inner.controls.push_back(stmt.value);
      check(stmt.body, inner);
      check(stmt.otherwise, inner);
    }
  }

  static bool holds(const Index& values, const Scalar& value) {
    return std::ranges::any_of(values, [&](const Scalar& other) { return same(other, value); });
  }

  Index indexOf(const Buffer& buffer, std::span<const Scalar> written) {
    Index index(written.begin(), written.end());
    if (index.size() != buffer.shape().size()) index = loop::unflatten(index.at(0), buffer.shape());
    for (Scalar& entry : index) entry = containsOp(entry, Opcode::Load) ? entry : simplifier_(entry);
    return index;
  }

  void checkStore(const Stmt& store, const Context& context) {
    const Buffer& buffer = store.buffer;
    Index read = context.controls, index = indexOf(buffer, plain_(store.index));
    read.insert(read.end(), {store.value, store.predicate});
    read = plain_(read);
    Index all = read;
    all.insert(all.end(), index.begin(), index.end());
    Scalar sample =
        axes_.contains(buffer.node()) ? index[axes_.get(buffer.node())] : owners_.get(buffer.node());
    loop::forEachNode(all, [&](const Scalar& part) {
      const Scalar own = part.op() == Opcode::Load ? sampleReadBy(part) : Scalar();
      if (!own.isNull() && !sample.isNull() && !same(own, sample)) refuseReading();
      if (!own.isNull()) sample = own;
    });
    if (sample.isNull()) return;
    if (!holds(context.loops, sample)) refuseReading();
    if (holds(loopsAround_.get(buffer.node()), sample)) {
      hasLearned_ = hasLearned_ || !owners_.contains(buffer.node());
      owners_[buffer.node()] = sample;
    } else if (!takeSample(buffer, index, sample)) {
      refuseReading();
    }
    read.insert(read.end(), index.begin(), index.end());
    PointerSet seen;
    for (const Scalar& value : read) requireBlindTo(sample, value, seen);
  }

  /// Null for a buffer that holds no samples.
  Scalar sampleReadBy(const Scalar& load) {
    const Buffer& buffer = load.node()->buffer;
    if (!axes_.contains(buffer.node())) return owners_.get(buffer.node());
    return indexOf(buffer, load.operands().first(load.operands().size() - 1))[axes_.get(buffer.node())];
  }

  /// Takes the sample out of an index of a buffer, which so comes to hold samples. False if it cannot.
  bool takeSample(const Buffer& buffer, Index& index, const Scalar& sample) {
    const auto entry = std::ranges::find_if(index, [&](const Scalar& other) { return same(other, sample); });
    if (!axes_.contains(buffer.node())) {
      if (entry == index.end() || !loopsAround_.contains(buffer.node())) return false;
      setAxis(buffer, static_cast<int>(entry - index.begin()));
    }
    index.erase(index.begin() + axes_.get(buffer.node()));
    return true;
  }

  void requireBlindTo(const Scalar& sample, const Scalar& value, PointerSet& seen) {
    if (!value.node() || !seen.insert(value.node())) return;
    if (same(value, sample)) throw Mixing{"treats each of them differently, by its position"};
    Index parts(value.operands().begin(), value.operands().end());
    if (value.op() == Opcode::Load) {
      parts = indexOf(value.node()->buffer, value.operands().first(parts.size() - 1));
      takeSample(value.node()->buffer, parts, sample);
      parts.push_back(value.operands().back());
    } else if (loop::isComparison(value.op()) && !containsOp(value, Opcode::Load) &&
               simplifier_(value).isConstant()) {
      // A padded load tests every index against its range.
      return;
    }
    for (const Scalar& part : parts) requireBlindTo(sample, part, seen);
  }

  const loop::Kernel& kernel_;
  loop::Simplifier simplifier_;
  /// Puts each `let`'s value in the place of its variable, and drops checks.
  loop::Rewriter plain_{[](const Scalar& /*before*/, const Scalar& value) {
    return value.op() == Opcode::Check ? value.operand(1) : value;
  }};
  PointerMap<int> axes_;
  /// For a buffer that is made anew for each sample: the variable of that loop.
  PointerMap<Scalar> owners_;
  PointerMap<Index> loopsAround_;
  bool hasLearned_ = false;
};

/// The call for a batch of `kTrialBatch`, on variables and constants.
class Trial {
 public:
  Trial(const Call& call, Extent count) : count_(count) {
    Exprs args;
    for (const Expr& arg : call.args()) args.push_back(standInFor(arg->type(), arg));
    const Expr copy = call.untypedCopy(std::move(args), call.range());
    copy->setType(sized(call.type()));
    try {
      graph = lowerCall(copy->as<Call>());
    } catch (const ProgramError& error) {
      const bool isKnown = call.op->lower && !call.op->unknown;
      throw Mixing{isKnown ? "fits only the old number of them" : "has no computation that Baton knows"};
    }
  }

  /// One for each tensor of the arguments.
  Exprs standIns;
  LoweredGraph graph;

 private:
  Extent sized(Extent extent) const {
    return substitute(extent, [&](Extent name) { return name == count_ ? kTrialBatch : name; });
  }
  Type sized(Type type) const {
    return mapOpenExtents(type, [&](Extent extent) { return sized(extent); });
  }

  /// `value` is null for a field of a tuple.
  Expr standInFor(Type type, const Expr& value) {
    if (type.isTuple()) {
      Exprs fields;
      for (const Type part : type.parts()) fields.push_back(standInFor(part, {}));
      const Expr tuple = makeTuple(std::move(fields));
      tuple->setType(sized(type));
      return tuple;
    }
    Shape numbers;
    const bool isIntegers = value && type.isTensor() && type.dtype().isInteger();
    for (const Extent element :
         (isIntegers ? followedExtents(value) : std::nullopt).value_or(std::vector<Extent>())) {
      if (sized(element).isConstant()) numbers.push_back(sized(element).constant());
    }
    const bool isKnown = !numbers.empty() && elementCount(type.shape()) == std::ssize(numbers);
    return standIns.emplace_back(isKnown
                                     ? makeConstant(Tensor::ofIntegers(type.dtype(), type.shape(), numbers))
                                     : typedVar("x", sized(type)));
  }

  Extent count_;
};

}  // namespace

SampleLayout traceKernel(const Call& call, const SampleLayout& args, Extent count) {
  std::vector<Type> types;
  for (const Expr& arg : call.args()) std::ranges::copy(flattenTuple(arg->type()), std::back_inserter(types));
  std::optional<std::pair<Extent, Extent>> held;
  for (size_t i = 0; i < args.size(); ++i) {
    if (!args[i].isAlong()) continue;
    const std::pair own(extentAt(types[i], args[i].axis), args[i].inner);
    if (held.value_or(own) != own) throw Mixing{"has them in a different order in its arguments"};
    held = own;
  }
  const Trial trial(call, count);

  SampleLayout results;
  for (const Type type : flattenTuple(call.type())) {
    Samples& samples = results.emplace_back();
    for (int axis = 0; axis < type.rank(); ++axis) {
      const Extent extent = extentAt(type, axis);
      if (!mentions(extent, count)) continue;
      if (samples.isAlong()) throw Mixing{"pairs each of them with every other"};
      samples = {Samples::Kind::Along, axis, held ? held->second : exactlyDivided(extent, count)};
      if (samples.inner.isUnknown() || (held && extent != held->first)) refuseReading();
    }
  }
  // Sorting lays its rows end to end, where the loops no longer show them.
  if (isOneOf(call.op->name, {"sort", "argsort", "topk", "dyn.topk"})) {
    if (wrapAxis(call.read().integer("axis"), types[0].rank()) == args[0].axis) refuseReading();
    return results;
  }

  const loop::Kernel& kernel = trial.graph.kernel;
  KernelCheck check(kernel);
  for (size_t i = 0; i < kernel.params.size(); ++i) {
    const size_t position = std::ranges::find(trial.standIns, trial.graph.args[i]) - trial.standIns.begin();
    if (position < args.size() && args[position].isAlong())
      check.setAxis(kernel.params[i], args[position].axis);
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].isAlong()) check.setAxis(kernel.results[i], results[i].axis);
  }
  check.run();
  for (size_t i = 0; i < results.size(); ++i) {
    if (check.holdsSamples(kernel.results[i]) != results[i].isAlong()) refuseReading();
  }
  return results;
}

}  // namespace baton
