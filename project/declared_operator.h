// Reading one `[operators.NAME]` table of `baton.toml`.
#pragma once

#include "core/ops/declared/declared_relation.h"
#include "project/toml.h"

namespace baton {

/// Throws `TomlFault`.
OpDef readDeclaredOperator(const std::string& name, const TomlValue& table);

/// A formula alone, or a table of `that` and `message`.
DeclaredRelation::Requirement readRequirement(const TomlValue& value, const OpDef& op);

}  // namespace baton
