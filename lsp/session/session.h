// All that the server knows about one client. Only the handling thread uses it.
#pragma once

#include <map>
#include <string>

#include "lsp/commands/scratch_folder.h"
#include "lsp/documents/workspace.h"
#include "lsp/features/workspace_symbols.h"
#include "lsp/session/jobs.h"
#include "lsp/session/options.h"

namespace baton::lsp {

enum class Stage : uint8_t { Starting, Running, ShutDown };

struct Session {
  Session(ServerOptions given, Connection& connection) : options(std::move(given)), peer(connection) {}

  const ServerOptions options;
  Peer peer;
  Stage stage = Stage::Starting;
  Workspace workspace;
  /// For each open document, the revision whose diagnostics were last pushed.
  std::map<std::string, uint64_t> published;
  /// The document that was last asked about, for commands that name none.
  std::string activeUri;
  SymbolIndex symbolIndex;
  ScratchFolder scratch;
  Inbox inbox;
  /// Last, so that its threads end before what they use goes away.
  Jobs jobs{peer, inbox};
};

}  // namespace baton::lsp
