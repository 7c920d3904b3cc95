#include "core/support/system/platform.h"

#include "core/support/strings.h"

namespace baton {

#ifdef __EMSCRIPTEN__

/// Defined in wasm/system_calls.js.
extern "C" bool baton_is_on_windows();

bool isOnWindows() { return baton_is_on_windows(); }

const char* outOfMemoryMessage() {
  return "out of memory: this model needs more than the 4 GiB that WebAssembly can address. The native "
         "`baton` "
         "for Linux has no such limit";
}

#else

bool isOnWindows() { return false; }

const char* outOfMemoryMessage() { return "out of memory"; }

#endif

std::string missingCompilerMessage(std::string_view feature) {
  return strFormat(
      "{} needs the compiler, which this build of Baton leaves out. Install the native `baton` on Linux, or "
      "on "
      "Windows under WSL: `pip install` Baton's wheel, or `apt install` its .deb",
      feature);
}

}  // namespace baton
