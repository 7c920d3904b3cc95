#include "compiler/driver/executable.h"

#include <dlfcn.h>
#include <elf.h>
#include <sys/stat.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "compiler/codegen/llvm/jit.h"
#include "compiler/driver/module_object.h"
#include "compiler/runtime/inspect.h"

namespace baton {
namespace {

constexpr std::string_view kArchiveMagic = "!<arch>\n";

/// A module in memory, with all that it points to.
struct LoadedModule : BatonModule {
  codegen::LoadedCode code;
  std::vector<std::shared_ptr<void>> libraries;
};

/// The loader answers a name that it has seen with the library that it has, even if the file was replaced. In
/// that case this gives a spelling of the path that encodes the file's inode, as `./` and `.//` for its bits.
std::string loaderName(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return path;
  const std::filesystem::path file = std::filesystem::absolute(path);
  void* loaded = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!loaded) return file.string();
  dlclose(loaded);
  std::string name = file.parent_path().string() + "/";
  for (ino_t bits = status.st_ino; bits != 0; bits >>= 1) name += bits & 1 ? ".//" : "./";
  return name + file.filename().string();
}

std::string leadingBytes(const std::string& path) {
  std::string start(8, '\0');
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(start.data(), 8);
  return start;
}

/// Refuses what the loader would crash on, or would call missing.
void requireLoadable(const std::string& path) {
  const std::string start = leadingBytes(path);
  if (start == kArchiveMagic) throw Error("`{}` is a static library, which only a linker can use", path);
  if (!start.starts_with(ELFMAG)) return;
  Elf64_Ehdr header{};
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof header);
  // A linker writes the section table last.
  if (std::filesystem::file_size(path) <
      std::max(sizeof header, header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr)))
    throw Error("`{}` is cut short", path);
  if (header.e_machine != elfMachineOf(codegen::resolveCpu()))
    throw Error("`{}` is for another kind of processor than this machine's", path);
}

std::shared_ptr<void> openSharedLibrary(const std::string& path) {
  requireLoadable(path);
  void* handle = dlopen(loaderName(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw Error("cannot load `{}`: {}", path, dlerror());
  return {handle, dlclose};
}

BatonExternFunction findExtern(const std::string& symbol, const ExternFunctions& given,
                               const std::vector<std::shared_ptr<void>>& libraries) {
  if (const auto found = given.find(symbol); found != given.end()) return found->second;
  for (const std::shared_ptr<void>& library : libraries) {
    if (void* address = dlsym(library.get(), symbol.c_str()))
      return reinterpret_cast<BatonExternFunction>(address);
  }
  throw Error("the C function `{}` is in none of the libraries given by `--link`", symbol);
}

}  // namespace

Executable Executable::load(std::shared_ptr<Artifact> artifact, std::shared_ptr<const SourceFile> source,
                            const ExternFunctions& externs) {
  if (!codegen::runsOnHost(artifact->cpu))
    throw Error("code for {} cannot run on this machine", artifact->cpu.triple);
  const auto loaded = std::make_shared<LoadedModule>();
  const std::span<const std::string> symbols = artifact->symbols;
  loaded->code = codegen::loadObjects(artifact->objects, symbols.first(artifact->firstExtern));
  for (const std::string& path : artifact->link) loaded->libraries.push_back(openSharedLibrary(path));
  for (const std::string& symbol : symbols.subspan(artifact->firstExtern))
    loaded->code.functions.push_back(
        reinterpret_cast<void (*)()>(findExtern(symbol, externs, loaded->libraries)));
  static_cast<BatonModule&>(*loaded) = {
      .version = kBatonFormatVersion,
      .program = &artifact->program.header(),
      .weights = artifact->program.weights.gather(),
      .functions = loaded->code.functions.data(),
      .device = artifact->accelerator ? &artifact->accelerator->driver() : nullptr};
  Executable executable;
  executable.module_ = loaded;
  executable.artifact_ = std::move(artifact);
  executable.source_ = std::move(source);
  return executable;
}

Executable Executable::open(const std::string& path) {
  const std::shared_ptr<void> library = openSharedLibrary(path);
  const auto* module = static_cast<const BatonModule*>(dlsym(library.get(), "baton_module"));
  if (!module) throw Error("`{}` is not a library that Baton wrote", path);
  if (module->version != kBatonFormatVersion)
    throw Error("`{}` is from another version of Baton: compile it again", path);
  Executable executable;
  executable.module_ = std::shared_ptr<const BatonModule>(library, module);
  return executable;
}

bool isLibrary(const std::string& path) {
  const std::string start = leadingBytes(path);
  return start.starts_with(ELFMAG) || start == kArchiveMagic;
}

std::vector<std::string> Executable::functionNames() const {
  std::vector<std::string> names;
  while (const char* name = baton_function_name(&module(), static_cast<int32_t>(names.size())))
    names.emplace_back(name);
  return names;
}

Signature Executable::signature(const std::string& name) const {
  Signature found{.number = baton_find(&module(), name.c_str()), .name = name};
  const BatonEntry* entry = baton_entry(&module(), found.number);
  if (!entry) throw Error("there is no function `{}`; there is {}", name, listNames(functionNames()));
  for (const BatonTensorType& input : itemsOf<BatonTensorType>(program(), entry->inputs))
    found.inputs.push_back(typeOf(program(), input));
  for (const BatonTensorType& output : itemsOf<BatonTensorType>(program(), entry->outputs))
    found.outputs.push_back(typeOf(program(), output));
  for (const BatonList texts : itemsOf<BatonList>(program(), entry->input_keys)) {
    Keys& keys = found.inputKeys.emplace_back();
    for (const BatonText text : itemsOf<BatonText>(program(), texts))
      keys.emplace_back(BATON_TEXT(&program(), text));
  }
  found.hasVariableOutputs = entry->variable_outputs;
  return found;
}

void Executable::raise(const BatonError& error) const {
  const bool namesPlace = error.line && (!source_ || error.status != kBatonProgramError);
  const std::string message =
      namesPlace ? strFormat("{}:{}:{}: {}", error.file, error.line, error.column, error.message)
                 : error.message;
  if (error.status != kBatonProgramError) throw Error("{}", message);
  const SourceRange range = source_ ? SourceRange{error.begin, error.end} : SourceRange();
  throw ProgramError({Diagnostic{.code = "run-time-error", .message = message, .range = range}}, source_);
}

DLTensor toDlpack(const Tensor& tensor) {
  return {.data = const_cast<std::byte*>(tensor.data()),
          .device = {kDLCPU, 0},
          .ndim = tensor.rank(),
          .dtype = toDlpack(tensor.dtype()),
          .shape = const_cast<int64_t*>(tensor.shape().data()),
          .strides = const_cast<int64_t*>(tensor.strides().data())};
}

Tensor viewOf(const DLTensor& tensor) {
  const std::shared_ptr<const void> borrowed(std::shared_ptr<const void>(),
                                             static_cast<const char*>(tensor.data) + tensor.byte_offset);
  return {fromDlpack(tensor.dtype), Shape(tensor.shape, tensor.shape + tensor.ndim), borrowed};
}

Tensor keptCopy(const Tensor& view) {
  Tensor copy = Tensor::uninitialized(view.dtype(), view.shape());
  view.copyInto(copy);
  return copy;
}

OutputMemory::OutputMemory(const Signature& function)
    : tensors(function.outputs.size()), views(function.outputs.size()) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!function.outputs[i].isStatic()) continue;
    tensors[i] = Tensor::uninitialized(function.outputs[i].dtype(), function.outputs[i].shape());
    views[i] = toDlpack(tensors[i]);
  }
}

Caller::Caller(Executable executable, int threads)
    : executable_(std::move(executable)), context_(nullptr, baton_close) {
  BatonError error;
  context_.reset(baton_open(&executable_.module(), threads, &error));
  if (!context_) executable_.raise(error);
}

void Caller::call(int32_t function, std::span<const DLTensor> inputs, std::span<DLTensor> outputs) {
  BatonError error;
  if (baton_call(context(), function, inputs.data(), static_cast<int32_t>(inputs.size()),
                 outputs.empty() ? nullptr : outputs.data(), static_cast<int32_t>(outputs.size()),
                 &error) != kBatonOk)
    executable_.raise(error);
}

std::vector<Tensor> Caller::call(const Signature& function, std::span<const Tensor> inputs) {
  std::vector<DLTensor> views;
  for (const Tensor& input : inputs) views.push_back(toDlpack(input));
  return call(function, views);
}

std::vector<Tensor> Caller::call(const Signature& function, std::span<const DLTensor> inputs) {
  OutputMemory outputs(function);
  call(function.number, inputs, outputs.views);
  int32_t count = 0;
  const DLTensor* results = baton_results(context(), &count);
  outputs.tensors.resize(count);
  for (int32_t i = 0; i < count; ++i) {
    if (outputs.tensors[i].dtype().isVoid()) outputs.tensors[i] = keptCopy(viewOf(results[i]));
  }
  return std::move(outputs.tensors);
}

}  // namespace baton
