#include "core/types/relation.h"

#include <algorithm>
#include <memory>

#include "core/support/pointer_map.h"
#include "core/types/limits.h"

namespace baton {
namespace {

class TypingContext final : public OpContext {
 public:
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

Type resultOf(const RelationQuery& query, bool lenient) { return TypingContext(query, lenient).run().result; }

}  // namespace baton
