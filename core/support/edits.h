// Changing text by a list of edits.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/support/diagnostic.h"

namespace baton {

/// The edits may come in any order, but must not overlap. Insertions at one place keep their order.
std::string applyEdits(std::string_view text, std::vector<TextEdit> edits);

/// One edit that turns `before` into `after`, and leaves alone the lines that both start and end with.
TextEdit editBetween(std::string_view before, std::string_view after);

}  // namespace baton
