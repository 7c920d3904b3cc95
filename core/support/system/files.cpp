#include "core/support/system/files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "core/support/system/descriptor.h"

namespace baton {
namespace {

constexpr size_t kPieceBytes = 1 << 16;

std::string inTicks(const std::string& path) { return "`" + path + "`"; }

Descriptor openToRead(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (const int code = errno; !file.isOpen()) failTo("read", inTicks(path), code);
  return file;
}

/// The size of a regular file, and 0 for anything else.
uint64_t statedSize(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

/// Asks for huge pages first: with small ones, page faults take longer than reading a large file does.
void resizeBuffer(std::string& bytes, uint64_t size) {
  constexpr size_t kHugePage = 2 << 20;
  if (size > bytes.max_size()) throw std::bad_alloc();
  bytes.reserve(size);
  const size_t skipped = -reinterpret_cast<uintptr_t>(bytes.data()) % kHugePage;
  if (size >= skipped + kHugePage) madvise(bytes.data() + skipped, size - skipped, MADV_HUGEPAGE);
  bytes.resize(size);
}

std::string readAll(int descriptor, const std::string& name, size_t mostBytes) {
  const uint64_t stated = statedSize(descriptor);
  std::string bytes;
  for (uint64_t filled = 0;;) {
    if (mostBytes < SIZE_MAX && std::max(stated, filled) > mostBytes)
      throw Error("cannot read {}: it is past the limit of {:.3g} GiB", name,
                  static_cast<double>(mostBytes) / 0x1p30);
    // One byte more than the size lets the read that finds the end happen without growing the buffer.
    if (filled == bytes.size())
      resizeBuffer(bytes, stated > filled ? stated + 1 : std::max<uint64_t>(2 * filled, kPieceBytes));
    const size_t count = readSome(descriptor, std::span(bytes).subspan(filled), name);
    filled += count;
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
  }
}

}  // namespace

std::string readFile(const std::string& path, size_t mostBytes) {
  return readAll(openToRead(path).number(), inTicks(path), mostBytes);
}

std::string readStandardInput(size_t mostBytes) {
  return readAll(kStandardInput, "standard input", mostBytes);
}

void writeStandardOutput(std::string_view bytes) {
  std::fflush(stdout);
  writeAll(kStandardOutput, bytes, "standard output");
}

ByteReader mapFile(const std::string& path) {
  const Descriptor file = openToRead(path);
  const size_t size = std::min<uint64_t>(statedSize(file.number()), SIZE_MAX);
  void* address = size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0) : MAP_FAILED;
  if (address == MAP_FAILED) {
    const auto bytes = std::make_shared<const std::string>(readAll(file.number(), inTicks(path), SIZE_MAX));
    return ByteReader(*bytes, bytes);
  }
  return ByteReader({static_cast<const char*>(address), size},
                    std::shared_ptr<void>(address, [size](void* start) { munmap(start, size); }));
}

bool fileHolds(const std::string& path, std::string_view bytes) {
  if (access(path.c_str(), F_OK) != 0) return false;
  const Descriptor file = openToRead(path);
  const std::string name = inTicks(path);
  std::string piece(kPieceBytes, '\0');
  while (const size_t count = readSome(file.number(), piece, name)) {
    if (!bytes.starts_with(std::string_view(piece).substr(0, count))) return false;
    bytes.remove_prefix(count);
  }
  return bytes.empty();
}

FileStamp stampOf(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return {status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

bool isAnotherUsersFile(const std::string& path) {
  const auto isTrusted = [](const struct stat& status) {
    return status.st_uid == geteuid() || status.st_uid == 0;
  };
  struct stat link{}, file{};
  return lstat(path.c_str(), &link) != 0 || stat(path.c_str(), &file) != 0 || !isTrusted(link) ||
         !isTrusted(file);
}

std::string makePrivateFolder() {
  std::string path = std::filesystem::temp_directory_path() / "baton-XXXXXX";
  const std::string name = inTicks(path);
  if (!mkdtemp(path.data())) failTo("create", name);
  return path;
}

bool matchesWildcards(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace baton
