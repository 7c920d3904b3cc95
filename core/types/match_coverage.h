// Which values the arms of a `match` leave out, and which arms no value reaches.
#pragma once

#include <string>
#include <vector>

#include "core/ir/module.h"

namespace baton {

/// Patterns, as text, for values that no arm matches; at most `limit` of them. Needs no types.
std::vector<std::string> unmatchedCases(const Match& match, const Module& module, size_t limit = 8);

/// The positions of the arms whose every value an earlier arm takes.
std::vector<size_t> unreachableArms(const Match& match, const Module& module);

}  // namespace baton
