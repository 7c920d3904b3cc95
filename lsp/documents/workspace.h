// The open documents, each kept under the `baton.toml` that applies to it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/support/system/files.h"
#include "lsp/documents/document.h"

namespace baton::lsp {

class Workspace {
 public:
  Workspace();

  void open(const std::string& uri, std::string_view text, int64_t version, Encoding encoding);
  void close(const std::string& uri);
  /// Null if the document is not open.
  Document* find(const std::string& uri);
  Document* findByPath(const std::string& path);
  std::map<std::string, Document>& documents() { return documents_; }

  /// The document's path; one that was never saved counts as lying in the first folder.
  std::string placeOf(const Document& document) const;

  /// Reads configurations that have changed, come or gone, and says whether there were any.
  bool reloadConfigurations();

  /// Frees all types once there are far more than the documents can need. No job may be running.
  void limitTypes();

  /// The paths of the client's workspace folders.
  std::set<std::string> folders;

 private:
  bool reloadConfiguration(Document& document);

  std::map<std::string, Document> documents_;
  /// By document: the state of `baton.toml` in each folder above it, when it was last configured.
  std::map<std::string, std::vector<FileStamp>> stamps_;
};

}  // namespace baton::lsp
