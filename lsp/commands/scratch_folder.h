// Where generated code is kept for the editor to open.
#pragma once

#include <string>

namespace baton::lsp {

/// A private temporary folder, made on first use and removed with its contents at the end.
class ScratchFolder {
 public:
  ScratchFolder() = default;
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder();

  /// A folder for one document, so that documents of the same name stay apart.
  std::string folderFor(const std::string& uri);

 private:
  std::string root_;
};

}  // namespace baton::lsp
