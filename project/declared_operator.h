// Reading one `[operators.NAME]` table of `baton.toml`.
#pragma once

#include "core/ir/operator.h"
#include "project/toml.h"

namespace baton {

/// Throws `TomlFault`.
OpDef readDeclaredOperator(const std::string& name, const TomlValue& table);

}  // namespace baton
