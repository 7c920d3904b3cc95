#include "formats/tvm/read/tar.h"

#include <charconv>
#include <numeric>
#include <utility>

#include "core/ir/tensor.h"
#include "core/support/system/compression.h"

namespace baton::tvm {
namespace {

constexpr size_t kBlockBytes = 512;

std::string_view untilNul(std::string_view field) { return field.substr(0, field.find('\0')); }

ByteReader gunzipped(ByteReader file) {
  enum Flag : uint8_t { kHeaderChecksum = 2, kExtra = 4, kName = 8, kComment = 16 };
  constexpr size_t kTrailerBytes = 8, kBestRatio = 1032;
  const auto flags = static_cast<uint8_t>(file.take(10)[3]);
  if (flags & kExtra) file.take(file.read<uint16_t>());
  for (const Flag text : {kName, kComment}) {
    if (flags & text) file.take(untilNul(file.rest()).size() + 1);
  }
  if (flags & kHeaderChecksum) file.take(2);
  const std::string_view packed = file.take(std::max(file.rest().size(), kTrailerBytes) - kTrailerBytes);
  const auto checksum = file.read<uint32_t>(), bytes = file.read<uint32_t>();
  if (bytes / kBestRatio <= packed.size()) {
    Tensor memory = Tensor::uninitialized(kUInt8, {int64_t{bytes}});
    const std::string_view unpacked(memory.mutableData<char>(), bytes);
    if (inflateInto(packed, {memory.mutableData<char>(), bytes}) && crc32Of(unpacked) == checksum)
      return ByteReader(unpacked, memory.storage());
  }
  throw Error("its compressed data is damaged, in several parts, or over 4 GiB; try `gunzip` first");
}

/// Nothing if the field does not start with a number.
std::optional<uint64_t> numberIn(std::string_view field, int base) {
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  uint64_t value = 0;
  const bool isNumber =
      std::from_chars(field.data(), field.data() + field.size(), value, base).ec == std::errc();
  return isNumber ? std::optional(value) : std::nullopt;
}

struct Header {
  std::string_view block;

  /// The sum of the bytes counts the checksum's own field as blanks.
  bool isSound() const {
    const auto sum = [](std::string_view bytes) {
      return std::accumulate(bytes.begin(), bytes.end(), uint64_t{0},
                             [](uint64_t total, uint8_t byte) { return total + byte; });
    };
    const std::string_view checksum = block.substr(148, 8);
    return size() && numberIn(checksum, 8) == sum(block) - sum(checksum) + checksum.size() * ' ';
  }
  std::optional<uint64_t> size() const { return numberIn(block.substr(124, 12), 8); }
  char kind() const { return block[156]; }
  std::string path() const {
    const bool hasFolder = untilNul(block.substr(257, 6)) == "ustar" && block[345] != '\0';
    return (hasFolder ? std::string(untilNul(block.substr(345, 155))) + '/' : "")
        .append(untilNul(block.substr(0, 100)));
  }
};

/// The path among a POSIX extended header's records, which are written `LENGTH KEY=VALUE\n`; or empty.
std::string extendedPath(ByteReader records) {
  while (!records.rest().empty()) {
    const uint64_t length = numberIn(records.rest(), 10).value_or(0);
    if (length == 0) throw Error("an extended header is damaged");
    const std::string_view record = records.take(length).substr(0, length - 1);
    const std::string_view entry = record.substr(record.find(' ') + 1);
    if (entry.starts_with("path=")) return std::string(entry.substr(5));
  }
  return "";
}

}  // namespace

TarFiles readTar(ByteReader archive) {
  if (archive.rest().starts_with("\x1f\x8b")) archive = gunzipped(archive);
  const size_t total = archive.rest().size();
  if (total < kBlockBytes) throw Error("it is not a tar archive");
  TarFiles files;
  // A path that is too long for a header comes in an entry of its own, before it.
  std::string longPath;
  while (!archive.rest().empty()) {
    const size_t offset = total - archive.rest().size();
    const Header header{archive.take(kBlockBytes)};
    if (header.block.find_first_not_of('\0') == std::string_view::npos) break;
    if (!header.isSound())
      throw offset == 0 ? Error("it is not a tar archive") : Error("it is damaged at byte {}", offset);
    const ByteReader contents = archive.part(header.size().value_or(0));
    archive.take(-contents.rest().size() % kBlockBytes);
    if (header.kind() == 'L' || header.kind() == 'x') {
      longPath = header.kind() == 'L' ? std::string(untilNul(contents.rest())) : extendedPath(contents);
      continue;
    }
    const std::string path = longPath.empty() ? header.path() : std::exchange(longPath, "");
    if (header.kind() == '0' || header.kind() == '\0')
      files.insert_or_assign(path.substr(path.starts_with("./") ? 2 : 0), contents);
  }
  return files;
}

}  // namespace baton::tvm
