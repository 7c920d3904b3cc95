// Cutting, resizing and saving programs.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "formats/export/export.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

using Words = std::vector<std::string>;
/// The warnings, and the weights that nothing took.
using Remarks = std::pair<std::vector<DiagnosticObject>, Words>;

void fillRequest(ExportRequest* self, nb::handle params, Words from, Words to, const Words& shapes,
                 std::optional<int64_t> opset) {
  ExportRequest request{.from = std::move(from), .to = std::move(to), .opset = opset};
  setWeights(request, params);
  for (const std::string& shape : shapes) addGivenSize(request.shapes, shape, SizeNames::Allowed);
  new (self) ExportRequest(std::move(request));
}

Remarks remarksOf(const ExportReport& report, const std::shared_ptr<const SourceFile>& file) {
  return {toPython(report.warnings, file), report.unusedWeights};
}

/// `source` is a module or a path.
Remarks save(nb::handle source, ExportRequest request, nb::handle path, bool forTvm, bool force) {
  request.output = toPath(path);
  request.forTvm = forTvm;
  Outputs outputs;
  outputs.force = force;
  outputs.advice = "name another output, or pass `force=True`";
  if (nb::isinstance<Module>(source)) {
    const auto module = nb::cast<Module>(source);
    const auto write = [&](const Module& checked) { return exportModule(checked, request, outputs); };
    return remarksOf(withTypedModule(module, request, write), fileOf(module));
  }
  const std::string name = toPath(source);
  const nb::gil_scoped_release release;
  const Program program = checkProgram(readSource(name));
  return remarksOf(locatedIn(program.file, [&] { return exportProgram(program, request, outputs); }),
                   program.file);
}

std::tuple<std::string, nb::dict, Remarks> edit(Module module, ExportRequest request) {
  const ExportedText edited =
      withTypedModule(module, request, [&](const Module& checked) { return exportText(checked, request); });
  return {edited.text, toArrays(edited.weights), remarksOf(edited.report, fileOf(module))};
}

}  // namespace

void defineExporting(nb::module_& core) {
  nb::class_<ExportRequest>(core, "ExportRequest", "The options of `baton.export`.")
      .def("__init__", fillRequest, "params"_a.none(), "inputs"_a, "outputs"_a, "shapes"_a, "opset"_a.none());
  core.def("export", save, "source"_a, "request"_a, "path"_a, "for_tvm"_a, "force"_a);
  core.def("edit", edit, "mod"_a, "request"_a);
}

}  // namespace baton::python
