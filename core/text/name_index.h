// Where each name in a file is defined and used.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/ir/expr.h"

namespace baton {

enum class NameKind : uint8_t {
  Parameter,  ///< Also a `free_var`.
  Let,
  Graph,  ///< `%0`.
  Pattern,
  Global,
  DataType,
  Constructor,
  TypeParameter,
  Extent,  ///< Defined where a definition first writes it.
  Loop,    ///< A variable or buffer of a PrimFunc.
};

struct NameIndex {
  static constexpr uint32_t kNoDefinition = ~0U;

  struct Definition {
    NameKind kind = NameKind::Let;
    /// The name as it is written, with its sigil.
    SourceRange range;
    /// The whole statement, parameter or definition.
    SourceRange declaration;
    /// Where the name can be used.
    SourceRange scope;
    /// The `Var`, the value of a `%N`, or the global's function; else null.
    Expr node;
    uint32_t useCount = 0;
    /// The definition of the same name that was visible here: the one that a variable shadows, or the one
    /// that stays in force when a `%N` is repeated.
    uint32_t previous = kNoDefinition;
  };

  struct Use {
    /// With the sigil, and without a projection such as `.0`.
    SourceRange range;
    uint32_t definition = 0;
  };

  /// In no particular order.
  std::vector<Definition> definitions;
  /// In the order of the text. Uses of the standard library and of operators are left out.
  std::vector<Use> uses;

  /// The position in `definitions` of the name that is defined or used at `offset`, or ends there.
  std::optional<uint32_t> definitionAt(uint32_t offset) const;
  std::vector<SourceRange> usesOf(uint32_t definition) const;
};

}  // namespace baton
