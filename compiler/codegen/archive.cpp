#include "compiler/codegen/archive.h"

#include <llvm/Object/ArchiveWriter.h>

#include "core/support/error.h"

namespace baton::codegen {

void writeArchive(const std::string& path, std::span<const ArchiveMember> members) {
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
  require(llvm::writeArchive(path, opened, llvm::SymtabWritingMode::NormalSymtab,
                             llvm::object::Archive::K_GNU,
                             /*Deterministic=*/true, /*Thin=*/false));
}

}  // namespace baton::codegen
