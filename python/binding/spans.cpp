// Where a node came from: its place in the text, and the layer that it belongs to.
#include "python/binding/binding.h"

namespace baton::python {
namespace {

struct SourceName {
  std::string name;
};

/// TVM's importers leave a layer's name in a `span=` comment, and Baton's give it to a `let`.
SourceName layerOf(const SpanObject& self) {
  if (!self.node || !self.source || !self.range.known()) return {};
  if (std::string origin = self.source->origin(*self.node); !origin.empty()) return {std::move(origin)};
  const std::string binding = self.source->bindingName(*self.node);
  const bool isNumber = binding.find_first_not_of("0123456789") == std::string::npos;
  return {isNumber ? "" : binding};
}

}  // namespace

std::shared_ptr<const SourceInfo>& sourceInUse() {
  thread_local std::shared_ptr<const SourceInfo> source;
  return source;
}

void defineSpans(nb::module_& core) {
  using Self = const SpanObject&;
  nb::class_<SourceName>(core, "SourceName", "The name of a layer.")
      .def_ro("name", &SourceName::name)
      .def("__repr__", [](const SourceName& self) { return strFormat("SourceName({})", self.name); });
  nb::class_<SpanObject>(core, "Span",
                         "Byte offsets into the source. For nowhere, both are 0 and it is false.")
      .def_prop_ro("begin", [](Self self) { return self.range.begin; })
      .def_prop_ro("end", [](Self self) { return self.range.end; })
      .def_prop_ro("source_name", layerOf,
                   "The name in the node's `span=` comment, or else that of its `let`.")
      .def("__bool__", [](Self self) { return self.range.known(); });
}

}  // namespace baton::python
