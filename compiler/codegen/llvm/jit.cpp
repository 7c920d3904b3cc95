#include "compiler/codegen/llvm/jit.h"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>

#include "compiler/codegen/llvm/machine_code.h"
#include "core/support/error.h"

namespace baton::codegen {
namespace {

void require(llvm::Error failure) {
  if (failure) throw Error("cannot load the compiled code: {}", llvm::toString(std::move(failure)));
}

template <class T>
T required(llvm::Expected<T> value) {
  if (!value) require(value.takeError());
  return std::move(*value);
}

}  // namespace

LoadedCode loadObjects(std::span<const std::string> objects, std::span<const std::string> symbols) {
  if (objects.empty()) return {};
  initializeLlvm();
  const std::shared_ptr<llvm::orc::LLJIT> jit =
      required(llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create());
  llvm::orc::JITDylib& library = jit->getMainJITDylib();
  library.addGenerator(required(llvm::orc::DynamicLibrarySearchGenerator::GetForCurrentProcess('\0')));
  // The wheel's command loads Baton privately, so libm is not among that process's symbols.
  library.addGenerator(required(llvm::orc::DynamicLibrarySearchGenerator::Load("libm.so.6", '\0')));
  for (const std::string& object : objects)
    require(jit->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  LoadedCode code{jit, {}};
  for (const std::string& symbol : symbols)
    code.functions.push_back(required(jit->lookup(symbol)).toPtr<void (*)()>());
  return code;
}

}  // namespace baton::codegen
