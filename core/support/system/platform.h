// What differs between the native program and the WebAssembly one, for the few callers that must know.
#pragma once

#include <string>
#include <string_view>

namespace baton {

/// Whether files are on Windows. Baton then spells `C:\a` as `/c:/a`, and `\\server\share` as
/// `/server/share`.
bool isOnWindows();

/// What to tell the user when an allocation fails.
const char* outOfMemoryMessage();

/// What to tell the user who asks a build without the compiler for `feature`.
std::string missingCompilerMessage(std::string_view feature);

}  // namespace baton
