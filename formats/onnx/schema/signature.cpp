#include "formats/onnx/schema/signature.h"

#include <algorithm>
#include <charconv>

namespace baton::onnx {
namespace {

/// Removes the text up to the separator, and the separator, and gives that text.
std::string_view takeUpTo(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

std::vector<std::string_view> wordsOfColumn(std::string_view& row) {
  std::vector<std::string_view> words;
  for (std::string_view column = takeUpTo(row, '|'); !column.empty();) {
    if (const std::string_view word = takeUpTo(column, ' '); !word.empty()) words.push_back(word);
  }
  return words;
}

int64_t numberIn(std::string_view digits, int64_t otherwise) {
  std::from_chars(digits.data(), digits.data() + digits.size(), otherwise);
  return otherwise;
}

/// An item `HEAD=VALUE@FIRST-LAST`.
struct Item {
  explicit Item(std::string_view word) : value(takeUpTo(word, '@')) {
    head = takeUpTo(value, '=');
    opsets.first = numberIn(takeUpTo(word, '-'), 1);
    opsets.last = numberIn(word, INT64_MAX);
  }
  std::string_view head;
  std::string_view value;
  OpsetRange opsets;
};

std::vector<Signature::Slot> slotsOfColumn(std::string_view& row) {
  std::vector<Signature::Slot> slots;
  for (const std::string_view word : wordsOfColumn(row)) {
    const Item item(word);
    slots.push_back({item.head.substr(0, item.head.find_first_of("?*")), item.head.ends_with('?'),
                     item.head.ends_with('*'), static_cast<int>(numberIn(item.value, -1)), item.opsets});
  }
  return slots;
}

Signature::Setting settingOf(Item item) {
  // In the order of `Attribute::Kind`.
  static constexpr std::string_view kKinds[] = {"x", "f", "i", "s", "t", "g", "fs", "is", "ss"};
  const bool isRequired = item.head.ends_with('!');
  const std::string_view name = takeUpTo(item.head, ':'), kind = takeUpTo(item.head, '!');
  return {name, static_cast<Attribute::Kind>(std::ranges::find(kKinds, kind) - std::begin(kKinds)),
          isRequired, item.value, item.opsets};
}

Signature signatureOf(std::string_view row) {
  Signature signature{.op = wordsOfColumn(row).front()};
  for (const std::string_view word : wordsOfColumn(row)) signature.versions.push_back(numberIn(word, 1));
  signature.inputs = slotsOfColumn(row);
  signature.outputs = slotsOfColumn(row);
  for (const std::string_view word : wordsOfColumn(row))
    signature.attributes.push_back(settingOf(Item(word)));
  signature.summary = row.substr(1);
  return signature;
}

const std::map<std::string_view, Signature>& signatures() {
  static const std::map<std::string_view, Signature> kAll = [] {
    std::map<std::string_view, Signature> all;
    for (std::string_view rows = kSignatureTable.substr(1); !rows.empty();) {
      Signature signature = signatureOf(takeUpTo(rows, '\n'));
      all.emplace(signature.op, std::move(signature));
    }
    return all;
  }();
  return kAll;
}

}  // namespace

std::string OpsetRange::str() const {
  if (last == INT64_MAX) return strFormat("from opset {} on", first);
  return first == last ? strFormat("in opset {}", first) : strFormat("in opsets {} to {}", first, last);
}

const Signature::Setting* Signature::findAttribute(std::string_view name) const {
  const auto found = std::ranges::find(attributes, name, &Setting::name);
  return found == attributes.end() ? nullptr : &*found;
}

const Signature::Slot* Signature::inputAt(size_t position) const {
  if (position < inputs.size() && !inputs[position].repeats) return &inputs[position];
  const auto repeated = std::ranges::find_if(inputs, &Slot::repeats);
  return repeated == inputs.end() ? nullptr : &*repeated;
}

const Signature* findSignature(std::string_view op) {
  const auto found = signatures().find(op);
  return found == signatures().end() ? nullptr : &found->second;
}

std::vector<std::string_view> operatorsWithSignatures() {
  std::vector<std::string_view> names;
  for (const auto& entry : signatures()) names.push_back(entry.first);
  return names;
}

}  // namespace baton::onnx
