#include "formats/export/resize.h"

#include <algorithm>

#include "core/ir/type_extents.h"
#include "core/support/characters.h"
#include "formats/export/resizer.h"

namespace baton {
namespace {

/// A fixed extent of a parameter that is to change.
struct Change {
  size_t parameter;
  int axis;
  int64_t old;
  Extent now;
};

std::vector<Type> parameterTypes(const Module& module) {
  const std::span<const Type> types = module.find("main")->type().params();
  return {types.begin(), types.end()};
}

void setExtent(Type& type, int axis, Extent extent) {
  Shape shape = type.shape();
  shape[axis] = extent.dim();
  type = Type::tensor(std::move(shape), type.dtype());
}

/// The first axis, but the second of `(length, 1, features)`. A longer vector is one sample, such as a sound.
int batchAxisOf(Type type) {
  const Shape& shape = type.shape();
  if (shape.size() == 3 && shape[0] != 1 && shape[1] == 1) return 1;
  return shape.size() == 1 && shape[0] != 1 ? -1 : 0;
}

class Request {
 public:
  Request(const Function& main, const GivenSizes& sizes) : main_(main), rest_(sizes) {
    for (const Expr& param : main.params()) addNames(param->type(), names_);
    for (size_t i = 0; i < main.params().size(); ++i) {
      const auto given = rest_.find(main.param(i).name);
      const Type type = main.param(i).type();
      if (given == rest_.end() || !type.isTensor() || type.rank() != std::ssize(given->second)) continue;
      for (int axis = 0; axis < type.rank(); ++axis) take(i, axis, given->second[axis]);
    }
    for (Change& change : changes_) {
      if (change.now.isUnknown()) change.now = nameFor(change);
    }
  }

  /// The numbers for open extents, and whatever does not fit the parameters.
  const GivenSizes& rest() const { return rest_; }
  const std::vector<Change>& renamings() const { return renamings_; }
  const std::vector<Change>& changes() const { return changes_; }

  /// Whether the axis holds samples: it is an input's batch axis, or changes just as another input's does.
  bool isBatch(const Change& change) const {
    return std::ranges::any_of(changes_, [&](const Change& other) {
      const bool hasOwn = std::ranges::any_of(changes_, [&](const Change& own) {
        return own.parameter == change.parameter && isOnBatchAxis(own);
      });
      return isOnBatchAxis(other) &&
             (&other == &change || (!hasOwn && other.old == change.old && other.now == change.now));
    });
  }

  Extent unusedName(std::string stem) {
    std::ranges::replace_if(stem, [](char c) { return !isAsciiLetter(c) && !isDigit(c); }, '_');
    if (!isAsciiLetter(stem.front())) stem.insert(0, "size");
    Extent name = Extent::named(stem);
    for (int number = 2; !names_.insert(name).second; ++number)
      name = Extent::named(strFormat("{}_{}", stem, number));
    return name;
  }

 private:
  bool isOnBatchAxis(const Change& change) const {
    return change.axis == batchAxisOf(main_.param(change.parameter).type());
  }

  /// Leaves `?` in the place of each extent that `withGivenSizes` is not to fix.
  void take(size_t parameter, int axis, int64_t& given) {
    const int64_t old = main_.param(parameter).type().shape()[axis];
    if (old < 0 && given >= kAnyDim) return;
    const Extent now = Extent::ofDim(std::exchange(given, kAnyDim));
    if (now == Extent::ofDim(old)) return;
    if (now == Extent(0) || old == 0)
      throw Error("--shape: an extent of `%{}` cannot change to or from 0", main_.param(parameter).name);
    if (now.isName()) names_.insert(now);
    (old < 0 ? renamings_ : changes_).push_back({parameter, axis, old, now});
  }

  /// Inputs that had one size on one axis, as tokens and their mask have, go on sharing it.
  Extent nameFor(const Change& change) {
    const bool isSamples = isBatch(change);
    const auto [entry, isNew] = opened_.try_emplace({change.old, isSamples ? -1 : change.axis});
    if (isNew)
      entry->second = unusedName(
          isSamples ? "batch" : strFormat("{}_{}", main_.param(change.parameter).name, change.axis));
    return entry->second;
  }

  const Function& main_;
  GivenSizes rest_;
  ExtentSet names_;
  std::vector<Change> changes_;
  std::vector<Change> renamings_;
  std::map<std::pair<int64_t, int>, Extent> opened_;
};

Module withChanges(const Module& module, const std::vector<Change>& changes, const NamedTensors& weights,
                   std::optional<Batch> batch = std::nullopt) {
  if (changes.empty()) return module;
  std::vector<Type> types = parameterTypes(module);
  for (const Change& change : changes)
    setExtent(types[change.parameter], change.axis, batch ? batch->name : change.now);
  return withParameterTypes(module, types, weights, batch);
}

/// Inference leaves it to the run to compare an open extent with a fixed one. A program that still holds an
/// old size somewhere would so be open in name only, which trying it at another size shows.
void requireOpen(const Module& module, std::vector<Change> changes, const NamedTensors& weights) {
  std::erase_if(changes, [](const Change& change) { return change.now.isConstant(); });
  const auto tryAt = [&](FunctionRef<int64_t(int64_t)> size) {
    for (Change& change : changes) change.now = size(change.old);
    withChanges(module, changes, weights);
  };
  try {
    tryAt([](int64_t old) { return 2 * old; });
  } catch (const ProgramError& whenLarger) {
    // A table of positions may end at the old size. An extent of 1 would stretch to anything.
    if (std::ranges::any_of(changes, [](const Change& change) { return change.old < 4; })) throw;
    try {
      tryAt([](int64_t old) { return old / 2; });
    } catch (const ProgramError&) {
      throw ProgramError(whenLarger);
    }
  }
}

}  // namespace

Module resizeInputs(Module module, const GivenSizes& sizes, const NamedTensors& weights) {
  if (sizes.empty()) return module;
  const Ref<Function> main = module.findFunction("main");
  Request request(*main, sizes);
  for (const Change& change : request.changes()) {
    const std::string& name = main->param(change.parameter).name;
    if (weights.contains(name)) throw Error("--shape: `%{}` is a weight, whose shape cannot change", name);
  }
  GivenSizes numbers = request.rest();
  std::erase_if(numbers, [&](const auto& entry) {
    const auto param =
        std::ranges::find(main->params(), entry.first, [](const Expr& var) { return var->as<Var>().name; });
    return param != main->params().end() && (*param)->type().isTensor() &&
           entry.second == Shape((*param)->type().rank(), kAnyDim);
  });
  module = withChanges(withGivenSizes(std::move(module), "main", numbers), request.renamings(), weights);

  std::vector<Change> others, samples;
  for (const Change& change : request.changes())
    (request.isBatch(change) ? samples : others).push_back(change);
  module = withChanges(module, others, weights);
  requireOpen(module, others, weights);

  while (!samples.empty()) {
    const Change first = samples.front();
    const auto isAlike = [&](const Change& change) {
      return change.old == first.old && change.now == first.now;
    };
    std::vector<Change> group;
    std::ranges::copy_if(samples, std::back_inserter(group), isAlike);
    std::erase_if(samples, isAlike);
    // A name shows where the samples are, which a number would not. It is given its number afterwards.
    module = withChanges(module, group, weights,
                         Batch{first.now.isName() ? first.now : request.unusedName("batch"), first.old});
    if (!first.now.isName()) module = withChanges(module, group, weights);
  }
  return module;
}

}  // namespace baton
