#include "compiler/driver/library.h"

#include <deque>
#include <filesystem>

#include "compiler/codegen/archive.h"
#include "compiler/driver/c_header.h"
#include "compiler/driver/embedded.h"
#include "compiler/driver/linker.h"
#include "compiler/driver/module_object.h"
#include "project/files.h"

namespace baton {
namespace {

std::string_view runtimeObject(const std::string& name, const CpuTarget& cpu) {
  const std::string architecture = codegen::architectureOf(cpu);
  const std::optional<std::string_view> object = embeddedFile(strFormat("{}-{}.o", name, architecture));
  if (object) return *object;
  throw Error(
      "this build of Baton has no runtime for {}: build it again with that processor's C library installed",
      architecture);
}

std::deque<MemoryFile> objectsOf(const Artifact& artifact, const std::string& name, bool isStatic) {
  std::deque<MemoryFile> objects;
  objects.emplace_back(runtimeObject(isStatic ? "bare-runtime" : "runtime", artifact.cpu));
  if (artifact.accelerator)
    objects.emplace_back(runtimeObject(artifact.accelerator->driverObject(), artifact.cpu));
  for (const std::string& object : artifact.objects) objects.emplace_back(object);
  // A program that opens a shared library need not know its name.
  std::vector<std::string> symbols{name + "_module"};
  if (!isStatic) symbols.emplace_back("baton_module");
  MemoryFile& module = objects.emplace_back();
  writeModuleObject(artifact, symbols, [&](const void* data, size_t size) { module.write(data, size); });
  return objects;
}

}  // namespace

std::string libraryName(const std::string& path) {
  const std::string stem = std::filesystem::path(path).stem().string();
  const std::string name = cIdentifier(stem.size() > 3 && stem.starts_with("lib") ? stem.substr(3) : stem);
  return name == "baton" ? "baton_program" : name;
}

std::string headerPathOf(const std::string& libraryPath) {
  return std::filesystem::path(libraryPath).replace_extension(".h").string();
}

void writeLibrary(const Artifact& artifact, const std::string& path) {
  const bool isStatic = path.ends_with(".a");
  if (isStatic && artifact.accelerator) throw Error("a static library cannot use a GPU: write a shared one");
  if (headerPathOf(path) == path)
    throw Error("`{}` is where the library's header goes: end the name in `.so` or `.a`", path);
  if (std::filesystem::exists(path) && !std::filesystem::is_regular_file(path))
    throw Error("cannot write a library to `{}`: it is not a file", path);
  AtomicFile library(path, /*executable=*/!isStatic), header(headerPathOf(path));
  const std::string name = libraryName(path);
  const std::deque<MemoryFile> objects = objectsOf(artifact, name, isStatic);
  if (isStatic) {
    std::vector<codegen::ArchiveMember> members;
    for (const MemoryFile& object : objects)
      members.push_back({strFormat("{}_{}.o", name, members.size()), object.path()});
    codegen::writeArchive(library.temporaryPath(), members);
  } else {
    std::vector<std::string> paths;
    for (const MemoryFile& object : objects) paths.push_back(object.path());
    linkSharedLibrary(library.temporaryPath(), paths, artifact.link, artifact.cpu);
  }
  header.write(cHeader(artifact.program.header(), name));
  library.commit();
  header.commit();
}

}  // namespace baton
