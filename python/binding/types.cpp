// A Python class for each kind of type.
#include <array>

#include "core/ir/extent_text.h"
#include "core/types/limits.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

using Types = std::vector<Type>;
using Symbols = std::vector<Symbol>;

template <TypeKind>
struct TypeOf : TypeObject {};

std::array<nb::handle, static_cast<size_t>(TypeKind::Unknown) + 1> classes;

template <TypeKind kKind>
auto typeClass(nb::module_& core, const char* name, const char* doc) {
  nb::class_<TypeOf<kKind>, TypeObject> bound(core, name, doc, nb::is_final());
  classes[static_cast<size_t>(kKind)] = bound;
  return bound;
}

/// A constructor that refuses a type past the limits, since code that walks one may recurse.
template <class... Args>
auto limited(Type (*make)(Args...)) {
  return nb::new_([make](Args... args) {
    const Type type = make(std::move(args)...);
    return isTooLarge(type) ? throw Error("{}", tooLargeMessage()) : type;
  });
}

auto shapeOf(Type type) {
  nb::list extents;
  for (const int64_t extent : type.shape()) {
    extents.append(extent >= 0         ? nb::cast(extent)
                   : extent == kAnyDim ? nb::none()
                                       : nb::cast(Extent::ofDim(extent).str()));
  }
  return nb::typed<nb::tuple, nb::any, nb::ellipsis>(nb::tuple(extents));
}

}  // namespace

nb::object toPython(Type type) {
  if (!type) return nb::none();
  nb::object object = nb::inst_alloc(classes[static_cast<size_t>(type.kind())]);
  new (nb::inst_ptr<TypeObject>(object)) TypeObject{type};
  nb::inst_mark_ready(object);
  return object;
}

Shape toShape(const nb::sequence& extents) {
  Shape shape;
  for (const nb::handle extent : extents) {
    int64_t number = kAnyDim;
    if (nb::isinstance<nb::str>(extent)) {
      const std::optional<Extent> formula = parseExtent(nb::cast<Symbol>(extent).str());
      if (!formula || formula->constant() < 0)
        throw Error("{} is not a name or a formula", nb::repr(extent).c_str());
      number = formula->dim();
    } else if (!extent.is_none() && (!nb::try_cast(extent, number) || number < kAnyDim)) {
      throw Error("an extent is a whole number, a name, a formula or None, not {}", nb::repr(extent).c_str());
    }
    shape.push_back(number);
  }
  return shape;
}

void defineTypes(nb::module_& core) {
  classes.fill(nb::class_<TypeObject>(core, "Type", "A type. Equal types compare and hash as equal.")
                   .def(
                       "__eq__",
                       [](Type self, nb::handle other) {
                         Type type;
                         return nb::try_cast(other, type) && type == self;
                       },
                       "other"_a.none())
                   .def("__hash__", [](Type self) { return std::hash<Type>()(self); })
                   .def("__repr__", [](Type self) { return self.str(); }));
  const auto parts = [](Type self) { return self.parts(); };
  const auto name = [](Type self) { return self.name(); };
  typeClass<TypeKind::Tensor>(core, "TensorType", "An extent is a number, a name, or None for `?`.")
      .def(nb::new_([](const nb::sequence& shape, const std::string& dtype) {
             return Type::tensor(toShape(shape), toDType(dtype));
           }),
           "shape"_a, "dtype"_a = "float32")
      .def_prop_ro("shape", shapeOf)
      .def_prop_ro("concrete_shape", shapeOf)
      .def_prop_ro("dtype", [](Type self) { return self.dtype().str(); });
  typeClass<TypeKind::Tuple>(core, "TupleType", "`(a, b)`.")
      .def(limited(&Type::tuple), "fields"_a)
      .def_prop_ro("fields", parts);
  typeClass<TypeKind::Function>(core, "FuncType", "`fn <T>(a, b) -> c`.")
      .def(limited(&Type::function), "arg_types"_a, "ret_type"_a, "type_params"_a = Symbols())
      .def_prop_ro("arg_types", [](Type self) { return Types(self.params().begin(), self.params().end()); })
      .def_prop_ro("ret_type", [](Type self) { return self.result(); })
      .def_prop_ro("type_params", [](Type self) { return self.typeParams(); });
  typeClass<TypeKind::Reference>(core, "RefType", "`ref(a)`.")
      .def(limited(&Type::reference), "value"_a)
      .def_prop_ro("value", [](Type self) { return self.content(); });
  typeClass<TypeKind::Data>(core, "TypeCall", "A data type with its arguments: `List[int32]`.")
      .def(limited(&Type::data), "name"_a, "args"_a = Types())
      .def_prop_ro("name", name)
      .def_prop_ro("args", parts);
  typeClass<TypeKind::Variable>(core, "TypeVar", "A type parameter, known by its name.")
      .def(nb::new_(&Type::variable), "name_hint"_a)
      .def_prop_ro("name_hint", name);
}

}  // namespace baton::python
