#include "lsp/protocol/uri.h"

#include <cctype>
#include <charconv>
#include <cstdint>

#include "core/support/strings.h"
#include "core/support/system/platform.h"

namespace baton::lsp {
namespace {

bool startsWithDrive(std::string_view path) { return path.size() > 2 && path[2] == ':'; }

}  // namespace

std::string pathOfUri(std::string_view uri) {
  if (!uri.starts_with("file:") && !uri.starts_with("baton-model:")) return "";
  uri.remove_prefix(uri.find(':') + 1);
  if (uri.starts_with("//")) {
    // On Windows, a host is the server of a shared folder.
    const bool keepsHost = isOnWindows() && !uri.starts_with("///") && !uri.starts_with("//localhost/");
    uri.remove_prefix(keepsHost ? 1 : std::min(uri.size(), uri.find('/', 2)));
  }
  std::string path;
  for (size_t at = 0; at < uri.size(); ++at) {
    uint8_t byte = 0;
    const char* digits = uri.data() + at + 1;
    const bool escaped = uri[at] == '%' && at + 2 < uri.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    path += escaped ? static_cast<char>(byte) : uri[at];
    if (escaped) at += 2;
  }
  // Editors differ in the case of a drive's letter, and paths are compared as text.
  if (isOnWindows() && startsWithDrive(path)) path[1] = static_cast<char>(std::tolower(path[1]));
  return path;
}

std::string uriOfPath(std::string_view path) {
  constexpr std::string_view kUnreserved =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/-._~";
  std::string uri = isOnWindows() && !startsWithDrive(path) ? "file:/" : "file://";
  for (const char letter : path) {
    const bool plain = kUnreserved.find(letter) != std::string_view::npos;
    uri += plain ? std::string(1, letter) : strFormat("%{:02X}", static_cast<uint8_t>(letter));
  }
  return uri;
}

}  // namespace baton::lsp
