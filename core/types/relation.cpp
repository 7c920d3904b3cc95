#include "core/types/relation.h"

#include <algorithm>
#include <map>

#include "core/ir/extent_sums.h"
#include "core/ir/type_extents.h"
#include "core/loop/symbolic_extents.h"
#include "core/loop/walk.h"
#include "core/types/call_memo.h"
#include "core/types/extent_names.h"
#include "core/types/followed_values.h"
#include "core/types/limits.h"

namespace baton {
namespace {

class TypingContext final : public OpContext {
 public:
  TypingContext(const RelationQuery& query, bool lenient)
      : OpContext(query.op, query.attrs),
        args_(query.args.begin(), query.args.end()),
        values_(query.values),
        follower_(query.follower),
        lenient_(lenient) {}

  RelationOutcome run() {
    try {
      op().relate(*this);
      BATON_CHECK(outcome_.result, "a relation gives a result");
    } catch (RelationError& error) {
      outcome_.result = {};
      outcome_.error = std::move(error);
    } catch (const RelationPending&) {
      outcome_.result = {};
    }
    return std::move(outcome_);
  }
  std::vector<Scalar> takeRequirements() { return std::move(requirements_); }
  bool lookedAtConstants() const { return lookedAtConstants_; }
  bool lookedAtValues() const { return lookedAtValues_; }

  int argCount() const override { return static_cast<int>(args_.size()); }
  bool known(int arg) const override { return !args_.at(arg).is(TypeKind::Hole); }

  Type type(int arg) override {
    if (!known(arg)) throw RelationPending();
    return args_[arg];
  }

  TensorInfo tensor(int arg) override {
    if (!type(arg).isTensor()) {
      const char* help = args_[arg].isTuple() ? "take a field of the tuple with `.0`" : "";
      fail(Fault::TypeMismatch, onArg(arg).helping(help), "{} must be a tensor, but is `{}`", nameOf(arg),
           args_[arg]);
    }
    return infoOf(args_[arg], arg, 0);
  }

  std::vector<TensorInfo> tensors(int arg) override {
    if (!type(arg).isTuple()) {
      fail(Fault::TypeMismatch, onArg(arg).helping("a tuple of one tensor is written `(%x,)`"),
           "{} must be a tuple of tensors, but is `{}`", nameOf(arg), args_[arg]);
    }
    std::vector<TensorInfo> fields;
    for (const Type field : args_[arg].parts()) {
      if (field.is(TypeKind::Hole)) throw RelationPending();
      if (!field.isTensor()) {
        fail(Fault::TypeMismatch, onArg(arg, static_cast<int>(fields.size())),
             "field {} of {} must be a tensor, but is `{}`", fields.size(), nameOf(arg), field);
      }
      fields.push_back(infoOf(field, arg, fields.size()));
    }
    return fields;
  }

  const Tensor* constant(int arg) override {
    lookedAtConstants_ = true;
    return arg < std::ssize(values_) ? constantValue(values_[arg]) : nullptr;
  }

  Scalar value(int arg, int64_t position) override {
    const DType dtype = tensor(arg).dtype;
    lookedAtValues_ = true;
    const FollowedValue* value =
        follower_ && arg < std::ssize(values_) ? follower_->follow(*values_[arg]) : nullptr;
    if (!value || position >= std::ssize(value->elements)) return Scalar::unknown(dtype);
    outcome_.usedValues = true;
    return value->elements[position];
  }

  void result(TensorInfo tensor) override { outcome_.result = typeOf(tensor); }
  void resultType(Type type) override { outcome_.result = type; }
  void results(std::vector<TensorInfo> fields) override {
    std::vector<Type> types;
    types.reserve(fields.size());
    for (const TensorInfo& field : fields) types.push_back(typeOf(field));
    outcome_.result = Type::tuple(std::move(types));
  }

 private:
  /// Each `?` gets an anonymous name, so that it cancels against itself within this relation.
  TensorInfo infoOf(Type tensor, int arg, size_t field) {
    TensorInfo info = TensorInfo::of(tensor);
    for (int axis = 0; axis < info.rank() && !tensor.isStatic(); ++axis) {
      finder_.assumeNonNegative(extentAt(tensor, axis));
      if (!info.shape[axis].isUnknown()) continue;
      const auto number = unknowns_.try_emplace({arg, field, axis}, std::ssize(unknowns_)).first->second;
      info.shape[axis] = loop::scalarOf(Extent::anonymous(number));
    }
    return info;
  }

  void infer(int arg, const TensorInfo& type) override {
    args_[arg] = hideAnonymousNames(typeOf(type));
    outcome_.inferred.emplace_back(arg, args_[arg]);
  }

  Verdict judge(const Scalar& condition, Fault fault) override {
    if (overflows(condition)) failPastLimit("working out the shape overflows 64 bits");
    // Relations index by what the other kinds of requirement guard, so those always stop them.
    if (lenient_ && fault == Fault::ShapeMismatch) return Verdict::Passes;
    const bool fails = finder_.decide(condition, Sizes::Positive) == false || !canAssume(condition);
    if (!fails) requirements_.push_back(condition);
    return fails ? Verdict::Fails : Verdict::Passes;
  }

  /// Whether the equations in a condition can hold along with those that the relation has required before.
  bool canAssume(const Scalar& condition) {
    if (condition.op() == Opcode::And)
      return canAssume(condition.operand(0)) && canAssume(condition.operand(1));
    return condition.op() != Opcode::Eq || assumed_.assumeEqual(finder_.extentOf(condition.operand(0)),
                                                                finder_.extentOf(condition.operand(1)));
  }

  /// Arithmetic on constants is left unfolded only where it overflows.
  static bool overflows(const Scalar& value) {
    bool hasNames = false;
    forEachNode(value, [&](const Scalar& part) {
      for (const Scalar& operand : part.operands()) hasNames |= operand.isSymbolic();
    });
    return value.node() && !hasNames;
  }

  int64_t dimOf(const Scalar& value, const TensorInfo& tensor) {
    if (value.isConstant() && value.integer() >= 0) return value.integer();
    const Extent found = finder_.extentOf(value);
    // An extent that is only passed on must keep its spelling.
    const Extent extent = value.isSymbolic() ? found : withTermsCancelled(found);
    if (extent.isUnknown()) {
      if (overflows(value)) failPastLimit("an extent of the result overflows 64 bits");
      return Extent::anonymous(dataDependentCount_++).dim();
    }
    if (extent.range(Sizes::Positive).high < 0) {
      fail(Fault::ShapeMismatch, onCall().with(0), "the result would have shape {}, with a negative extent",
           shapeText(tensor.shape));
    }
    return extent.hasAnonymousName() ? kAnyDim : extent.dim();
  }

  Type typeOf(const TensorInfo& tensor) {
    Shape shape;
    shape.reserve(tensor.shape.size());
    for (const Scalar& extent : tensor.shape) shape.push_back(dimOf(extent, tensor));
    if (const auto message = shapePastLimit(shape)) failPastLimit(*message);
    return Type::tensor(std::move(shape), tensor.dtype);
  }

  [[noreturn]] void failPastLimit(std::string_view message) {
    outcome_.pastLimit = true;
    fail(Fault::InvalidArgument, onCall(), "{}", message);
  }

  std::string nameOf(int arg) const {
    return arg < op().args.size() ? strFormat("`{}`", op().args[arg].name)
                                  : strFormat("argument {}", arg + 1);
  }

  std::vector<Type> args_;
  std::span<const Expr> values_;
  ValueFollower* follower_;
  bool lenient_;
  bool lookedAtConstants_ = false;
  bool lookedAtValues_ = false;
  loop::ExtentFinder finder_;
  ExtentAssumptions assumed_;
  std::vector<Scalar> requirements_;
  /// The number of each `?`, by argument, field and axis.
  std::map<std::tuple<int, size_t, int>, int64_t> unknowns_;
  int64_t dataDependentCount_ = 0;
  RelationOutcome outcome_;
};

CallMemo<Type>& resultsByTypes() {
  thread_local CallMemo<Type> memo;
  return memo;
}

/// The followed values of the small arguments, which is all of a value that a relation can look at.
std::vector<const FollowedValue*> valuesOf(const RelationQuery& query) {
  std::vector<const FollowedValue*> values(query.args.size());
  for (size_t i = 0; query.follower && i < query.values.size(); ++i) {
    if (isSmallTensor(query.args[i])) values[i] = query.follower->follow(*query.values[i]);
  }
  return values;
}

}  // namespace

RelationOutcome runRelation(const RelationQuery& query) {
  thread_local CallMemo<RelationOutcome> outcomesByValues;
  thread_local PointerSet readersOfValues;
  if (query.follower && readersOfValues.contains(&query.op)) {
    const RelationOutcome* known =
        outcomesByValues.find({query.op, query.attrs, query.args, valuesOf(query)});
    if (known) return *known;
  }

  TypingContext context(query, false);
  RelationOutcome outcome = context.run();
  const auto isOpen = [](Type type) { return type.contains(TypeKind::Hole); };
  if (!outcome.result || std::any_of(query.args.begin(), query.args.end(), isOpen)) return outcome;
  if (context.lookedAtValues() && query.follower) {
    readersOfValues.insert(&query.op);
    outcomesByValues.keep({query.op, query.attrs, query.args, valuesOf(query)}, outcome);
  } else if (!context.lookedAtValues() && !context.lookedAtConstants()) {
    resultsByTypes().keep({query.op, query.attrs, query.args}, outcome.result);
  }
  return outcome;
}

Type rememberedResult(const RelationQuery& query) {
  const Type* known = resultsByTypes().find({query.op, query.attrs, query.args});
  return known ? *known : Type();
}

std::vector<Scalar> requirementsOf(const RelationQuery& query) {
  TypingContext context(query, false);
  context.run();
  return context.takeRequirements();
}

Type resultOf(const RelationQuery& query, bool lenient) {
  const Type result = TypingContext(query, lenient).run().result;
  return result ? hideAnonymousNames(result) : result;
}

}  // namespace baton
