#include "compiler/driver/back_end.h"

#include "compiler/host/gpu_accelerator.h"

namespace baton {

Pass BackEnd::generateDeviceCode() {
  return analysisPass({"GenerateDeviceCode", 0, {}, "Translates a GPU's kernels to PTX or OpenCL C."},
                      [this](const Module& module, PassContext&) {
                        if (settings_.options.device != Device::Cpu)
                          artifact.accelerator = makeAccelerator(settings_.options);
                        kernels_.emplace(module, entryNames(), artifact.accelerator.get(),
                                         settings_.symbolPrefix);
                        artifact.symbols = kernels_->symbols();
                        artifact.firstExtern = kernels_->firstExtern();
                      });
}

Pass BackEnd::generateHostCode(codegen::CodeForm form) {
  return analysisPass({"GenerateHostCode", 0, {}, "Translates the CPU's kernels with LLVM."},
                      [this, form](const Module&, PassContext&) {
                        artifact.cpu = settings_.options.cpu;
                        artifact.objects =
                            kernels_->compile(artifact.cpu, form, [&](size_t done, size_t total) {
                              if (settings_.progress)
                                settings_.progress(strFormat("generating kernel {} of {}", done, total));
                            });
                      });
}

Pass BackEnd::planHostProgram() {
  return analysisPass(
      {"PlanHostProgram", 0, {}, "Writes the program that calls the kernels, and plans its memory."},
      [this](const Module& module, PassContext&) {
        CodeFacts code{artifact.cpu.features, artifact.accelerator ? artifact.accelerator->finish() : ""};
        code.bytes = std::ssize(code.deviceCode);
        for (const std::string& object : artifact.objects) code.bytes += std::ssize(object);
        artifact.program = buildHostProgram(module, entries_, *kernels_, code);
      });
}

std::vector<Symbol> BackEnd::entryNames() const {
  std::vector<Symbol> names;
  for (const EntryPoint& entry : entries_) names.push_back(entry.name);
  return names;
}

}  // namespace baton
