#include "compiler/driver/linker.h"

#include <filesystem>

#include "compiler/codegen/llvm/machine_code.h"
#include "core/support/system/process.h"
#include "core/support/system/signals.h"
#include "project/files.h"

namespace baton {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

Words findCompiler(const CpuTarget& cpu) {
  if (const char* chosen = std::getenv("BATON_CC"); chosen && *chosen) return {chosen};
  const bool isNative = codegen::runsOnHost(cpu);
  const std::string system = codegen::architectureOf(cpu) + "-linux-gnu";
  for (const std::string& name : isNative ? Words{"cc", "gcc"} : Words{system + "-gcc"}) {
    // LLD copies large weights several times faster than GNU's linker.
    if (isOnPath(name)) return isNative && isOnPath("ld.lld") ? Words{name, "-fuse-ld=lld"} : Words{name};
  }
  for (const char* name : {"clang", "clang-22", "clang-21", "clang-20", "clang-19"}) {
    if (isOnPath(name)) return isNative ? Words{name} : Words{name, "--target=" + system, "-fuse-ld=lld"};
  }
  throw Error(
      "linking a shared library for {} needs a C compiler: install GCC or Clang, name one in BATON_CC, or "
      "write a static library with `-o NAME.a`",
      system);
}

void runLinker(const Words& words, std::span<const MemoryFile> objects) {
  const MemoryFile log;
  Launch launch{.words = words, .output = log.descriptor(), .errors = log.descriptor()};
  for (const MemoryFile& object : objects) launch.shared.push_back(object.descriptor());
  // A linker that outlived Baton would leave its output behind. Ctrl-C reaches it too, and so ends the wait.
  const SignalsHeld held;
  if (Process(launch).wait().exitCode == 0) return;
  std::string said = readFile(log.path());
  said.erase(said.find_last_not_of('\n') + 1);
  throw Error("`{}` could not link the library:\n{}", words[0], said);
}

/// A shared library is recorded by its name alone, so that it can move along with the output, which then
/// tells nothing of the folders that it was built in.
void addLibrary(Words& words, const std::string& library) {
  if (!fs::is_regular_file(library)) throw Error("cannot link `{}`: there is no such file", library);
  const fs::path path = fs::absolute(library);
  if (path.extension() == ".a" || path.extension() == ".o") return words.push_back(path.string());
  const std::string folder = fs::canonical(path.parent_path()).string();
  words.insert(words.end(), {"-L" + folder, "-l:" + path.filename().string(), "-Wl,-rpath,$ORIGIN"});
}

}  // namespace

void linkSharedLibrary(const std::string& output, std::span<const MemoryFile> objects,
                       std::span<const std::string> libraries, const CpuTarget& cpu) {
  // Paths are made absolute so that none can be taken for an option.
  Words words = findCompiler(cpu);
  words.insert(words.end(),
               {"-shared", "-o", fs::absolute(output).string(),
                "-Wl,--no-undefined,--gc-sections,--as-needed,--build-id=none,-Bsymbolic-functions"});
  for (const MemoryFile& object : objects) words.push_back(object.path());
  for (const std::string& library : libraries) addLibrary(words, library);
  words.insert(words.end(), {"-lm", "-ldl", "-pthread"});
  runLinker(words, objects);
}

}  // namespace baton
