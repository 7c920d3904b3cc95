#include "compiler/codegen/llvm/archive.h"

#include <llvm/Object/ArchiveWriter.h>

#include "core/support/error.h"

namespace baton::codegen {

void writeArchive(std::span<const ArchiveMember> members, FunctionRef<void(std::string_view)> sink) {
  const auto require = [](llvm::Error failure) {
    if (failure) throw Error("cannot write the static library: {}", llvm::toString(std::move(failure)));
  };
  std::vector<llvm::NewArchiveMember> opened;
  for (const ArchiveMember& member : members) {
    llvm::Expected<llvm::NewArchiveMember> file =
        llvm::NewArchiveMember::getFile(member.path, /*Deterministic=*/true);
    require(file.takeError());
    opened.emplace_back(std::move(*file)).MemberName = member.name;
  }
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> archive =
      llvm::writeArchiveToBuffer(opened, llvm::SymtabWritingMode::NormalSymtab, llvm::object::Archive::K_GNU,
                                 /*Deterministic=*/true, /*Thin=*/false);
  require(archive.takeError());
  sink((*archive)->getBuffer());
}

}  // namespace baton::codegen
