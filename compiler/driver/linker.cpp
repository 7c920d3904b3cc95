#include "compiler/driver/linker.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>
#include <system_error>

#include "compiler/codegen/llvm/machine_code.h"
#include "core/support/error.h"
#include "project/files.h"

namespace baton {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string systemMessage(int code = errno) { return std::generic_category().message(code); }

bool isOnPath(const std::string& program) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path ? path : "/usr/bin:/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access((fs::path(folder) / program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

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

void runProcess(Words words) {
  const MemoryFile log;
  // A linker that outlived Baton would leave its output behind. Ctrl-C reaches it too, and so ends the wait.
  const SignalsHeld held;
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setsigmask(&attributes, &held.before());
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, log.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log.descriptor(), STDERR_FILENO);
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int failure = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (failure) throw Error("cannot start `{}`: {}", words[0], systemMessage(failure));
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw Error("cannot wait for `{}`: {}", words[0], systemMessage());
  }
  if (status == 0) return;
  std::string said = readFile(log.path());
  said.erase(said.find_last_not_of('\n') + 1);
  throw Error("`{}` could not link the library:\n{}", words[0], said);
}

/// A shared library is recorded by its name alone, so that it can move along with the output.
void addLibrary(Words& words, const std::string& library) {
  if (!fs::is_regular_file(library)) throw Error("cannot link `{}`: there is no such file", library);
  const fs::path path = fs::absolute(library);
  if (path.extension() == ".a" || path.extension() == ".o") return words.push_back(path.string());
  const std::string folder = fs::canonical(path.parent_path()).string();
  words.insert(words.end(), {"-L" + folder, "-l:" + path.filename().string(), "-Wl,-rpath,$ORIGIN"});
  // The loader would read these as another folder, or as a variable.
  if (folder.find_first_of(":$") == std::string::npos)
    words.insert(words.end(), {"-Xlinker", "-rpath", "-Xlinker", folder});
}

}  // namespace

MemoryFile::MemoryFile(std::string_view bytes) : descriptor_(memfd_create("baton", 0)) {
  if (descriptor_ < 0) throw Error("cannot make a temporary file: {}", systemMessage());
  write(bytes.data(), bytes.size());
}

MemoryFile::~MemoryFile() { close(descriptor_); }

void MemoryFile::write(const void* data, size_t size) {
  for (size_t done = 0; done < size;) {
    const ssize_t count = ::write(descriptor_, static_cast<const char*>(data) + done, size - done);
    if (count < 0 && errno != EINTR) throw Error("cannot write a temporary file: {}", systemMessage());
    done += std::max<ssize_t>(count, 0);
  }
}

std::string MemoryFile::path() const { return strFormat("/proc/self/fd/{}", descriptor_); }

void linkSharedLibrary(const std::string& output, std::span<const std::string> objects,
                       std::span<const std::string> libraries, const CpuTarget& cpu) {
  // Paths are made absolute so that none can be taken for an option.
  Words words = findCompiler(cpu);
  words.insert(words.end(),
               {"-shared", "-o", fs::absolute(output).string(),
                "-Wl,--no-undefined,--gc-sections,--as-needed,--build-id=none,-Bsymbolic-functions"});
  words.insert(words.end(), objects.begin(), objects.end());
  for (const std::string& library : libraries) addLibrary(words, library);
  words.insert(words.end(), {"-lm", "-ldl", "-pthread"});
  runProcess(std::move(words));
}

}  // namespace baton
