#include "compiler/driver/compile.h"
#include "tests/fuzz/targets.h"

namespace baton::fuzz {

void compileText(std::string_view text) {
  const Program program = programOf(text);
  if (hasErrors(program.diagnostics)) return;
  for (const Device device : {Device::Cpu, Device::Cuda})
    emitStage(program.module, {.options = {.device = device}}, Stage::Loops);
}

}  // namespace baton::fuzz
