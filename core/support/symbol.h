// Interned names.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace baton {

/// A name that is stored once for the life of the process, so that copying and comparing it is free.
class Symbol {
 public:
  Symbol() = default;
  Symbol(std::string_view text);
  Symbol(const std::string& text) : Symbol(std::string_view(text)) {}
  Symbol(const char* text) : Symbol(std::string_view(text)) {}

  const std::string& str() const;
  bool empty() const { return text_ == nullptr; }
  size_t hash() const { return std::hash<const void*>()(text_); }

  bool operator==(const Symbol&) const = default;
  bool operator==(const char* text) const { return str() == text; }
  /// Orders by spelling, so that sorted output is the same in every run.
  bool operator<(Symbol other) const { return str() < other.str(); }

 private:
  const std::string* text_ = nullptr;
};

}  // namespace baton

template <>
struct std::hash<baton::Symbol> {
  size_t operator()(baton::Symbol symbol) const { return symbol.hash(); }
};
