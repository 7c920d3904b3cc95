#include "compiler/driver/bind_state.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "compiler/lower/state.h"
#include "compiler/runtime/program.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/passes/rewrite/calls.h"
#include "core/types/infer.h"
#include "formats/onnx/verbatim/expand_calls.h"
#include "project/bind_weights.h"
#include "project/results.h"

namespace baton {
namespace {

bool matchesWildcards(std::string_view pattern, std::string_view text) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  // The first place of each piece between two stars leaves the most for the others.
  for (size_t next; (next = pattern.find('*')) != std::string_view::npos; pattern.remove_prefix(next + 1)) {
    const size_t found = text.find(pattern.substr(0, next));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + next);
  }
  return text.ends_with(pattern);
}

/// For the position of each parameter that is state, that of its result.
using Pairs = std::map<size_t, size_t>;

/// Pairs `past.0.key` with `present.0.key`, and so on, if the names of the results differ from those of the
/// parameters only in how they start. Gives nothing unless just one set of results does.
Pairs pairByName(const std::vector<Keys>& params, const std::set<size_t>& unpaired,
                 const std::map<std::string, size_t>& results) {
  if (unpaired.size() < 2) return {};
  const std::string& first = params[*unpaired.begin()][0];
  size_t shared = first.size();
  for (const size_t param : unpaired)
    shared = std::min<size_t>(shared, std::ranges::mismatch(first, params[param][0]).in1 - first.begin());
  Pairs found;
  for (const auto& [name, position] : results) {
    if (!name.ends_with(first.substr(shared))) continue;
    const std::string start = name.substr(0, name.size() - (first.size() - shared));
    Pairs pairs;
    for (const size_t param : unpaired) {
      const auto result = results.find(start + params[param][0].substr(shared));
      if (result == results.end()) break;
      pairs[param] = result->second;
    }
    if (pairs.size() < unpaired.size()) continue;
    if (!found.empty()) return {};
    found = std::move(pairs);
  }
  return found;
}

/// `resultNames` has an empty name for each result that the model did not name.
Pairs pairUp(const std::vector<Keys>& params, std::span<const std::string> resultNames,
             std::span<const std::string> requests) {
  const size_t resultCount = resultNames.size();
  Pairs pairs;
  std::set<size_t> unpaired, results;
  for (const std::string& request : requests) {
    const size_t sign = std::min(request.rfind('='), request.size());
    const std::string_view pattern =
        std::string_view(request).substr(0, sign).substr(request.starts_with('%'));
    size_t result = 0, matches = 0;
    const char* const end = request.data() + request.size();
    const bool isPlaced = sign < request.size();
    if (isPlaced &&
        (sign + 1 == request.size() || std::from_chars(&request[sign + 1], end, result).ptr != end))
      throw Error("the state `{}` must have a result's position after its `=`", request);
    for (size_t i = 0; i < params.size(); ++i) {
      if (std::ranges::none_of(params[i],
                               [&](const std::string& key) { return matchesWildcards(pattern, key); }))
        continue;
      ++matches;
      if (!isPlaced) {
        unpaired.insert(i);
      } else if (result >= resultCount || !results.insert(result).second ||
                 !pairs.emplace(i, result++).second) {
        throw Error("the state `{}` needs a result of its own, and the function has {}", params[i][0],
                    resultCount);
      }
    }
    if (matches == 0) throw Error("the state `{}` names no input of the function", pattern);
  }
  std::erase_if(unpaired, [&](size_t param) { return pairs.contains(param); });
  std::map<std::string, size_t> named;
  for (size_t i = 0; i < resultCount; ++i) {
    if (!results.contains(i) && !resultNames[i].empty()) named[resultNames[i]] = i;
  }
  pairs.merge(pairByName(params, unpaired, named));
  size_t result = resultCount;
  for (auto param = unpaired.rbegin(); param != unpaired.rend(); ++param) {
    if (pairs.contains(*param)) continue;
    while (result > 0 && results.contains(result - 1)) --result;
    if (result == 0) throw Error("the function has no result left for the state `{}`", params[*param][0]);
    pairs[*param] = --result;
  }
  return pairs;
}

/// The parameter's type, with each extent that only the result fixes. A first call could not tell those.
Type stateType(const std::string& name, Type before, Type after) {
  bool fits = before.isTensor() && after.isTensor() && before.dtype() == after.dtype() &&
              before.rank() == after.rank();
  Shape shape = fits ? before.shape() : Shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t fresh = after.shape()[axis];
    if (shape[axis] < 0 && fresh >= 0) shape[axis] = fresh;
    fits &= fresh < 0 || fresh == shape[axis];
  }
  if (!fits) throw Error("the state `{}` has type `{}`, but its result has type `{}`", name, before, after);
  if (before.rank() > kBatonMostStateRank)
    throw Error("the state `{}` has rank {}, but the most is {}", name, before.rank(),
                int{kBatonMostStateRank});
  return Type::tensor(std::move(shape), before.dtype());
}

/// The open axis on which the result differs. A batch may come back under another name, so of several the
/// last is the likeliest. Gives 0 if there is none, or if only extents of 1 come before it.
int64_t growingAxis(const Shape& before, const Shape& after) {
  for (auto axis = std::ssize(before); axis-- > 0;) {
    if (before[axis] >= 0 || (before[axis] == after[axis] && before[axis] != kAnyDim)) continue;
    return std::count(before.begin(), before.begin() + axis, 1) < axis ? axis : 0;
  }
  return 0;
}

std::vector<std::string> modelsResultNames(const Function& function, size_t resultCount) {
  std::vector<std::string> names;
  if (namesItsResults(function)) names = resultNamesOf(function);
  if (names.size() != resultCount) names.assign(resultCount, "");
  return names;
}

/// The function's attributes, with the names of its results in the order that has the states last.
Attrs withStatesNamedLast(const Function& function, std::span<const std::string> names, const Pairs& pairs) {
  if (!namesItsResults(function)) return function.attrs;
  std::set<size_t> states;
  for (const auto& [position, field] : pairs) states.insert(field);
  std::vector<AttrValue> ordered;
  for (size_t field = 0; field < names.size(); ++field) {
    if (!states.contains(field)) ordered.emplace_back(names[field]);
  }
  for (const auto& [position, field] : pairs) ordered.emplace_back(names[field]);
  return function.attrs.with(kResultNames, AttrValue::list(std::move(ordered)));
}

}  // namespace

Module bindState(Module module, Symbol name, std::span<const std::string> requests) {
  if (requests.empty() || !module.findFunction(name)) return module;
  const std::vector<Keys> keys = parameterKeys(module, *module.find(name));
  // Only Relay's operators tell exactly which axis of a result grows.
  module = onnx::expandOnnx(module);
  separateFromCallers(module, name);
  const Function& function = *module.findFunction(name);
  const Type result = function.type().result();
  if (function.attrs.find(kStateAxes)) throw Error("`@{}` has its state already", name);
  if (result.contains(TypeKind::Data))
    throw Error("`@{}` returns a data type, and so cannot have state", name);
  const std::span<const Type> types = result.isTuple() ? result.parts() : std::span(&result, 1);
  const std::vector<std::string> resultNames = modelsResultNames(function, types.size());
  const Pairs pairs = pairUp(keys, resultNames, requests);

  const Expr given = makeVar("results", {}, function.range());
  Exprs params(function.params().begin(), function.params().end()), fields;
  for (size_t i = 0; i < types.size(); ++i)
    fields.push_back(result.isTuple() ? makeProjection(given, static_cast<int64_t>(i), function.range())
                                      : given);
  Shape axes;
  PointerMap<Expr> replacements;
  for (const auto& [position, field] : pairs) {
    const Expr param = std::exchange(params[position], {});
    const Type type = stateType(keys[position][0], param->type(), types[field]);
    axes.push_back(growingAxis(type.shape(), types[field].shape()));
    const Shape order = storedOrder(type.rank(), axes.back());
    params.push_back(makeVar(keys[position][0], Type::tensor(permuted(type.shape(), order), type.dtype()),
                             param->range()));
    replacements[param.get()] = makeTranspose(params.back(), inversePermutation(order));
    fields.push_back(makeTranspose(std::exchange(fields[field], {}), order));
  }
  for (Exprs* list : {&params, &fields}) std::erase_if(*list, [](const Expr& moved) { return !moved; });
  const Expr body = makeLet(given, substitute(function.body(), replacements),
                            makeTuple(fields, function.range()), function.range());
  const Attrs attrs = withStatesNamedLast(function, resultNames, pairs).with(kStateAxes, axes);
  module.define(name, makeFunction(params, body, {}, function.typeParams, attrs, function.range()));
  return typed(module);
}

}  // namespace baton
