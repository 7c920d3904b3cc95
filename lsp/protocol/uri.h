// File URIs.
#pragma once

#include <string>
#include <string_view>

namespace baton::lsp {

/// Empty for a URI that names no local file, such as that of a buffer which was never saved. The
/// scheme `baton-model` counts as `file`: VS Code shows a model as text only under a scheme of its own.
std::string pathOfUri(std::string_view uri);

/// The path must be absolute.
std::string uriOfPath(std::string_view path);

}  // namespace baton::lsp
