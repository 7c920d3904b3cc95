#include "project/tensors/tensor_file.h"

#include <filesystem>

#include "core/support/system/atomic_file.h"
#include "project/tensors/formats.h"

namespace baton {
namespace {

constexpr uint64_t kParamsMagic = 0xF7E58D4F05049CB7;

NamedTensors readParams(ByteReader file) {
  file.take(16);  // The magic number and a reserved word.
  std::vector<std::string> names;
  for (auto count = file.read<uint64_t>(); count > 0; --count)
    names.emplace_back(file.take(file.read<uint64_t>()));
  if (const auto count = file.read<uint64_t>(); count != names.size())
    throw Error("it has {} for {}", counted(names.size(), "name"), counted(count, "tensor"));
  NamedTensors tensors;
  for (const std::string& name : names) addTensor(tensors, name, [&] { return readTensorRecord(file); });
  return tensors;
}

FileParts writeParams(const NamedTensors& tensors) {
  FileParts file;
  file.append(packedBytes(kParamsMagic, uint64_t{0}, uint64_t{tensors.size()}));
  for (const auto& [name, tensor] : tensors) file.append(packedBytes(uint64_t{name.size()}) + name);
  file.append(packedBytes(uint64_t{tensors.size()}));
  for (const auto& [name, tensor] : tensors) {
    file.append(tensorRecordHeader(tensor));
    file.append(tensor);
  }
  return file;
}

NamedTensors readAnyFormat(const std::string& path, const ByteReader& file) {
  const std::string_view bytes = file.rest();
  if (bytes.empty()) throw Error("it is empty");
  if (bytes.starts_with(kNpyMagic)) return {{std::filesystem::path(path).stem().string(), readNpy(file)}};
  if (bytes.starts_with(packedBytes(kParamsMagic))) return readParams(file);
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6")) return readNpz(file);
  if (bytes.size() > sizeof(uint64_t) &&
      bytes.substr(sizeof(uint64_t) - 1).starts_with(std::string_view("\0{", 2)))
    return readSafetensors(file);
  if (bytes.starts_with("version https://git-lfs"))
    throw Error("it is a Git LFS pointer; run `git lfs pull`");
  throw Error("it is not a .npz, .npy, .safetensors or .params file");
}

FileParts encode(const std::string& path, const NamedTensors& tensors, const TensorMetadata& metadata) {
  try {
    if (path.ends_with(".safetensors")) return writeSafetensors(tensors, metadata);
    if (path.ends_with(".params")) return writeParams(tensors);
    if (!path.ends_with(".npy")) return writeNpz(tensors);
    if (tensors.size() != 1) throw Error("a .npy file holds one tensor, not {}; use .npz", tensors.size());
    return writeNpy(tensors.begin()->second);
  } catch (const Error& error) {
    throw Error("cannot write `{}`: {}", path, error.what());
  }
}

}  // namespace

NamedTensors readTensorFile(const std::string& path, TensorAlignment alignment) {
  const ByteReader file = mapFile(path);
  return parseTensorFile(path, file.rest(), file.shared(), alignment);
}

NamedTensors parseTensorFile(const std::string& path, std::string_view bytes,
                             std::shared_ptr<const void> owner, TensorAlignment alignment) {
  try {
    NamedTensors tensors = readAnyFormat(path, ByteReader(bytes, std::move(owner)));
    if (alignment == TensorAlignment::Natural) {
      for (auto& [name, tensor] : tensors) tensor = naturallyAligned(tensor);
    }
    return tensors;
  } catch (const Error& error) {
    throw Error("cannot read `{}`: {}", path, error.what());
  }
}

void writeTensors(AtomicFile& file, const NamedTensors& tensors, const TensorMetadata& metadata) {
  const FileParts contents = encode(file.path(), tensors, metadata);
  for (const std::string_view part : contents.parts()) file.write(part);
}

void writeTensorFile(const std::string& path, const NamedTensors& tensors) {
  AtomicFile file(path);
  writeTensors(file, tensors);
  file.commit();
}

}  // namespace baton
