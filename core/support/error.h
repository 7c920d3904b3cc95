// The three ways in which an operation can fail as a whole.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "core/support/diagnostic.h"
#include "core/support/strings.h"

namespace baton {

/// Wrong usage or a failure of the environment (a file, a driver, a setting). The program exits with 2.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(std::string_view pattern, const Args&... arguments)
      : std::runtime_error(strFormat(pattern, arguments...)) {}
};

/// The user's program has errors, so the operation cannot go on. The program exits with 1.
class ProgramError : public std::runtime_error {
 public:
  explicit ProgramError(Diagnostics found, std::shared_ptr<const SourceFile> where = nullptr)
      : std::runtime_error(found.empty() ? "the program has errors" : found.front().message),
        diagnostics(std::move(found)),
        file(std::move(where)) {}
  ProgramError(std::string code, std::string message, SourceRange range)
      : ProgramError({Diagnostic{.code = std::move(code), .message = std::move(message), .range = range}}) {}

  Diagnostics diagnostics;
  /// The file that the ranges lie in. Code that catches the error and knows the file fills this in.
  std::shared_ptr<const SourceFile> file;
};

/// One of Baton's own assumptions does not hold. No input should cause this.
class InternalError : public std::logic_error {
 public:
  InternalError(const char* assumption, const char* function)
      : std::logic_error(strFormat("{} assumed that {}", function, assumption)) {}
};

}  // namespace baton

#define BATON_CHECK(condition, assumption) \
  ((condition) ? void() : throw ::baton::InternalError(assumption, __func__))
#define BATON_UNREACHABLE(assumption) throw ::baton::InternalError(assumption, __func__)
