#include "core/text/metadata/metadata_writer.h"

#include <algorithm>

#include "core/ir/literals.h"
#include "core/ir/tensor_record.h"
#include "core/support/error.h"
#include "core/syntax/lexical.h"
#include "core/text/metadata/base64.h"

namespace baton {
namespace {

/// A list has an entry for each number below its last, so one absurd number would make it absurdly long.
constexpr size_t kMaxReservedIndex = 1 << 24;

}  // namespace

void MetadataWriter::reserve(std::string_view name) {
  if (const std::optional<MetaName> parsed = MetaName::parse(name))
    reserved_[std::string(parsed->key)].insert(parsed->index);
}

void MetadataWriter::reserve(const Attrs& attrs) {
  for (const Attr& attr : attrs) reserve(attr.value);
}

void MetadataWriter::reserve(const AttrValue& value) {
  if (value.isNumber()) return;
  if (value.kind() == AttrValue::Kind::Opaque) reserve(std::string_view(value.text()));
  for (const AttrValue& item : value.items()) reserve(item);
  for (const Attr& field : value.fields()) reserve(field.value);
}

std::string MetadataWriter::add(const void* identity, std::function<Tensor()> load) {
  if (numbers_.insert(identity)) {
    const std::set<size_t>& taken = reserved_[std::string(kConstantKey)];
    while (taken.contains(next_)) ++next_;
    numbers_[identity] = next_;
    tensors_[next_++] = std::move(load);
  }
  return MetaName{kConstantKey, numbers_[identity]}.str();
}

void MetadataWriter::appendNodes(std::string& text) const {
  // Node 0 is null, 1 the root, 2 and 3 a device that says nothing; then come the lists and the constants.
  const size_t firstList = 4, firstConstant = firstList + reserved_.size();
  std::vector<std::string> keys;
  std::vector<size_t> listNodes;
  std::string lists;
  for (const auto& [key, taken] : reserved_) {
    const size_t last = taken.empty() ? 0 : *taken.rbegin();
    if (last > kMaxReservedIndex)
      throw Error("`{}` has too large a number to be printed", MetaName{key, last});
    std::vector<size_t> entries(std::max(last + 1, key == kConstantKey ? next_ : 0));
    size_t node = firstConstant;
    for (auto tensor = tensors_.begin(); key == kConstantKey && tensor != tensors_.end(); ++tensor)
      entries[tensor->first] = node++;
    keys.push_back(quote(key));
    listNodes.push_back(firstList + listNodes.size());
    lists += strFormat(",\n    {{\"type_key\": \"Array\", \"data\": [{}]}}", join(entries));
  }
  text += strFormat(R"(
#[metadata]
{{
  "root": 1,
  "nodes": [
    {{"type_key": ""}},
    {{"type_key": "Map", "keys": [{}], "data": [{}]}},
    {{"type_key": "VirtualDevice", "attrs": {{"device_type_int": "-1", "memory_scope": "3", "target": "0", "virtual_device_id": "-1"}}}},
    {{"type_key": "runtime.String"}}{})",
                    join(keys), join(listNodes), lists);
  for (size_t i = 0; i < tensors_.size(); ++i) {
    text += strFormat(R"(,
    {{"type_key": "relay.Constant", "attrs": {{"_checked_type_": "0", "data": "{}", "span": "0", "virtual_device_": "2"}}}})",
                      i);
  }
}

void MetadataWriter::appendSection(std::string& text, FunctionRef<void()> drain) const {
  if (tensors_.empty()) return;
  appendNodes(text);
  text += "\n  ],\n  \"b64ndarrays\": [";
  for (const auto& [number, load] : tensors_) {
    text += number == tensors_.begin()->first ? "\n    \"" : ",\n    \"";
    appendBase64(text, tensorRecord(load()));
    text += '"';
    drain();
  }
  text += "\n  ],\n  \"attrs\": {\"tvm_version\": \"0.19.0\"}\n}\n";
}

}  // namespace baton
