// The name that code generators know `core/support/parallel.h` by.
#pragma once

#include "core/support/parallel.h"

namespace baton::codegen {
using baton::runOnAllProcessors;
}
