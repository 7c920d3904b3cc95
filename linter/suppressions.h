// The `// baton: ignore[RULE]` comments of a file, and which of them were needed.
#pragma once

#include <vector>

#include "core/support/function_ref.h"
#include "linter/rule.h"
#include "project/directives.h"

namespace baton {

class Suppressions {
 public:
  struct Entry {
    Directive directive;
    /// For each of its codes; for a directive without any, for the whole.
    std::vector<bool> used;
  };

  explicit Suppressions(const Program& program);

  /// Whether a comment suppresses a finding that starts here. That comment then counts as used.
  bool suppress(const Rule& rule, uint32_t offset);
  /// The same for a warning of the type checker, which a comment must name by its code.
  bool suppress(const Diagnostic& warning);
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  /// `names` gets each code, or the empty text for a directive without any.
  bool suppress(uint32_t offset, FunctionRef<bool(std::string_view)> names);

  /// By the start of their scopes.
  std::vector<Entry> entries_;
  /// For each, the nearest earlier one whose scope ends later, counted from 1; or 0.
  std::vector<size_t> outer_;
};

}  // namespace baton
