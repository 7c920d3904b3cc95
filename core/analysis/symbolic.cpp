#include "core/analysis/symbolic.h"

#include <algorithm>

#include "core/loop/walk.h"
#include "core/ops/lowering.h"

namespace baton {
namespace {

using loop::Stmt;

constexpr int kMaxNumberNodes = 24;
constexpr int64_t kMaxExtent = int64_t{1} << 46;

class SymbolicContext final : public OpContext {
 public:
  SymbolicContext(const OpDef& op, const Attrs& attrs, const std::vector<Facts>& args)
      : OpContext(op, attrs), args_(args) {}

  Facts answer;

  int argCount() const override { return static_cast<int>(args_.size()); }
  bool known(int /*arg*/) const override { return true; }
  Type type(int /*arg*/) override { throw RelationPending(); }
  TensorInfo tensor(int arg) override { return infoOf(args_.at(arg), arg); }
  std::vector<TensorInfo> tensors(int arg) override {
    std::vector<TensorInfo> fields;
    for (const Facts& field : args_.at(arg).fields) fields.push_back(infoOf(field, arg));
    return fields;
  }
  const Tensor* constant(int /*arg*/) override { return nullptr; }
  Scalar value(int arg, int64_t position) override {
    const Facts& facts = args_.at(arg);
    return facts.elements ? facts.elements->at(position) : Scalar::unknown(facts.info.dtype);
  }
  void result(TensorInfo tensor) override { answer.info = std::move(tensor); }
  void results(std::vector<TensorInfo> fields) override {
    answer.isTuple = true;
    for (TensorInfo& field : fields) answer.fields.push_back({std::move(field)});
  }
  void resultType(Type /*type*/) override { throw RelationPending(); }

 private:
  TensorInfo infoOf(const Facts& facts, int arg) const {
    if (facts.isTuple) fail(Fault::TypeMismatch, onArg(arg), "a sequence is given where a tensor is needed");
    return facts.info;
  }
  void infer(int /*arg*/, const TensorInfo& /*type*/) override {}
  Verdict judge(const Scalar& condition, Fault /*fault*/) override {
    return condition.isConstant() ? Verdict::Fails : Verdict::Passes;
  }

  const std::vector<Facts>& args_;
};

std::optional<int64_t> followedSize(const Index& shape) {
  const std::optional<int64_t> size = product(shape).known();
  const auto isSmall = [](const Scalar& extent) { return inRange(extent, kMaxFollowedElements + 1).is(1); };
  return size <= kMaxFollowedElements && std::all_of(shape.begin(), shape.end(), isSmall) ? size
                                                                                          : std::nullopt;
}

/// Runs a kernel's statements with every loop unrolled, so that memory holds expressions.
class Unroller {
 public:
  /// The kernel's course or result depends on something unknown.
  struct Stuck {};

  explicit Unroller(loop::Simplifier& simplify) : simplify_(simplify) {}

  Lowered argument(const Facts& facts) {
    Lowered value;
    for (const Facts& field : facts.fields) value.fields.push_back(argument(field));
    if (facts.isTuple) return value;
    const Buffer buffer("x", facts.info.dtype, facts.info.shape);
    if (facts.elements) memory_[buffer.node()] = *facts.elements;
    return buffer;
  }

  void run(const loop::Block& block) {
    for (const Stmt& stmt : block) run(stmt);
  }

  void collect(const Lowered& value, Facts& facts) {
    for (size_t i = 0; i < facts.fields.size(); ++i) collect(value.fields[i], facts.fields[i]);
    if (!facts.isTuple) facts.elements = cellsOf(value.buffer);
  }

 private:
  void run(const Stmt& stmt) {
    if (--budget_ < 0) throw Stuck();
    switch (stmt.kind) {
      case Stmt::Kind::For:
        for (int64_t i = 0, count = number(stmt.value); i < count; ++i) {
          variables_[stmt.var.node()] = i;
          run(stmt.body);
        }
        return;
      case Stmt::Kind::While:
        while (number(stmt.value) != 0) run(stmt.body);
        return;
      case Stmt::Kind::If:
        return run(number(stmt.value) != 0 ? stmt.body : stmt.otherwise);
      case Stmt::Kind::Let: {
        const Scalar value = evaluate(stmt.value);
        variables_[stmt.var.node()] = value;
        return;
      }
      case Stmt::Kind::Allocate: {
        const int64_t size = number(stmt.buffer.size());
        if (size < 0 || size > budget_) throw Stuck();
        memory_[stmt.buffer.node()] = Index(size, Scalar::ofInteger(stmt.buffer.dtype(), 0));
        return;
      }
      case Stmt::Kind::Store:
        if (number(stmt.predicate) == 0) return;
        cellsOf(stmt.buffer).at(number(stmt.buffer.position(stmt.index))) = evaluate(stmt.value);
        return;
      case Stmt::Kind::Evaluate:
        evaluate(stmt.value);
        return;
    }
  }

  Index& cellsOf(const Buffer& buffer) {
    if (Index* cells = memory_.find(buffer.node())) return *cells;
    throw Stuck();
  }

  int64_t number(const Scalar& value) {
    if (const std::optional<int64_t> known = evaluate(value).known()) return *known;
    throw Stuck();
  }

  Scalar evaluate(const Scalar& value) {
    PointerMap<Scalar> answers;
    return simplify_(evaluate(value, answers));
  }

  Scalar evaluate(const Scalar& value, PointerMap<Scalar>& answers) {
    if (!value.node()) return value;
    if (const Scalar* answer = answers.find(value.node())) return *answer;
    if (value.op() == Opcode::Var)
      return variables_.contains(value.node()) ? variables_.get(value.node()) : value;
    if (value.op() == Opcode::Reduce) return reduced(value, 1);
    Index operands;
    for (const Scalar& operand : value.operands()) operands.push_back(evaluate(operand, answers));
    if (value.op() == Opcode::Check && !simplify_(operands[0]).is(1)) throw Stuck();
    const Scalar result = value.op() == Opcode::Load    ? loaded(value.node()->buffer, operands)
                          : value.op() == Opcode::Check ? operands[1]
                                                        : withOperands(value, operands);
    return answers[value.node()] = result;
  }

  Scalar loaded(const Buffer& buffer, Index operands) {
    if (number(operands.back()) == 0) return Scalar::ofInteger(buffer.dtype(), 0);
    operands.pop_back();
    const int64_t position = number(buffer.position(operands));
    if (!loop::inRange(position, cellsOf(buffer).size()).is(1)) throw Stuck();
    return cellsOf(buffer)[position];
  }

  Scalar reduced(const Scalar& reduction, size_t axis) {
    if (--budget_ < 0) throw Stuck();
    if (axis == reduction.operands().size()) return evaluate(reduction.operand(0));
    const Opcode combiner = reduction.node()->combiner;
    Scalar total = identityOf(combiner, reduction.dtype());
    for (int64_t i = 0, count = number(reduction.operand(axis + 1)); i < count; ++i) {
      variables_[reduction.operand(axis).node()] = i;
      total = i == 0 ? reduced(reduction, axis + 2) : binary(combiner, total, reduced(reduction, axis + 2));
    }
    return total;
  }

  loop::Simplifier& simplify_;
  int64_t budget_ = 32 * kMaxFollowedElements;
  PointerMap<Scalar> variables_;
  PointerMap<Index> memory_;
};

bool isFollowed(const Facts& facts) {
  return facts.isTuple ? std::all_of(facts.fields.begin(), facts.fields.end(), isFollowed)
                       : followedSize(facts.info.shape).has_value();
}

/// Whether `a` being 1 makes `b` 1 too, as with `n` and `min(n, 512)`.
bool isOneAlongside(const Scalar& a, const Scalar& b, loop::Simplifier& simplify) {
  if (!a.node()) return false;
  loop::Rewriter assume;
  assume.replace(a, 1);
  return simplify(assume(b)).is(1);
}

void tidy(Facts& facts, loop::Simplifier& simplify) {
  for (Facts& field : facts.fields) tidy(field, simplify);
  for (Scalar& extent : facts.info.shape) {
    extent = simplify(cast(kInt64, extent));
    const bool isBroadcast = extent.op() == Opcode::Select && same(extent.operand(0), extent.operand(2) == 1);
    if (isBroadcast) extent = broadcastExtent(extent.operand(2), extent.operand(1), simplify);
  }
}

}  // namespace

Scalar newExtent(loop::Simplifier& simplify) { return simplify.freshVar("n", kMaxExtent); }

bool isSimple(const Scalar& number) {
  int count = 0;
  forEachNode(number, [&](const Scalar& /*part*/) { ++count; });
  return !number.isUnknown() && count <= kMaxNumberNodes;
}

Index elementsOf(const Tensor& tensor) {
  Index elements;
  const DType dtype = tensor.dtype();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    elements.push_back(dtype.isFloat() ? Scalar::ofReal(dtype, tensor.real(i))
                                       : Scalar::ofInteger(dtype, tensor.integer(i)));
  }
  return elements;
}

std::optional<Tensor> tensorOf(const Facts& facts) {
  const auto isConstant = [](const Scalar& element) { return element.isConstant(); };
  if (!facts.elements || !std::all_of(facts.elements->begin(), facts.elements->end(), isConstant))
    return std::nullopt;
  const DType dtype = facts.info.dtype;
  Tensor tensor = Tensor::uninitialized(dtype, Buffer("x", dtype, facts.info.shape).staticShape());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const Scalar& element = facts.elements->at(i);
    dtype.isFloat() ? tensor.setReal(i, element.real()) : tensor.setInteger(i, element.integer());
  }
  return tensor;
}

Facts deduce(const OpDef& op, const std::vector<Facts>& args, const Attrs& attrs,
             loop::Simplifier& simplify) {
  SymbolicContext ctx(op, attrs, args);
  op.relate(ctx);
  Facts facts = std::move(ctx.answer);
  tidy(facts, simplify);
  if (!isFollowed(facts)) return facts;
  try {
    Unroller unroller(simplify);
    std::vector<Lowered> buffers;
    for (const Facts& arg : args) buffers.push_back(unroller.argument(arg));
    loop::Block block;
    const Lowered result = Lowering::lowerCall(block, op, buffers, attrs, {});
    unroller.run(block);
    Facts evaluated = facts;
    unroller.collect(result, evaluated);
    return evaluated;
  } catch (const Unroller::Stuck&) {
    return facts;
  }
}

Scalar broadcastExtent(const Scalar& a, const Scalar& b, loop::Simplifier& simplify) {
  if (a.is(1) || b.is(1) || same(a, b)) return a.is(1) ? b : a;
  if (a.isConstant() || isOneAlongside(a, b, simplify)) return b.isConstant() ? b : a;
  if (b.isConstant() || isOneAlongside(b, a, simplify)) return b;
  return simplify(select(a == 1, b, a));
}

}  // namespace baton
