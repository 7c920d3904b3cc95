// Printing a module as text that reads back to the same module.
#pragma once

#include <string>

#include "core/ir/module.h"
#include "core/support/function_ref.h"

namespace baton {

/// The start of a definition, a parameter, a statement or an arm in printed text.
struct PrintedPlace {
  size_t offset;
  /// What the text from here on was read from.
  SourceRange source;
};

struct PrintOptions {
  /// Puts a `ty=` comment on every typed node. Without it they stand only where reading back needs them.
  bool types = false;
  /// Keeps the `span=` names of the module's source.
  bool origins = true;
  /// Writes the tensors in a `#[metadata]` section. Without it they are named, with their types.
  bool metadata = true;
  /// If given, gets the places in order.
  std::vector<PrintedPlace>* places = nullptr;
  /// If given, spells scalars in place of `spellScalar`. One for which it gives nothing goes into the
  /// metadata.
  std::optional<std::string> (*literalOf)(const Tensor& scalar) = nullptr;
  /// If given, supplies the `span=` names in place of the module's source.
  std::function<std::string(const ExprNode&)> originOf;
};

/// Takes time in proportion to the number of nodes. Throws `ProgramError` if a stored tensor is damaged, or
/// blocks nest too deeply to be read back.
std::string printModule(const Module& module, const PrintOptions& options = {});
/// The same text in pieces, so that large metadata is never in memory at once.
void printModule(const Module& module, const PrintOptions& options,
                 FunctionRef<void(std::string_view)> write);

/// One expression, without a header or metadata; free variables print by name. For messages and debugging.
std::string printExpr(const Expr& expr, const PrintOptions& options = {});

/// The spellings that the printer uses. `module` says which `std.` prefixes can be left out.
std::string printType(Type type, const Module* module = nullptr);
std::string printAttrValue(const AttrValue& value);

}  // namespace baton
