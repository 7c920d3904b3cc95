#include "core/types/kinds.h"

#include <algorithm>

#include "core/types/limits.h"

namespace baton {
namespace {

std::optional<KindError> checkDataType(Type type, const Module& module) {
  const DataTypeDef* definition = module.findDataType(type.name());
  if (!definition) return KindError{"unknown-type", strFormat("there is no type `{}`", type.name())};
  if (definition->typeParams.size() == type.parts().size()) return std::nullopt;
  return KindError{"type-argument-count",
                   strFormat("`{}` takes {}, but is given {}", type.name(),
                             counted(definition->typeParams.size(), "type argument"), type.parts().size())};
}

std::optional<Symbol> unboundVariable(Type type, std::vector<Symbol>& scope) {
  if (!type.contains(TypeKind::Variable)) return std::nullopt;
  if (type.is(TypeKind::Variable) && std::find(scope.begin(), scope.end(), type.name()) == scope.end())
    return type.name();
  scope.insert(scope.end(), type.typeParams().begin(), type.typeParams().end());
  for (const Type part : type.parts()) {
    if (const auto found = unboundVariable(part, scope)) return found;
  }
  scope.resize(scope.size() - type.typeParams().size());
  return std::nullopt;
}

}  // namespace

std::optional<KindError> checkWrittenType(Type type, const Module& module) {
  if (isTooLarge(type)) return KindError{"limit-exceeded", tooLargeMessage()};
  if (type.isTensor()) {
    if (auto message = shapePastLimit(type.shape())) return KindError{"limit-exceeded", std::move(*message)};
  }
  if (type.is(TypeKind::Data)) {
    if (auto error = checkDataType(type, module)) return error;
  }
  for (const Type part : type.parts()) {
    if (auto error = checkWrittenType(part, module)) return error;
  }
  return std::nullopt;
}

std::optional<KindError> checkKind(Type type, const Module& module, std::span<const Symbol> scope) {
  if (auto error = checkWrittenType(type, module)) return error;
  std::vector<Symbol> visible(scope.begin(), scope.end());
  if (const auto name = unboundVariable(type, visible))
    return KindError{"unknown-type", strFormat("the type variable `{}` is not declared", *name)};
  return std::nullopt;
}

}  // namespace baton
