// The server's view of JSON. It keeps the JSON library, which is slow to compile, inside one source file.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace baton::lsp {

/// A value to be sent, held as text so that long lists cost no tree. The default value is null.
class JsonText {
 public:
  using Member = std::pair<std::string_view, JsonText>;

  JsonText() = default;
  JsonText(std::string_view text);
  JsonText(const std::string& text) : JsonText(std::string_view(text)) {}
  JsonText(const char* text) : JsonText(std::string_view(text)) {}
  template <std::integral T>
  JsonText(T number) : text_(std::same_as<T, bool> ? (number ? "true" : "false") : std::to_string(number)) {}

  /// Takes text that is already JSON.
  static JsonText raw(std::string text);
  /// Null for a number that is not finite.
  static JsonText real(double number);
  /// Leaves out members that are null. Keys are not escaped.
  static JsonText object(std::initializer_list<Member> members);
  static JsonText array(std::initializer_list<JsonText> items);
  template <class Range, class Encode>
  static JsonText array(const Range& items, const Encode& encode) {
    JsonText result = raw("[]");
    for (const auto& item : items) result.push(encode(item));
    return result;
  }

  /// Adds an item to an array.
  void push(const JsonText& item);
  /// Adds a member with any key to an object.
  void insert(std::string_view key, const JsonText& value);

  bool isNull() const { return text_.empty(); }
  std::string_view str() const { return isNull() ? "null" : std::string_view(text_); }

 private:
  std::string text_;
};

/// `value` where the condition holds, else null.
inline JsonText onlyIf(bool condition, JsonText value) { return condition ? std::move(value) : JsonText(); }

/// A part of a value that was received. A missing member reads as null; asking for a value of the wrong
/// kind throws an `RpcError` that names the member.
class Json {
 public:
  Json() = default;
  static std::optional<Json> parse(std::string_view text);

  /// The key must outlive the result.
  Json operator[](std::string_view key) const;
  bool has(std::string_view key) const;
  std::vector<Json> items() const;

  bool isNull() const;
  bool isString() const;
  bool isNumber() const;
  bool isObject() const;
  bool isArray() const;

  const std::string& string() const;
  /// A whole number from 0, capped at the largest 32-bit one.
  uint32_t index() const;
  int64_t integer() const;
  double number() const;
  /// Lenient, as capabilities and settings are read: anything else gives the default.
  bool flag(bool otherwise = false) const;
  /// Whether this is an array that holds the string.
  bool lists(std::string_view text) const;

  JsonText text() const;

 private:
  Json(std::shared_ptr<const void> value, std::string_view name) : value_(std::move(value)), name_(name) {}
  void require(bool condition, std::string_view expected) const;

  std::shared_ptr<const void> value_;
  std::string_view name_ = "params";
};

}  // namespace baton::lsp
