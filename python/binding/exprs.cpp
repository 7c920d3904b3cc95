// A Python class for each kind of node, with TVM's names.
#include <array>

#include "core/ir/traverse.h"
#include "core/ops/registry.h"
#include "core/passes/rewrite/bindings.h"
#include "core/text/printer.h"
#include "core/types/infer.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

using Self = const Expr&;
using Vars = std::vector<Ref<Var>>;
using Span = const std::optional<SpanObject>&;

std::array<nb::handle, static_cast<size_t>(ExprKind::OpaqueFunc) + 1> classes;

/// The objects that are alive. It is never destroyed, since some outlive the interpreter.
auto& liveObjects() {
  static auto* objects = new std::unordered_map<const ExprNode*, nb::handle>();
  return *objects;
}

template <class Node>
auto nodeClass(nb::module_& core, const char* name, std::initializer_list<ExprKind> kinds, const char* doc) {
  nb::class_<ObjectOf<Node>, ExprObject> bound(core, name, doc, nb::is_final());
  for (const ExprKind kind : kinds) classes[static_cast<size_t>(kind)] = bound;
  return bound;
}

/// The getter of a property, from a member or a method of the node.
template <class Node, class Member>
auto getter(Member Node::* member) {
  return [member](Self self) { return std::invoke(member, self->as<Node>()); };
}

SourceRange rangeOf(Span span) {
  if (!span || !span->range.known()) return {};
  useSource(span->source);
  return span->range;
}

Exprs listOf(std::span<const Expr> exprs) { return {exprs.begin(), exprs.end()}; }
Exprs childrenOf(Self self) { return listOf(self->children()); }
AttrsObject functionAttrs(Self self) { return {self->as<BaseFunction>().attrs}; }

Vars paramsOf(Self self) {
  Vars params;
  for (const Expr& param : self->as<Function>().params()) params.emplace_back(&param->as<Var>());
  return params;
}

Expr newCall(const Expr& callee, const Exprs& args, nb::handle attrs, nb::handle /*typeArgs*/, Span span) {
  if (callee->is<OpRef>()) return makeCall(*callee->as<OpRef>().op, args, toAttrs(attrs), rangeOf(span));
  return makeApply(callee, args, rangeOf(span), toAttrs(attrs));
}

Expr withChildren(Self self, Exprs children) {
  const std::span<const Expr> old = self->children();
  if (children.size() != old.size()) throw Error("this node has {} children", old.size());
  for (size_t i = 0; i < old.size(); ++i) {
    if (isBinder(*self, i) && !children[i]->is<Var>()) children[i] = old[i];
  }
  return self->withChildren(std::move(children));
}

Type checkedType(Self self) { return self->type() ? self->type() : typed(self)->type(); }

/// Each mention of a global or a constructor is a node of its own, where TVM has one for all. Others have no
/// name.
std::string sharedName(Self self) {
  if (const auto* global = self->tryAs<Global>()) return "@" + global->name.str();
  const auto* constructor = self->tryAs<Constructor>();
  return constructor ? strFormat("{}.{}", constructor->dataType, constructor->name) : "";
}

bool isSame(Self self, nb::handle object) {
  Expr other;
  return nb::try_cast(object, other) &&
         (self == other || (!sharedName(self).empty() && sharedName(self) == sharedName(other)));
}

int64_t hashOf(const ExprObject& self) {
  const std::string name = sharedName(self.expr);
  return static_cast<int64_t>(name.empty() ? reinterpret_cast<uintptr_t>(self.expr.get()) / alignof(ExprNode)
                                           : std::hash<std::string>()(name));
}

int64_t fieldCount(Self self) {
  if (self->is<Tuple>()) return std::ssize(self->children());
  const Type type = checkedType(self);
  if (!type.isTuple()) nb::raise_type_error("a value of type `%s` has no fields", type.str().c_str());
  return std::ssize(type.parts());
}

/// Only a type that is still unknown leaves the index unchecked.
Expr fieldOf(Self self, int64_t index) {
  if (index < 0 || self->is<Tuple>() || !checkedType(self).is(TypeKind::Unknown)) {
    const int64_t count = fieldCount(self);
    if (index < -count || index >= count) throw nb::index_error("the tuple has no such field");
    if (index < 0) index += count;
  }
  return self->is<Tuple>() ? self->children()[index] : makeProjection(self, index);
}

void defineFields(nb::class_<ExprObject>& bound) {
  bound.def("__getitem__", fieldOf, "A field of a `Tuple`, or a `TupleGetItem` of any other tuple.")
      .def("__len__", fieldCount)
      .def("__bool__", [](Self /*self*/) { return true; })
      .def(
          "__iter__",
          [](Self self) {
            Exprs fields;
            for (int64_t i = 0, count = fieldCount(self); i < count; ++i) fields.push_back(fieldOf(self, i));
            return nb::iter(nb::cast(fields));
          },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[Expr]"))
      .def(
          "astuple", [](Self self) { return self; },
          "The node itself, since no wrapper holds a tuple result.");
}

void defineBase(nb::module_& core) {
  nb::class_<ExprObject> bound(
      core, "Expr",
      "An immutable node. `==` compares identity, or for globals and constructors their names.");
  defineFields(bound);
  classes.fill(bound);
  bound.def_prop_ro("checked_type", checkedType, "The node's type, which is inferred now if it has none.")
      .def_prop_ro(
          "span",
          [](const ExprObject& self) { return SpanObject{self.expr->range(), self.expr, self.source}; })
      .def_prop_ro("children", childrenOf, "Every subexpression, binders included, in order of evaluation.")
      .def("with_children", withChildren, "children"_a,
           "The node itself if the children are the same, else a copy. Only a variable replaces a binder.")
      .def("same_as", isSame, "other"_a.none())
      .def("__eq__", isSame, "other"_a.none())
      .def("__hash__", hashOf)
      .def(
          "astype",
          [](Self self, const std::string& dtype) {
            return makeCall("cast", {self}, {{"dtype", toDType(dtype)}});
          },
          "dtype"_a)
      .def(
          "__call__",
          [](Self self, const nb::args& args) {
            Exprs exprs;
            if (!nb::try_cast(args, exprs)) nb::raise_type_error("each argument must be an Expr");
            return newCall(self, exprs, nb::none(), nb::none(), {});
          },
          nb::sig("def __call__(self, *args: Expr) -> Call"))
      .def("__neg__", [](Self self) { return makeCall("negative", {self}); })
      .def("__repr__", [](Self self) { return printExpr(self); });
  for (const auto& [method, name] : {std::pair{"__add__", "add"},
                                     {"__sub__", "subtract"},
                                     {"__mul__", "multiply"},
                                     {"__truediv__", "divide"},
                                     {"__lt__", "less"},
                                     {"__le__", "less_equal"},
                                     {"__gt__", "greater"},
                                     {"__ge__", "greater_equal"}}) {
    bound.def(method, [op = name](Self self, Self other) { return makeCall(op, {self, other}); });
  }
}

void defineAtoms(nb::module_& core) {
  nodeClass<Var>(core, "Var", {ExprKind::Var}, "A local variable. Its binder and its uses are one node.")
      .def(nb::new_([](const std::string& name, std::optional<Type> type, Span span) -> Expr {
             return makeVar(name, type.value_or(Type()), rangeOf(span));
           }),
           "name_hint"_a, "type_annotation"_a = nb::none(), "span"_a = nb::none())
      .def_prop_ro("name_hint", getter(&Var::name))
      .def_prop_ro("type_annotation", [](Self self) { return unlessNull(self->as<Var>().annotation); });
  nodeClass<Global>(core, "GlobalVar", {ExprKind::Global}, "`@name`, which the module resolves by name.")
      .def(nb::new_([](Symbol name) { return makeGlobal(name); }), "name_hint"_a)
      .def_prop_ro("name_hint", getter(&Global::name));
  nodeClass<Constant>(core, "Constant", {ExprKind::Constant}, "A scalar or a tensor. It copies its array.")
      .def(nb::new_([](nb::handle data, Span span) { return makeConstant(toTensor(data), rangeOf(span)); }),
           "data"_a, "span"_a = nb::none())
      .def_prop_ro(
          "data",
          [](Self self) {
            const Tensor* value = constantValue(self);
            return nb::borrow<nb::any>(value ? toNumpy(*value, Access::ReadOnly) : nb::none());
          },
          "A read-only NumPy array; None if the file lacks its metadata.");
  nodeClass<Constructor>(core, "Constructor", {ExprKind::Constructor}, "A data type's constructor.")
      .def(nb::new_([](Symbol dataType, Symbol name) { return makeConstructor(dataType, name); }),
           "belong_to"_a, "name_hint"_a)
      .def_prop_ro("belong_to", getter(&Constructor::dataType))
      .def_prop_ro("name_hint", getter(&Constructor::name));
  nodeClass<OpRef>(core, "Op", {ExprKind::OpRef}, "An operator.");
}

void defineDataflow(nb::module_& core) {
  nodeClass<Call>(core, "Call", {ExprKind::Call, ExprKind::Apply},
                  "A call of an operator or a function. Type arguments are always inferred.")
      .def(nb::new_(&newCall), "op"_a, "args"_a, "attrs"_a = nb::none(), "type_args"_a = nb::none(),
           "span"_a = nb::none())
      .def_prop_ro("op", calleeOf)
      .def_prop_ro("args", argumentsOf)
      .def_prop_ro("attrs",
                   [](Self self) {
                     const Call* call = self->tryAs<Call>();
                     return call ? AttrsObject{call->attrs, call->op} : AttrsObject{self->as<Apply>().attrs};
                   })
      .def_prop_ro("type_args", [](Self /*self*/) { return std::vector<Type>(); });
  nodeClass<Tuple>(core, "Tuple", {ExprKind::Tuple}, "`(a, b)`.")
      .def(nb::new_([](const Exprs& fields, Span span) { return makeTuple(fields, rangeOf(span)); }),
           "fields"_a, "span"_a = nb::none())
      .def_prop_ro("fields", childrenOf);
  nodeClass<Projection>(core, "TupleGetItem", {ExprKind::Projection}, "`tuple.0`.")
      .def(nb::new_([](Self tuple, uint32_t index, Span span) {
             return makeProjection(tuple, index, rangeOf(span));
           }),
           "tuple_value"_a, "index"_a, "span"_a = nb::none())
      .def_prop_ro("tuple_value", getter(&Projection::tuple))
      .def_prop_ro("index", getter(&Projection::index));
}

nb::object adtClass(const char* name) { return nb::module_::import_("baton.adt").attr(name); }

nb::object patternToPython(const Pattern& pattern, std::span<const Expr> vars) {
  if (pattern.kind == Pattern::Kind::Wildcard) return adtClass("PatternWildcard")();
  if (pattern.kind == Pattern::Kind::Var) return adtClass("PatternVar")(vars[pattern.var]);
  nb::list fields;
  for (const Pattern& field : pattern.fields) fields.append(patternToPython(field, vars));
  if (pattern.kind == Pattern::Kind::Tuple) return adtClass("PatternTuple")(fields);
  return adtClass("PatternConstructor")(makeConstructor(pattern.dataType, pattern.constructor), fields);
}

Pattern toPattern(nb::handle object, Exprs& vars, int depth = 0) {
  constexpr int kMaxDepth = 1000;
  if (depth > kMaxDepth) throw Error("a clause's pattern is nested more than {} deep", kMaxDepth);
  if (nb::isinstance(object, adtClass("PatternWildcard"))) return {};
  if (nb::isinstance(object, adtClass("PatternVar"))) {
    vars.push_back(nb::cast<Ref<Var>>(object.attr("var")));
    return {.kind = Pattern::Kind::Var, .var = static_cast<uint32_t>(vars.size() - 1)};
  }
  Pattern pattern{.kind = Pattern::Kind::Tuple};
  if (nb::isinstance(object, adtClass("PatternConstructor"))) {
    const auto constructor = nb::cast<Ref<Constructor>>(object.attr("constructor"));
    pattern = {.kind = Pattern::Kind::Constructor,
               .dataType = constructor->dataType,
               .constructor = constructor->name};
  }
  for (const nb::handle field : object.attr("patterns"))
    pattern.fields.push_back(toPattern(field, vars, depth + 1));
  return pattern;
}

Expr newMatch(Self data, const nb::sequence& objects, bool complete) {
  std::vector<MatchClause> clauses;
  for (const nb::handle object : objects) {
    MatchClause& clause = clauses.emplace_back();
    clause.pattern = toPattern(object.attr("lhs"), clause.vars);
    clause.body = nb::cast<Expr>(object.attr("rhs"));
  }
  return makeMatch(data, std::move(clauses), complete);
}

nb::list clausesOf(Self self) {
  const auto& match = self->as<Match>();
  nb::list clauses;
  for (const Match::Arm& arm : match.arms)
    clauses.append(adtClass("Clause")(patternToPython(arm.pattern, match.vars(arm)), match.body(arm)));
  return clauses;
}

void defineControl(nb::module_& core) {
  nodeClass<Let>(core, "Let", {ExprKind::Let}, "`let var = value; body`.")
      .def(nb::new_([](const Ref<Var>& var, Self value, Self body, Span span) {
             return makeLet(var, value, body, rangeOf(span));
           }),
           "variable"_a, "value"_a, "body"_a, "span"_a = nb::none())
      .def_prop_ro("var", [](Self self) { return Ref<Var>(&self->as<Let>().var()); })
      .def_prop_ro("value", getter(&Let::value))
      .def_prop_ro("body", getter(&Let::body));
  nodeClass<If>(core, "If", {ExprKind::If}, "`if (cond) { true_branch } else { false_branch }`.")
      .def(nb::new_([](Self condition, Self yes, Self no, Span span) {
             return makeIf(condition, yes, no, rangeOf(span));
           }),
           "cond"_a, "true_branch"_a, "false_branch"_a, "span"_a = nb::none())
      .def_prop_ro("cond", getter(&If::condition))
      .def_prop_ro("true_branch", getter(&If::thenBranch))
      .def_prop_ro("false_branch", getter(&If::elseBranch));
  nodeClass<Match>(core, "Match", {ExprKind::Match}, "`match`, or if it is not complete, `match?`.")
      .def(nb::new_(&newMatch), "data"_a, "clauses"_a, "complete"_a = true)
      .def_prop_ro("data", getter(&Match::scrutinee))
      .def_prop_ro("clauses", clausesOf, "A list of `Clause`.")
      .def_prop_ro("complete", getter(&Match::complete));
}

void defineReferences(nb::module_& core) {
  nodeClass<RefCreate>(core, "RefCreate", {ExprKind::RefCreate}, "`ref(value)`.")
      .def(nb::new_([](Self value) { return makeRefCreate(value); }), "value"_a)
      .def_prop_ro("value", getter(&RefCreate::value));
  nodeClass<RefRead>(core, "RefRead", {ExprKind::RefRead}, "`ref_read(ref)`.")
      .def(nb::new_([](Self reference) { return makeRefRead(reference); }), "ref"_a)
      .def_prop_ro("ref", getter(&RefRead::reference));
  nodeClass<RefWrite>(core, "RefWrite", {ExprKind::RefWrite}, "`ref_write(ref, value)`.")
      .def(nb::new_([](Self reference, Self value) { return makeRefWrite(reference, value); }), "ref"_a,
           "value"_a)
      .def_prop_ro("ref", getter(&RefWrite::reference))
      .def_prop_ro("value", getter(&RefWrite::value));
}

Expr newFunction(const Vars& params, Self body, std::optional<Type> result,
                 const std::optional<std::vector<Symbol>>& typeParams, nb::handle attrs, Span span) {
  return makeFunction({params.begin(), params.end()}, body, result.value_or(Type()),
                      typeParams.value_or(std::vector<Symbol>()), toAttrs(attrs), rangeOf(span));
}

void defineFunctions(nb::module_& core) {
  nodeClass<Function>(core, "Function", {ExprKind::Function}, "A Relay function.")
      .def(nb::new_(&newFunction), "params"_a, "body"_a, "ret_type"_a = nb::none(),
           "type_params"_a = nb::none(), "attrs"_a = nb::none(), "span"_a = nb::none())
      .def_prop_ro("params", paramsOf)
      .def_prop_ro("body", getter(&Function::body))
      .def_prop_ro(
          "ret_type", [](Self self) { return unlessNull(self->as<Function>().resultAnnotation); },
          "The written result type.")
      .def_prop_ro("type_params", getter(&Function::typeParams))
      .def_prop_ro("attrs", functionAttrs)
      .def(
          "with_attr",
          [](Self self, Symbol key, nb::handle value) {
            const auto& function = self->as<Function>();
            const Expr copy = withFunctionAttrs(function, function.attrs.with(key, toAttrValue(value)));
            return Ref<Function>(&copy->as<Function>());
          },
          "key"_a, "value"_a, "A copy that has this attribute.");
  nodeClass<PrimFunc>(core, "PrimFunc", {ExprKind::PrimFunc, ExprKind::OpaqueFunc}, "A function of loops.")
      .def_prop_ro("attrs", functionAttrs);
  nodeClass<ExternFunc>(core, "ExternFunc", {ExprKind::ExternFunc}, "A C function.")
      .def_prop_ro("global_symbol", getter(&ExternFunc::symbol))
      .def_prop_ro("attrs", functionAttrs);
}

}  // namespace

ExprObject::~ExprObject() { liveObjects().erase(expr.get()); }

nb::object toPython(const Expr& expr) {
  if (!expr) return nb::none();
  if (const auto found = liveObjects().find(expr.get()); found != liveObjects().end())
    return nb::borrow(found->second);
  nb::object object = nb::inst_alloc(classes[static_cast<size_t>(expr->kind())]);
  new (nb::inst_ptr<ExprObject>(object)) ExprObject(expr);
  nb::inst_mark_ready(object);
  liveObjects()[expr.get()] = object;
  return object;
}

Expr calleeOf(const Expr& call) {
  return call->is<Call>() ? Expr(operatorNode(*call->as<Call>().op)) : call->as<Apply>().callee();
}

Exprs argumentsOf(const Expr& call) {
  return listOf(call->is<Call>() ? call->as<Call>().args() : call->as<Apply>().args());
}

void defineExprs(nb::module_& core) {
  defineBase(core);
  defineAtoms(core);
  defineDataflow(core);
  defineControl(core);
  defineReferences(core);
  defineFunctions(core);
}

}  // namespace baton::python
