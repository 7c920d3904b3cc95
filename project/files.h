// Reading files, and replacing them so that nobody ever sees half of one. Failures throw `Error`.
#pragma once

#include <csignal>
#include <cstdint>
#include <string>
#include <string_view>

namespace baton {

/// Both refuse more than `mostBytes`; a regular file is then not read at all.
std::string readFile(const std::string& path, size_t mostBytes = SIZE_MAX);
std::string readStandardInput(size_t mostBytes = SIZE_MAX);
void writeStandardOutput(std::string_view bytes);

/// Where a chain of symbolic links ends, whether or not a file is there.
std::string followLinks(const std::string& path);

/// Collects bytes in a temporary file beside `path`, which `commit` puts in its place. Until then, and if
/// the program is interrupted, the old file stays whole. An existing file keeps its mode, and a symbolic
/// link stays one. A device or a pipe is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path, bool executable = false);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Does not buffer, so write in large pieces.
  void write(std::string_view bytes);
  void write(const void* data, size_t size) { write({static_cast<const char*>(data), size}); }
  const std::string& path() const { return path_; }
  /// For a linker or a library that wants to write or replace the file by name before `commit`.
  const std::string& temporaryPath() const { return temporary_; }
  void commit();

 private:
  std::string path_;
  std::string target_;
  std::string temporary_;
  int descriptor_ = -1;
  uint32_t mode_ = 0;
  bool pending_ = false;
};

/// While this lives, the signals that end a program wait, on this thread and on any that it starts.
class SignalsHeld {
 public:
  SignalsHeld();
  SignalsHeld(const SignalsHeld&) = delete;
  SignalsHeld& operator=(const SignalsHeld&) = delete;
  ~SignalsHeld();

  /// The signals that were blocked before.
  const sigset_t& before() const { return before_; }

 private:
  sigset_t before_{};
};

/// For two files that belong together: an interruption leaves both old or both new.
void commitTogether(AtomicFile& first, AtomicFile& second);

void writeFile(const std::string& path, std::string_view bytes);

/// Deletes the temporary files of every `AtomicFile` that is open. Safe to call from a signal handler.
void removeTemporaryFiles() noexcept;

}  // namespace baton
