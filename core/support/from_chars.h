// `std::from_chars` for every kind of number. Emscripten's C++ library reads only integers.
#pragma once

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>
#include <type_traits>

namespace baton {

template <class Number>
std::from_chars_result fromChars(const char* first, const char* last, Number& value) {
  if constexpr (requires { std::from_chars(first, last, value); }) {
    return std::from_chars(first, last, value);
  } else {
    // `strtod` needs a terminator, and would also take spaces, a plus sign and hexadecimal digits.
    std::string text(first, last);
    text.resize(text.starts_with('+') ? 0 : std::min(text.size(), text.find_first_of(" \t\n\v\f\rxX")));
    char* end = nullptr;
    errno = 0;
    const Number read =
        std::is_same_v<Number, float> ? std::strtof(text.c_str(), &end) : std::strtod(text.c_str(), &end);
    if (end == text.c_str()) return {first, std::errc::invalid_argument};
    const char* stop = first + (end - text.c_str());
    if (errno == ERANGE && (read == 0 || std::isinf(read))) return {stop, std::errc::result_out_of_range};
    value = read;
    return {stop, std::errc()};
  }
}

}  // namespace baton
