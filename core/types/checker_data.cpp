// Inference for tuples, branches, references, data types and matches.
#include <algorithm>

#include "core/types/checker.h"
#include "core/types/kinds.h"
#include "core/types/match_coverage.h"

namespace baton {

Type Checker::inferTuple(const Tuple& tuple) {
  std::vector<Type> fields;
  fields.reserve(tuple.fields().size());
  for (const Expr& field : tuple.fields()) fields.push_back(typeOf(field));
  return Type::tuple(std::move(fields));
}

Type Checker::inferProjection(const Projection& projection) {
  // Resolving all of a wide tuple for each of its fields would take quadratic time.
  const Type tuple = unifier_.follow(unresolvedTypeOf(*projection.tuple()));
  if (tuple.is(TypeKind::Hole)) return {};
  const int64_t count = std::ssize(tuple.parts());
  if (tuple.isTuple() && projection.index >= 0 && projection.index < count)
    return unifier_.resolve(tuple.parts()[projection.index]);
  if (tuple.is(TypeKind::Unknown)) return recover(projection);

  const std::string name = report_.nameOf(*projection.tuple(), "the value");
  Diagnostic& diagnostic = report_.error("invalid-projection", projection.range(),
                                         strFormat("{} is {}, which has no field {}", name,
                                                   quotedType(unifier_.resolve(tuple)), projection.index));
  diagnostic.help = !tuple.isTuple() ? "only a tuple has fields"
                    : count > 0      ? strFormat("use a field from 0 to {}", count - 1)
                                     : "";
  report_.addOrigin(diagnostic, *projection.tuple());
  return recover(projection);
}

Type Checker::inferIf(const If& branch) {
  if (Diagnostic* diagnostic = expect({&branch, 0}, Type::scalar(kBool), "the condition", "must be")) {
    const Type found = typeOf(branch.condition());
    if (found.isTensor())
      diagnostic->help = found.rank() > 0 ? "reduce it with `all` or `any`, or choose by element with `where`"
                                          : "compare it, as with `!=`";
  }
  const Type joined = joinBranch(typeOf(branch.thenBranch()), {&branch, 1}, {&branch, 2});
  return joined ? joined : recover(branch);
}

Type Checker::joinBranch(Type earlier, Mention first, Mention next) {
  if (const Type joined = unifier_.unify(earlier, typeOf(next.node()))) return unifier_.resolve(joined);
  joinedUnequalShapes_ = true;
  const bool isIf = next.parent->is<If>();
  if (Diagnostic* diagnostic = expect(next, earlier, isIf ? "the `else` branch" : "this arm",
                                      isIf ? "the first branch is" : "the arms before it are")) {
    diagnostic->labels.push_back(
        {report_.rangeOf(first.result()), "has type " + quotedType(typeOf(first.node()))});
  }
  return {};
}

Type Checker::contentOf(const ExprNode& access) {
  const Type reference = typeOf(access.children().front());
  if (reference.is(TypeKind::Reference)) return reference.content();
  if (reference.is(TypeKind::Unknown)) return Type::unknown();
  const Type content = unifier_.freshHole();
  const bool fits = !expect({&access, 0}, Type::reference(content), "the value", "must be a reference,");
  return fits ? content : Type::unknown();
}

Type Checker::inferRefWrite(const RefWrite& write) {
  const Type content = contentOf(write);
  unifier_.loosen(content, KeptExtents::Constants);
  const Type covering = unifier_.unify(content, typeOf(write.value()));
  joinedUnequalShapes_ |= !covering || unifier_.resolve(covering) != unifier_.resolve(content);
  expect({&write, 1}, content, "the value", "the reference holds");
  return Type::tuple({});
}

void Checker::checkDataTypes() {
  for (const DataTypeDef& dataType : module_.dataTypes()) {
    for (const ConstructorDef& constructor : dataType.constructors) {
      for (const Type field : constructor.fields) {
        if (auto error = checkWrittenType(field, module_))
          report_.error(error->code, constructor.range, std::move(error->message));
      }
    }
  }
  for (const GlobalDef& global : module_.globals()) {
    if (!global.function->is<ExternFunc>() || !global.function->type()) continue;
    if (auto error = checkWrittenType(global.function->type(), module_))
      report_.error(error->code, report_.headOf(*global.function), std::move(error->message));
  }
}

const ConstructorDef* Checker::findConstructor(const DataTypeDef* dataType, Symbol name) {
  if (!dataType) return nullptr;
  auto& byName = constructors_[dataType];
  if (byName.empty()) {
    for (const ConstructorDef& constructor : dataType->constructors)
      byName.emplace(constructor.name, &constructor);
  }
  const auto found = byName.find(name);
  return found == byName.end() ? nullptr : found->second;
}

std::vector<Type> Checker::fieldsOf(const ConstructorDef& constructor) {
  std::vector<Type> fields = constructor.fields;
  for (Type& field : fields) {
    if (field.contains(TypeKind::Hole) || checkWrittenType(field, module_)) field = Type::unknown();
  }
  return fields;
}

Type Checker::inferConstructor(const Constructor& constructor) {
  const DataTypeDef* dataType = module_.findDataType(constructor.dataType);
  const ConstructorDef* definition = findConstructor(dataType, constructor.name);
  if (!definition) {
    report_.error("unknown-constructor", constructor.range(),
                  strFormat("there is no constructor `{}`", constructor.name));
    return Type::unknown();
  }
  std::vector<Type> arguments;
  for (const Symbol name : dataType->typeParams) arguments.push_back(Type::variable(name));
  return Type::function(fieldsOf(*definition), Type::data(dataType->name, std::move(arguments)),
                        dataType->typeParams);
}

const ExprNode* Checker::nextOfMatch(const Match& match, Frame& frame) {
  const uint32_t step = frame.step++;
  assumed_ = {};
  if (step == 0) return match.scrutinee().get();
  if (step > match.arms.size()) return nullptr;
  const Match::Arm& arm = match.arms[step - 1];
  // After one pattern that does not fit, the others would most likely repeat the complaint.
  const Type type = faultyMatches_.contains(&match) ? Type::unknown() : typeOf(match.scrutinee());
  if (!checkPattern(arm.pattern, type, match.vars(arm))) faultyMatches_.insert(&match);
  for (const Expr& var : match.vars(arm)) {
    if (!hasType(*var)) assign(*var, Type::unknown());
  }
  return match.body(arm).get();
}

bool Checker::checkPattern(const Pattern& pattern, Type type, std::span<const Expr> vars) {
  if (pattern.kind == Pattern::Kind::Var)
    bind(vars[pattern.var]->as<Var>(), type, [&] { return pattern.range; });
  if (pattern.kind == Pattern::Kind::Var || pattern.kind == Pattern::Kind::Wildcard) return true;
  const std::optional<std::vector<Type>> fields = fieldTypes(pattern, unifier_.resolve(type));
  bool sound = fields.has_value();
  for (size_t i = 0; i < pattern.fields.size(); ++i)
    sound &= checkPattern(pattern.fields[i], fields ? unifier_.resolve((*fields)[i]) : Type::unknown(), vars);
  return sound;
}

std::optional<std::vector<Type>> Checker::fieldTypes(const Pattern& pattern, Type type) {
  Type shape;
  std::vector<Type> fields;
  if (pattern.kind == Pattern::Kind::Tuple) {
    fields = unifier_.freshHoles(pattern.fields.size());
    shape = Type::tuple(fields);
  } else {
    const DataTypeDef* dataType = module_.findDataType(pattern.dataType);
    const ConstructorDef* constructor = findConstructor(dataType, pattern.constructor);
    if (!constructor) return std::nullopt;  // The reader has reported it.
    if (constructor->fields.size() != pattern.fields.size()) {
      report_.error("invalid-pattern", pattern.range,
                    strFormat("`{}` has {}, but the pattern has {}", pattern.constructor,
                              counted(constructor->fields.size(), "field"), pattern.fields.size()));
      return std::nullopt;
    }
    shape = Type::data(dataType->name, unifier_.freshHoles(dataType->typeParams.size()));
    for (const Type field : fieldsOf(*constructor)) {
      // A name in a field took its value where the constructor was called.
      const Type open = keepingOnly(field, KeptExtents::Constants);
      fields.push_back(substituteVariables(open, dataType->typeParams, shape.parts()));
    }
  }
  if (unifier_.unify(shape, type)) return fields;
  report_.error(
      "invalid-pattern", pattern.range,
      strFormat("this pattern matches {}, but the value is {}", quotedType(shape), quotedType(type)));
  return std::nullopt;
}

Type Checker::inferMatch(const Match& match) {
  constexpr size_t kMostListed = 6;
  if (match.complete && !faultyMatches_.contains(&match)) {
    std::vector<std::string> cases = unmatchedCases(match, module_, kMostListed + 1);
    const bool more = cases.size() > kMostListed;
    if (more) cases.pop_back();
    if (!cases.empty()) {
      report_
          .error("non-exhaustive-match", report_.headOf(match),
                 strFormat("no arm matches `{}`{}", join(cases, "`, `"), more ? " and more" : ""))
          .help = "add an arm for each, or write `match?` to make them an error at run time";
    }
  }
  if (match.arms.empty()) return written(Type::unknown(), match);
  const auto bodyOf = [&](const Match::Arm& arm) { return Mention{&match, arm.firstChild + arm.varCount}; };
  Type joined = typeOf(match.body(match.arms.front()));
  for (size_t i = 1; i < match.arms.size() && joined; ++i)
    joined = joinBranch(joined, bodyOf(match.arms.front()), bodyOf(match.arms[i]));
  return joined ? joined : recover(match);
}

}  // namespace baton
