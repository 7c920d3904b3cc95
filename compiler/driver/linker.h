// Linking objects into a shared library with the system's C compiler.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "compiler/options.h"

namespace baton {

/// A file in memory that child processes can open by name, and that no interruption leaves behind.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes = {});
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  void write(const void* data, size_t size);
  int descriptor() const { return descriptor_; }
  std::string path() const;

 private:
  int descriptor_;
};

/// Uses the compiler that `BATON_CC` names, or else one on the PATH. The shared ones among `libraries` are
/// found again where they are now, or beside the output. Throws `Error` with what the linker said.
void linkSharedLibrary(const std::string& output, std::span<const std::string> objects,
                       std::span<const std::string> libraries, const CpuTarget& cpu);

}  // namespace baton
