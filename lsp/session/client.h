// What the client can do and what its user has chosen.
#pragma once

#include "lsp/documents/line_index.h"
#include "lsp/protocol/json.h"

namespace baton::lsp {

struct ClientCapabilities {
  Encoding encoding = Encoding::Utf16;
  bool pullsDiagnostics = false;
  bool refreshesDiagnostics = false;
  bool refreshesHints = false;
  bool markdownHover = false;
  bool snippets = false;
  bool nestedSymbols = false;
  bool resolvesActions = false;
  bool versionedEdits = false;
  bool preparesRename = false;
  bool showsDocuments = false;
  bool showsProgress = false;
  bool watchesFiles = false;

  static ClientCapabilities read(const Json& capabilities);
};

struct Settings {
  bool inlayHints = true;
  bool codeLens = true;
  bool lint = true;
  /// Without it, nothing is compiled or run.
  bool trusted = true;
  /// The client opens the file that a command names in its result, so the server does not ask it to.
  bool clientShowsResults = false;
  /// The client has a view for a result's `message` and `details`, and a menu for its `choices`.
  bool clientShowsDetails = false;
  /// The client asks the user a result's `question`, and runs the command again with the answer.
  bool clientAsksQuestions = false;

  /// Takes `initializationOptions`.
  static Settings read(const Json& options);
  /// Takes those that may change later.
  void update(const Json& changed);
};

}  // namespace baton::lsp
