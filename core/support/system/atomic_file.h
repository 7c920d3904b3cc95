// Replacing a file so that nobody ever sees half of one. Failures throw `Error`.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/support/system/descriptor.h"

namespace baton {

/// Where a chain of symbolic links ends, whether or not a file is there.
std::string followLinks(const std::string& path);

/// The permissions that a new file gets, short of those that the user's mask takes away.
enum class NewFile : uint16_t { Data = 0666, Executable = 0777 };

/// Collects bytes in a temporary file beside `path`, which `commit` puts in its place. Until then, and if
/// the program is interrupted, the old file stays whole. An existing file keeps its mode, and a symbolic
/// link stays one. A device or a pipe is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path, NewFile kind = NewFile::Data);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Does not buffer, so write in large pieces.
  void write(std::string_view bytes) { writeAll(descriptor_.number(), bytes, name_); }
  const std::string& path() const { return path_; }
  /// For a linker or a library that wants to write or replace the file by name before `commit`. For a device
  /// or a pipe it is `path`.
  const std::string& temporaryPath() const { return temporary_; }
  void commit();

 private:
  std::string path_;
  /// What messages call it.
  std::string name_;
  std::string target_;
  std::string temporary_;
  Descriptor descriptor_;
  uint32_t mode_ = 0;
  bool pending_ = false;
};

/// Deletes the temporary files of every `AtomicFile` that is open. Safe to call from a signal handler.
void removeTemporaryFiles() noexcept;

}  // namespace baton
