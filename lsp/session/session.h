// All that the server knows about one client. Only the handling thread uses it.
#pragma once

#include <map>
#include <set>
#include <string>

#include "lsp/commands/scratch_folder.h"
#include "lsp/documents/workspace.h"
#include "lsp/features/workspace_symbols.h"
#include "lsp/session/editor_process.h"
#include "lsp/session/jobs.h"
#include "lsp/session/options.h"

namespace baton::lsp {

enum class Stage : uint8_t { Starting, Running, ShutDown };

/// The errors in one file that came to light through other documents.
struct BlamedFile {
  /// An open document shows them among its own.
  bool isOpen = false;
  /// As the protocol spells them.
  std::set<std::string> diagnostics;

  bool operator==(const BlamedFile&) const = default;
};

struct Session {
  Session(ServerOptions given, Connection& connection) : options(std::move(given)), peer(connection) {}

  const ServerOptions options;
  Peer peer;
  EditorProcess editor;
  Stage stage = Stage::Starting;
  Workspace workspace;
  /// For each open document, the revision whose diagnostics were last pushed.
  std::map<std::string, uint64_t> published;
  /// By path.
  std::map<std::string, BlamedFile> blamed;
  /// The document that was last asked about, for commands that name none.
  std::string activeUri;
  SymbolIndex symbolIndex;
  ScratchFolder scratch;
  Inbox inbox;
  /// Last, so that its threads end before what they use goes away.
  Jobs jobs{peer, inbox};
};

}  // namespace baton::lsp
