// Walking and rewriting expressions: the state behind bottom-up visitors, and the matchers behind patterns.
#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>

#include "core/analysis/scopes.h"
#include "core/passes/rewrite/outline.h"
#include "core/passes/rewrite/through_lets.h"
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

uintptr_t addressOf(const DFPattern::Node* node) { return reinterpret_cast<uintptr_t>(node); }

/// The address of each part that took part, with its node; and the match's interior.
using Match = std::pair<std::vector<std::pair<uintptr_t, Expr>>, Exprs>;

std::optional<Match> matchOf(Self self, const Expr& expr) {
  const std::optional<PatternMatch> match = self.match(expr);
  if (!match) return std::nullopt;
  Match found{{}, match->interior()};
  for (const auto& [part, node] : match->bindings()) found.first.emplace_back(addressOf(part), node);
  return found;
}

DFPattern withTest(Self self, DFPattern::Predicate test, std::string wants) {
  DFPattern::Node node = self.where(std::move(test)).node();
  node.wants = std::move(wants);
  return DFPattern(std::move(node));
}

/// As in TVM, the callee is an operand like the arguments, even if it is an operator. No `args` stands for
/// any.
DFPattern callOf(Self callee, const std::optional<Patterns>& args, std::vector<std::string> operators) {
  const std::optional<size_t> count = args ? std::optional(args->size()) : std::nullopt;
  Patterns parts = args.value_or(Patterns());
  parts.insert(parts.begin(), callee);
  const auto isCall = [count](const Expr& expr) {
    return (expr->is<Call>() || expr->is<Apply>()) && (!count || argumentsOf(expr).size() == *count);
  };
  const auto operands = [count](const Expr& call) {
    Exprs all = count ? argumentsOf(call) : Exprs();
    all.insert(all.begin(), calleeOf(call));
    return all;
  };
  return DFPattern({.test = isCall,
                    .parts = std::move(parts),
                    .hasParts = true,
                    .operators = std::move(operators),
                    .wants = count ? "a call with " + counted(std::ssize(*args), "operand") : "a call",
                    .operands = operands});
}

DFPattern operatorNamed(const std::string& name) {
  return DFPattern(
      {.test = [name](const Expr& expr) { return expr->is<OpRef>() && expr->as<OpRef>().op->name == name; },
       .wants = "`" + name + "`"});
}

/// A node of this kind whose last children match `parts`, however many come before them.
template <class Kind>
DFPattern endingIn(Patterns parts) {
  const auto operands = [count = parts.size()](const Expr& expr) {
    return Exprs(expr->children().end() - count, expr->children().end());
  };
  return DFPattern({.test = [](const Expr& expr) { return expr->is<Kind>(); },
                    .parts = std::move(parts),
                    .hasParts = true,
                    .operands = operands});
}

void defineMatcher(nb::module_& core) {
  nb::class_<DFPattern>(core, "Matcher", "A pattern as the core matches it.")
      .def_static("wildcard", pattern::wildcard)
      .def_static("constant", pattern::isConstant)
      .def_static("var", pattern::isVar)
      .def_static("equal_to", pattern::isExpr)
      .def_static("operator", operatorNamed)
      .def_static("any_call_of", pattern::isOp)
      .def_static("call", callOf, "callee"_a, "args"_a.none(), "operators"_a)
      .def_static("tuple_of", pattern::isTuple)
      .def_static("any_tuple", [] { return endingIn<Tuple>({}); })
      .def_static("projection", pattern::isProjection, "tuple"_a, "index"_a.none())
      .def_static("branch", pattern::isIf)
      .def_static("let", pattern::isLet)
      .def_static("function", pattern::isFunction)
      .def_static("any_function", [](Self body) { return endingIn<Function>({body}); })
      .def_static("dominator", pattern::dominates)
      .def("__or__", &DFPattern::operator|)
      .def("with_args", &DFPattern::withArgs)
      .def("where", withTest)
      .def_prop_ro("address", [](Self self) { return addressOf(&self.node()); })
      .def_prop_ro("operators", [](Self self) { return self.node().operators; })
      .def("match", matchOf)
      .def(
          "partition",
          [](Self self, const Expr& expr, nb::handle attrs,
             const std::optional<DFPattern::Predicate>& check) {
            return partitionByPattern(self, expr, toAttrs(attrs), check.value_or(nullptr));
          },
          "expr"_a, "attrs"_a.none(), "check"_a.none())
      .def(
          "open_lets",
          [](Self self, const Expr& expr, const Module* module) {
            return withLetsOpenedFor({&self, 1}, typed(expr, module), module);
          },
          "expr"_a, "mod"_a.none());
}

/// Gives the range of `replaced` to the nodes of `made` that have none and that `isOld` does not know.
Expr placedLike(const Expr& made, const Expr& replaced, const DFPattern::Predicate& isOld) {
  if (!replaced->range().known()) return made;
  const auto isNew = [&](const ExprNode& node) {
    return !node.range().known() && (!isAtom(node) || node.is<Constant>()) && !isOld(&node);
  };
  const auto place = [&](const Expr& before, const Expr& rebuilt) {
    if (!isNew(*before)) return rebuilt;
    return rebuilt->untypedCopy({rebuilt->children().begin(), rebuilt->children().end()}, replaced->range());
  };
  return rewrite(made, place, isNew);
}

}  // namespace

void definePatterns(nb::module_& core) {
  nb::class_<Walk>(core, "Walk").def(nb::init<>()).def("visit", &Walk::visitWith);
  defineMatcher(core);
  nb::class_<Readers>(core, "Readers")
      .def("__init__",
           [](Readers* self, Expr root) {
             new (self) Readers(std::move(root), [](const ExprNode&) { return true; });
           })
      .def("is_used_elsewhere", [](const Readers& self, const Exprs& steps) {
        return static_cast<bool>(self.stepUsedElsewhere(steps));
      });
  core.def("placed_like", placedLike);
  core.def("typed", nb::overload_cast<const Expr&, const Module*>(typed), "expr"_a, "mod"_a.none());
}

}  // namespace baton::python
