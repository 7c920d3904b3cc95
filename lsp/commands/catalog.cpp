#include "lsp/commands/catalog.h"

#include <algorithm>

namespace baton::lsp {
namespace {

using enum CommandKind;

constexpr Command kCommands[] = {
    {"baton.run", Run, "Run", "Run"},
    {"baton.benchmark", Benchmark, "Benchmark", "Benchmark"},
    {"baton.compileCpu", Compile, "Compile for CPU", "", "cpu", "", ".so"},
    {"baton.compileCuda", Compile, "Compile for CUDA", "", "cuda", "", ".so"},
    {"baton.compileOpencl", Compile, "Compile for OpenCL", "", "opencl", "", ".so"},
    {"baton.showRelay", Show, "Show optimised Relay", "", "", "relay", ".optimised.relay"},
    {"baton.showLoops", Show, "Show loops", "", "", "loops", ".loops.relay"},
    {"baton.showLlvm", Show, "Show LLVM IR", "", "cpu", "llvm", ".ll"},
    {"baton.showAssembly", Show, "Show assembly", "", "cpu", "asm", ".s"},
    {"baton.showPtx", Show, "Show PTX", "", "cuda", "ptx", ".ptx"},
    {"baton.showOpencl", Show, "Show OpenCL source", "", "opencl", "opencl", ".cl"},
    {"baton.showGraph", Graph, "Show graph", "Graph", "", "", ".html"},
    {"baton.resize", Resize, "Change the input sizes…"},
    {"baton.export", Export, "Export as ONNX…", "", "onnx", "", ".onnx"},
    {"baton.more", Menu, "Compile, export, or show generated code", "More…"},
    {"baton.cancel", Cancel, "Cancel running commands"},
};

}  // namespace

std::span<const Command> allCommands() { return kCommands; }

const Command* findCommand(std::string_view name) {
  const Command* found = std::find_if(std::begin(kCommands), std::end(kCommands),
                                      [&](const Command& command) { return command.name == name; });
  return found == std::end(kCommands) ? nullptr : found;
}

}  // namespace baton::lsp
