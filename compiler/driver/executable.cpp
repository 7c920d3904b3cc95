#include "compiler/driver/executable.h"

#include <elf.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "compiler/codegen/llvm/jit.h"
#include "compiler/driver/extern_libraries.h"
#include "compiler/driver/module_object.h"
#include "compiler/lower/state.h"
#include "compiler/runtime/inspect.h"
#include "core/analysis/transposes.h"
#include "core/ir/type_extents.h"
#include "core/support/system/shared_library.h"
#include "project/file_formats.h"
#include "project/library_file.h"

namespace baton {
namespace {

constexpr std::string_view kArchiveMagic = "!<arch>\n";

/// A module in memory, with all that it points to.
struct LoadedModule : BatonModule {
  codegen::LoadedCode code;
  std::vector<SharedLibrary> libraries;
};

std::string leadingBytes(const std::string& path) {
  std::string start(8, '\0');
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path, ignored))
    std::ifstream(path, std::ios::binary).read(start.data(), 8);
  return start;
}

/// Refuses what the loader would crash on, or would call missing.
void requireLoadable(const std::string& path) {
  requireLibraryName(path);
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

BatonExternFunction findExtern(const std::string& symbol, const ExternFunctions& given,
                               std::span<const SharedLibrary> libraries) {
  if (const auto found = given.find(symbol); found != given.end()) return found->second;
  for (const SharedLibrary& library : libraries) {
    if (void* address = library.find(symbol).get()) return reinterpret_cast<BatonExternFunction>(address);
  }
  throw Error(
      "the C function `{}` is in none of the libraries given by `--link`, or by `run.link` in a `baton.toml` "
      "of your own",
      symbol);
}

/// The values that the inputs give the names in a signature. If they contradict it the call will fail, so
/// then no name gets a value.
ExtentBindings sizesOfCall(const Signature& function, std::span<const DLTensor> inputs) {
  ExtentBindings sizes(ExtentBindings::Products::Opaque);
  if (inputs.size() != function.inputs.size()) return sizes;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].ndim != function.inputs[i].rank()) return ExtentBindings();
    for (int axis = 0; axis < inputs[i].ndim; ++axis) {
      const Extent extent = extentAt(function.inputs[i], axis);
      if (extent.isName()) sizes.bind(extent, inputs[i].shape[axis]);
      if (extent.isName() && sizes.valueOf(extent) != inputs[i].shape[axis]) return ExtentBindings();
    }
  }
  return sizes;
}

/// Nothing unless every extent is known. A shape that no tensor can have is left for the call to explain.
std::optional<Shape> shapeAtSizes(Type type, const ExtentBindings& sizes) {
  constexpr int64_t kMostElements = int64_t{1} << 32;
  if (type.isStatic()) return type.shape();
  Shape shape;
  for (int axis = 0; axis < type.rank(); ++axis) {
    const Extent extent = sizes.valueOf(extentAt(type, axis));
    if (!extent.isConstant() || extent.constant() < 0) return std::nullopt;
    shape.push_back(extent.constant());
  }
  return elementCount(shape).value_or(INT64_MAX) <= kMostElements ? std::optional(shape) : std::nullopt;
}

}  // namespace

Executable Executable::load(std::shared_ptr<Artifact> artifact, std::shared_ptr<const SourceFile> source,
                            const ExternFunctions& externs) {
  if (!codegen::runsOnHost(artifact->cpu))
    throw Error("code for {} cannot run on this machine", artifact->cpu.triple);
  const auto loaded = std::make_shared<LoadedModule>();
  const std::span<const std::string> symbols = artifact->symbols;
  loaded->code = codegen::loadObjects(artifact->objects, symbols.first(artifact->firstExtern));
  std::vector<std::string> wanted(symbols.begin() + artifact->firstExtern, symbols.end());
  std::erase_if(wanted, [&](const std::string& symbol) { return externs.contains(symbol); });
  for (const std::string& path : librariesFor(*artifact, wanted)) {
    requireLoadable(path);
    loaded->libraries.emplace_back(path);
  }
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
  requireLoadable(path);
  // Loading someone else's library would run its code before it could be refused.
  const bool isForeign = readSymbols(path) && !isBatonLibrary(path);
  const auto module = std::static_pointer_cast<const BatonModule>(
      isForeign ? nullptr : SharedLibrary(path).find("baton_module"));
  if (!module) throw Error("`{}` is not a library that Baton wrote", path);
  if (module->version != kBatonFormatVersion)
    throw Error("`{}` is from another version of Baton: compile it again", path);
  Executable executable;
  executable.module_ = module;
  return executable;
}

bool isLibrary(const std::string& path) {
  const std::string start = leadingBytes(path);
  return extensionSuits(path, FileFormat::Library) && (start.starts_with(ELFMAG) || start == kArchiveMagic);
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
  for (const BatonTensorType& output : itemsOf<BatonTensorType>(program(), entry->outputs)) {
    found.outputs.push_back(typeOf(program(), output));
    found.outputNames.emplace_back(BATON_TEXT(&program(), output.name));
  }
  for (const BatonList texts : itemsOf<BatonList>(program(), entry->input_keys)) {
    Keys& keys = found.inputKeys.emplace_back();
    for (const BatonText text : itemsOf<BatonText>(program(), texts))
      keys.emplace_back(BATON_TEXT(&program(), text));
  }
  for (const BatonTensorType& state : itemsOf<BatonTensorType>(program(), program().states)) {
    if (entry->has_state)
      found.states.emplace_back(BATON_TEXT(&program(), state.name), typeOf(program(), state));
  }
  found.hasVariableOutputs = entry->variable_outputs;
  return found;
}

void Executable::raise(const BatonError& error) const {
  const bool namesPlace = error.line && (!source_ || error.status != kBatonProgramError);
  const std::string message = namesPlace
                                  ? strFormat("{}:{}:{}: {}", source_ ? source_->name().c_str() : error.file,
                                              error.line, error.column, error.message)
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

std::vector<DLTensor> toDlpack(std::span<const Tensor> tensors) {
  std::vector<DLTensor> views;
  for (const Tensor& tensor : tensors) views.push_back(toDlpack(tensor));
  return views;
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

OutputMemory::OutputMemory(const Signature& function, std::span<const DLTensor> inputs)
    : tensors(function.outputs.size()), views(function.outputs.size()) {
  const ExtentBindings sizes = sizesOfCall(function, inputs);
  for (size_t i = 0; i < tensors.size(); ++i) {
    std::optional<Shape> shape = shapeAtSizes(function.outputs[i], sizes);
    if (!shape) continue;
    tensors[i] = Tensor::uninitialized(function.outputs[i].dtype(), std::move(*shape));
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

std::optional<Tensor> Caller::state(size_t position) const {
  const DLTensor* view = baton_state(context(), static_cast<int32_t>(position));
  if (!view) return std::nullopt;
  const BatonProgram& program = executable_.program();
  const Shape order = storedOrder(view->ndim, itemsOf<int64_t>(program, program.state_axes)[position]);
  const Tensor declared = viewOf(*view);
  return keptCopy(declared.reshaped(permuted(declared.shape(), order)).transposed(inversePermutation(order)));
}

void Caller::setState(size_t position, const DLTensor& value) {
  BatonError error;
  if (baton_set_state(context(), static_cast<int32_t>(position), &value, &error) != kBatonOk)
    executable_.raise(error);
}

std::vector<Tensor> Caller::call(const Signature& function, std::span<const Tensor> inputs) {
  return call(function, toDlpack(inputs));
}

std::vector<Tensor> Caller::call(const Signature& function, std::span<const DLTensor> inputs) {
  OutputMemory outputs(function, inputs);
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
