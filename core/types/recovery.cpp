#include "core/types/recovery.h"

#include <algorithm>
#include <set>
#include <utility>

namespace baton {
namespace {

/// What several guesses agree on.
class Consensus {
 public:
  Type type() const { return type_; }

  void add(Type guess) { type_ = !type_ ? guess : !guess ? type_ : merge(type_, guess, 0); }

 private:
  Type merge(Type a, Type b, size_t field) {
    if (a.isTuple() && b.isTuple() && a.parts().size() == b.parts().size()) {
      std::vector<Type> fields = a.parts();
      for (size_t i = 0; i < fields.size(); ++i) fields[i] = merge(fields[i], b.parts()[i], i);
      return Type::tuple(std::move(fields));
    }
    if (!a.isTensor() || !b.isTensor() || a.rank() != b.rank()) return a;
    Shape shape = a.shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t other = b.shape()[axis];
      if (shape[axis] != kAnyDim && other != kAnyDim && shape[axis] != other) disputed_.emplace(field, axis);
      shape[axis] = disputed_.contains({field, axis}) ? kAnyDim : other == kAnyDim ? shape[axis] : other;
    }
    return Type::tensor(std::move(shape), a.dtype());
  }

  Type type_;
  std::set<std::pair<size_t, size_t>> disputed_;
};

/// The arguments that a mistake involves, the blamed one first.
std::vector<int> partiesTo(const RelationQuery& query, const Blame& blame) {
  std::vector<int> parties{blame.arg};
  parties.insert(parties.end(), blame.related.begin(), blame.related.end());
  std::erase_if(parties, [&](int arg) { return arg < 0 || arg >= std::ssize(query.args); });
  return parties;
}

Type resultWith(const RelationQuery& query, int arg, Type replacement) {
  std::vector<Type> args(query.args.begin(), query.args.end());
  args.at(arg) = replacement;
  return resultOf({query.op, query.attrs, args, {}});
}

Type resultWithout(const RelationQuery& query, std::string_view attr, bool lenient) {
  return resultOf({query.op, query.attrs.without(attr), query.args, query.values}, lenient);
}

Type withUnknownExtents(Type tensor) { return Type::tensor(Shape(tensor.rank(), kAnyDim), tensor.dtype()); }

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

/// Tries giving one extent of the argument each value that `other` has.
void addMendsOfOneExtent(Consensus& consensus, const RelationQuery& query, int arg, Type other) {
  constexpr int kMostAxes = 6;
  const Type type = query.args[arg];
  if (type.rank() > kMostAxes || other.rank() > kMostAxes) return;
  for (int axis = 0; axis < type.rank(); ++axis) {
    for (const int64_t extent : std::set(other.shape().begin(), other.shape().end())) {
      Shape shape = type.shape();
      if (std::exchange(shape[axis], extent) != extent)
        consensus.add(resultWith(query, arg, Type::tensor(std::move(shape), type.dtype())));
    }
  }
}

Type guessAfterShapeMismatch(const RelationQuery& query, const Blame& blame) {
  Consensus consensus;
  consensus.add(resultOf(query, true));
  // Nothing says which extent of a reshape is the wrong one.
  if (query.op.view && consensus.type().isTensor()) return withUnknownExtents(consensus.type());
  // An attribute that defaults to `None`, such as `channels`, only repeats what an argument says.
  for (const Attr& attr : query.attrs) {
    const std::optional<AttrValue>& fallback = query.op.findAttr(attr.name.str())->fallback;
    if (fallback && fallback->isNone()) consensus.add(resultWithout(query, attr.name.str(), false));
  }
  const std::vector<int> parties = partiesTo(query, blame);
  for (const int arg : parties) {
    if (query.args[arg].isTuple()) return openWhereFieldsDiffer(consensus.type(), query.args[arg]);
    if (!query.args[arg].isTensor()) continue;
    consensus.add(resultWith(query, arg, withUnknownExtents(query.args[arg])));
    for (const int other : parties) {
      if (other != arg) addMendsOfOneExtent(consensus, query, arg, query.args[other]);
    }
  }
  return consensus.type();
}

Type guessAfterDtypeMismatch(const RelationQuery& query, const Blame& blame) {
  const std::vector<int> parties = partiesTo(query, blame);
  if (parties.size() < 2 || !query.args[parties[0]].isTensor() || !query.args[parties[1]].isTensor())
    return {};
  int wrong = parties[0], right = parties[1];
  // A scalar or a bias is more likely to be the mistake than the data.
  if (query.args[right].rank() < query.args[wrong].rank()) std::swap(wrong, right);
  return resultWith(query, wrong, Type::tensor(query.args[wrong].shape(), query.args[right].dtype()));
}

/// Only an operator that keeps its argument's type is safe to guess without one of its attributes.
Type guessWithoutAttribute(const RelationQuery& query, std::string_view name) {
  const OpDef& op = query.op;
  const AttrSpec* spec = op.findAttr(name);
  if (!spec || !spec->fallback || query.args.empty() || op.view || op.fusion == Fusion::Injective ||
      op.fusion == Fusion::Contraction)
    return {};
  const Type result = resultWithout(query, name, true);
  return result == query.args.front() ? result : Type();
}

}  // namespace

Type guessResult(const RelationQuery& query, const RelationError& error) {
  const Blame& blame = error.blame;
  Type guess;
  if (error.fault == Fault::ShapeMismatch) guess = guessAfterShapeMismatch(query, blame);
  if (error.fault == Fault::DtypeMismatch) guess = guessAfterDtypeMismatch(query, blame);
  if (!guess && blame.arg > 0 && blame.arg < std::ssize(query.args))
    guess = resultWith(query, blame.arg, Type::hole(0));
  if (!guess && !blame.attr.empty()) guess = guessWithoutAttribute(query, blame.attr);
  return guess && !guess.contains(TypeKind::Hole) ? guess : Type();
}

bool isDtypeInDoubt(const RelationQuery& query, const RelationError& error) {
  const std::vector<int> parties = partiesTo(query, error.blame);
  return error.fault == Fault::DtypeMismatch &&
         std::all_of(parties.begin(), parties.end(), [&](int arg) { return query.args[arg].rank() > 0; });
}

}  // namespace baton
