// Tensors and attributes, to and from Python.
#include "compiler/driver/executable.h"
#include "compiler/host/program_reader.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

constexpr int kMaxAttrNesting = 32;

nb::dict toDict(std::span<const Attr> fields) {
  nb::dict dict;
  for (const Attr& field : fields) dict[nb::cast(field.name)] = toPython(field.value);
  return dict;
}

AttrValue toAttrValue(nb::handle value, int depth);

std::vector<Attr> toFields(nb::handle mapping, int depth) {
  std::vector<Attr> fields;
  for (const nb::handle key : mapping.attr("keys")())
    fields.push_back({nb::str(key).c_str(), toAttrValue(mapping[key], depth + 1)});
  return fields;
}

AttrValue toAttrValue(nb::handle value, int depth) {
  if (depth > kMaxAttrNesting) throw Error("an attribute is nested more than {} deep", kMaxAttrNesting);
  if (value.is_none()) return {};
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (int64_t number = 0; nb::isinstance<nb::int_>(value) && nb::try_cast(value, number)) return number;
  if (nb::isinstance<nb::float_>(value)) return nb::cast<double>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (Expr expr; nb::try_cast(value, expr) && constantValue(expr)) return *constantValue(expr);
  if (nb::isinstance(value, nb::module_::import_("numpy").attr("dtype"))) return nb::str(value).c_str();
  if (nb::hasattr(value, "tolist")) return toAttrValue(value.attr("tolist")(), depth + 1);
  if (nb::hasattr(value, "keys")) return AttrValue::record("", toFields(value, depth));
  if (!nb::isinstance<nb::list>(value) && !nb::isinstance<nb::tuple>(value))
    nb::raise_type_error("an attribute cannot be %s", nb::repr(value).c_str());
  std::vector<AttrValue> items;
  for (const nb::handle item : value) items.push_back(toAttrValue(item, depth + 1));
  return AttrValue::list(std::move(items));
}

/// The written attributes, then the defaults of the others.
nb::dict entriesOf(const AttrsObject& self) {
  nb::dict entries = toDict({self.attrs.begin(), self.attrs.end()});
  if (!self.op) return entries;
  for (const AttrSpec& spec : self.op->attrs) {
    if (spec.fallback && !self.attrs.find(spec.name)) entries[nb::cast(spec.name)] = toPython(*spec.fallback);
  }
  return entries;
}

void defineAttrs(nb::module_& core) {
  using Self = const AttrsObject&;
  nb::class_<AttrsObject>(core, "Attrs", "Attributes, as `attrs.axis` or `attrs[\"axis\"]`, with defaults.")
      .def("__getattr__",
           [](Self self, const nb::str& name) -> nb::any {
             const nb::dict entries = entriesOf(self);
             if (!entries.contains(name)) throw nb::attribute_error(name.c_str());
             return nb::borrow<nb::any>(entries[name]);
           })
      .def("__getitem__",
           [](Self self, const nb::str& name) { return nb::borrow<nb::any>(entriesOf(self)[name]); })
      .def("__contains__", [](Self self, const nb::str& name) { return entriesOf(self).contains(name); })
      .def("__len__", [](Self self) { return entriesOf(self).size(); })
      .def("__iter__", [](Self self) { return nb::iter(entriesOf(self)); })
      .def("__repr__", [](Self self) { return nb::repr(entriesOf(self)); })
      .def("keys", [](Self self) { return entriesOf(self).keys(); })
      .def("items", [](Self self) { return entriesOf(self).items(); });
}

template <class Array>
nb::object viewAs(const Tensor& tensor) {
  using Storage = std::shared_ptr<const void>;
  const nb::capsule owner(new Storage(tensor.storage()),
                          [](void* storage) noexcept { delete static_cast<Storage*>(storage); });
  const DLDataType dtype = toDlpack(tensor.dtype());
  return Array(const_cast<std::byte*>(tensor.data()), tensor.rank(),
               reinterpret_cast<const size_t*>(tensor.shape().data()), owner, tensor.strides().data(),
               {dtype.code, dtype.bits, dtype.lanes}, nb::device::cpu::value)
      .cast(nb::rv_policy::reference);
}

}  // namespace

nb::object toPython(const AttrValue& value) {
  using Kind = AttrValue::Kind;
  switch (value.kind()) {
    case Kind::None:
      return nb::none();
    case Kind::Bool:
      return nb::bool_(value.integer() != 0);
    case Kind::Int:
    case Kind::AnyDim:
      return nb::int_(value.integer());
    case Kind::Float:
      return nb::float_(value.real());
    case Kind::String:
    case Kind::Opaque:
      return nb::cast(value.text());
    case Kind::Record:
      return toDict(value.fields());
    case Kind::Tensor:
      return toNumpy(value.tensor(), Access::ReadOnly);
    case Kind::List:
      break;
  }
  nb::list items;
  for (const AttrValue& item : value.items()) items.append(toPython(item));
  return items;
}

AttrValue toAttrValue(nb::handle value) { return toAttrValue(value, 0); }

Attrs toAttrs(nb::handle attrs) {
  if (attrs.is_none()) return {};
  return nb::isinstance<AttrsObject>(attrs) ? nb::cast<const AttrsObject&>(attrs).attrs
                                            : Attrs(toFields(attrs, 0));
}

std::string toPath(nb::handle path) {
  const auto bytes = nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(path));
  return {bytes.c_str(), bytes.size()};
}

DType toDType(const std::string& name) {
  if (const std::optional<DType> dtype = DType::parse(name)) return *dtype;
  throw Error("`{}` is not a dtype", name);
}

nb::object toNumpy(const Tensor& tensor, Access access) {
  if (tensor.dtype() == kBFloat16) return toNumpy(tensor.converted(kFloat32), access);
  if (!tensor.dtype().isComputable()) throw Error("NumPy has no dtype `{}`", tensor.dtype());
  return access == Access::Writable ? viewAs<nb::ndarray<nb::numpy>>(tensor)
                                    : viewAs<nb::ndarray<nb::numpy, nb::ro>>(tensor);
}

std::optional<Array> viewArray(nb::handle value) {
  // Some buffers, such as those of ctypes, leave out their strides, which nanobind reads all the same. A
  // memoryview fills them in.
  nb::object source = nb::borrow(value);
  if (PyObject_CheckBuffer(value.ptr()) && !nb::hasattr(value.type(), "__dlpack__")) {
    source = nb::steal(PyMemoryView_FromObject(value.ptr()));
    if (!source.is_valid()) return PyErr_Clear(), std::nullopt;
  }
  Array array;
  return nb::try_cast(source, array, /*convert=*/false) ? std::optional(array) : std::nullopt;
}

Tensor toTensor(nb::handle array) {
  const Array view = viewArray(array).value_or(Array());
  if (!view.is_valid() || view.device_type() != nb::device::cpu::value)
    nb::raise_type_error("expected an array of numbers on the CPU, not %s", nb::inst_name(array).c_str());
  const DType dtype = fromDlpack({view.dtype().code, view.dtype().bits, view.dtype().lanes});
  if (!dtype.isComputable()) nb::raise_type_error("Relay has no dtype for this array's elements");
  return keptCopy(Tensor(dtype, Shape(view.shape_ptr(), view.shape_ptr() + view.ndim()),
                         Shape(view.stride_ptr(), view.stride_ptr() + view.ndim()),
                         std::shared_ptr<const void>(std::shared_ptr<void>(), view.data())));
}

void defineValues(nb::module_& core) { defineAttrs(core); }

}  // namespace baton::python
