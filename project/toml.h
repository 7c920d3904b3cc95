// A TOML document with the places of its values, and readers that complain in a user's terms.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "core/ir/attrs.h"
#include "core/support/diagnostic.h"

namespace baton {

/// Everything here throws this, and `parseConfig` turns it into a `ConfigError`.
struct TomlFault {
  SourceRange range;
  std::string message;
  std::string help;
};

struct TomlValue {
  enum class Kind : uint8_t { Scalar, Array, Table };

  Kind kind = Kind::Scalar;
  /// A string, number or truth value; null for a date.
  AttrValue scalar;
  /// In the order of the text.
  std::vector<TomlValue> children;
  /// An array's items share its key.
  std::string key;
  SourceRange keyRange;
  SourceRange range;

  const std::string& text() const;
  int64_t integer(int64_t least, int64_t most) const;
  /// The position of the text among `choices`.
  size_t choice(std::initializer_list<std::string_view> choices) const;
  const std::vector<TomlValue>& items() const;
  const std::vector<TomlValue>& entries() const;
  /// Requires a table with no keys but these.
  const TomlValue& withKeys(std::initializer_list<std::string_view> known) const;
  const TomlValue* find(std::string_view name) const;
  const TomlValue& required(std::string_view name) const;
  std::string textOf(std::string_view name) const { return find(name) ? find(name)->text() : ""; }

  [[noreturn]] void mustBe(std::string_view what) const;
};

TomlValue parseToml(const SourceFile& file);

}  // namespace baton
