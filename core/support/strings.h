// Building the text of messages.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace baton {

/// One argument of `strFormat`: a number, text, or anything with a `str()` method.
struct FormatArg {
  template <class T>
  FormatArg(const T& argument) {
    if constexpr (std::same_as<T, char>) {
      value = std::string(1, argument);
    } else if constexpr (std::unsigned_integral<T>) {
      value = static_cast<uint64_t>(argument);
    } else if constexpr (std::integral<T>) {
      value = static_cast<int64_t>(argument);
    } else if constexpr (std::floating_point<T>) {
      value = argument;
    } else if constexpr (std::convertible_to<const T&, std::string_view>) {
      value = std::string_view(argument);
    } else {
      value = std::string(argument.str());
    }
  }
  std::variant<int64_t, uint64_t, float, double, std::string_view, std::string> value;
};

std::string strFormatList(std::string_view pattern, std::initializer_list<FormatArg> arguments);

/// Formats as the fmt library does, without bringing its templates into every file.
template <class... Args>
std::string strFormat(std::string_view pattern, const Args&... arguments) {
  return strFormatList(pattern, {FormatArg(arguments)...});
}

template <class Range>
std::string join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += strFormat("{}", item);
    first = false;
  }
  return text;
}

/// "1 argument", "2 arguments".
std::string counted(int64_t count, std::string_view noun);

/// The candidate that `word` is most likely a misspelling of, if any is close.
std::optional<std::string> closestMatch(std::string_view word, std::span<const std::string> candidates);

}  // namespace baton
