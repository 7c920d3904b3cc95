#include "compiler/codegen/llvm/machine_code.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar.h>

#include <mutex>

#include "core/support/error.h"
#include "core/support/system/processors.h"
#include "core/support/system/signals.h"

namespace baton::codegen {
namespace {

#if LLVM_VERSION_MAJOR >= 21
llvm::Triple tripleArgument(const std::string& triple) { return llvm::Triple(triple); }
#else
std::string tripleArgument(const std::string& triple) { return triple; }
#endif

#if LLVM_VERSION_MAJOR >= 22
llvm::Triple subtargetTriple(const std::string& triple) { return llvm::Triple(triple); }
#else
std::string subtargetTriple(const std::string& triple) { return triple; }
#endif

const llvm::Target& targetOf(const std::string& triple) {
  initializeLlvm();
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(tripleArgument(triple), problem);
  BATON_CHECK(target, "the triple has a back end");
  return *target;
}

std::unique_ptr<llvm::MCSubtargetInfo> subtargetOf(const MachineName& machine) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      targetOf(machine.triple)
          .createMCSubtargetInfo(subtargetTriple(machine.triple), machine.processor, machine.features));
}

/// The features of this very processor, which a virtual machine may have fewer of than its model.
std::string hostFeatures(const std::string& triple) {
  const auto present = llvm::sys::getHostCPUFeatures();
  std::vector<std::string> settings;
  for (const llvm::SubtargetFeatureKV& feature : subtargetOf({triple, "", ""})->getAllProcessorFeatures()) {
    if (const auto found = present.find(feature.Key); found != present.end())
      settings.push_back((found->second ? "+" : "-") + std::string(feature.Key));
  }
  // Removals come last, since adding a feature adds those that it implies.
  std::sort(settings.begin(), settings.end());
  return join(settings, ",");
}

void requireProcessor(const MachineName& machine) {
  std::vector<std::string> names;
  for (const llvm::SubtargetSubTypeKV& known :
       subtargetOf({machine.triple, "", ""})->getAllProcessorDescriptions())
    names.emplace_back(known.Key);
  if (std::find(names.begin(), names.end(), machine.processor) != names.end()) return;
  const std::optional<std::string> close = closestMatch(machine.processor, names);
  throw Error("`{}` is not a processor of {}{}", machine.processor, machine.triple,
              close ? strFormat("; did you mean `{}`?", *close) : "");
}

void describeRegisters(CpuTarget& cpu) {
  cpu.vectorBytes = cpu.has("avx512bw") ? 64 : cpu.has("avx2") ? 32 : 16;
  cpu.vectorRegisters = cpu.has("avx512bw") || cpu.has("neon") ? 32 : 16;
}

void measureCaches(CpuTarget& cpu) {
  if (const int64_t bytes = dataCacheBytes(1); bytes > 0) cpu.l1Bytes = bytes;
  if (const int64_t bytes = dataCacheBytes(2); bytes > 0) cpu.l2Bytes = bytes;
}

void addOptimizations(llvm::legacy::PassManager& passes, llvm::TargetMachine& machine) {
  passes.add(new llvm::TargetLibraryInfoWrapperPass(machine.getTargetTriple()));
  passes.add(llvm::createTargetTransformInfoWrapperPass(machine.getTargetIRAnalysis()));
  passes.add(llvm::createTypeBasedAAWrapperPass());
  passes.add(llvm::createSROAPass());
  passes.add(llvm::createEarlyCSEPass(/*UseMemorySSA=*/true));
  passes.add(llvm::createInstructionCombiningPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.add(llvm::createLICMPass());
}

[[noreturn]] void exitOnFatalError(void* /*data*/, const char* reason, bool /*diagnose*/) {
  endWithInternalError("LLVM failed", reason);
}

}  // namespace

void initializeLlvm() {
  static std::once_flag once;
  std::call_once(once, [] {
#define BATON_INITIALIZE(name)        \
  LLVMInitialize##name##TargetInfo(); \
  LLVMInitialize##name##Target();     \
  LLVMInitialize##name##TargetMC();   \
  LLVMInitialize##name##AsmPrinter()
    BATON_INITIALIZE(X86);
    BATON_INITIALIZE(AArch64);
    BATON_INITIALIZE(NVPTX);
#undef BATON_INITIALIZE
    llvm::install_fatal_error_handler(exitOnFatalError);
  });
}

CpuTarget resolveCpu(const std::string& triple, const std::string& name) {
  const llvm::Triple host(llvm::sys::getProcessTriple());
  llvm::Triple wanted = triple.empty() ? host : llvm::Triple(llvm::Triple::normalize(triple));
  if (wanted.getOS() == llvm::Triple::UnknownOS && triple.find('-') == std::string::npos)
    wanted = llvm::Triple(triple + "-unknown-linux-gnu");
  const bool isX86 = wanted.getArch() == llvm::Triple::x86_64;
  if ((!isX86 && wanted.getArch() != llvm::Triple::aarch64) || !wanted.isOSBinFormatELF())
    throw Error("cannot compile for `{}`: the targets are x86_64-linux-gnu and aarch64-linux-gnu", triple);

  MachineName machine{wanted.str(), name, ""};
  const bool isHost = wanted.getArch() == host.getArch() && (name.empty() || name == "native");
  if (isHost) {
    machine.processor = llvm::sys::getHostCPUName().str();
    machine.features = hostFeatures(machine.triple);
  } else if (name.empty()) {
    machine.processor = isX86 ? "x86-64-v2" : "generic";
  }
  requireProcessor(machine);
  CpuTarget cpu{.triple = machine.triple, .name = machine.processor};
  const auto subtarget = subtargetOf(machine);
  for (const llvm::SubtargetFeatureKV& feature : subtarget->getAllProcessorFeatures()) {
    if (subtarget->hasFeature(feature.Value)) cpu.features.emplace_back(feature.Key);
  }
  if (isX86 && !cpu.has("64bit")) throw Error("`{}` is not a 64-bit processor", cpu.name);
  describeRegisters(cpu);
  if (isHost) measureCaches(cpu);
  return cpu;
}

MachineName machineOf(const CpuTarget& cpu) {
  const auto model = subtargetOf({cpu.triple, cpu.name, ""});
  std::vector<std::string> settings;
  for (const llvm::SubtargetFeatureKV& feature : model->getAllProcessorFeatures()) {
    const bool wanted = cpu.has(feature.Key);
    if (wanted != model->hasFeature(feature.Value))
      settings.push_back((wanted ? "+" : "-") + std::string(feature.Key));
  }
  std::sort(settings.begin(), settings.end());
  return {cpu.triple, cpu.name, join(settings, ",")};
}

std::string architectureOf(const CpuTarget& cpu) {
  return llvm::Triple::getArchTypeName(llvm::Triple(cpu.triple).getArch()).str();
}

bool runsOnHost(const CpuTarget& cpu) {
  return llvm::Triple(cpu.triple).getArch() == llvm::Triple(llvm::sys::getProcessTriple()).getArch();
}

std::string translateModule(llvm::Module& module, const MachineName& name, CodeForm form) {
  const std::unique_ptr<llvm::TargetMachine> machine(
      targetOf(name.triple)
          .createTargetMachine(tripleArgument(name.triple), name.processor, name.features,
                               llvm::TargetOptions(), llvm::Reloc::PIC_));
  module.setTargetTriple(tripleArgument(name.triple));
  module.setDataLayout(machine->createDataLayout());

  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (llvm::verifyModule(module, &stream))
    throw InternalError(("the LLVM IR is valid: " + code.str().str()).c_str(), __func__);
  {
    llvm::legacy::PassManager passes;
    addOptimizations(passes, *machine);
    const auto type =
        form == CodeForm::Object ? llvm::CodeGenFileType::ObjectFile : llvm::CodeGenFileType::AssemblyFile;
    BATON_CHECK(form == CodeForm::LlvmIr || !machine->addPassesToEmitFile(passes, stream, nullptr, type),
                "the back end writes this form of code");
    passes.run(module);
  }
  if (form == CodeForm::LlvmIr) module.print(stream, nullptr);
  return code.str().str();
}

}  // namespace baton::codegen
