// The safetensors format: the length of a JSON table, the table, then the elements.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "project/tensors/formats.h"

namespace baton {
namespace {

using Json = nlohmann::json;

constexpr const char* kMetadataKey = "__metadata__";

constexpr std::pair<std::string_view, DType> kTypes[] = {{"BOOL", kBool},
                                                         {"I8", kInt8},
                                                         {"I16", kInt16},
                                                         {"I32", kInt32},
                                                         {"I64", kInt64},
                                                         {"U8", kUInt8},
                                                         {"U16", kUInt16},
                                                         {"U32", kUInt32},
                                                         {"U64", kUInt64},
                                                         {"F16", kFloat16},
                                                         {"BF16", kBFloat16},
                                                         {"F32", kFloat32},
                                                         {"F64", kFloat64},
                                                         {"F8_E4M3", {DType::E4M3Float, 8}},
                                                         {"F8_E5M2", {DType::E5M2Float, 8}}};

DType dtypeOf(const Json& entry) {
  const auto found = entry.find("dtype");
  if (found == entry.end() || !found->is_string()) throw Error("it has no `dtype`");
  const auto& text = found->get_ref<const std::string&>();
  for (const auto& [name, dtype] : kTypes) {
    if (text == name) return dtype;
  }
  throw Error("type `{}` is not supported", text);
}

std::string_view nameOf(DType dtype) {
  for (const auto& [name, known] : kTypes) {
    if (dtype == known) return name;
  }
  throw Error("safetensors has no type for {}", dtype);
}

Shape numbersOf(const Json& entry, const char* key) {
  const auto found = entry.find(key);
  if (found == entry.end() || !found->is_array()) throw Error("it has no list `{}`", key);
  Shape numbers;
  for (const Json& item : *found) {
    if (!item.is_number_unsigned() || item.get<int64_t>() < 0)
      throw Error("its `{}` are not all counts", key);
    numbers.push_back(item.get<int64_t>());
  }
  return numbers;
}

Tensor readEntry(const Json& entry, const ByteReader& data, uint64_t& unclaimed) {
  TensorHeader header{dtypeOf(entry), numbersOf(entry, "shape")};
  const Shape range = numbersOf(entry, "data_offsets");
  if (range.size() != 2 || range[1] - range[0] != header.bytes()) {
    throw Error("it claims bytes [{}], but shape ({}) of {} takes {}", join(range), join(header.shape),
                header.dtype, header.bytes());
  }
  ByteReader elements = data.after(range[0]).part(header.bytes());
  if (header.bytes() > unclaimed) throw Error("it overlaps another tensor");
  unclaimed -= header.bytes();
  return readElements(elements, std::move(header));
}

std::string quoted(const std::string& name) {
  try {
    return Json(name).dump();
  } catch (const Json::exception&) {
    throw Error("the name `{}` is not UTF-8", name);
  }
}

Json takeTable(ByteReader& file) {
  constexpr uint64_t kLargestTable = 100'000'000;  // The format's own limit.
  const std::string_view text = file.take(file.read<uint64_t>());
  if (text.size() > kLargestTable) throw Error("its table of tensors is over 100 MB");
  Json table = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!table.is_object()) throw Error("its table of tensors is not valid JSON");
  return table;
}

}  // namespace

TensorMetadata readSafetensorsMetadata(ByteReader file) {
  Json table = takeTable(file);
  TensorMetadata metadata;
  for (const auto& entry : table[kMetadataKey].items()) {
    if (entry.value().is_string()) metadata[entry.key()] = entry.value();
  }
  return metadata;
}

NamedTensors readSafetensors(ByteReader file) {
  const Json table = takeTable(file);
  NamedTensors tensors;
  uint64_t unclaimed = file.rest().size();
  for (auto entry = table.begin(); entry != table.end(); ++entry) {
    if (entry.key() != kMetadataKey)
      addTensor(tensors, entry.key(), [&] { return readEntry(*entry, file, unclaimed); });
  }
  return tensors;
}

FileParts writeSafetensors(const NamedTensors& tensors, const TensorMetadata& metadata) {
  // The format allows no gaps, so only writing the widest types first keeps every tensor aligned.
  std::vector<const NamedTensors::value_type*> order;
  for (const auto& entry : tensors) order.push_back(&entry);
  std::stable_sort(order.begin(), order.end(), [](const auto* a, const auto* b) {
    return a->second.dtype().bytes() > b->second.dtype().bytes();
  });
  FileParts data;
  std::vector<std::string> entries;
  if (!metadata.empty()) entries.push_back(strFormat(R"("{}":{})", kMetadataKey, Json(metadata).dump()));
  for (const auto* entry : order) {
    const Tensor& tensor = entry->second;
    entries.push_back(strFormat(R"({}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                                quoted(entry->first), nameOf(tensor.dtype()), join(tensor.shape(), ","),
                                data.size(), data.size() + tensor.bytes()));
    data.append(tensor);
  }
  constexpr size_t kAlignment = 64;
  std::string table = "{" + join(entries, ",") + "}";
  table.append((kAlignment - (table.size() + sizeof(uint64_t)) % kAlignment) % kAlignment, ' ');
  FileParts file;
  file.append(packedBytes<uint64_t>(table.size()) + table);
  file.append(data);
  return file;
}

}  // namespace baton
