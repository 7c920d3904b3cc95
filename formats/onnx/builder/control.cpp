#include "formats/onnx/builder/control.h"

#include "core/ir/make.h"
#include "core/types/infer.h"

namespace baton::onnx {
namespace {

/// A null condition always holds.
bool alwaysHolds(Value condition) {
  const Tensor* known = condition ? truthOf(condition).constant() : nullptr;
  return !condition || (known && known->integer(0) != 0);
}

Values joined(Values front, const Values& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Expr withType(const Expr& expr, Type type) {
  expr->setType(type);
  return expr;
}

/// Relay's branches may differ in an extent unless both give a number.
bool differInFixedExtent(Value a, Value b) {
  const auto mayJoin = [](const Scalar& x, const Scalar& y) { return !(x != y).is(1); };
  return !std::ranges::equal(a.shape(), b.shape(), mayJoin);
}

/// The tuple that the values are the fields of, if there is one, so that a call stays a tail call.
Expr packed(const Exprs& fields) {
  const Projection* first = fields.empty() ? nullptr : fields[0]->tryAs<Projection>();
  bool isWhole = first && first->tuple()->type().parts().size() == fields.size();
  std::vector<Type> types;
  for (const Expr& field : fields) {
    const auto* projection = field->tryAs<Projection>();
    isWhole =
        isWhole && projection && projection->tuple() == first->tuple() && projection->index == types.size();
    types.push_back(field->type());
  }
  return isWhole ? first->tuple() : withType(makeTuple(fields), Type::tuple(types));
}

/// A loop as a global function. One that collects nothing is a tail call. One that does runs each half of
/// its rounds and joins the results, so that n rounds copy O(n log n) elements and not O(n * n).
class LoopFunction {
 public:
  LoopFunction(ProgramBuilder& builder, const Loop& loop, FunctionRef<Round(Value, const Values&)> body)
      : builder_(builder), loop_(loop), start_(builder.stamp()), name_(builder.newGlobalName()) {
    for (const Value value : loop.state) results_.push_back(value.type());
    do {
      declareParams();
      round_ = body(first_, state_);
      if (round_.state.size() != state_.size())
        throw Refusal("the body gives another number of values than it takes");
    } while (opensStateExtents());
    mayStop_ = !alwaysHolds(loop.proceeds) || !alwaysHolds(round_.proceeds);
    for (size_t i = 0; i < state_.size(); ++i) round_.state[i] = inFormOf(results_[i], round_.state[i]);
    describeResults();
  }

  Values run() {
    // Each call passes the captured values on, so they must be known before the body is put together.
    if (mayStop_) round_.proceeds = truthOf(round_.proceeds);
    captured_ = builder_.captures(builder_.expr(builder_.tuple(roundResults())), params_, start_);
    const Exprs results = builder_.exprs(round_.collected.empty() ? stepThenRecur() : halve());
    builder_.define(name_, params_, captured_, packed(results), Type::tuple(results_));

    const Value count = builder_.scalar(loop_.count), any = less(0, count);
    Values start = loop_.state;
    for (size_t i = 0; i < start.size(); ++i) start[i] = inFormOf(results_[i], start[i]);
    Values outputs = branch(
        alwaysHolds(loop_.proceeds) ? any : both(any, truthOf(loop_.proceeds)),
        [&] { return invoke(builder_.scalar(0), count, start); }, [&] { return noRounds(start); });
    if (mayStop_) outputs.erase(outputs.begin() + state_.size());
    // Inference cannot count the rounds.
    const Extent length = extentOf(max(loop_.count, 0));
    for (size_t i = state_.size();
         i < outputs.size() && !mayStop_ && !loop_.concatenates && !length.isUnknown(); ++i)
      outputs[i] = builder_.declared(outputs[i], withEntry(outputs[i].shape(), 0, loop::scalarOf(length)));
    return outputs;
  }

 private:
  Value param(const char* name, Type type) {
    const Value value = builder_.adopt(params_.emplace_back(variable(name, withFreshNames(type))));
    value.data().isSequence = value.isTuple();
    return value;
  }

  void declareParams() {
    params_.clear();
    state_.clear();
    first_ = param("round", Type::scalar(kInt64));
    count_ = param("count", Type::scalar(kInt64));
    for (const Type type : results_) state_.push_back(param("state", type));
  }

  bool opensStateExtents() {
    const std::vector<Type> before = results_;
    for (size_t i = 0; i < state_.size(); ++i)
      results_[i] = commonType(results_[i], round_.state[i].type(), "a value changes between");
    return results_ != before;
  }

  void describeResults() {
    if (mayStop_) results_.push_back(Type::scalar(kBool));
    for (Value& value : round_.collected) {
      if (!loop_.concatenates) value = expandDims(value, 0);
      Index shape{Scalar::unknown()};
      for (const Scalar& extent : entriesFrom(value.shape(), 1))
        shape.push_back(builder_.predates(extentOf(extent), start_) ? extent : Scalar::unknown());
      results_.push_back(typeOf({shape, value.dtype()}));
    }
  }

  Values proceedsOf(Value condition) const { return mayStop_ ? Values{truthOf(condition)} : Values(); }

  Values roundResults() const {
    return joined(joined(round_.state, proceedsOf(round_.proceeds)), round_.collected);
  }

  Values invoke(Value first, Value count, const Values& state) {
    Exprs args = builder_.exprs(joined({first, count}, state));
    args.insert(args.end(), captured_.begin(), captured_.end());
    const Type type = withFreshNames(Type::tuple(results_));
    return builder_.adopt(withType(makeApply(makeGlobal(name_), args), type)).fields();
  }

  Values stepThenRecur() {
    const Value more = less(1, count_);
    return branch(
        mayStop_ ? both(more, truthOf(round_.proceeds)) : more,
        [&] { return invoke(first_ + 1, count_ - 1, round_.state); }, [&] { return roundResults(); });
  }

  Values halve() {
    const auto halves = [&] {
      const Value half = count_ / 2;
      const Values early = invoke(first_, half, state_);
      const auto rest = [&] {
        Values late = invoke(first_ + half, count_ - half, {early.begin(), early.begin() + state_.size()});
        for (size_t i = late.size() - round_.collected.size(); i < late.size(); ++i)
          late[i] = concatenate({early[i], late[i]}, 0);
        return late;
      };
      return mayStop_ ? branch(early[state_.size()], rest, [&] { return early; }) : rest();
    };
    return branch(equal(count_, 1), [&] { return roundResults(); }, halves);
  }

  Values noRounds(const Values& state) {
    Values results = joined(state, proceedsOf(builder_.scalar(false)));
    for (size_t i = results.size(); i < results_.size(); ++i) {
      TensorInfo info = TensorInfo::of(results_[i]);
      for (Scalar& extent : info.shape) extent = extent.isUnknown() ? 0 : extent;
      results.push_back(zeros(builder_, info.shape, info.dtype));
    }
    return results;
  }

  ProgramBuilder& builder_;
  const Loop& loop_;
  size_t start_;
  Symbol name_;
  /// The function's result: the state, whether to go on if the loop may stop, and what is collected.
  std::vector<Type> results_;
  Exprs params_;
  Exprs captured_;
  Value first_;
  Value count_;
  Values state_;
  Round round_;
  /// Whether a condition can end the loop before its count does.
  bool mayStop_ = false;
};

}  // namespace

Values branch(Value condition, FunctionRef<Values()> onTrue, FunctionRef<Values()> onFalse) {
  const Value truth = truthOf(condition);
  if (truth.constant()) return truth.constant()->integer(0) != 0 ? onTrue() : onFalse();
  ProgramBuilder& builder = condition.builder();
  const Values a = onTrue(), b = onFalse();
  if (a.size() != b.size()) throw Refusal("the branches give {} and {} values", a.size(), b.size());
  std::vector<Type> results;
  Exprs ifTrue, ifFalse;
  for (size_t i = 0; i < a.size(); ++i) {
    const Type type = results.emplace_back(commonType(a[i].type(), b[i].type(), "the branches give"));
    ifTrue.push_back(builder.expr(inFormOf(type, a[i])));
    ifFalse.push_back(builder.expr(type.isTensor() && differInFixedExtent(a[i], b[i])
                                       ? builder.declared(b[i], type)
                                       : inFormOf(type, b[i])));
  }
  const Expr choice = makeIf(builder.expr(truth), packed(ifTrue), packed(ifFalse));
  return builder.adopt(withType(choice, withFreshNames(Type::tuple(results)))).fields();
}

Value sliceFor(Value round, Value x, int64_t axis) {
  return x.dim(axis).is(0) ? zeros(x.builder(), withoutEntry(x.shape(), x.axis(axis)), x.dtype())
                           : take(x, round, axis);
}

Values repeatRounds(ProgramBuilder& builder, const Loop& loop,
                    FunctionRef<Round(Value, const Values&)> body) {
  const int64_t count = simplified(loop.count).known().value_or(0);
  if (loop.proceeds || count < 1 || count > loop.unrollLimit) return LoopFunction(builder, loop, body).run();
  Values results = loop.state;
  std::vector<Values> columns;
  for (int64_t i = 0; i < count; ++i) {
    const Round round = body(builder.scalar(i), results);
    results = round.state;
    columns.resize(round.collected.size());
    for (size_t j = 0; j < columns.size(); ++j) columns[j].push_back(round.collected[j]);
  }
  for (const Values& column : columns) results.push_back(stack(column, 0));
  return results;
}

}  // namespace baton::onnx
