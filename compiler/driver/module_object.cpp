#include "compiler/driver/module_object.h"

#include <elf.h>

#include <array>
#include <cstring>

namespace baton {
namespace {

enum Section : uint16_t {
  kProgram = 1,
  kModule,
  kState,
  kRelocations,
  kSymbols,
  kStrings,
  kStackNote,
  kWeights,
  kSectionCount
};

/// Keeps data away from the code on x86-64, whose references reach only 2 GiB.
constexpr uint64_t kLargeSectionFlag = 0x10000000;
constexpr uint64_t kSectionAlignment = 256;

template <class T>
std::string_view bytesOf(const std::vector<T>& items) {
  return {reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)};
}

class ModuleObject {
 public:
  ModuleObject(const Artifact& artifact, std::span<const std::string> names)
      : artifact_(artifact), isX86_(elfMachineOf(artifact.cpu) == EM_X86_64) {
    // A section's own symbol has the section's number.
    for (uint16_t section = kProgram; section < kSectionCount; ++section)
      symbols_.push_back({.st_info = ELF64_ST_INFO(STB_LOCAL, STT_SECTION), .st_shndx = section});
    for (const std::string& name : names) {
      symbols_.push_back({.st_name = addString(name),
                          .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                          .st_shndx = kModule,
                          .st_size = sizeof(BatonModule)});
    }
    fillModule();
  }

  void write(FunctionRef<void(const void*, size_t)> sink) {
    const std::array<Elf64_Shdr, kSectionCount> sections = layOutSections();
    Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                      .e_type = ET_REL,
                      .e_machine = elfMachineOf(artifact_.cpu),
                      .e_version = EV_CURRENT,
                      .e_shoff = sizeof(Elf64_Ehdr),
                      .e_ehsize = sizeof(Elf64_Ehdr),
                      .e_shentsize = sizeof(Elf64_Shdr),
                      .e_shnum = kSectionCount,
                      .e_shstrndx = kStrings};
    std::string start(sections[kWeights].sh_offset, '\0');
    std::memcpy(start.data(), &header, sizeof header);
    std::memcpy(start.data() + sizeof header, sections.data(), sizeof sections);
    for (uint16_t section = kProgram; section < kWeights; ++section)
      contentsOf(section).copy(start.data() + sections[section].sh_offset, std::string_view::npos);
    sink(start.data(), start.size());
    artifact_.program.weights.write(sink);
  }

 private:
  uint32_t addString(const std::string& text) {
    strings_.append(text.c_str(), text.size() + 1);
    return strings_.size() - text.size() - 1;
  }

  uint64_t undefinedSymbol(const std::string& name) {
    symbols_.push_back({.st_name = addString(name), .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)});
    return symbols_.size() - 1;
  }

  void pointAt(size_t offset, uint64_t symbol, int64_t addend = 0) {
    relocations_.push_back({offset, ELF64_R_INFO(symbol, isX86_ ? R_X86_64_64 : R_AARCH64_ABS64), addend});
  }

  /// The table of functions follows the module.
  void fillModule() {
    words_.resize(sizeof(BatonModule) / sizeof(uint64_t) + artifact_.symbols.size());
    words_[offsetof(BatonModule, version) / sizeof(uint64_t)] = kBatonFormatVersion;
    pointAt(offsetof(BatonModule, program), kProgram);
    pointAt(offsetof(BatonModule, weights), kWeights);
    pointAt(offsetof(BatonModule, functions), kModule, sizeof(BatonModule));
    if (artifact_.accelerator) {
      pointAt(offsetof(BatonModule, device), undefinedSymbol(artifact_.accelerator->driverSymbol()));
    } else {
      pointAt(offsetof(BatonModule, shared_weights), kState);
    }
    for (size_t i = 0; i < artifact_.symbols.size(); ++i)
      pointAt(sizeof(BatonModule) + i * sizeof(uint64_t), undefinedSymbol(artifact_.symbols[i]));
  }

  std::string_view contentsOf(uint16_t section) const {
    switch (section) {
      case kProgram:
        return bytesOf(artifact_.program.words);
      case kModule:
        return bytesOf(words_);
      case kRelocations:
        return bytesOf(relocations_);
      case kSymbols:
        return bytesOf(symbols_);
      case kStrings:
        return strings_;
      default:
        return {};
    }
  }

  std::array<Elf64_Shdr, kSectionCount> layOutSections() {
    const int64_t weightBytes = artifact_.program.weights.bytes();
    const bool isLarge = isX86_ && weightBytes > (1 << 30);
    std::array<Elf64_Shdr, kSectionCount> sections{};
    sections[kProgram] = {addString(".rodata.program"), SHT_PROGBITS, SHF_ALLOC};
    sections[kModule] = {addString(".data.rel.ro"), SHT_PROGBITS, SHF_ALLOC | SHF_WRITE};
    sections[kState] = {addString(".bss"), SHT_NOBITS, SHF_ALLOC | SHF_WRITE};
    sections[kRelocations] = {.sh_name = addString(".rela.data.rel.ro"),
                              .sh_type = SHT_RELA,
                              .sh_link = kSymbols,
                              .sh_info = kModule,
                              .sh_entsize = sizeof(Elf64_Rela)};
    sections[kSymbols] = {.sh_name = addString(".symtab"),
                          .sh_type = SHT_SYMTAB,
                          .sh_link = kStrings,
                          .sh_info = kSectionCount,
                          .sh_entsize = sizeof(Elf64_Sym)};
    sections[kStrings] = {addString(".strtab"), SHT_STRTAB};
    sections[kStackNote] = {addString(".note.GNU-stack"), SHT_PROGBITS};
    sections[kWeights] = {addString(isLarge ? ".lrodata" : ".rodata.weights"), SHT_PROGBITS,
                          SHF_ALLOC | (isLarge ? kLargeSectionFlag : 0)};
    uint64_t end = sizeof(Elf64_Ehdr) + sizeof sections;
    for (uint16_t section = kProgram; section < kSectionCount; ++section) {
      sections[section].sh_addralign = section == kWeights ? kSectionAlignment : alignof(uint64_t);
      sections[section].sh_offset = (end + kSectionAlignment - 1) / kSectionAlignment * kSectionAlignment;
      sections[section].sh_size = contentsOf(section).size();
      end = sections[section].sh_offset + sections[section].sh_size;
    }
    sections[kState].sh_size = sizeof(BatonSharedWeights);
    sections[kWeights].sh_size = weightBytes;
    return sections;
  }

  const Artifact& artifact_;
  const bool isX86_;
  std::string strings_{'\0'};
  std::vector<Elf64_Sym> symbols_{Elf64_Sym{}};
  std::vector<Elf64_Rela> relocations_;
  std::vector<uint64_t> words_;
};

}  // namespace

uint16_t elfMachineOf(const CpuTarget& cpu) {
  return codegen::architectureOf(cpu) == "x86_64" ? EM_X86_64 : EM_AARCH64;
}

void writeModuleObject(const Artifact& artifact, std::span<const std::string> names,
                       FunctionRef<void(const void*, size_t)> sink) {
  ModuleObject(artifact, names).write(sink);
}

}  // namespace baton
