#include "core/passes/given_sizes.h"

#include <algorithm>
#include <charconv>

#include "core/ir/extent_proofs.h"
#include "core/ir/extent_text.h"
#include "core/ir/type_extents.h"
#include "core/passes/rewrite/bindings.h"
#include "core/passes/rewrite/specialize.h"
#include "core/support/characters.h"
#include "core/types/infer.h"

namespace baton {
namespace {

const Var* findParameter(const Function& function, const std::string& name) {
  for (const Expr& param : function.params()) {
    if (param->as<Var>().name == name) return &param->as<Var>();
  }
  return nullptr;
}

/// The type with the given extents in place of its own.
Type givenType(const Var& param, Shape shape) {
  const Type declared = param.type();
  if (!declared.isTensor() || declared.rank() != std::ssize(shape))
    throw Error("--shape: `%{}` has type `{}`, which cannot have shape {}", param.name, declared,
                shapeText(shape));
  for (int axis = 0; axis < declared.rank(); ++axis) {
    if (shape[axis] == kAnyDim) shape[axis] = declared.shape()[axis];
  }
  return Type::tensor(std::move(shape), declared.dtype());
}

}  // namespace

void addGivenSize(GivenSizes& sizes, std::string_view written, SizeNames names) {
  const size_t equals = written.rfind('=');
  const auto malformed = [&] {
    return Error("`{}` is no shape; write one as `input=1,3,?,224` or `batch=8`", written);
  };
  if (equals == std::string_view::npos || equals == 0) throw malformed();
  Shape& shape = sizes[std::string(written.substr(0, equals))] = {};
  for (std::string_view rest = written.substr(equals + 1); !rest.empty();) {
    const bool isName = isAsciiLetter(rest.front());
    const std::string_view word = rest.substr(0, rest.find_first_of(isName ? "," : ",x"));
    int64_t& extent = shape.emplace_back(kAnyDim);
    const char* end = word.data() + word.size();
    if (isName) {
      const std::optional<Extent> name = parseExtent(word);
      if (!name || !name->isName()) throw malformed();
      if (names == SizeNames::Refused) {
        throw Error(
            "`{}` has the name `{}` for a size; write a number or `?`, or name the size with `baton export "
            "--shape`",
            written, word);
      }
      extent = name->dim();
    } else if (word != "?" && word != "-1" &&
               (std::from_chars(word.data(), end, extent).ptr != end || extent < 0)) {
      throw malformed();
    }
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
}

Module withGivenSizes(Module module, Symbol function, const GivenSizes& sizes) {
  if (sizes.empty()) return module;
  const Ref<Function> original = module.findFunction(function);
  ExtentSet names;
  for (const Expr& param : original->params()) addNames(param->type(), names);
  PointerMap<Type> givenTypes;
  std::vector<ExtentMatch> matches;
  for (const auto& [name, shape] : sizes) {
    // A cache and its length often share a name, and one number then means the length.
    const bool isExtent = names.contains(Extent::named(name));
    const Var* param = isExtent && shape.size() == 1 ? nullptr : findParameter(*original, name);
    if (param) {
      const Type given = givenTypes[param] = givenType(*param, shape);
      for (int axis = 0; axis < given.rank(); ++axis) {
        if (shape[axis] != kAnyDim) matches.push_back({extentAt(param->type(), axis), shape[axis]});
      }
    } else if (!isExtent) {
      throw Error("--shape: `@{}` has no parameter `%{}` and no extent `{}`", function, name, name);
    } else if (shape.size() != 1 || shape[0] == kAnyDim) {
      throw Error("--shape: the extent `{}` takes one number", name);
    } else {
      matches.push_back({Extent::named(name), shape[0]});
    }
  }

  ExtentBindings bindings;
  bindings.learn(matches);
  for (const auto& [pattern, size] : matches) {
    if (compare(bindings.valueOf(pattern), size) == Agreement::Different)
      throw Error("--shape: the extent `{}` cannot be both {} and {}", pattern, bindings.valueOf(pattern),
                  size);
  }
  const auto sized = [&](Type type) {
    return mapOpenExtents(type, [&](Extent extent) {
      if (bindings.knows(extent)) return bindings.valueOf(extent);
      return substitute(extent,
                        [&](Extent name) { return bindings.knows(name) ? bindings.valueOf(name) : name; });
    });
  };
  const Expr copy = redeclared(*original, [&](const Var& var) {
    return sized(givenTypes.contains(&var) ? givenTypes.get(&var) : var.type());
  });
  module.define(function,
                withResultType(copy->as<Function>(),
                               original->resultAnnotation ? sized(original->resultAnnotation) : Type()));
  return typed(module);
}

}  // namespace baton
