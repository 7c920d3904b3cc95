#include "compiler/codegen/llvm/cpu_code.h"

#include <llvm/IR/Module.h>

#include <mutex>

#include "compiler/codegen/llvm/cpu_emitter.h"
#include "core/support/parallel.h"

namespace baton::codegen {
namespace {

/// Enough pieces to keep processors busy to the end, and few enough that starting each costs little.
constexpr size_t kMostPieces = 32, kLeastKernelsPerPiece = 3;

}  // namespace

CpuCode compileKernels(std::span<const NamedKernel> kernels, const CpuTarget& cpu, CodeForm form,
                       const std::function<void(size_t)>& progress) {
  const size_t pieceCount =
      form != CodeForm::Object
          ? 1
          : std::min(kMostPieces, (kernels.size() + kLeastKernelsPerPiece - 1) / kLeastKernelsPerPiece);
  CpuCode code{std::vector<std::string>(pieceCount), std::vector<KernelNeeds>(kernels.size())};
  const MachineName machine = machineOf(cpu);
  std::mutex reporting;
  size_t done = 0;
  runOnAllProcessors(pieceCount, [&](size_t piece) {
    llvm::LLVMContext context;
    context.setDiscardValueNames(form != CodeForm::LlvmIr);
    llvm::Module module("kernels", context);
    size_t count = 0;
    for (size_t i = piece; i < kernels.size(); i += pieceCount, ++count)
      code.needs[i] = emitCpuKernel(module, kernels[i], cpu);
    code.pieces[piece] = translateModule(module, machine, form);
    const std::lock_guard lock(reporting);
    if (progress) progress(done += count);
  });
  return code;
}

}  // namespace baton::codegen
