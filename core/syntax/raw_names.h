// Variable names that hold Relay's own punctuation, as `%input(1)` and `%a,b` do. A use of one looks like
// other syntax, so only its binder can tell that it is a name.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace baton {

/// Whether the text holds `%NAME: TYPE` with such a name, which in a correct program can only be a binder.
/// Comments and strings count too, so any whole lines of a text can be tested alone.
bool mayBindRawNames(std::string_view text);

/// The text with plain letters in place of each mention of such a name, so that the grammar takes it as
/// one token at the same offsets. Gives nothing if the text binds none.
std::optional<std::string> maskRawNames(std::string_view text);

}  // namespace baton
