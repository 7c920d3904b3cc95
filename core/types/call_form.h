// Checking a call's argument count and attributes against its operator, before any type is looked at.
#pragma once

#include <optional>
#include <string>

#include "core/ir/operator.h"

namespace baton {

struct FormFault {
  enum class Kind : uint8_t {
    ArgumentCount,
    UnknownAttribute,
    MissingAttribute,
    InvalidAttribute,
    /// No mistake: an attribute refers to metadata that the file lacks, so the relation cannot run.
    ValueNotInFile,
  };
  Kind kind;
  std::string attr;
  std::string message;
  std::string help;
  /// Text for the attribute's name if that is unknown, else for its value.
  std::string replacement;
};

std::optional<FormFault> checkCallForm(const OpDef& op, size_t argCount, const Attrs& attrs);

/// The dtypes that a misspelt one is compared with.
std::vector<std::string> commonDTypes();

/// "an integer", "a list of numbers".
std::string_view describeAttrKind(AttrKind kind);
bool fitsAttrKind(const AttrValue& value, AttrKind kind);

}  // namespace baton
