// Importing, compiling and calling.
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include "compiler/driver/benchmark.h"
#include "compiler/driver/library.h"
#include "compiler/driver/request.h"
#include "core/analysis/well_formed.h"
#include "core/types/infer.h"
#include "formats/onnx/import.h"
#include "formats/onnx/read/model.h"
#include "formats/tflite/import.h"
#include "formats/tflite/read/model.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

using Words = std::vector<std::string>;

DLTensor viewOf(const Array& array) {
  return {.data = const_cast<void*>(array.data()),
          .device = {static_cast<DLDeviceType>(array.device_type()), array.device_id()},
          .ndim = static_cast<int32_t>(array.ndim()),
          .dtype = {array.dtype().code, array.dtype().bits, array.dtype().lanes},
          .shape = const_cast<int64_t*>(array.shape_ptr()),
          .strides = const_cast<int64_t*>(array.stride_ptr())};
}

/// Views an array. Numbers and lists become arrays of the wanted dtype, and float32 may become bfloat16.
class Input {
 public:
  Input(nb::handle value, Type type, const std::string& name) {
    const bool wantsBFloat = type.dtype() == kBFloat16;
    std::optional<Array> array = nb::isinstance<nb::float_>(value) ? std::nullopt : viewArray(value);
    if (!array) {
      const nb::object convert = nb::module_::import_("baton._arrays").attr("as_array");
      array = viewArray(convert(value, wantsBFloat ? "float32" : type.dtype().str()));
    }
    if (!array) nb::raise_type_error("the input `%s` is not an array of numbers", name.c_str());
    array_ = std::move(*array);
    if (wantsBFloat && array_.dtype() == nb::dtype<float>())
      converted_ = toTensor(array_.cast(nb::rv_policy::reference)).converted(kBFloat16);
  }

  DLTensor view() const { return converted_ ? toDlpack(*converted_) : viewOf(array_); }

 private:
  Array array_;
  std::optional<Tensor> converted_;
};

/// One function of an executable. The GIL guards its members.
class CompiledFunction {
 public:
  CompiledFunction(Executable executable, const std::string& name, int threads, Outputs outputs = {})
      : executable_(std::move(executable)),
        signature_(executable_.signature(name)),
        threads_(threads),
        outputs_(std::move(outputs)) {
    for (size_t i = 0; i < signature_.inputKeys.size(); ++i) {
      for (const std::string& key : signature_.inputKeys[i]) positions_.emplace(key, i);
    }
  }
  CompiledFunction(CompiledFunction&&) = default;

  const Executable& executable() const { return executable_; }
  const Signature& signature() const { return signature_; }
  CompiledFunction sibling(const std::string& name) const { return {executable_, name, threads_, outputs_}; }
  /// It protects the files that compiling read.
  const Outputs& outputs() const { return outputs_; }

  nb::any call(const nb::args& args, const nb::kwargs& kwargs) {
    std::vector<Tensor> results;
    run(args, kwargs,
        [&](Caller& caller, std::span<const DLTensor> inputs) { results = caller.call(signature_, inputs); });
    if (signature_.outputs.size() == 1) return nb::borrow<nb::any>(toNumpy(results[0], Access::Writable));
    nb::list arrays;
    for (const Tensor& result : results) arrays.append(toNumpy(result, Access::Writable));
    return nb::borrow<nb::any>(nb::tuple(arrays));
  }

  std::map<std::string, double> profile(const nb::args& args, const nb::kwargs& kwargs) {
    Profile spent;
    run(args, kwargs, [&](Caller& caller, std::span<const DLTensor> inputs) {
      spent = profileCalls(caller, [&]() -> size_t {
        caller.call(signature_, inputs);
        return 1;
      });
    });
    std::map<std::string, double> milliseconds;
    double& between = milliseconds["between kernels"] = spent.milliseconds;
    for (const KernelTime& kernel : spent.kernels) {
      milliseconds[kernel.name] += kernel.milliseconds;
      between -= kernel.milliseconds;
    }
    return milliseconds;
  }

  /// The context that the next call takes gets the seed itself.
  void seed(uint64_t seed) {
    nextSeed_ = seed;
    for (auto caller = idle_.rbegin(); caller != idle_.rend(); ++caller) giveSeed(**caller);
  }

  nb::dict state() {
    nb::dict values;
    for (size_t i = 0; i < signature_.states.size(); ++i) {
      if (const std::optional<Tensor> value = statefulCaller().state(i))
        values[signature_.states[i].first.c_str()] = toNumpy(*value, Access::Writable);
    }
    return values;
  }

  void setState(const nb::dict& values) {
    const auto& states = signature_.states;
    for (const auto [key, value] : values) {
      const std::string name = nb::str(key).c_str();
      const auto found = std::ranges::find(states, name, &std::pair<std::string, Type>::first);
      if (found == states.end()) throw Error("`@{}` has no state `{}`", signature_.name, name);
      const Input input(value, found->second, name);
      statefulCaller().setState(found - states.begin(), input.view());
    }
  }

  void resetState() {
    if (!signature_.states.empty()) baton_reset_state(statefulCaller().context());
  }

 private:
  /// A function with state has just one context.
  Caller& statefulCaller() {
    if (isInStatefulCall_)
      throw Error("another thread is in a call of `@{}`, which has state: give each thread a `new_context()`",
                  signature_.name);
    return idleCaller();
  }

  Caller& idleCaller() {
    if (idle_.empty()) giveSeed(*idle_.emplace_back(std::make_unique<Caller>(executable_, threads_)));
    return *idle_.back();
  }

  /// The contexts' seeds lie far apart, so that they repeat neither each other nor those of a nearby seed.
  void giveSeed(const Caller& caller) {
    baton_seed(caller.context(), nextSeed_);
    nextSeed_ += uint64_t{1} << 40;
  }

  const std::string& nameOf(size_t position) const { return signature_.inputKeys[position].front(); }

  std::vector<nb::handle> arrange(const nb::args& args, const nb::kwargs& kwargs) const {
    const char* function = signature_.name.c_str();
    std::vector<nb::handle> values(signature_.inputs.size());
    if (args.size() > values.size())
      nb::raise_type_error("`@%s` takes %s, but was given %zu", function,
                           counted(values.size(), "input").c_str(), args.size());
    for (size_t i = 0; i < args.size(); ++i) values[i] = args[i];
    for (const auto [key, value] : kwargs) {
      const auto name = nb::cast<std::string>(key);
      const auto found = positions_.find(name);
      if (found == positions_.end()) nb::raise_type_error("`@%s` has no input `%s`", function, name.c_str());
      if (values[found->second]) nb::raise_type_error("the input `%s` is given twice", name.c_str());
      values[found->second] = value;
    }
    for (size_t i = 0; i < values.size(); ++i) {
      if (!values[i]) nb::raise_type_error("`@%s` needs a value for `%s`", function, nameOf(i).c_str());
    }
    return values;
  }

  /// Each thread that is in a call has a context to itself.
  void run(const nb::args& args, const nb::kwargs& kwargs,
           FunctionRef<void(Caller&, std::span<const DLTensor>)> work) {
    const std::vector<nb::handle> values = arrange(args, kwargs);
    std::vector<Input> inputs;
    std::vector<DLTensor> views;
    inputs.reserve(values.size());
    views.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i)
      views.push_back(inputs.emplace_back(values[i], signature_.inputs[i], nameOf(i)).view());

    const bool hasState = !signature_.states.empty();
    Caller& caller = hasState ? statefulCaller() : idleCaller();
    // The context comes back after an error too, since it holds the state and the random numbers.
    const struct Loan {
      CompiledFunction& function;
      std::unique_ptr<Caller> caller;
      ~Loan() {
        function.idle_.push_back(std::move(caller));
        function.isInStatefulCall_ = false;
      }
    } loan{*this, std::move(idle_.back())};
    idle_.pop_back();
    isInStatefulCall_ = hasState;
    const nb::gil_scoped_release release;
    work(caller, views);
  }

  Executable executable_;
  Signature signature_;
  int threads_;
  std::unordered_map<std::string, size_t> positions_;
  std::vector<std::unique_ptr<Caller>> idle_;
  uint64_t nextSeed_ = 0;
  bool isInStatefulCall_ = false;
  Outputs outputs_;
};

void save(const CompiledFunction& function, nb::handle path, bool force) {
  const Artifact* artifact = function.executable().artifact();
  if (!artifact) throw Error("this function was loaded from a library; copy that file instead");
  const std::string text = toPath(path);
  Outputs outputs = function.outputs();
  outputs.force = force;
  outputs.advice = "name another output, or pass `force=True`";
  const nb::gil_scoped_release release;
  writeLibrary(*artifact, text, std::move(outputs));
}

nb::dict inputsOf(const CompiledFunction& function) {
  const Signature& signature = function.signature();
  nb::dict inputs;
  for (size_t i = 0; i < signature.inputs.size(); ++i)
    inputs[signature.inputKeys[i].front().c_str()] = signature.inputs[i];
  return inputs;
}

nb::dict statesOf(const CompiledFunction& function) {
  nb::dict states;
  for (const auto& [name, type] : function.signature().states) states[name.c_str()] = type;
  return states;
}

void fillRequest(CompileRequest* self, const std::optional<std::string>& target, nb::handle params,
                 const std::string& function, int optLevel, const std::string& precision, bool fastMath,
                 const std::string& cpu, const std::string& gpuArch, const nb::sequence& link,
                 const Words& state) {
  CompileRequest request{.function = function,
                         .state = state,
                         .device = target ? std::optional(deviceNamed(*target)) : std::nullopt,
                         .cpu = cpu,
                         .gpuArch = gpuArch,
                         .optLevel = optLevel,
                         .precision = precisionNamed(precision),
                         .fastMath = fastMath};
  setWeights(request, params);
  for (const nb::handle library : link) request.link.push_back(toPath(library));
  new (self) CompileRequest(std::move(request));
}

void defineRequest(nb::module_& core) {
  nb::class_<CompileRequest>(core, "CompileRequest", "The options of `baton.compile`.")
      .def("__init__", fillRequest, nb::kw_only(), "target"_a.none(), "params"_a.none(), "function"_a,
           "opt_level"_a, "precision"_a, "fast_math"_a, "cpu"_a, "gpu_arch"_a, "link"_a, "state"_a);
}

/// Also gives the weights that nothing took.
std::pair<CompiledFunction, Words> compile(Module module, CompileRequest request, const std::string& name,
                                           int threads) {
  request.offersEveryFunction = true;
  return withTypedModule(module, request, [&](Module checked) {
    Outputs outputs;
    request.protectInputs(outputs);
    BoundModule bound = bindRequest(std::move(checked), request);
    bound.settings.symbolPrefix = libraryName(name);
    const Words unused = bound.unusedWeights;
    return std::pair(
        CompiledFunction(compileAndLoad(std::move(bound)), request.functionName(), threads, outputs), unused);
  });
}

using Shapes = std::map<std::string, Shape>;

std::pair<std::string, nb::dict> textAndWeights(const ImportedModel& model) {
  return {model.text, toArrays(model.weights)};
}

}  // namespace

nb::dict toArrays(const NamedTensors& weights) {
  nb::dict arrays;
  for (const auto& [name, tensor] : weights)
    arrays[name.c_str()] = toNumpy(keptCopy(tensor), Access::Writable);
  return arrays;
}

void defineCompiling(nb::module_& core) {
  using Self = const CompiledFunction&;
  nb::class_<CompiledFunction>(core, "CompiledFunction",
                               "Compiled code. Any number of threads may call it, unless it has state.")
      .def("__call__", &CompiledFunction::call,
           nb::sig("def __call__(self, /, *args: object, **kwargs: object) -> typing.Any"),
           "Takes NumPy arrays or DLPack tensors, by position or by name, without copying them.\n\n"
           "Gives a new array, or a tuple of them for several results. Tuples are flattened.")
      .def("profile", &CompiledFunction::profile,
           nb::sig("def profile(self, /, *args: object, **kwargs: object) -> dict[str, float]"),
           "Makes a call, and gives the milliseconds of each kernel and those `between kernels`.")
      .def("__getitem__", &CompiledFunction::sibling, "Another function of the same module.")
      .def(
          "seed", &CompiledFunction::seed, "seed"_a,
          "Restarts the random numbers, which otherwise go on from call to call. They start from the seed 0.")
      .def(
          "new_context", [](Self self) { return self.sibling(self.signature().name); },
          "The same code with a state of its own, which has no value yet.")
      .def("get_state", &CompiledFunction::state, "A copy of each state that has a value, by name.")
      .def("set_state", &CompiledFunction::setState, "values"_a, "Copies arrays, by name, into the state.")
      .def("reset_state", &CompiledFunction::resetState, "Makes the next call start as the first one did.")
      .def("save", save, "path"_a, nb::kw_only(), "force"_a = false,
           "Writes a shared library, or for `.a` a static one, and its C header.")
      .def_prop_ro("name", [](Self self) { return self.signature().name; })
      .def_prop_ro("inputs", inputsOf, "Each input's type, by name and in order.")
      .def_prop_ro(
          "output_names", [](Self self) { return self.signature().outputNames; },
          "The names that the model gives its outputs, in order; otherwise `output_0` and so on.")
      .def_prop_ro("states", statesOf, "The type of each tensor that is kept between calls, by name.")
      .def_prop_ro("outputs", [](Self self) { return self.signature().outputs; });
  defineRequest(core);
  core.def("compile", compile, "mod"_a, "request"_a, "name"_a, "threads"_a);
  core.def("load_library", [](nb::handle path, const std::string& function, int threads) {
    return CompiledFunction(Executable::open(toPath(path)), function, threads);
  });
  core.def("import_onnx_file", [](nb::handle path, const Shapes& shapes, bool verbatim) {
    return textAndWeights(importOnnx(toPath(path), {shapes, verbatim}));
  });
  core.def("import_onnx_bytes", [](const nb::bytes& bytes, const Shapes& shapes, bool verbatim) {
    const auto copy = std::make_shared<std::string>(bytes.c_str(), bytes.size());
    return textAndWeights(importOnnx(onnx::parseModel(*copy, copy, "model.onnx"), {shapes, verbatim}));
  });
  core.def("import_tflite_file", [](nb::handle path, const Shapes& shapes) {
    return textAndWeights(importTflite(toPath(path), {shapes}));
  });
  core.def("import_tflite_bytes", [](const nb::bytes& bytes, const Shapes& shapes) {
    const auto copy = std::make_shared<std::string>(bytes.c_str(), bytes.size());
    return textAndWeights(importTflite(tflite::parseModel(*copy, copy), {shapes}));
  });
}

}  // namespace baton::python
