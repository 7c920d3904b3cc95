#include "project/profile.h"

#include <algorithm>
#include <limits>

#include "core/ops/dialect_operators.h"
#include "core/types/relation.h"
#include "project/declared_operator.h"

namespace baton {
namespace {

const OpDef& operatorNamed(const std::string& name, SourceRange range, const OperatorSet& operators) {
  if (const OpDef* op = operators.find(name)) return *op;
  std::vector<std::string> known;
  for (const OpDef* op : withDialectOperators(operators)) known.emplace_back(op->name);
  const auto close = closestMatch(name, known);
  throw TomlFault{range, strFormat("there is no operator `{}`", name),
                  close ? strFormat("did you mean `{}`?", *close) : "declare it under `[operators]`"};
}

DType dtypeNamed(const TomlValue& value) {
  const DType dtype = DType::parse(value.text()).value_or(kVoid);
  if (dtype.isVoid()) throw TomlFault{value.range, strFormat("there is no dtype `{}`", value.text())};
  return dtype;
}

/// TOML reads `require.qnn.conv2d` as nested tables, which name the operator just as well.
void readRequirements(const std::string& name, const TomlValue& value, const OperatorSet& operators,
                      Profile& profile) {
  if (value.kind == TomlValue::Kind::Table) {
    for (const TomlValue& entry : value.entries())
      readRequirements(name + "." + entry.key, entry, operators, profile);
    return;
  }
  const OpDef& op = operatorNamed(name, value.keyRange, operators);
  for (TomlValue formula : value.items()) {
    formula.key = "require";
    OpDef check = op;
    const DeclaredRelation::Requirement requirement = readRequirement(formula, op);
    check.relate = DeclaredRelation{.requirements = {requirement}, .returnsTuple = true};
    // Results of relations are remembered by the operator's address, so it must be kept for good.
    OperatorSet keeper;
    keeper.add(std::move(check));
    profile.requirements.emplace(op.name, Profile::Requirement{requirement.condition, keeper.find(op.name)});
  }
}

std::optional<int64_t> budgetIn(const TomlValue& table, std::string_view key) {
  const TomlValue* value = table.find(key);
  return value ? std::optional(value->integer(0, std::numeric_limits<int64_t>::max())) : std::nullopt;
}

}  // namespace

std::vector<RelationError> Profile::unmetRequirements(const Call& call) const {
  std::vector<Type> types;
  for (const Expr& arg : call.args()) types.push_back(arg->type());
  std::vector<RelationError> unmet;
  for (auto [entry, end] = requirements.equal_range(call.op->name); entry != end; ++entry) {
    const auto& [condition, check] = entry->second;
    const auto isAbsent = [&](int arg) { return arg >= std::ssize(types) || types[arg] == Type::tuple({}); };
    if (std::ranges::any_of(condition.args, isAbsent)) continue;
    std::optional<RelationError> error = runRelation({*check, call.attrs, types}).error;
    const bool lacksAttribute =
        std::ranges::any_of(condition.attrs, [&](std::string_view name) { return call.read().isNone(name); });
    if (error && !(lacksAttribute && error->fault == Fault::InvalidArgument))
      unmet.push_back(std::move(*error));
  }
  return unmet;
}

Profile readProfile(const TomlValue& table, const OperatorSet& operators) {
  table.withKeys({"operators", "dtypes", "require", "weight-bytes", "activation-bytes"});
  Profile profile{.weightBytes = budgetIn(table, "weight-bytes"),
                  .activationBytes = budgetIn(table, "activation-bytes")};
  if (const TomlValue* names = table.find("operators")) {
    std::set<std::string, std::less<>>& allowed = profile.operators.emplace();
    for (const TomlValue& name : names->items())
      allowed.emplace(operatorNamed(name.text(), name.range, operators).name);
  }
  if (const TomlValue* names = table.find("dtypes")) {
    std::vector<DType>& allowed = profile.dtypes.emplace();
    for (const TomlValue& name : names->items()) allowed.push_back(dtypeNamed(name));
  }
  if (const TomlValue* require = table.find("require")) {
    for (const TomlValue& entry : require->entries()) readRequirements(entry.key, entry, operators, profile);
  }
  return profile;
}

}  // namespace baton
