// Reading a child's JSON report, and wording it for the user.
#pragma once

#include "lsp/commands/invocation.h"
#include "lsp/protocol/json.h"

namespace baton::lsp {

Outcome failure(const Invocation& invocation, const ChildOutcome& child, const Json& report);
Outcome failure(const Invocation& invocation, const std::vector<ErrorElsewhere>& errors);
Outcome runOutcome(const Invocation& invocation, const Json& report);
Outcome benchmarkOutcome(const Invocation& invocation, const Json& report);
Outcome compileOutcome(const Invocation& invocation, const Json& report);

}  // namespace baton::lsp
