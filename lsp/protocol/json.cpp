#include "lsp/protocol/json.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/support/strings.h"
#include "lsp/protocol/rpc_error.h"
#include "project/json_text.h"

namespace baton::lsp {
namespace {

using Value = nlohmann::json;

/// The library reads with a loop, but writes recursively.
constexpr int kMaxNesting = 200;
constexpr size_t kEscapeLength = 6;

const Value& valueOf(const std::shared_ptr<const void>& pointer) {
  static const Value kNull;
  return pointer ? *static_cast<const Value*>(pointer.get()) : kNull;
}

/// Where the string whose opening quote is at `at` ends, or `npos`.
size_t closingQuote(std::string_view text, size_t at) {
  do {
    at = text.find('"', at + 1);
    // An odd number of backslashes escapes a quote.
  } while (at != std::string_view::npos && (at - text.find_last_not_of('\\', at - 1)) % 2 == 0);
  return at;
}

/// Looks at the text, since the tree of a deep message would take many times its size.
bool nestsTooDeeply(std::string_view text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size() && depth <= kMaxNesting; ++at) {
    depth += (text[at] == '[' || text[at] == '{') - (text[at] == ']' || text[at] == '}');
    if (text[at] == '"') at = std::min(closingQuote(text, at), text.size());
  }
  return depth > kMaxNesting;
}

/// Whether the offset starts the escape of a code unit whose first digit is D and whose second is given.
bool isSurrogateAt(std::string_view text, size_t at, std::string_view secondDigits) {
  return at + kEscapeLength <= text.size() && text.substr(at, 2) == "\\u" &&
         std::tolower(text[at + 2]) == 'd' &&
         secondDigits.find(static_cast<char>(std::tolower(text[at + 3]))) != std::string_view::npos;
}

/// UTF-8 cannot hold half a surrogate pair. U+FFFD is as long in UTF-16, so positions stay as they are.
std::string withoutLoneSurrogates(std::string text) {
  constexpr std::string_view kHigh = "89ab", kLow = "cdef";
  for (size_t at = text.find('\\'); at != std::string::npos; at = text.find('\\', at + 2)) {
    const bool isHigh = isSurrogateAt(text, at, kHigh);
    if (isHigh && isSurrogateAt(text, at + kEscapeLength, kLow)) {
      at += kEscapeLength;
    } else if (isHigh || isSurrogateAt(text, at, kLow)) {
      text.replace(at, kEscapeLength, "\\ufffd");
    }
  }
  return text;
}

bool needsNoEscape(char letter) { return letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\'; }

/// Makes room for one more item before the closing bracket, which the caller puts back.
void reopen(std::string& container) {
  container.pop_back();
  if (container.size() > 1) container += ',';
}

}  // namespace

JsonText::JsonText(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), needsNoEscape)) {
    text_.append(1, '"').append(text).append(1, '"');
  } else {
    text_ = jsonText(Value(text));
  }
}

JsonText JsonText::raw(std::string text) {
  JsonText result;
  result.text_ = std::move(text);
  return result;
}

JsonText JsonText::real(double number) {
  return std::isfinite(number) ? raw(strFormat("{}", number)) : JsonText();
}

JsonText JsonText::object(std::initializer_list<Member> members) {
  size_t size = 2;
  for (const auto& [key, value] : members) size += key.size() + value.text_.size() + 4;
  std::string text;
  text.reserve(size);
  text += '{';
  for (const auto& [key, value] : members) {
    if (value.isNull()) continue;
    if (text.size() > 1) text += ',';
    text += '"';
    text.append(key).append("\":").append(value.text_);
  }
  text += '}';
  return raw(std::move(text));
}

JsonText JsonText::array(std::initializer_list<JsonText> items) {
  return array(items, [](const JsonText& item) -> const JsonText& { return item; });
}

void JsonText::push(const JsonText& item) {
  reopen(text_);
  text_.append(item.str()) += ']';
}

void JsonText::insert(std::string_view key, const JsonText& value) {
  reopen(text_);
  text_.append(JsonText(key).str()).append(1, ':').append(value.str()).append(1, '}');
}

std::optional<Json> Json::parse(std::string_view text) {
  if (nestsTooDeeply(text)) return std::nullopt;
  const auto read = [](std::string_view json) {
    return std::make_shared<const Value>(Value::parse(json, nullptr, /*allow_exceptions=*/false));
  };
  auto value = read(text);
  if (value->is_discarded()) value = read(withoutLoneSurrogates(std::string(text)));
  if (value->is_discarded()) return std::nullopt;
  return Json(std::move(value), "message");
}

Json Json::operator[](std::string_view key) const {
  const Value& value = valueOf(value_);
  const auto member = value.find(key);
  return {member == value.end() ? nullptr : std::shared_ptr<const void>(value_, &*member), key};
}

bool Json::has(std::string_view key) const { return (*this)[key].value_ != nullptr; }

std::vector<Json> Json::items() const {
  if (isNull()) return {};
  require(isArray(), "an array");
  std::vector<Json> result;
  for (const Value& item : valueOf(value_)) result.push_back({{value_, &item}, name_});
  return result;
}

bool Json::isNull() const { return valueOf(value_).is_null(); }
bool Json::isString() const { return valueOf(value_).is_string(); }
bool Json::isNumber() const { return valueOf(value_).is_number(); }
bool Json::isObject() const { return valueOf(value_).is_object(); }
bool Json::isArray() const { return valueOf(value_).is_array(); }

void Json::require(bool condition, std::string_view expected) const {
  if (!condition) throw RpcError(RpcCode::InvalidParams, strFormat("`{}` should be {}", name_, expected));
}

const std::string& Json::string() const {
  require(isString(), "a string");
  return valueOf(value_).get_ref<const std::string&>();
}

uint32_t Json::index() const {
  require(valueOf(value_).is_number_unsigned(), "a whole number from 0");
  return std::min<uint64_t>(valueOf(value_).get<uint64_t>(), std::numeric_limits<uint32_t>::max());
}

int64_t Json::integer() const {
  require(valueOf(value_).is_number_integer(), "a whole number");
  return valueOf(value_).get<int64_t>();
}

double Json::number() const {
  require(isNumber(), "a number");
  return valueOf(value_).get<double>();
}

bool Json::flag(bool otherwise) const {
  return valueOf(value_).is_boolean() ? valueOf(value_).get<bool>() : otherwise;
}

bool Json::lists(std::string_view text) const {
  if (!isArray()) return false;
  const std::vector<Json> all = items();
  return std::any_of(all.begin(), all.end(),
                     [&](const Json& item) { return item.isString() && item.string() == text; });
}

JsonText Json::text() const { return isNull() ? JsonText() : JsonText::raw(jsonText(valueOf(value_))); }

}  // namespace baton::lsp
