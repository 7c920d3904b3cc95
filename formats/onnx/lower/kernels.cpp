#include "formats/onnx/lower/kernels.h"

#include <algorithm>

#include "core/ir/make.h"
#include "core/loop/arithmetic.h"
#include "core/ops/lower_graph.h"
#include "core/passes/rewrite/bindings.h"
#include "formats/onnx/lower/vectorizer.h"

namespace baton::onnx::lower {
namespace {

using loop::Block;
using loop::Buffer;
using loop::Index;
using loop::Scalar;
using loop::Stmt;

/// Independent loops around statements that neither loop nor branch.
struct Nest {
  Index vars;
  Index extents;
  const Block* body = nullptr;

  static std::optional<Nest> of(const Stmt& outermost) {
    Nest nest;
    for (const Stmt* loop = &outermost;; loop = &nest.body->front()) {
      const auto isMentioned = [&](const Scalar& var) { return mentions(loop->value, var); };
      if (loop->loop != loop::LoopKind::Independent || std::ranges::any_of(nest.vars, isMentioned))
        return std::nullopt;
      nest.vars.push_back(loop->var);
      nest.extents.push_back(loop->value);
      nest.body = &loop->body;
      if (nest.body->size() != 1 || nest.body->front().kind != Stmt::Kind::For) break;
    }
    const auto isPlain = [](const Stmt& stmt) {
      return stmt.kind == Stmt::Kind::Let || stmt.kind >= Stmt::Kind::Store;
    };
    return std::ranges::all_of(*nest.body, isPlain) ? std::optional(nest) : std::nullopt;
  }
};

class KernelWriter {
 public:
  KernelWriter(Emitter& emitter, const loop::Kernel& kernel, const Exprs& args)
      : e_(emitter), kernel_(kernel), values_(emitter, kernel) {
    PointerSet bound;
    for (size_t i = 0; i < args.size(); ++i) {
      const Buffer& param = kernel.params[i];
      values_.setContents(param, args[i]);
      for (int axis = 0; axis < param.rank(); ++axis) {
        const Scalar& extent = param.dim(axis);
        if (extent.node() && bound.insert(extent.node()))
          values_.setVariable(extent, e_.sizeOf(args[i], axis));
      }
    }
    loop::forEachStmt(kernel.body, [&](const Stmt& stmt) {
      if (stmt.kind == Stmt::Kind::Store) ++storeCounts_[stmt.buffer.node()];
    });
  }

  Exprs results(std::string_view name) {
    write(kernel_.body, {});
    if (hasLoop_) {
      e_.warnings.push_back(
          {.severity = Severity::Warning,
           .code = "slow-export",
           .message =
               strFormat("`{}` is written as loops over single elements, which runtimes run slowly", name),
           .range = e_.range});
    }
    return contentsOf(kernel_.results);
  }

  Exprs resultSizes() {
    for (const Stmt& stmt : kernel_.body) {
      if (stmt.kind == Stmt::Kind::Let) values_.let(stmt.var, stmt.value);
    }
    return values_.valuesOf(kernel_.results.front().shape());
  }

 private:
  void write(const Block& block, const Nest& around) {
    for (const Stmt& stmt : block) {
      switch (stmt.kind) {
        case Stmt::Kind::Let:
          values_.let(stmt.var, stmt.value);
          break;
        case Stmt::Kind::Store:
          store(stmt, around);
          break;
        case Stmt::Kind::If:
          writeBranch(stmt);
          break;
        case Stmt::Kind::For:
        case Stmt::Kind::While:
          writeLoop(stmt);
          break;
        default:
          break;
      }
    }
  }

  Exprs contentsOf(const std::vector<Buffer>& buffers) {
    Exprs tensors;
    for (const Buffer& buffer : buffers) tensors.push_back(values_.contentsOf(buffer));
    return tensors;
  }
  void setContents(const std::vector<Buffer>& buffers, const Exprs& tensors) {
    for (size_t i = 0; i < buffers.size(); ++i) values_.setContents(buffers[i], tensors[i]);
  }

  void store(const Stmt& stmt, const Nest& around) {
    const Buffer& buffer = stmt.buffer;
    if (buffer.size().is(0) || loop::product(around.extents).is(0)) return;
    if (same(stmt.index, around.vars) && same(buffer.shape(), around.extents)) {
      const Expr value = values_.filled(stmt.value);
      const bool isWhole = stmt.predicate.is(1);
      values_.setContents(
          buffer,
          isWhole ? value : e_.select(values_.valueOf(stmt.predicate), value, values_.contentsOf(buffer)));
      if (isWhole && depth_ == 0 && storeCounts_.get(buffer.node()) == 1) values_.noteFinal(buffer);
      return;
    }
    // What a predicate holds back goes to one more element, which is then cut off.
    const bool isMasked = !stmt.predicate.is(1);
    const Scalar position = select(stmt.predicate, buffer.position(stmt.index), buffer.size());
    const Expr whole = e_.flattened(values_.contentsOf(buffer));
    const Expr target = isMasked ? e_.withSpareElement(whole) : whole;
    Expr updated = e_.node("ScatterElements", {target, e_.flattened(values_.filled(position)),
                                               e_.flattened(values_.filled(stmt.value))});
    if (isMasked)
      updated = e_.node("Slice", {updated, e_.integers({0}), e_.integers({-1})}, {}, whole->type());
    values_.setContents(buffer,
                        buffer.rank() == 1 ? updated : e_.reshape(updated, values_.valuesOf(buffer.shape())));
  }

  /// The buffers from outside the statement that it writes.
  static std::vector<Buffer> writtenBy(const Stmt& outer) {
    std::vector<Buffer> buffers;
    PointerSet met;
    loop::forEachStmt({&outer, 1}, [&](const Stmt& stmt) {
      if (stmt.buffer && met.insert(stmt.buffer.node()) && stmt.kind == Stmt::Kind::Store)
        buffers.push_back(stmt.buffer);
    });
    return buffers;
  }

  /// What the buffers hold after a block that starts from `before`.
  Exprs after(const Block& block, const std::vector<Buffer>& buffers, const Exprs& before) {
    setContents(buffers, before);
    ++depth_;
    write(block, {});
    --depth_;
    return contentsOf(buffers);
  }

  void writeBranch(const Stmt& stmt) {
    const std::vector<Buffer> buffers = writtenBy(stmt);
    values_.bindInputsOf({&stmt, 1});
    Exprs before = contentsOf(buffers);
    for (Expr& tensor : before) tensor = e_.bound(tensor);
    setContents(buffers, e_.branch(
                             values_.valueOf(stmt.value), [&] { return after(stmt.body, buffers, before); },
                             [&] { return after(stmt.otherwise, buffers, before); }));
  }

  void writeLoop(const Stmt& stmt) {
    const bool isCounted = stmt.kind == Stmt::Kind::For;
    if (const std::optional<Nest> nest = isCounted ? Nest::of(stmt) : std::nullopt)
      return values_.within(nest->vars, nest->extents, [&] { write(*nest->body, *nest); });
    hasLoop_ = true;
    const std::vector<Buffer> buffers = writtenBy(stmt);
    std::vector<Type> types;
    for (const Buffer& buffer : buffers) types.push_back(Type::tensor(buffer.staticShape(), buffer.dtype()));
    values_.bindInputsOf({&stmt, 1});
    const Expr limit = values_.valueOf(stmt.value);
    const auto round = [&](const Expr& number, const Exprs& state) {
      if (isCounted) values_.setVariable(stmt.var, number);
      Exprs outputs = after(stmt.body, buffers, state);
      outputs.insert(outputs.begin(), isCounted ? Expr() : values_.valueOf(stmt.value));
      return outputs;
    };
    setContents(buffers, e_.repeat(isCounted ? limit : Expr(), isCounted ? Expr() : limit,
                                   contentsOf(buffers), types, round));
  }

  Emitter& e_;
  const loop::Kernel& kernel_;
  Vectorizer values_;
  PointerMap<int> storeCounts_;
  /// The number of `Loop` and `If` nodes around the statement.
  int depth_ = 0;
  bool hasLoop_ = false;
};

/// A call's kernel, and the tensor for each of its parameters.
class CallKernel {
 public:
  /// With `onScalars`, the kernel computes one element, and its parameters are given whole tensors.
  CallKernel(Emitter& e, const Call& call, bool onScalars) : e_(e), call_(call), onScalars_(onScalars) {
    Exprs standIns;
    for (const Expr& arg : call.args()) standIns.push_back(standInFor(arg, !standIns.empty()));
    const Expr copy = call.untypedCopy(std::move(standIns), call.range());
    copy->setType(onScalars ? Type::scalar(call.type().dtype()) : call.type());
    graph_ = lowerCall(copy->as<Call>());
    for (Expr& arg : graph_.args)
      arg = originals_.contains(arg.get()) ? originals_.get(arg.get()) : e.constant(*constantValue(arg));
  }

  KernelWriter writer() { return {e_, graph_.kernel, graph_.args}; }

 private:
  Expr standInFor(const Expr& arg, bool maybeScale) {
    if (arg->type().isTuple()) {
      Exprs fields = fieldsOf(arg);
      for (Expr& field : fields) field = standInFor(field, maybeScale);
      return held_.emplace_back(tupleOf(std::move(fields)));
    }
    // The integer factors of a quantised operator come from the bits of its scales, so they are worked out
    // now.
    const bool isScale = maybeScale && call_.op->name.starts_with("qnn.") && rankOf(arg) <= 1;
    const Tensor* value = isScale ? e_.stored(arg) : e_.known(arg);
    const Expr standIn = value && (!onScalars_ || value->rank() == 0)
                             ? makeConstant(*value)
                             : typedVar("x", onScalars_ ? Type::scalar(dtypeOf(arg)) : arg->type());
    originals_[standIn.get()] = arg;
    return held_.emplace_back(standIn);
  }

  Emitter& e_;
  const Call& call_;
  bool onScalars_;
  Exprs held_;
  PointerMap<Expr> originals_;
  LoweredGraph graph_;
};

}  // namespace

Expr writeKernel(Emitter& e, const Call& call) {
  return nested(call.type(), CallKernel(e, call, /*onScalars=*/false).writer().results(call.op->name));
}

Exprs writeKernel(Emitter& e, const loop::Kernel& kernel, const Exprs& args, std::string_view name) {
  return KernelWriter(e, kernel, args).results(name);
}

Expr writeElementwise(Emitter& e, const Call& call) {
  const Expr result = CallKernel(e, call, /*onScalars=*/true).writer().results(call.op->name).front();
  // An argument that the formula does not need, as in `x * 0`, still has its part in the result's shape.
  const auto hasExtent = [](int64_t found, int64_t wanted) { return found != 1 || wanted == 1; };
  return std::ranges::equal(shapeOf(result), call.type().shape(), hasExtent)
             ? result
             : e.expand(result, resultSizes(e, call));
}

Exprs resultSizes(Emitter& e, const Call& call) {
  const Type type = flattenTuple(call.type()).front();
  if (!type.isStatic()) return CallKernel(e, call, /*onScalars=*/false).writer().resultSizes();
  Exprs sizes;
  for (const int64_t dim : type.shape()) sizes.push_back(e.scalar(dim));
  return sizes;
}

}  // namespace baton::onnx::lower
