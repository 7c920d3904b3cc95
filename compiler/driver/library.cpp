#include "compiler/driver/library.h"

#include <filesystem>

#include "compiler/codegen/llvm/archive.h"
#include "compiler/driver/c_header.h"
#include "compiler/driver/embedded.h"
#include "compiler/driver/extern_libraries.h"
#include "compiler/driver/linker.h"
#include "compiler/driver/module_object.h"
#include "core/support/characters.h"
#include "project/files.h"

namespace baton {
namespace {

namespace fs = std::filesystem;

enum class Linkage : uint8_t { Shared, Static };

std::string_view runtimeObject(const std::string& name, const CpuTarget& cpu) {
  const std::string architecture = codegen::architectureOf(cpu);
  const std::optional<std::string_view> object = embeddedFile(strFormat("{}-{}.o", name, architecture));
  if (object) return *object;
  throw Error(
      "this build of Baton has no runtime for {}: build it again with that processor's C library installed",
      architecture);
}

std::vector<MemoryFile> objectsOf(const Artifact& artifact, const std::string& name, Linkage linkage) {
  const bool isStatic = linkage == Linkage::Static;
  std::vector<MemoryFile> objects;
  objects.emplace_back(runtimeObject(isStatic ? "bare-runtime" : "runtime", artifact.cpu));
  if (artifact.accelerator)
    objects.emplace_back(runtimeObject(artifact.accelerator->driverObject(), artifact.cpu));
  for (const std::string& object : artifact.objects) objects.emplace_back(object);
  // A program that opens a shared library need not know its name.
  std::vector<std::string> symbols{name + "_module"};
  if (!isStatic) symbols.emplace_back("baton_module");
  MemoryFile& module = objects.emplace_back();
  writeModuleObject(artifact, symbols, [&](const void* data, size_t size) {
    module.write({static_cast<const char*>(data), size});
  });
  return objects;
}

void writeStatic(AtomicFile& library, std::span<const MemoryFile> objects, const std::string& name) {
  std::vector<codegen::ArchiveMember> members;
  for (const MemoryFile& object : objects)
    members.push_back({strFormat("{}_{}.o", name, members.size()), object.path()});
  codegen::writeArchive(members, [&](std::string_view bytes) { library.write(bytes); });
}

void writeShared(AtomicFile& library, std::span<const MemoryFile> objects, const Artifact& artifact) {
  const std::vector<std::string> libraries =
      librariesFor(artifact, std::span(artifact.symbols).subspan(artifact.firstExtern));
  uintmax_t bytes = 0;
  for (const MemoryFile& object : objects) bytes += fs::file_size(object.path());
  try {
    linkSharedLibrary(library.temporaryPath(), objects, libraries, artifact.cpu);
  } catch (const Error&) {
    // A linker that maps its output crashes when the disk is full, and does not say why.
    std::error_code unknown;
    if (fs::space(fs::absolute(library.temporaryPath()).parent_path(), unknown).available >= bytes) throw;
    throw Error("cannot write `{}`: {}", library.path(), std::generic_category().message(ENOSPC));
  }
}

}  // namespace

void claimLibrary(const std::string& path, Outputs outputs) {
  outputs.claim(path, FileFormat::Library);
  if (std::error_code unreadable; fs::is_other(path, unreadable))
    throw Error("cannot write a library to `{}`: it is not a file", path);
  outputs.claimUnnamed(headerPathOf(path), FileFormat::Header);
}

std::string libraryName(const std::string& path) {
  const std::string stem = fs::path(path).stem().string();
  const std::string name = asIdentifier(stem.size() > 3 && stem.starts_with("lib") ? stem.substr(3) : stem);
  return name == "baton" ? "baton_program" : name;
}

std::string headerPathOf(const std::string& libraryPath) {
  return fs::path(libraryPath).replace_extension(".h").string();
}

void writeLibrary(const Artifact& artifact, const std::string& path, Outputs outputs) {
  const Linkage linkage = path.ends_with(".a") ? Linkage::Static : Linkage::Shared;
  const bool isStatic = linkage == Linkage::Static;
  if (isStatic && artifact.accelerator) throw Error("a static library cannot use a GPU: write a shared one");
  for (const std::string& linked : artifact.link) outputs.protect(linked);
  claimLibrary(path, std::move(outputs));
  AtomicFile library(path, isStatic ? NewFile::Data : NewFile::Executable), header(headerPathOf(path));
  const std::string name = libraryName(path);
  header.write(cHeader(artifact.program.header(), name));
  const std::vector<MemoryFile> objects = objectsOf(artifact, name, linkage);
  if (isStatic) {
    writeStatic(library, objects, name);
  } else {
    writeShared(library, objects, artifact);
  }
  commitTogether(library, header);
}

}  // namespace baton
