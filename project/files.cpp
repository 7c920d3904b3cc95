#include "project/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>

#include "core/support/error.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view action, const std::string& name, int code = errno) {
  throw Error("cannot {} {}: {}", action, name, std::generic_category().message(code));
}

std::string inTicks(const std::string& path) { return "`" + path + "`"; }

/// Asks for huge pages first: with small ones, page faults take longer than reading a large file does.
void resizeBuffer(std::string& bytes, size_t size) {
  constexpr size_t kHugePage = 2 << 20;
  bytes.reserve(size);
  const size_t skipped = -reinterpret_cast<uintptr_t>(bytes.data()) % kHugePage;
  if (size >= skipped + kHugePage) madvise(bytes.data() + skipped, size - skipped, MADV_HUGEPAGE);
  bytes.resize(size);
}

std::string readAll(int descriptor, const std::string& name, size_t mostBytes) {
  struct stat status{};
  const size_t stated = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
  std::string bytes;
  for (size_t filled = 0;;) {
    if (std::max(stated, filled) > mostBytes)
      throw Error("cannot read {}: it is past the limit of {:.3g} GiB", name,
                  static_cast<double>(mostBytes) / 0x1p30);
    // One byte more than the size lets the read that finds the end happen without growing the buffer.
    if (filled == bytes.size())
      resizeBuffer(bytes, stated > filled ? stated + 1 : std::max<size_t>(2 * filled, 1 << 16));
    const ssize_t count = read(descriptor, bytes.data() + filled, bytes.size() - filled);
    if (count < 0 && errno != EINTR) fail("read", name);
    if (count > 0) filled += count;
    if (count == 0) {
      bytes.resize(filled);
      return bytes;
    }
  }
}

void writeAll(int descriptor, std::string_view bytes, const std::string& name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail("write", name);
    if (count > 0) bytes.remove_prefix(count);
  }
}

/// The names that a signal handler deletes. A fixed table needs no lock.
std::array<std::atomic<const char*>, 256> temporaryNames;

void exchangeTemporaryName(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : temporaryNames) {
    if (const char* expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

}  // namespace

std::string readFile(const std::string& path, size_t mostBytes) {
  const struct Opened {
    int descriptor;
    ~Opened() { close(descriptor); }
  } file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (file.descriptor < 0) fail("read", inTicks(path));
  return readAll(file.descriptor, inTicks(path), mostBytes);
}

std::string readStandardInput(size_t mostBytes) { return readAll(STDIN_FILENO, "standard input", mostBytes); }

void writeStandardOutput(std::string_view bytes) {
  std::fflush(stdout);
  writeAll(STDOUT_FILENO, bytes, "standard output");
}

std::string followLinks(const std::string& path) {
  constexpr int kMostLinks = 40;
  fs::path target = path;
  for (int followed = 0; followed < kMostLinks; ++followed) {
    std::error_code notALink;
    const fs::path next = fs::read_symlink(target, notALink);
    if (notALink) return target.string();
    target = target.parent_path() / next;
  }
  fail("write", inTicks(path), ELOOP);
}

AtomicFile::AtomicFile(std::string path, bool executable) : path_(std::move(path)) {
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    temporary_ = path_;
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail("write", inTicks(path_));
    return;
  }
  if (exists && access(path_.c_str(), W_OK) != 0) fail("write", inTicks(path_));

  static std::atomic<uint32_t> serial = 0;
  const fs::path target = followLinks(path_);
  target_ = target;
  do {
    temporary_ = target.parent_path() / strFormat(".baton-{}-{}.tmp", getpid(), serial++);
    const mode_t mode = exists ? 0600 : executable ? 0777 : 0666;
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) fail("write", inTicks(path_));
  pending_ = true;
  exchangeTemporaryName(nullptr, temporary_.c_str());

  if (exists) {
    // Only a privileged user can keep another's ownership; anyone else becomes the owner.
    [[maybe_unused]] const int kept = fchown(descriptor_, status.st_uid, status.st_gid);
  } else {
    fstat(descriptor_, &status);
  }
  mode_ = status.st_mode & 07777;
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (pending_) unlink(temporary_.c_str());
  exchangeTemporaryName(temporary_.c_str(), nullptr);
}

void AtomicFile::write(std::string_view bytes) { writeAll(descriptor_, bytes, inTicks(path_)); }

void AtomicFile::commit() {
  if (close(std::exchange(descriptor_, -1)) != 0) fail("write", inTicks(path_));
  if (!pending_) return;
  // Some file systems have no modes, which is no reason to lose the contents.
  chmod(temporary_.c_str(), mode_);
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail("write", inTicks(path_));
  pending_ = false;
}

SignalsHeld::SignalsHeld() {
  sigset_t ending;
  sigemptyset(&ending);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&ending, signal);
  pthread_sigmask(SIG_BLOCK, &ending, &before_);
}

SignalsHeld::~SignalsHeld() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

void commitTogether(AtomicFile& first, AtomicFile& second) {
  const SignalsHeld held;
  first.commit();
  second.commit();
}

void writeFile(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void removeTemporaryFiles() noexcept {
  for (const std::atomic<const char*>& slot : temporaryNames) {
    if (const char* name = slot.load()) unlink(name);
  }
}

}  // namespace baton
