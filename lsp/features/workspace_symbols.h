// Finding definitions by name in every file of the workspace.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/support/function_ref.h"
#include "core/support/system/files.h"
#include "lsp/features/document_symbols.h"

namespace baton::lsp {

struct WorkspaceSymbol {
  std::string name;
  OutlineKind kind = OutlineKind::Function;
  std::string uri;
  Range range;
};
using WorkspaceSymbols = std::vector<WorkspaceSymbol>;

WorkspaceSymbols symbolsOf(Document& document);

/// Keeps the symbols whose names have the query's letters in order, in any case; shortest first.
WorkspaceSymbols matching(WorkspaceSymbols symbols, std::string_view query);

/// The symbols of files on disk, read again only when a file changes. Any thread may use it.
class SymbolIndex {
 public:
  /// Leaves out the files at `skipped`, and those that cannot be read. Ends early once `stop` says so.
  WorkspaceSymbols scan(const std::set<std::string>& folders, const std::set<std::string>& skipped,
                        Encoding encoding, FunctionRef<bool()> stop);

 private:
  struct Entry {
    FileStamp stamp;
    WorkspaceSymbols symbols;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> files_;
};

}  // namespace baton::lsp
