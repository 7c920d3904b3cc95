// Reading the formulas that `Extent::str` writes.
#pragma once

#include <optional>
#include <string_view>

#include "core/ir/extent.h"

namespace baton {

/// Why a text is no formula.
struct ExtentSyntaxError {
  std::string message;
  /// The part of the text that is at fault.
  std::string_view place;
};

/// Gets a name as a view into the text. It may hold `-` or `/` before a letter, as in `batch-size`.
/// For such a word, `unknown` says that it is a formula instead.
using ExtentNameReader = FunctionRef<Extent(std::string_view word)>;

/// Reads whole numbers, names, `?`, `+ - * / %`, `min`, `max` and parentheses. Throws `ExtentSyntaxError`.
Extent parseExtent(std::string_view text, ExtentNameReader readName);
/// The same with every word a name; nothing if the text is no formula.
std::optional<Extent> parseExtent(std::string_view text);

}  // namespace baton
