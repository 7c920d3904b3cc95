#include "core/types/relation.h"

#include <algorithm>
#include <memory>

#include "core/support/pointer_map.h"
#include "core/types/limits.h"

namespace baton {
namespace {

class TypingContext final : public OpContext {
 public:
  /// A lenient run passes over requirements on extents that do not hold.
  TypingContext(const RelationQuery& query, bool lenient)
      : OpContext(query.op, query.attrs),
        args_(query.args.begin(), query.args.end()),
        values_(query.values),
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
  bool lookedAtConstants() const { return lookedAtConstants_; }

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
    return TensorInfo::of(args_[arg]);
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
      fields.push_back(TensorInfo::of(field));
    }
    return fields;
  }

  const Tensor* constant(int arg) override {
    lookedAtConstants_ = true;
    return arg < std::ssize(values_) ? constantValue(values_[arg]) : nullptr;
  }

  Scalar value(int arg, int64_t /*position*/) override { return Scalar::unknown(tensor(arg).dtype); }

  void result(TensorInfo tensor) override { outcome_.result = typeOf(tensor); }
  void resultType(Type type) override { outcome_.result = type; }
  void results(std::vector<TensorInfo> fields) override {
    std::vector<Type> types;
    types.reserve(fields.size());
    for (const TensorInfo& field : fields) types.push_back(typeOf(field));
    outcome_.result = Type::tuple(std::move(types));
  }

 private:
  void infer(int arg, const TensorInfo& type) override {
    args_[arg] = typeOf(type);
    outcome_.inferred.emplace_back(arg, args_[arg]);
  }

  void requireLater(const Scalar& condition, RelationError error) override {
    if (!condition.isConstant()) failPastLimit("working out the shape overflows 64 bits");
    // Relations index by what the other kinds of requirement guard, so those always stop them.
    if (!lenient_ || error.fault != Fault::ShapeMismatch) throw std::move(error);
  }

  Type typeOf(const TensorInfo& tensor) {
    Shape shape;
    shape.reserve(tensor.shape.size());
    for (const Scalar& extent : tensor.shape) {
      if (!extent.isConstant() && !extent.isUnknown())
        failPastLimit("an extent of the result overflows 64 bits");
      if (extent.isConstant() && extent.integer() < 0) {
        fail(Fault::ShapeMismatch, onCall().with(0), "the result would have shape {}, with a negative extent",
             shapeText(tensor.shape));
      }
      shape.push_back(extent.integer());
    }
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
  bool lenient_;
  bool lookedAtConstants_ = false;
  RelationOutcome outcome_;
};

/// Cheaper than `AttrValue::hash`, and good enough to spread the calls of one operator.
size_t roughHash(const AttrValue& value) {
  if (value.isNumber()) return value.integer();
  size_t hash = 0;
  for (const char letter : std::string_view(value.text()).substr(0, 8)) hash = 31 * hash + letter;
  for (const AttrValue& item : value.items()) hash = 31 * hash + roughHash(item);
  return hash;
}

struct Remembered {
  const OpDef* op;
  Attrs attrs;
  std::vector<Type> args;
  Type result;
};

/// Models repeat a few kinds of call, and an editor checks the same file again and again. Two calls that
/// land on one slot take turns, so the table never grows.
std::unique_ptr<Remembered>& slotFor(const RelationQuery& query) {
  constexpr size_t kSlots = 4096;
  thread_local std::vector<std::unique_ptr<Remembered>> slots(kSlots);
  size_t hash = std::hash<const void*>()(&query.op);
  for (const Type arg : query.args) hash = hashCombine(hash, arg.node()->hash);
  for (const Attr& attr : query.attrs) hash = hashCombine(hash, roughHash(attr.value));
  return slots[hashCombine(hash, 1) % kSlots];
}

Type withUnknownExtents(Type type) {
  if (type.isTensor()) return Type::tensor(Shape(type.rank(), kAnyDim), type.dtype());
  return type;
}

/// What two guesses agree on.
Type commonGround(Type a, Type b, Shape& disputed) {
  if (!a || !b) return a ? a : b;
  if (!a.isTensor() || !b.isTensor() || a.rank() != b.rank()) return a;
  Shape shape = a.shape();
  disputed.resize(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t other = b.shape()[axis];
    disputed[axis] |= shape[axis] >= 0 && other >= 0 && shape[axis] != other;
    shape[axis] = disputed[axis] ? kAnyDim : std::max(shape[axis], other);
  }
  return Type::tensor(std::move(shape), a.dtype());
}

Type resultWith(const RelationQuery& query, int arg, Type replacement) {
  if (arg < 0 || arg >= std::ssize(query.args)) return {};
  std::vector<Type> args(query.args.begin(), query.args.end());
  args[arg] = replacement;
  return TypingContext({query.op, query.attrs, args, {}}, false).run().result;
}

Type openWhereFieldsDiffer(Type guess, Type tuple) {
  if (!guess.isTensor()) return guess;
  Shape shape = guess.shape();
  for (const Type field : tuple.parts()) {
    const Shape& first = tuple.parts().front().shape();
    if (field.rank() != guess.rank() || field.rank() != std::ssize(first)) return withUnknownExtents(guess);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (field.shape()[axis] != first[axis]) shape[axis] = kAnyDim;
    }
  }
  return Type::tensor(std::move(shape), guess.dtype());
}

/// Asks what the result is with each party to the mismatch left open.
Type guessAfterShapeMismatch(const RelationQuery& query, const Blame& blame) {
  Type guess = TypingContext(query, true).run().result;
  Shape disputed;
  std::vector<int> parties = blame.related;
  parties.push_back(blame.arg);
  for (const int arg : parties) {
    if (arg < 0 || arg >= std::ssize(query.args)) continue;
    guess = commonGround(guess, resultWith(query, arg, withUnknownExtents(query.args[arg])), disputed);
    if (query.args[arg].isTuple()) guess = openWhereFieldsDiffer(guess, query.args[arg]);
  }
  return guess;
}

Type guessAfterDtypeMismatch(const RelationQuery& query, const Blame& blame) {
  if (blame.arg < 0 || blame.related.empty()) return {};
  int wrong = blame.arg, right = blame.related.front();
  if (std::max(wrong, right) >= std::ssize(query.args)) return {};
  if (!query.args[wrong].isTensor() || !query.args[right].isTensor()) return {};
  // A scalar is more likely to be the mistake than a tensor.
  if (query.args[right].rank() == 0 && query.args[wrong].rank() > 0) std::swap(wrong, right);
  return resultWith(query, wrong, Type::tensor(query.args[wrong].shape(), query.args[right].dtype()));
}

/// Only an operator that keeps its argument's type is safe to guess without one of its attributes.
Type guessWithoutAttribute(const RelationQuery& query, std::string_view name) {
  const AttrSpec* spec = query.op.findAttr(name);
  if (!spec || !spec->fallback || query.args.empty() || query.op.view ||
      query.op.fusion == Fusion::Injective || query.op.fusion == Fusion::Contraction)
    return {};
  const Attrs attrs = query.attrs.without(name);
  const Type result = TypingContext({query.op, attrs, query.args, query.values}, true).run().result;
  return result == query.args.front() ? result : Type();
}

}  // namespace

RelationOutcome runRelation(const RelationQuery& query) {
  TypingContext context(query, false);
  RelationOutcome outcome = context.run();
  const auto isOpen = [](Type type) { return type.contains(TypeKind::Hole); };
  if (outcome.result && !context.lookedAtConstants() &&
      std::none_of(query.args.begin(), query.args.end(), isOpen)) {
    slotFor(query) = std::make_unique<Remembered>(
        Remembered{&query.op, query.attrs, {query.args.begin(), query.args.end()}, outcome.result});
  }
  return outcome;
}

Type rememberedResult(const RelationQuery& query) {
  const Remembered* entry = slotFor(query).get();
  const bool same =
      entry && entry->op == &query.op &&
      std::equal(query.args.begin(), query.args.end(), entry->args.begin(), entry->args.end()) &&
      entry->attrs == query.attrs;
  return same ? entry->result : Type();
}

Type guessResult(const RelationQuery& query, const RelationError& error) {
  Type guess;
  if (error.fault == Fault::ShapeMismatch) guess = guessAfterShapeMismatch(query, error.blame);
  if (error.fault == Fault::DtypeMismatch) guess = guessAfterDtypeMismatch(query, error.blame);
  if (!guess && error.blame.arg > 0) guess = resultWith(query, error.blame.arg, Type::hole(0));
  if (!guess && !error.blame.attr.empty()) guess = guessWithoutAttribute(query, error.blame.attr);
  return guess && !guess.contains(TypeKind::Hole) ? guess : Type();
}

}  // namespace baton
