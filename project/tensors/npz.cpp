// NumPy's archives: zip files of `.npy` members. The directory is read here because libzip does not say where
// a member's bytes lie, and stored members are used in place.
#include <algorithm>

#include "core/support/parallel.h"
#include "core/support/system/compression.h"
#include "project/tensors/formats.h"

namespace baton {
namespace {

constexpr uint32_t kLocalHeader = 0x04034b50, kDirectoryEntry = 0x02014b50, kEnd = 0x06054b50,
                   kEnd64 = 0x06064b50, kEnd64Locator = 0x07064b50;
/// Stands in a 32-bit field whose value is in the zip64 record.
constexpr uint32_t kSeeZip64 = 0xffffffff;
constexpr uint16_t kZip64Field = 1, kStored = 0, kDeflated = 8, kZip64Version = 45;
constexpr size_t kEndBytes = 22, kLocatorBytes = 20, kLocalHeaderBytes = 30;
constexpr std::string_view kSuffix = ".npy";

struct Member {
  std::string name;
  bool encrypted = false;
  uint16_t method = kStored;
  uint32_t checksum = 0;
  uint64_t storedBytes = 0, bytes = 0, offset = 0;
};

void expectSignature(ByteReader& reader, uint32_t signature) {
  if (reader.read<uint32_t>() != signature) throw Error("the archive's directory is damaged");
}

ByteReader findDirectory(const ByteReader& file) {
  constexpr size_t kLongestComment = 0xffff;
  const std::string_view bytes = file.rest();
  const size_t end =
      bytes.size() < kEndBytes ? bytes.npos : bytes.rfind(packedBytes(kEnd), bytes.size() - kEndBytes);
  if (end == bytes.npos || bytes.size() - end > kEndBytes + kLongestComment)
    throw Error("it is cut short: the archive's directory is missing");
  if (end >= kLocatorBytes && file.after(end - kLocatorBytes).read<uint32_t>() == kEnd64Locator) {
    ByteReader record = file.after(file.after(end - kLocatorBytes + 8).read<uint64_t>());
    expectSignature(record, kEnd64);
    record.take(36);
    const auto size = record.read<uint64_t>();
    return file.after(record.read<uint64_t>()).part(size);
  }
  ByteReader record = file.after(end + 12);
  const auto size = record.read<uint32_t>();
  return file.after(record.read<uint32_t>()).part(size);
}

void readZip64Fields(ByteReader fields, Member& member) {
  while (fields.rest().size() >= 4) {
    const auto kind = fields.read<uint16_t>();
    ByteReader field = fields.part(fields.read<uint16_t>());
    if (kind != kZip64Field) continue;
    for (uint64_t* value : {&member.bytes, &member.storedBytes, &member.offset}) {
      if (*value == kSeeZip64) *value = field.read<uint64_t>();
    }
  }
}

Member readDirectoryEntry(ByteReader& directory) {
  Member member;
  expectSignature(directory, kDirectoryEntry);
  directory.take(4);  // Versions.
  member.encrypted = (directory.read<uint16_t>() & 1) != 0;
  member.method = directory.read<uint16_t>();
  directory.take(4);  // Time and date.
  member.checksum = directory.read<uint32_t>();
  member.storedBytes = directory.read<uint32_t>();
  member.bytes = directory.read<uint32_t>();
  const auto nameBytes = directory.read<uint16_t>();
  const auto extraBytes = directory.read<uint16_t>();
  const auto commentBytes = directory.read<uint16_t>();
  directory.take(8);  // Disk number and attributes.
  member.offset = directory.read<uint32_t>();
  member.name = directory.take(nameBytes);
  readZip64Fields(directory.part(extraBytes), member);
  directory.take(commentBytes);
  return member;
}

std::string tensorName(const Member& member) {
  return member.name.substr(0, member.name.size() - (member.name.ends_with(kSuffix) ? kSuffix.size() : 0));
}

/// Leaves out folders.
std::vector<Member> readDirectory(const ByteReader& file) {
  std::vector<Member> members;
  uint64_t unclaimed = file.rest().size();
  for (ByteReader directory = findDirectory(file); !directory.rest().empty();) {
    Member member = readDirectoryEntry(directory);
    // Members that share their bytes could make a small file take any amount of memory.
    if (member.storedBytes > unclaimed)
      throw Error("tensor `{}`: it claims more bytes than the file has left", tensorName(member));
    unclaimed -= member.storedBytes;
    if (!member.name.ends_with('/')) members.push_back(std::move(member));
  }
  return members;
}

ByteReader inflated(std::string_view packed, uint64_t bytes) {
  constexpr uint64_t kBestRatio = 1032;
  if (bytes / kBestRatio > packed.size())
    throw Error("it claims {} bytes, which {} compressed bytes cannot hold", bytes, packed.size());
  Tensor memory = Tensor::uninitialized(kUInt8, {static_cast<int64_t>(bytes)});
  const std::span<char> unpacked(memory.mutableData<char>(), bytes);
  if (!inflateInto(packed, unpacked)) throw Error("its compressed data is damaged");
  return ByteReader({unpacked.data(), unpacked.size()}, memory.storage());
}

ByteReader contentsOf(const ByteReader& file, const Member& member) {
  if (member.encrypted) throw Error("it is encrypted");
  if (member.method != kStored && member.method != kDeflated)
    throw Error("zip compression method {} is not supported", member.method);
  ByteReader reader = file.after(member.offset);
  expectSignature(reader, kLocalHeader);
  reader.take(kLocalHeaderBytes - 8);
  const auto nameBytes = reader.read<uint16_t>();
  reader.take(nameBytes + reader.read<uint16_t>());
  ByteReader contents = reader.part(member.storedBytes);
  if (member.method == kDeflated) contents = inflated(contents.rest(), member.bytes);
  if (crc32Of(contents.rest()) != member.checksum) throw Error("its checksum is wrong");
  return contents;
}

/// The fields that a member's local header and its directory entry have in common.
std::string commonFields(const Member& member, size_t extraBytes) {
  constexpr uint16_t kUtf8Names = 0x800, kMidnight = 0, kNewYear1980 = 0x21;
  return packedBytes(kZip64Version, kUtf8Names, kStored, kMidnight, kNewYear1980, member.checksum, kSeeZip64,
                     kSeeZip64, static_cast<uint16_t>(member.name.size()), static_cast<uint16_t>(extraBytes));
}

/// Padded so that the member starts on a 64-byte boundary and can be read back in place.
std::string localHeader(const Member& member) {
  constexpr uint16_t kPaddingField = 0xd935, kAlignment = 64;
  std::string extra = packedBytes(kZip64Field, uint16_t{16}, member.bytes, member.bytes);
  const uint64_t unpadded = member.offset + kLocalHeaderBytes + member.name.size() + extra.size() + 6;
  const uint16_t padding = (kAlignment - unpadded % kAlignment) % kAlignment;
  extra +=
      packedBytes(kPaddingField, static_cast<uint16_t>(padding + 2), kAlignment) + std::string(padding, 0);
  return packedBytes(kLocalHeader) + commonFields(member, extra.size()) + member.name + extra;
}

std::string directoryEntry(const Member& member) {
  const std::string extra = packedBytes(kZip64Field, uint16_t{24}, member.bytes, member.bytes, member.offset);
  const std::string noCommentOrAttributes(10, 0);
  return packedBytes(kDirectoryEntry, kZip64Version) + commonFields(member, extra.size()) +
         noCommentOrAttributes + packedBytes(kSeeZip64) + member.name + extra;
}

std::string endRecords(uint64_t members, uint64_t offset, uint64_t bytes) {
  constexpr uint64_t kRestOfRecord = 44;
  constexpr uint32_t kDisk = 0, kDisks = 1;
  const auto count = static_cast<uint16_t>(std::min<uint64_t>(members, 0xffff));
  // NumPy knows an empty archive by its starting with the short record.
  if (members == 0) return packedBytes(kEnd) + std::string(kEndBytes - 4, 0);
  return packedBytes(kEnd64, kRestOfRecord, kZip64Version, kZip64Version, kDisk, kDisk, members, members,
                     bytes, offset) +
         packedBytes(kEnd64Locator, kDisk, offset + bytes, kDisks) +
         packedBytes(kEnd, kDisk, count, count, kSeeZip64, kSeeZip64, uint16_t{0});
}

}  // namespace

NamedTensors readNpz(const ByteReader& file) {
  const std::vector<Member> members = readDirectory(file);
  std::vector<Tensor> arrays(members.size());
  const auto read = [&](size_t i) {
    arrays[i] = namingTensor(tensorName(members[i]), [&] { return readNpy(contentsOf(file, members[i])); });
  };
  // Inflating and summing take all the time, and each member has its own.
  runOnAllProcessors(members.size(), read);
  NamedTensors tensors;
  for (size_t i = 0; i < members.size(); ++i)
    addTensor(tensors, tensorName(members[i]), [&] { return arrays[i]; });
  return tensors;
}

FileParts writeNpz(const NamedTensors& tensors) {
  FileParts file;
  std::string directory;
  for (const auto& [name, tensor] : tensors) {
    const FileParts array = writeNpy(tensor);
    Member member{.name = name + std::string(kSuffix), .bytes = array.size(), .offset = file.size()};
    if (member.name.size() > 0xffff)
      throw Error("a name of {} bytes is too long for an archive", name.size());
    for (const std::string_view part : array.parts()) member.checksum = crc32Of(part, member.checksum);
    file.append(localHeader(member));
    file.append(array);
    directory += directoryEntry(member);
  }
  file.append(directory + endRecords(tensors.size(), file.size(), directory.size()));
  return file;
}

}  // namespace baton
