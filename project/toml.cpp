#include "project/toml.h"

#define TOML_HEADER_ONLY 1
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include <algorithm>

#include "core/support/characters.h"
#include "core/support/strings.h"

namespace baton {
namespace {

/// toml++ counts lines, and code points within them.
uint32_t offsetOf(toml::source_position position, const SourceFile& file) {
  const SourceRange line = file.line(std::clamp<uint32_t>(position.line, 1, file.lineCount()));
  return line.begin + offsetOfColumn(file.text().substr(line.begin, line.end - line.begin), position.column);
}

SourceRange rangeOf(const toml::source_region& region, const SourceFile& file) {
  const uint32_t begin = offsetOf(region.begin, file);
  return {begin,
          std::max<uint32_t>(offsetOf(region.end, file), std::min<size_t>(begin + 1, file.text().size()))};
}

TomlValue convert(const toml::node& node, std::string key, SourceRange keyRange, const SourceFile& file) {
  TomlValue value{.key = std::move(key), .keyRange = keyRange, .range = rangeOf(node.source(), file)};
  if (const auto* text = node.as_string()) value.scalar = text->get();
  if (const auto* integer = node.as_integer()) value.scalar = integer->get();
  if (const auto* real = node.as_floating_point()) value.scalar = real->get();
  if (const auto* truth = node.as_boolean()) value.scalar = truth->get();
  if (const toml::array* array = node.as_array()) {
    value.kind = TomlValue::Kind::Array;
    for (const toml::node& item : *array) value.children.push_back(convert(item, value.key, keyRange, file));
  }
  if (const toml::table* table = node.as_table()) {
    value.kind = TomlValue::Kind::Table;
    for (const auto& [name, entry] : *table)
      value.children.push_back(convert(entry, std::string(name.str()), rangeOf(name.source(), file), file));
    std::sort(value.children.begin(), value.children.end(),
              [](const TomlValue& a, const TomlValue& b) { return a.keyRange < b.keyRange; });
  }
  return value;
}

std::string helpAmong(std::string_view word, std::initializer_list<std::string_view> known) {
  const std::vector<std::string> words(known.begin(), known.end());
  const auto close = closestMatch(word, words);
  return close ? strFormat("did you mean `{}`?", *close) : strFormat("use one of `{}`", join(words, "`, `"));
}

}  // namespace

TomlValue parseToml(const SourceFile& file) {
  try {
    return convert(toml::parse(file.text()), "", {}, file);
  } catch (const toml::parse_error& error) {
    throw TomlFault{rangeOf(error.source(), file), "this is not valid TOML",
                    std::string(error.description())};
  }
}

void TomlValue::mustBe(std::string_view what) const {
  throw TomlFault{range, strFormat("`{}` must be {}", key, what)};
}

const std::string& TomlValue::text() const {
  if (scalar.kind() != AttrValue::Kind::String) mustBe("given as text in quotes");
  return scalar.text();
}

int64_t TomlValue::integer(int64_t least, int64_t most) const {
  if (scalar.kind() != AttrValue::Kind::Int || scalar.integer() < least || scalar.integer() > most)
    mustBe(strFormat("a whole number from {} to {}", least, most));
  return scalar.integer();
}

size_t TomlValue::choice(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::find(choices.begin(), choices.end(), text());
  if (found == choices.end())
    throw TomlFault{range, strFormat("`{}` cannot be `{}`", key, text()), helpAmong(text(), choices)};
  return found - choices.begin();
}

const std::vector<TomlValue>& TomlValue::items() const {
  if (kind != Kind::Array) mustBe("a list");
  return children;
}

const std::vector<TomlValue>& TomlValue::entries() const {
  if (kind != Kind::Table) mustBe("a table");
  return children;
}

const TomlValue& TomlValue::withKeys(std::initializer_list<std::string_view> known) const {
  for (const TomlValue& entry : entries()) {
    if (std::find(known.begin(), known.end(), entry.key) != known.end()) continue;
    throw TomlFault{entry.keyRange,
                    strFormat("there is no key `{}`{}", entry.key, key.empty() ? "" : " in `" + key + "`"),
                    helpAmong(entry.key, known)};
  }
  return *this;
}

const TomlValue* TomlValue::find(std::string_view name) const {
  const auto found = std::find_if(entries().begin(), entries().end(),
                                  [&](const TomlValue& entry) { return entry.key == name; });
  return found == children.end() ? nullptr : &*found;
}

const TomlValue& TomlValue::required(std::string_view name) const {
  if (const TomlValue* value = find(name)) return *value;
  throw TomlFault{range, strFormat("`{}` needs the key `{}`", key, name)};
}

}  // namespace baton
