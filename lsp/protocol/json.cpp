#include "lsp/protocol/json.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/support/strings.h"
#include "lsp/protocol/rpc_error.h"

namespace baton::lsp {
namespace {

using Value = nlohmann::json;

/// The library reads with a loop, but writes recursively.
constexpr int kMaxNesting = 200;

const Value& valueOf(const std::shared_ptr<const void>& pointer) {
  static const Value kNull;
  return pointer ? *static_cast<const Value*>(pointer.get()) : kNull;
}

std::string dumped(const Value& value) { return value.dump(-1, ' ', false, Value::error_handler_t::replace); }

bool nestsDeeperThan(const Value& value, int levels) {
  if (!value.is_structured()) return false;
  return levels == 0 || std::any_of(value.begin(), value.end(),
                                    [&](const Value& item) { return nestsDeeperThan(item, levels - 1); });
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
    text_ = dumped(text);
  }
}

JsonText JsonText::raw(std::string text) {
  JsonText result;
  result.text_ = std::move(text);
  return result;
}

JsonText JsonText::object(std::initializer_list<Member> members) {
  std::string text = "{}";
  for (const auto& [key, value] : members) {
    if (value.isNull()) continue;
    reopen(text);
    text.append(1, '"').append(key).append("\":").append(value.text_).append(1, '}');
  }
  return raw(std::move(text));
}

JsonText JsonText::array(std::initializer_list<JsonText> items) {
  return array(items, [](const JsonText& item) -> const JsonText& { return item; });
}

void JsonText::push(const JsonText& item) {
  reopen(text_);
  text_.append(item.str()).append(1, ']');
}

void JsonText::insert(std::string_view key, const JsonText& value) {
  reopen(text_);
  text_.append(JsonText(key).str()).append(1, ':').append(value.str()).append(1, '}');
}

std::optional<Json> Json::parse(std::string_view text) {
  auto value = std::make_shared<const Value>(Value::parse(text, nullptr, false));
  if (value->is_discarded() || nestsDeeperThan(*value, kMaxNesting)) return std::nullopt;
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

JsonText Json::text() const { return isNull() ? JsonText() : JsonText::raw(dumped(valueOf(value_))); }

}  // namespace baton::lsp
