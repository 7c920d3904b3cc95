// The pass manager, its instruments, and the built-in passes that take arguments.
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>

#include "core/passes/manager/instruments.h"
#include "core/passes/pipeline.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/transforms.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

using Words = std::vector<std::string>;

/// Calls whichever of TVM's five methods the object has.
class PythonInstrument final : public Instrument {
 public:
  explicit PythonInstrument(nb::object object) : object_(std::move(object)) {}

  void enterContext() override { call("enter_pass_ctx"); }
  void exitContext() override { call("exit_pass_ctx"); }
  bool shouldRun(const Pass& pass, const Module& module) override {
    return static_cast<bool>(nb::bool_(call("should_run", module, pass.info())));
  }
  void beforePass(const Pass& pass, const Module& module) override {
    call("run_before_pass", module, pass.info());
  }
  void afterPass(const Pass& pass, const Module& /*before*/, const Module& after) override {
    call("run_after_pass", after, pass.info());
  }

 private:
  template <class... Args>
  nb::object call(const char* method, const Args&... args) {
    return nb::hasattr(object_, method) ? object_.attr(method)(args...) : nb::bool_(true);
  }

  nb::object object_;
};

void setInstruments(PassContext& context, const nb::sequence& objects) {
  context.instruments.clear();
  for (const nb::handle object : objects) {
    context.instruments.push_back(nb::isinstance<Instrument>(object)
                                      ? nb::cast<std::shared_ptr<Instrument>>(object)
                                      : std::make_shared<PythonInstrument>(nb::borrow(object)));
  }
}

void initContext(PassContext* self, int optLevel, const std::optional<Words>& required,
                 const std::optional<Words>& disabled, const std::optional<nb::sequence>& instruments,
                 nb::handle config) {
  PassContext context;
  context.optLevel = optLevel;
  if (required) context.requiredPasses = {required->begin(), required->end()};
  if (disabled) context.disabledPasses = {disabled->begin(), disabled->end()};
  if (instruments) setInstruments(context, *instruments);
  for (const Attr& option : toAttrs(config)) context.setOption(option.name.str(), option.value);
  new (self) PassContext(std::move(context));
}

/// A new context is Python's, so that a pass may keep it.
nb::typed<nb::object, PassContext> currentContext() {
  PassContext* current = PassContext::current();
  return current ? nb::cast(current, nb::rv_policy::reference) : nb::cast(PassContext());
}

void defineContext(nb::module_& core) {
  nb::class_<PassContext>(core, "PassContext", "The settings that passes run under, within a `with` block.")
      .def("__init__", initContext, "opt_level"_a = 2, "required_pass"_a = nb::none(),
           "disabled_pass"_a = nb::none(), "instruments"_a = nb::none(), "config"_a = nb::none())
      .def("__enter__",
           [](PassContext& self) {
             self.enter();
             nb::find(self).inc_ref();
             return currentContext();
           })
      .def(
          "__exit__",
          [](PassContext& self, const nb::args& /*exception*/) {
            const nb::object entered =
                PassContext::current() == &self ? nb::steal(nb::find(self).ptr()) : nb::object();
            self.exit();
          },
          nb::sig("def __exit__(self, *exception: object) -> None"))
      .def_static("current", currentContext, "The innermost context of this thread, or a default one.")
      .def_ro("opt_level", &PassContext::optLevel)
      .def_ro("required_pass", &PassContext::requiredPasses)
      .def_ro("disabled_pass", &PassContext::disabledPasses)
      .def_prop_ro(
          "config",
          [](const PassContext& self) {
            nb::dict values;
            for (const PassOption& option : registeredPassOptions())
              values[option.key.c_str()] = toPython(self.option(option.key));
            return values;
          },
          "Every registered option, with its value or its default.");
  core.def(
      "register_pass_option",
      [](const std::string& key, nb::handle fallback, const std::string& summary) {
        registerPassOption({key, toAttrValue(fallback), summary});
      },
      "key"_a, "default"_a, "summary"_a = "", "Adds an option for `config`, of the type of its default.");
}

template <class Result>
Result resultOf(const PassInfo& info, const nb::object& returned, const char* wanted) {
  if (Result result; nb::try_cast(returned, result)) return result;
  nb::raise_type_error("the pass %s must return %s, not %s", info.name.c_str(), wanted,
                       nb::inst_name(returned).c_str());
}

Pass pythonModulePass(const PassInfo& info, const std::function<nb::object(Module, PassContext*)>& body) {
  return modulePass(info, [info, body](const Module& module, PassContext& context) {
    const nb::gil_scoped_acquire gil;
    return resultOf<Module>(info, body(module, &context), "an IRModule");
  });
}

using FunctionBody = std::function<nb::object(Expr, nb::any, PassContext*)>;

/// Python gets one copy of the module for all its functions, since a copy takes time for each of them.
Pass pythonFunctionPass(const PassInfo& info, const FunctionBody& body) {
  return {PassKind::Function, info, [info, body](const Module& module, PassContext& context) {
            const nb::gil_scoped_acquire gil;
            const auto copy = nb::borrow<nb::any>(nb::cast(module));
            return rewriteFunctions(module, [&](const Function& function) {
              return resultOf<Expr>(info, body(&function, copy, &context), "a Function");
            });
          }};
}

Pass pythonPrimFuncPass(const PassInfo& info, const FunctionBody& body) {
  return primFuncPass(
      info, [info, body](const PrimFunc& function, const Module& module, PassContext& context) {
        const nb::gil_scoped_acquire gil;
        return resultOf<Expr>(info, body(&function, nb::borrow<nb::any>(nb::cast(module)), &context),
                              "a PrimFunc");
      });
}

Pass pythonGraphPass(const PassInfo& info, const std::function<Expr(Expr, Module)>& body) {
  return graphPass(info, [body](const Function& function, const Module& module, PassContext&) {
    return body(&function, module);
  });
}

Module runPass(const Pass& pass, const Module& module) {
  const nb::object context = currentContext();
  useSource(module.source);
  return locatedIn(fileOf(module), [&] { return pass(Module(module), nb::cast<PassContext&>(context)); });
}

void definePass(nb::module_& core) {
  nb::class_<PassInfo>(core, "PassInfo")
      .def(nb::init<std::string, int, Words>(), "name"_a, "opt_level"_a, "required"_a)
      .def_ro("name", &PassInfo::name)
      .def_ro("opt_level", &PassInfo::optLevel)
      .def_ro("required", &PassInfo::required)
      .def_ro("summary", &PassInfo::summary);
  nb::class_<Pass>(core, "Pass", "Maps a module to a new, typed module.")
      .def(nb::init<const Pass&>())
      .def("__call__", runPass, "mod"_a, "Runs the pass in the current context, whatever its level.")
      .def("__repr__", [](const Pass& self) { return strFormat("<pass {}>", self.info().name); })
      .def_prop_ro("info", [](const Pass& self) { return self.info(); });
  core.def("module_pass", pythonModulePass)
      .def("function_pass", pythonFunctionPass)
      .def("graph_pass", pythonGraphPass)
      .def("prim_func_pass", pythonPrimFuncPass)
      .def("sequential", sequential)
      .def("register_pass", registerPass)
      .def("unregister_pass", unregisterPass, "name"_a)
      .def("get_pass", findPass, "name"_a, "The registered pass of this name.")
      .def("registered_passes", registeredPasses, "Every registered pass, sorted by name.");
}

void defineInstruments(nb::module_& core) {
  const nb::class_<Instrument> base(core, "Instrument", "An instrument that is written in C++.");
  nb::class_<PassTimer, Instrument>(core, "PassTimingInstrument", "Times each pass.")
      .def(nb::init<>())
      .def("render", &PassTimer::report, "An indented table of the times so far.");
  core.def("print_before", printBefore)
      .def("print_after", printAfter)
      .def("print_changed", printChanged)
      .def("VerifyEach", verifyEach, "Raises a `ProgramError` that names the pass that broke the module.");
}

Pass convertLayout(const std::map<std::string, Words>& given) {
  passes::DesiredLayouts layouts;
  for (const auto& [op, names] : given) {
    if (names.empty()) throw Error("`{}` needs the layout of its data", op);
    layouts[op] = {names[0], names.size() > 1 ? names[1] : "default"};
  }
  return passes::convertLayout(std::move(layouts));
}

Pass mergeComposite(const std::vector<std::tuple<std::string, DFPattern, DFPattern::Predicate>>& table) {
  std::vector<passes::CompositePattern> patterns;
  for (const auto& [name, pattern, check] : table) patterns.push_back({name, pattern, check});
  return passes::mergeComposite(std::move(patterns));
}

Pass annotateTarget(const std::vector<std::tuple<std::string, DFPattern::Predicate>>& given) {
  std::vector<passes::OffloadTarget> targets;
  for (const auto& [name, test] : given)
    targets.push_back({name, [supports = test](const Call& call) { return supports(&call); }});
  return passes::annotateTarget(std::move(targets));
}

void defineBuiltinPasses(nb::module_& core) {
  core.def("RemoveUnusedFunctions", passes::removeUnusedFunctions, "entry_functions"_a = Words{"main"})
      .def("EtaExpand", passes::etaExpand, "expand_constructor"_a = false, "expand_global_var"_a = false)
      .def("FuseOps", passes::fuseOps, "fuse_opt_level"_a = -1)
      .def("FoldConstant", passes::foldConstant, "fold_qnn"_a = false)
      .def(
          "CombineParallelDense", [](int branches) { return passes::combineParallelDense(branches); },
          "min_num_branches"_a = 3)
      .def("CombineParallelConv2D", passes::combineParallelConv2D, "min_num_branches"_a = 3)
      .def("PartitionGraph", passes::partitionGraph, "mod_name"_a = "default", "bind_constants"_a = true)
      .def("ConvertLayout", convertLayout, "desired_layouts"_a)
      .def(
          "ToMixedPrecision",
          [](const std::string& dtype) { return passes::toMixedPrecision(toDType(dtype)); },
          "mixed_precision_type"_a = "float16")
      .def(
          "StandardPipeline", [] { return standardPipeline(); }, "The passes of `baton opt`, by level.")
      .def("merge_composite", mergeComposite)
      .def("annotate_target", annotateTarget);
}

}  // namespace

void definePasses(nb::module_& core) {
  defineContext(core);
  definePass(core);
  defineInstruments(core);
  defineBuiltinPasses(core);
}

}  // namespace baton::python
