#include "project/library_file.h"

#include <elf.h>

#include <filesystem>

#include "project/file_formats.h"
#include "project/files.h"

namespace baton {
namespace {

void addSymbols(ByteReader table, const ByteReader& names, LibrarySymbols& symbols) {
  while (!table.rest().empty()) {
    const auto symbol = table.read<Elf64_Sym>();
    if (ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) continue;
    const std::string_view name = names.after(symbol.st_name).rest();
    (symbol.st_shndx == SHN_UNDEF ? symbols.needed : symbols.defined)
        .emplace(name.substr(0, name.find('\0')));
  }
}

std::optional<LibrarySymbols> symbolsIn(const ByteReader& file) {
  if (!file.rest().starts_with(ELFMAG)) return std::nullopt;
  const auto header = ByteReader(file).read<Elf64_Ehdr>();
  const auto sectionAt = [&](uint64_t index) {
    return file.after(header.e_shoff).after(index * sizeof(Elf64_Shdr)).read<Elf64_Shdr>();
  };
  const auto contentsOf = [&](const Elf64_Shdr& section) {
    return file.after(section.sh_offset).part(section.sh_size);
  };
  const uint32_t tableKind = header.e_type == ET_REL ? SHT_SYMTAB : SHT_DYNSYM;
  for (uint64_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr section = sectionAt(index);
    if (section.sh_type != tableKind) continue;
    LibrarySymbols symbols;
    addSymbols(contentsOf(section), contentsOf(sectionAt(section.sh_link)), symbols);
    return symbols;
  }
  return std::nullopt;
}

}  // namespace

std::optional<LibrarySymbols> readSymbols(const std::string& path) {
  if (std::error_code unreadable; !std::filesystem::is_regular_file(path, unreadable)) return std::nullopt;
  try {
    return symbolsIn(mapFile(path));
  } catch (const Error&) {
    return std::nullopt;
  }
}

void requireLibraryName(const std::string& path) {
  if (!extensionSuits(path, FileFormat::Library))
    throw Error("`{}` is not taken for a library, since its extension names another format", path);
}

bool isBatonLibrary(const std::string& path) {
  const std::optional<LibrarySymbols> symbols = readSymbols(path);
  return symbols && symbols->defined.contains("baton_module");
}

}  // namespace baton
