// What inference does about names and formulas, beyond running relations on them.
#include <algorithm>

#include "core/ir/extent_proofs.h"
#include "core/types/checker.h"
#include "core/types/extent_instance.h"

namespace baton {
namespace {

/// The declared type with the value's extents wherever it has `?` or a fresh name, which say nothing.
Type refinedBy(Type declared, Type value) {
  if (declared.isStatic() || declared.kind() != value.kind() || declared.rank() != value.rank() ||
      declared.parts().size() != value.parts().size()) {
    return declared;
  }
  if (declared.isTuple()) {
    std::vector<Type> fields = declared.parts();
    for (size_t i = 0; i < fields.size(); ++i) fields[i] = refinedBy(fields[i], value.parts()[i]);
    return declared.withParts(std::move(fields));
  }
  if (!declared.isTensor()) return declared;
  Shape shape = declared.shape();
  for (int axis = 0; axis < declared.rank(); ++axis) {
    // A constant stays out, since a reference or a list that it reaches would then refuse other sizes.
    if (shape[axis] == kAnyDim || extentAt(declared, axis).hasFreshName())
      shape[axis] = std::min(value.shape()[axis], kAnyDim);
  }
  return Type::tensor(std::move(shape), declared.dtype());
}

}  // namespace

std::optional<std::string> Checker::findContradiction(Type wanted, Type found) {
  if (wanted == found || (wanted.isStatic() && found.isStatic())) return std::nullopt;
  std::vector<ExtentMatch> matches;
  matchExtents(unifier_.resolve(wanted), unifier_.resolve(found), matches);
  for (const auto& [declared, actual] : matches) {
    if (assumed_.assumeEqual(declared, actual)) continue;
    if (compare(declared, actual) == Agreement::Different)
      return strFormat("`{}` and `{}` differ for every positive size", actual, declared);
    const bool isActualSettled = assumed_.settled(actual) != actual;
    const Extent torn = isActualSettled ? actual : declared, other = isActualSettled ? declared : actual;
    return strFormat("`{}` cannot be both `{}` and `{}`", torn, assumed_.settled(torn), other);
  }
  return std::nullopt;
}

Type Checker::withFreshNames(const ExprNode& node, Type type) {
  return names_.nameAnonymous(type, [&] { return commentedType(node); });
}

Type Checker::withNamedUnknowns(const ExprNode& node, Type type) {
  // These take their types from their operands, whose extents have names already.
  const bool isDerived = node.is<Let>() || node.is<Tuple>() || node.is<Projection>();
  return isDerived || type.contains(TypeKind::Hole) ? type : names_.nameUnknowns(type);
}

Type Checker::declaredTypeOf(const Var& var, Type value) {
  const Type declared = written(var.annotation, var);
  return options_.namesUnknowns ? refinedBy(declared, value) : declared;
}

Type Checker::seenFromOutside(const Function& function, Type type) {
  if (type.isStatic() || !options_.isWholeModule || !closures_.contains(&function)) return type;
  return withoutOwnNames(type, [&](Extent name) { return names_.isDeclared(name); });
}

}  // namespace baton
