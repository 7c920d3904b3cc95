// Compiled code within this process, and calling it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/driver/compile.h"
#include "project/weights.h"

namespace baton {

/// What a function takes and gives, with tuples flattened.
struct Signature {
  int32_t number = 0;
  std::string name;
  std::vector<Keys> inputKeys;
  std::vector<Type> inputs;
  /// Empty, with `hasVariableOutputs`, if the result holds a data type.
  std::vector<Type> outputs;
  bool hasVariableOutputs = false;
  /// The model's names, or else `output_0` and so on.
  std::vector<std::string> outputNames;
  /// The name and type of each tensor that a context keeps for it.
  std::vector<std::pair<std::string, Type>> states;
};

using ExternFunctions = std::map<std::string, BatonExternFunction>;

/// Copies share the code, which any number of threads may call, each through a `Caller` of its own.
class Executable {
 public:
  /// Gathers the artifact's weights in place, and keeps it for `writeLibrary`. `source` may be null.
  /// An ExternFunc is looked for in `externs`, then in the artifact's libraries.
  static Executable load(std::shared_ptr<Artifact> artifact,
                         std::shared_ptr<const SourceFile> source = nullptr,
                         const ExternFunctions& externs = {});
  /// Opens a shared library that Baton wrote.
  static Executable open(const std::string& path);

  const BatonModule& module() const { return *module_; }
  const BatonProgram& program() const { return *module_->program; }
  /// Null for a library.
  const Artifact* artifact() const { return artifact_.get(); }
  std::vector<std::string> functionNames() const;
  /// Throws `Error` if there is no such function.
  Signature signature(const std::string& name) const;

  /// Throws a failure of the runtime as a located `ProgramError`, or as `Error`.
  [[noreturn]] void raise(const BatonError& error) const;

 private:
  std::shared_ptr<const BatonModule> module_;
  std::shared_ptr<const Artifact> artifact_;
  std::shared_ptr<const SourceFile> source_;
};

/// Whether the file starts as a shared library or an archive does.
bool isLibrary(const std::string& path);

/// Views the tensor, which must outlive the result.
DLTensor toDlpack(const Tensor& tensor);
std::vector<DLTensor> toDlpack(std::span<const Tensor> tensors);
/// The reverse, for a row-major tensor on the host.
Tensor viewOf(const DLTensor& tensor);
/// A copy that outlives the memory that the view borrows.
Tensor keptCopy(const Tensor& view);

/// A context of the runtime.
class Caller {
 public:
  /// 0 threads means one for each processor.
  explicit Caller(Executable executable, int threads = 0);

  /// The results are the caller's own. Those of static shape are written in place.
  std::vector<Tensor> call(const Signature& function, std::span<const Tensor> inputs);
  std::vector<Tensor> call(const Signature& function, std::span<const DLTensor> inputs);
  /// As `baton_call`, with no outputs if `outputs` is empty.
  void call(int32_t function, std::span<const DLTensor> inputs, std::span<DLTensor> outputs);

  /// A copy of one of the context's states, if it has a value.
  std::optional<Tensor> state(size_t position) const;
  void setState(size_t position, const DLTensor& value);

  const Executable& executable() const { return executable_; }
  BatonContext* context() const { return context_.get(); }

 private:
  Executable executable_;
  std::unique_ptr<BatonContext, void (*)(BatonContext*)> context_;
};

/// Memory for each result whose shape follows from those of the inputs, and views of it; the other views have
/// no data.
struct OutputMemory {
  OutputMemory(const Signature& function, std::span<const DLTensor> inputs);
  OutputMemory(const OutputMemory&) = delete;
  OutputMemory& operator=(const OutputMemory&) = delete;

  std::vector<Tensor> tensors;
  std::vector<DLTensor> views;
};

}  // namespace baton
