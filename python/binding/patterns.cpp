// Walking and rewriting expressions: the state behind visitors, and dataflow patterns.
#include <nanobind/stl/function.h>
#include <nanobind/stl/tuple.h>

#include "core/ops/registry.h"
#include "core/passes/rewrite/graph_rewriter.h"
#include "core/passes/rewrite/outline.h"
#include "core/passes/rewrite/visitor.h"
#include "core/types/infer.h"
#include "python/binding/binding.h"

namespace baton::python {
namespace {

using Patterns = std::vector<DFPattern>;
using Self = const DFPattern&;

/// The core's order of visits and its memory of answers, with one Python function for every kind of node.
class Walk final : public ExprMutator {
 public:
  /// The function is borrowed for the call, since keeping it would make a cycle that Python cannot see.
  Expr visitWith(const Expr& expr, const nb::callable& method) {
    struct Restore {
      nb::handle &slot, outer;
      ~Restore() { slot = outer; }
    } const restore{method_, std::exchange(method_, method)};
    return visit(expr);
  }

  Expr visitChildren(const ExprNode& node) override {
    const nb::object answer = method_(Expr(&node));
    if (Expr expr; nb::try_cast(answer, expr)) return expr;
    nb::raise_type_error("a mutator's method must return an Expr, not %s", nb::inst_name(answer).c_str());
  }

 private:
  nb::handle method_;
};

/// A pattern, its callback of `(pre, post, node_map)`, and whether to rewrite once.
using Rule = std::tuple<DFPattern, std::function<std::optional<Expr>(Expr, Expr, PatternMatch)>, bool>;

std::vector<RewriteRule> toRules(const std::vector<Rule>& given) {
  std::vector<RewriteRule> rules;
  for (const Rule& rule : given) {
    auto rewrite = [callback = std::get<1>(rule)](const PatternMatch& match, const GraphRewriter& rewriter) {
      return callback(rewriter.original(), match.root(), match).value_or(Expr());
    };
    rules.push_back({std::get<DFPattern>(rule), rewrite, std::get<bool>(rule)});
  }
  return rules;
}

Exprs matchedBy(const PatternMatch& match, Self pattern) {
  Exprs exprs;
  for (const PatternMatch::Binding& binding : match.bindings()) {
    if (binding.pattern == &pattern.node()) exprs.push_back(binding.expr);
  }
  return exprs;
}

DFPattern withArgs(Self self, const nb::args& args) {
  if (args.size() == 1 && args[0].is_none()) return self;
  Patterns parts;
  for (const nb::handle arg : args) {
    if (!nb::isinstance<DFPattern>(arg)) nb::raise_type_error("each argument must be a pattern");
    parts.push_back(nb::cast<DFPattern>(arg));
  }
  return self.withArgs(std::move(parts));
}

DFPattern withAttrs(DFPattern self, const nb::dict& attrs) {
  for (const Attr& attr : toAttrs(attrs)) self = self.hasAttr(attr.name.str(), attr.value);
  return self;
}

void definePatternClass(nb::module_& core) {
  nb::class_<DFPattern> bound(core, "DFPattern", "A pattern. One that appears twice matches one node.");
  bound
      .def("__call__", withArgs, nb::sig("def __call__(self, *args: DFPattern | None) -> DFPattern"),
           "A call with these arguments, or with any for `None`.")
      .def("__or__", &DFPattern::operator|)
      .def("optional", &DFPattern::optional, "option_constructor"_a, "The longer pattern, or else this one.")
      .def("where", &DFPattern::where, "test"_a, "This pattern, on a node that passes the test.")
      .def("has_attr", withAttrs, "attrs"_a)
      .def("has_type", &DFPattern::hasType, "ttype"_a)
      .def(
          "has_dtype", [](Self self, const std::string& dtype) { return self.hasDType(toDType(dtype)); },
          "dtype"_a)
      .def(
          "has_shape", [](Self self, const nb::sequence& shape) { return self.hasShape(toShape(shape)); },
          "shape"_a)
      .def(
          "match", [](Self self, const Expr& expr) { return self.match(expr).has_value(); }, "expr"_a)
      .def(
          "partition",
          [](Self self, const Expr& expr, nb::handle attrs,
             const std::optional<DFPattern::Predicate>& check) {
            return partitionByPattern(self, typed(expr), toAttrs(attrs), check.value_or(nullptr));
          },
          "expr"_a, "attrs"_a = nb::none(), "check"_a = nb::none(), "Wraps each match in a function.");
  for (const auto& [method, name] : {std::pair{"__add__", "add"},
                                     {"__sub__", "subtract"},
                                     {"__mul__", "multiply"},
                                     {"__truediv__", "divide"}}) {
    bound.def(method, [op = name](Self self, Self other) { return pattern::isOp(op)(self, other); });
  }
}

void definePatternMakers(nb::module_& core) {
  core.def("wildcard", pattern::wildcard, "Any node.")
      .def("is_constant", pattern::isConstant, "Any constant.")
      .def("is_var", pattern::isVar, "name"_a = "", "Any variable, or one of this name.")
      .def("is_expr", pattern::isExpr, "expr"_a, "A node that is structurally equal to this one.")
      .def("is_op", pattern::isOp, "op_name"_a, "A call of the operator; call the pattern to give arguments.")
      .def("is_tuple", pattern::isTuple, "fields"_a)
      .def("is_tuple_get_item", pattern::isProjection, "tuple_value"_a, "index"_a = nb::none())
      .def("is_if", pattern::isIf, "cond"_a, "true_branch"_a, "false_branch"_a)
      .def("is_let", pattern::isLet, "var"_a, "value"_a, "body"_a)
      .def("is_function", pattern::isFunction, "params"_a, "body"_a)
      .def("dominates", pattern::dominates, "parent"_a, "path"_a, "child"_a,
           "A `child` whose operands all lead, through nodes that match `path`, to one `parent`.");
}

}  // namespace

void definePatterns(nb::module_& core) {
  nb::class_<Walk>(core, "Walk").def(nb::init<>()).def("visit", &Walk::visitWith);
  definePatternClass(core);
  definePatternMakers(core);
  nb::class_<PatternMatch>(core, "NodeMap", "For each part of a pattern, the list of nodes that it matched.")
      .def("__getitem__", matchedBy)
      .def("__contains__", [](const PatternMatch& self, Self pattern) { return bool(self[pattern]); });
  core.def(
      "rewrite",
      [](const std::vector<Rule>& rules, const Expr& expr, const Module* module) {
        return rewritePatterns(toRules(rules), typed(expr, module), module);
      },
      "rules"_a, "expr"_a, "mod"_a.none());
  core.def("rewrite_pass", [](const PassInfo& info, const std::vector<Rule>& rules) {
    return rewritePass(info, toRules(rules));
  });
}

}  // namespace baton::python
