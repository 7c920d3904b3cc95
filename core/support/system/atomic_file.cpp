#include "core/support/system/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <filesystem>

#include "core/support/strings.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

/// The names that a signal handler deletes. A fixed table needs no lock.
std::array<std::atomic<const char*>, 256> temporaryNames;

void exchangeTemporaryName(const char* before, const char* after) {
  for (std::atomic<const char*>& slot : temporaryNames) {
    if (const char* expected = before; slot.compare_exchange_strong(expected, after)) return;
  }
}

}  // namespace

std::string followLinks(const std::string& path) {
  constexpr int kMostLinks = 40;
  fs::path target = path;
  for (int followed = 0; followed < kMostLinks; ++followed) {
    std::error_code notALink;
    const fs::path next = fs::read_symlink(target, notALink);
    if (notALink) return target.string();
    target = target.parent_path() / next;
  }
  failTo("follow", strFormat("`{}`", path), ELOOP);
}

AtomicFile::AtomicFile(std::string path, NewFile kind) : path_(std::move(path)), name_("`" + path_ + "`") {
  struct stat status{};
  const bool exists = stat(path_.c_str(), &status) == 0;
  if (exists && !S_ISREG(status.st_mode)) {
    temporary_ = path_;
    descriptor_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!descriptor_.isOpen()) failTo("write", name_);
    return;
  }
  if (exists && access(path_.c_str(), W_OK) != 0) failTo("write", name_);

  static std::atomic<uint32_t> serial = 0;
  target_ = followLinks(path_);
  do {
    temporary_ = fs::path(target_).parent_path() / strFormat(".baton-{}-{}.tmp", getpid(), serial++);
    const mode_t mode = exists ? 0600 : static_cast<mode_t>(kind);
    descriptor_ = Descriptor(open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  } while (!descriptor_.isOpen() && errno == EEXIST);
  if (!descriptor_.isOpen()) failTo("write", name_);
  pending_ = true;
  exchangeTemporaryName(nullptr, temporary_.c_str());

  if (exists) {
    // Only a privileged user can keep another's ownership; anyone else becomes the owner.
    [[maybe_unused]] const int kept = fchown(descriptor_.number(), status.st_uid, status.st_gid);
  } else {
    fstat(descriptor_.number(), &status);
  }
  mode_ = status.st_mode & 07777;
}

AtomicFile::~AtomicFile() {
  if (pending_) unlink(temporary_.c_str());
  exchangeTemporaryName(temporary_.c_str(), nullptr);
}

void AtomicFile::commit() {
  if (!descriptor_.close()) failTo("write", name_);
  if (!pending_) return;
  // Some file systems have no modes, which is no reason to lose the contents.
  chmod(temporary_.c_str(), mode_);
  if (rename(temporary_.c_str(), target_.c_str()) != 0) failTo("write", name_);
  pending_ = false;
}

void removeTemporaryFiles() noexcept {
  for (const std::atomic<const char*>& slot : temporaryNames) {
    if (const char* name = slot.load()) unlink(name);
  }
}

}  // namespace baton
