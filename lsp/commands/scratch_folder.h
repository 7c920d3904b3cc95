// Where generated code is kept for the editor to open.
#pragma once

#include <optional>
#include <string>

#include "core/support/system/process.h"

namespace baton::lsp {

/// A private temporary folder, made on first use and removed with its contents however the server ends.
class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  /// A folder for one document, so that documents of the same name stay apart.
  std::string folderFor(const std::string& uri);

 private:
  void startSweeper();

  std::string root_;
  /// A process that removes the folder once this end of its input is closed.
  std::optional<Process> sweeper_;
  Descriptor lifeline_;
};

}  // namespace baton::lsp
