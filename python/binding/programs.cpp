// Modules: reading, printing, formatting, linting and analysing them.
#include <nanobind/stl/pair.h>

#include <filesystem>

#include "core/analysis/call_graph.h"
#include "core/analysis/diff.h"
#include "core/analysis/equality.h"
#include "core/analysis/purity.h"
#include "core/analysis/statistics.h"
#include "core/analysis/variables.h"
#include "core/analysis/well_formed.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/text/printer.h"
#include "core/types/infer.h"
#include "formatter/formatter.h"
#include "linter/lint.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

using Words = std::vector<std::string>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

/// Stands for a `GlobalVar` or its name.
Symbol nameOf(nb::handle key) {
  if (Expr expr; nb::try_cast(key, expr) && expr->is<Global>()) return expr->as<Global>().name;
  if (Symbol name; nb::try_cast(key, name)) return name;
  nb::raise_type_error("a function is named by a str or a GlobalVar");
}

/// Python's type is `Any`, since nearly every caller knows that it is a `Function`.
nb::any functionOf(const Module& module, nb::handle key) {
  const Symbol name = nameOf(key);
  useSource(module.source);
  if (const BaseFunction* function = module.find(name)) return nb::borrow<nb::any>(toPython(function));
  throw nb::key_error(name.str().c_str());
}

void define(Module& module, nb::handle key, const Expr& function) {
  if (!function->is<BaseFunction>()) nb::raise_type_error("a module holds only functions");
  module.define(nameOf(key), function);
}

Ref<Global> globalVar(Symbol name) { return &makeGlobal(name)->as<Global>(); }

Expr closed(const Expr& expr) {
  const std::vector<Ref<Var>> vars = freeVars(expr);
  return makeFunction({vars.begin(), vars.end()}, expr);
}

Module fromExpr(const Expr& expr) {
  Module module;
  module.define("main", expr->is<BaseFunction>() ? expr : closed(expr));
  return module;
}

auto globalVarsOf(const Module& module) {
  std::vector<Ref<Global>> globals;
  for (const GlobalDef& global : module.globals()) globals.push_back(globalVar(global.name));
  return globals;
}

nb::dict functionsOf(const Module& module) {
  nb::dict functions;
  useSource(module.source);
  for (const GlobalDef& global : module.globals())
    functions[toPython(makeGlobal(global.name))] = Expr(global.function);
  return functions;
}

std::string textOf(const Module& module, const PrintOptions& options) {
  return locatedIn(fileOf(module), [&] { return printModule(module, options); });
}

/// The owner of a file that `load` read. Modules pass their file on, so this follows them through every pass.
struct LoadedFrom {
  std::string path;
  std::shared_ptr<const SourceFile> file;

  void operator()(const SourceFile* /*file*/) { file.reset(); }
};

void defineModule(nb::module_& core) {
  using Self = const Module&;
  nb::class_<Module>(core, "IRModule", "Global functions and data types. Keys are names or `GlobalVar`s.")
      .def(
          "__init__",
          [](Module* self, const nb::dict& functions) {
            Module module;
            for (const auto [key, function] : functions) define(module, key, nb::cast<Expr>(function));
            new (self) Module(std::move(module));
          },
          "functions"_a = nb::dict())
      .def_static(
          "from_expr", fromExpr, "expr"_a,
          "A module whose `@main` is the function, or computes the expression from its free variables.")
      .def("__getitem__", functionOf)
      .def("__setitem__", define)
      .def("__delitem__",
           [](Module& self, nb::handle key) {
             functionOf(self, key);
             self.removeGlobalsIf(
                 [name = nameOf(key)](const GlobalDef& global) { return global.name == name; });
           })
      .def("__contains__", [](Self self, nb::handle key) { return self.find(nameOf(key)) != nullptr; })
      .def("__iter__", [](Self self) { return nb::iter(functionsOf(self)); })
      .def("__copy__", [](Self self) { return self; })
      .def("__deepcopy__", [](Self self, nb::handle /*memo*/) { return self; })
      .def("__str__", [](Self self) { return textOf(self, {}); })
      .def("__repr__", [](Self self) { return textOf(self, {.metadata = false}); })
      .def(
          "astext",
          [](Self self, bool metadata, bool types) {
            return textOf(self, {.types = types, .metadata = metadata});
          },
          "show_meta_data"_a = true, "show_types"_a = false, "The module as Relay text.")
      .def_prop_ro("functions", functionsOf, "A new dict from each `GlobalVar` to its function.")
      .def("get_global_vars", globalVarsOf)
      .def(
          "get_global_var",
          [](Self self, const nb::str& name) {
            functionOf(self, name);
            return globalVar(nameOf(name));
          },
          "name"_a)
      .def("same_as", &Module::sameAs, "Whether both hold the very same functions.");
}

std::string formatSource(const std::string& text, const std::string& name, std::optional<int> lineWidth) {
  const int width = lineWidth ? *lineWidth : ConfigFinder().forFile(name)->lineWidth;
  return locatedIn(std::make_shared<SourceFile>(name, text), [&] { return formatText(text, {width}); });
}

std::vector<DiagnosticObject> lintSource(const std::string& text, const std::string& name,
                                         const std::optional<Words>& select, const Words& ignore) {
  const Program program = checkProgram(std::make_shared<SourceFile>(name, text), {.indexNames = true});
  return toPython(allDiagnostics(program, {.select = select, .ignore = ignore}), program.file);
}

void defineVariableAnalyses(nb::module_& core) {
  using Of = const Expr&;
  core.def("free_vars", freeVars, "expr"_a, "The variables that are used but not bound, in order.");
  core.def("bound_vars", boundVars, "expr"_a, "Parameters, and the variables of lets and patterns.");
  core.def("all_vars", allVars, "expr"_a, "The free and the bound variables.");
  core.def("free_type_vars", nb::overload_cast<Of>(freeTypeVars), "expr"_a)
      .def("free_type_vars", nb::overload_cast<Type>(freeTypeVars), "expr"_a)
      .def("bound_type_vars", nb::overload_cast<Of>(boundTypeVars), "expr"_a)
      .def("bound_type_vars", nb::overload_cast<Type>(boundTypeVars), "expr"_a)
      .def("all_type_vars", nb::overload_cast<Of>(allTypeVars), "expr"_a)
      .def("all_type_vars", nb::overload_cast<Type>(allTypeVars), "expr"_a);
  core.def("well_formed", isWellFormed, "expr"_a, "Whether each variable is bound once, and used in scope.");
}

void defineComparisons(nb::module_& core) {
  using Of = const Expr&;
  core.def("structural_equal", nb::overload_cast<Of, Of, bool>(alphaEqual), "lhs"_a, "rhs"_a,
           "map_free_vars"_a = false, "Whether both are the same but for the names of bound variables.")
      .def("structural_equal", nb::overload_cast<const Module&, const Module&>(alphaEqual), "lhs"_a, "rhs"_a)
      .def("structural_equal", nb::overload_cast<Type, Type>(alphaEqual), "lhs"_a, "rhs"_a)
      .def("structural_hash", nb::overload_cast<Of>(structuralHash), "node"_a)
      .def("structural_hash", nb::overload_cast<const Module&>(structuralHash), "node"_a)
      .def(
          "diff", [](const Module& before, const Module& after) { return diffModules(before, after); },
          "before"_a, "after"_a, "The lines of the printed modules that differ in structure.");
}

double multiplyAddsIn(const Expr& expr) {
  const Module module = typed(fromExpr(expr));
  const Function* function = module.findFunction("main");
  if (!function) nb::raise_type_error("expected a Relay function or expression");
  std::set<std::string> inputs;
  for (const Expr& param : function->params()) inputs.insert(param->as<Var>().name);
  return statisticsOf(*function, module, inputs).cost.multiplyAdds;
}

}  // namespace

std::string loadedPathOf(const Module& module) {
  const auto* loaded = std::get_deleter<LoadedFrom>(fileOf(module));
  return loaded ? loaded->path : "";
}

void definePrograms(nb::module_& core) {
  defineModule(core);
  core.def(
      "parse",
      [](const std::string& text, const std::string& name) {
        return loadProgram(std::make_shared<SourceFile>(name, text)).module;
      },
      WithoutGil());
  core.def("load", [](nb::handle path) {
    const std::string name = toPath(path);
    const nb::gil_scoped_release release;
    const std::shared_ptr<const SourceFile> file = readSource(name);
    return loadProgram({file.get(), LoadedFrom{std::filesystem::absolute(name), file}}).module;
  });
  core.def("format", formatSource, "text"_a, "name"_a, "line_width"_a.none(), WithoutGil());
  core.def("lint", lintSource, "text"_a, "name"_a, "select"_a.none(), "ignore"_a, WithoutGil());
}

void defineAnalyses(nb::module_& core) {
  defineVariableAnalyses(core);
  defineComparisons(core);
  core.def(
      "post_order",
      [](const Expr& expr) {
        const std::vector<const ExprNode*> nodes = postOrder(expr);
        return Exprs(nodes.begin(), nodes.end());
      },
      "expr"_a, "Each node once, after its children.");
  core.def(
      "bind",
      [](const Expr& expr, const std::vector<std::pair<Expr, Expr>>& pairs) {
        PointerMap<Expr> replacements;
        for (const auto& [from, to] : pairs) replacements[from.get()] = to;
        return substitute(expr, replacements);
      },
      "expr"_a, "pairs"_a);
  core.def(
      "get_total_mac_number", [](const Expr& expr) { return static_cast<int64_t>(multiplyAddsIn(expr)); },
      "expr"_a, "The multiply-adds of the convolutions and matrix products.");
  nb::class_<Purity>(core, "Purity", "What evaluating the expressions of a module may do.")
      .def(nb::init<Module>(), "mod"_a)
      .def("is_pure", &Purity::isPure, "expr"_a, "It may be moved, repeated, merged or dropped.")
      .def("can_drop", &Purity::canDrop, "expr"_a, "It may be dropped if its value is not used.");
  nb::class_<CallGraph>(core, "CallGraph", "Which globals mention which.")
      .def(nb::init<const Module&>(), "mod"_a)
      .def("callees", &CallGraph::callees, "name"_a)
      .def("callers", &CallGraph::callers, "name"_a)
      .def("is_recursive", &CallGraph::isRecursive, "name"_a)
      .def("bottom_up", &CallGraph::bottomUp, "Every global, with callees before their callers.");
}

}  // namespace baton::python
