#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/support/error.h"
#include "core/syntax/lexical.h"
#include "lsp/protocol/json.h"
#include "lsp/protocol/transport.h"
#include "lsp/server/server.h"
#include "project/files.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {
namespace {

using lsp::JsonText;

constexpr std::string_view kUri = "untitled:fuzz";

/// A server that may run nothing, with its input and output in memory.
class Conversation {
 public:
  Conversation() {
    send("initialize", JsonText::object({{"initializationOptions", JsonText::object({{"trusted", false}})}}),
         1);
  }
  Conversation(const Conversation&) = delete;
  Conversation& operator=(const Conversation&) = delete;
  ~Conversation() {
    close(input_);
    close(output_);
  }

  void sendBytes(std::string_view bytes) const { writeAll(input_, bytes, "the input"); }
  void sendBody(std::string_view body) const { lsp::MessageWriter(input_).write({body}); }
  /// Without an `id`, it is a notification.
  void send(std::string_view method, const JsonText& params, int id = 0) const {
    const JsonText message = id ? JsonText::object({{"id", id}, {"method", method}, {"params", params}})
                                : JsonText::object({{"method", method}, {"params", params}});
    sendBody(message.str());
  }

  /// The server survives its own failed assumptions, so they are looked for in its answers.
  void serve() const {
    lseek(input_, 0, SEEK_SET);
    lsp::serve({.input = input_, .output = output_});
    const std::string answers = readFile(strFormat("/proc/self/fd/{}", output_));
    if (const size_t at = answers.find(R"("message":"internal error)"); at != std::string::npos)
      throw std::logic_error(answers.substr(at, answers.find('}', at) - at));
  }

 private:
  int input_ = memfd_create("input", 0);
  int output_ = memfd_create("output", 0);
};

JsonText positionAfter(std::string_view text) {
  const int64_t line = std::ranges::count(text, '\n');
  const int64_t character = text.size() - (text.rfind('\n') + 1);
  return JsonText::object({{"line", line}, {"character", character}});
}

void askEverything(const Conversation& conversation, const JsonText& position) {
  const JsonText params = JsonText::object({
      {"textDocument", JsonText::object({{"uri", kUri}})},
      {"position", position},
      {"positions", JsonText::array({position})},
      {"range", JsonText::object({{"start", positionAfter("")}, {"end", position}})},
      {"context", JsonText::object({{"includeDeclaration", true}})},
      {"newName", "renamed"},
  });
  for (const std::string_view question :
       {"hover", "completion", "signatureHelp", "definition", "references", "documentHighlight", "rename",
        "documentSymbol", "prepareCallHierarchy", "foldingRange", "selectionRange", "semanticTokens/full",
        "inlayHint", "formatting", "rangeFormatting", "codeAction", "codeLens", "diagnostic"}) {
    conversation.send(strFormat("textDocument/{}", question), params, 1);
  }
}

}  // namespace

void serveMessages(std::string_view lines) {
  // These would lead the server to files that are not the fuzzer's.
  for (const std::string_view word : {"file:", "WorkspaceFolders"}) {
    if (lines.find(word) != std::string_view::npos) return;
  }
  const Conversation conversation;
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, std::min(lines.find('\n'), lines.size() - 1) + 1);
    line.starts_with('{') ? conversation.sendBody(line) : conversation.sendBytes(line);
    lines.remove_prefix(line.size());
  }
  conversation.serve();
}

void serveDocument(std::string_view text) {
  if (findEncodingFault(text)) return;
  std::string source(text);
  const size_t cursor = std::min(source.find('$'), source.size());
  source.erase(cursor, 1);
  const Conversation conversation;
  const JsonText document = JsonText::object({{"uri", kUri}, {"version", 1}, {"text", source}});
  conversation.send("textDocument/didOpen", JsonText::object({{"textDocument", document}}));
  askEverything(conversation, positionAfter(text.substr(0, cursor)));
  conversation.serve();
}

}  // namespace baton::fuzz
