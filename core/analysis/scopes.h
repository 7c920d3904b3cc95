// `Scopes`, the analysis of where and when each node is evaluated. It is defined beside the IR, since the
// printer needs it too.
#pragma once

#include "core/ir/scopes.h"  // IWYU pragma: export
