// What Python can ask of an operator.
#include "core/ops/registry.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

using Self = const Expr&;

const OpDef& definitionOf(Self self) { return *self->as<OpRef>().op; }

/// The attributes that passes register hold any Python values, so they are kept in Python.
nb::object registry(const char* function) { return nb::module_::import_("baton._op_attrs").attr(function); }

void defineSpecs(nb::module_& core) {
  nb::class_<ArgSpec>(core, "ArgumentInfo").def_ro("name", &ArgSpec::name).def_ro("doc", &ArgSpec::doc);
  nb::class_<AttrSpec>(core, "AttributeInfo")
      .def_ro("name", &AttrSpec::name)
      .def_ro("doc", &AttrSpec::doc)
      .def_prop_ro("required", [](const AttrSpec& self) { return !self.fallback; })
      .def_prop_ro("default", [](const AttrSpec& self) { return toPython(self.fallback.value_or(kNone)); });
}

void defineRegisteredAttrs(nb::class_<ObjectOf<OpRef>>& bound) {
  using Key = const std::string&;
  bound
      .def(
          "get_attr", [](Self self, Key key) { return nb::borrow<nb::any>(registry("get_attr")(self, key)); },
          "attr_name"_a, "What `register_op_attr` gave the operator under this name, or None.")
      .def(
          "has_attr", [](Self self, Key key) { return !registry("get_attr")(self, key).is_none(); },
          "attr_name"_a)
      .def(
          "set_attr",
          [](Self self, Key key, nb::handle value, int level) {
            registry("set_attr")(definitionOf(self).name, key, value, level);
          },
          "attr_name"_a, "value"_a, "plevel"_a = 10)
      .def(
          "reset_attr", [](Self self, Key key) { registry("reset_attr")(definitionOf(self).name, key); },
          "attr_name"_a);
}

}  // namespace

Ref<OpRef> operatorNode(const OpDef& op) {
  static std::unordered_map<const OpDef*, Expr> nodes;
  Expr& node = nodes[&op];
  if (!node) node = makeOpRef(op);
  return &node->as<OpRef>();
}

void defineOperators(nb::module_& core) {
  defineSpecs(core);
  const auto field = [](auto member) { return [member](Self self) { return definitionOf(self).*member; }; };
  auto bound = nb::borrow<nb::class_<ObjectOf<OpRef>>>(core.attr("Op"));
  bound
      .def_static(
          "get",
          [](std::string_view name) {
            const OpDef* op = OperatorSet::builtin().find(name);
            return op ? operatorNode(*op) : throw Error("there is no operator `{}`", name);
          },
          "name"_a, "The built-in operator of this name.")
      .def_static("list_op_names",
                  [] {
                    std::vector<std::string_view> names;
                    for (const OpDef* op : OperatorSet::builtin().all()) names.push_back(op->name);
                    return names;
                  })
      .def_prop_ro("name", field(&OpDef::name))
      .def_prop_ro("description", field(&OpDef::doc))
      .def_prop_ro("arguments", field(&OpDef::args))
      .def_prop_ro("attributes", field(&OpDef::attrs))
      .def_prop_ro("variadic", field(&OpDef::variadic));
  defineRegisteredAttrs(bound);
  core.def("fusion_of", [](const Ref<OpRef>& op) { return static_cast<int>(op->op->fusion); }, "op"_a);
}

}  // namespace baton::python
