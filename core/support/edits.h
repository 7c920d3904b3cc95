// Changing text by a list of edits.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/support/diagnostic.h"

namespace baton {

/// The edits may come in any order, but must not overlap. Insertions at one place keep their order.
std::string applyEdits(std::string_view text, std::vector<TextEdit> edits);

}  // namespace baton
