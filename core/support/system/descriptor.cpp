#include "core/support/system/descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "core/support/error.h"

namespace baton {

void failTo(std::string_view action, std::string_view name, int code) {
  throw Error("cannot {} {}: {}", action, name, std::generic_category().message(code));
}

size_t readSome(int descriptor, std::span<char> buffer, std::string_view name) {
  while (true) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count >= 0) return count;
    if (errno != EINTR) failTo("read", name);
  }
}

void writeAll(int descriptor, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) failTo("write", name);
    if (count > 0) bytes.remove_prefix(count);
  }
}

bool isTerminal(int descriptor) {
  const char* kind = std::getenv("TERM");
  return isatty(descriptor) && kind && *kind && std::string_view(kind) != "dumb";
}

bool Descriptor::close() { return !isOpen() || ::close(std::exchange(number_, -1)) == 0; }

Pipe::Pipe() {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) failTo("make", "a pipe");
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

MemoryFile::MemoryFile(std::string_view bytes) : descriptor_(memfd_create("baton", MFD_CLOEXEC)) {
  if (!descriptor_.isOpen()) failTo("make", "a temporary file");
  write(bytes);
}

void MemoryFile::write(std::string_view bytes) { writeAll(descriptor(), bytes, "a temporary file"); }

void MemoryFile::rewind() const { lseek(descriptor(), 0, SEEK_SET); }

std::string MemoryFile::path() const { return strFormat("/proc/self/fd/{}", descriptor()); }

}  // namespace baton
