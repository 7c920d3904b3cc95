// The extension's two entry points, and how errors reach Python.
#include "baton_version.h"
#include "cli/command.h"
#include "formats/formats.h"
#include "project/report.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

/// A message may quote bytes from a file in any encoding.
nb::str decoded(std::string_view text) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::str render(const DiagnosticObject& self) {
  return decoded(renderDiagnostic(self.diagnostic, self.file.get()));
}

std::optional<uint32_t> placeOf(const DiagnosticObject& self, uint32_t LineColumn::* part) {
  if (!self.file || !self.diagnostic.range.known()) return std::nullopt;
  return self.file->locate(self.diagnostic.range.begin).*part;
}

void defineDiagnostic(nb::module_& core) {
  using Self = const DiagnosticObject&;
  nb::class_<DiagnosticObject>(core, "Diagnostic", "An error, a warning or a finding of the linter.")
      .def_prop_ro("severity", [](Self self) { return severityName(self.diagnostic.severity); })
      .def_prop_ro(
          "code", [](Self self) { return self.diagnostic.code; }, "The name that `baton explain` takes.")
      .def_prop_ro("message", [](Self self) { return decoded(self.diagnostic.message); })
      .def_prop_ro("help", [](Self self) { return decoded(self.diagnostic.help); })
      .def_prop_ro("file", [](Self self) { return decoded(self.file ? self.file->name() : ""); })
      .def_prop_ro(
          "line", [](Self self) { return placeOf(self, &LineColumn::line); }, "From 1.")
      .def_prop_ro(
          "column", [](Self self) { return placeOf(self, &LineColumn::column); }, "From 1, in characters.")
      .def_prop_ro("span", [](Self self) { return SpanObject{self.diagnostic.range}; })
      .def("__str__", render)
      .def("__repr__", [](Self self) {
        return decoded(strFormat("<{}: {}>", self.diagnostic.code, self.diagnostic.message));
      });
}

template <class... Args>
void raise(const char* className, std::string_view message, const Args&... more) {
  const nb::object type = nb::module_::import_("baton.errors").attr(className);
  PyErr_SetObject(type.ptr(), type(decoded(message).attr("rstrip")(), more...).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const ProgramError& error) {
    const FileReport report{error.file, error.diagnostics};
    raise("ProgramError", renderReports({&report, 1}, ReportFormat::Text),
          toPython(error.diagnostics, error.file));
  } catch (const Error& error) {
    raise("Error", error.what());
  }
}

}  // namespace

std::vector<DiagnosticObject> toPython(const Diagnostics& diagnostics,
                                       const std::shared_ptr<const SourceFile>& file) {
  std::vector<DiagnosticObject> objects;
  for (const Diagnostic& diagnostic : diagnostics) objects.push_back({diagnostic, file});
  return objects;
}

}  // namespace baton::python

NB_MODULE(_core, core) {
  using namespace baton::python;
  // The registry of passes keeps Python's objects until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  core.doc() = "The C++ core. Use it through the package `baton`.";
  core.attr("version") = BATON_VERSION;
  baton::installFormats();
  defineValues(core);
  defineSpans(core);
  defineDiagnostic(core);
  defineTypes(core);
  defineExprs(core);
  defineOperators(core);
  definePrograms(core);
  defineAnalyses(core);
  definePatterns(core);
  definePasses(core);
  defineCompiling(core);
  defineExporting(core);
}

// NOLINTNEXTLINE(readability-identifier-naming): command/main.c calls this.
extern "C" NB_EXPORT int baton_main(int argc, char** argv) { return baton::cli::runProgram(argc, argv); }
