#include "core/passes/rewrite/pattern.h"

#include <algorithm>

#include "core/analysis/equality.h"
#include "core/analysis/scopes.h"
#include "core/support/error.h"
#include "core/support/function_ref.h"

namespace baton {
namespace {

using Kind = DFPattern::Kind;
using Node = DFPattern::Node;
using Binding = PatternMatch::Binding;

/// Matching and freeing a pattern recurse, and these keep them within the default stack.
constexpr int kMaxDepth = 1000;
constexpr int kMaxMatchedParts = 4000;

/// Backtracks by passing each step the rest of the match, so it recurses only on the size of the pattern.
class Matcher {
 public:
  using Rest = FunctionRef<bool()>;

  bool match(const DFPattern& pattern, const Expr& expr, Rest rest) {
    if (++openParts_ > kMaxMatchedParts)
      throw Error("a pattern can match at most {} parts at once", kMaxMatchedParts);
    const bool matched = matchPart(pattern.node(), expr, rest);
    --openParts_;
    return matched;
  }

  std::vector<Binding> bindings;
  bool notesMismatch = false;
  std::optional<DFPattern::Mismatch> mismatch;

 private:
  /// Always gives false. `wanted` is called only if the attempt has got further than any before it.
  bool miss(const Expr& found, FunctionRef<std::string()> wanted, bool hasRightOperator = true) {
    if (!notesMismatch) return false;
    PointerSet calls;
    for (const Binding& binding : bindings) {
      if (!binding.pattern->operators.empty() && binding.expr != found) calls.insert(binding.expr.get());
    }
    // Among attempts that got as far, one that found the right operator came nearer.
    const size_t progress = 2 * calls.size() + hasRightOperator;
    if (!mismatch || progress > progress_) mismatch = {found, wanted()};
    progress_ = std::max(progress_, progress);
    return false;
  }

  bool matchPart(const Node& node, const Expr& expr, Rest rest) {
    for (const Binding& binding : bindings) {
      if (binding.pattern != &node) continue;
      return binding.expr == expr ? rest()
                                  : miss(expr, [] { return "the same value as in its other place"; });
    }
    if (!node.operators.empty() && !callsOneOf(*expr, node.operators))
      return miss(expr, [&] { return alternatives(node.operators); }, /*hasRightOperator=*/false);
    const size_t mark = bindings.size();
    bindings.push_back({&node, expr});
    if (matchFresh(node, expr, rest)) return true;
    bindings.resize(mark);
    return false;
  }

  static bool callsOneOf(const ExprNode& node, const std::vector<std::string>& names) {
    return node.is<Call>() && std::find(names.begin(), names.end(), node.as<Call>().op->name) != names.end();
  }

  bool matchFresh(const Node& node, const Expr& expr, Rest rest) {
    const auto passes = [&] {
      return !node.test || node.test(expr) ||
             miss(expr, [&] { return node.wants.empty() ? "a value that passes its test" : node.wants; });
    };
    switch (node.kind) {
      case Kind::Test:
        return passes() && (node.hasParts ? matchOperands(node, expr, rest) : rest());
      case Kind::Both:
        return match(node.parts[0], expr, [&] { return passes() && rest(); });
      case Kind::Either:
        return std::any_of(node.parts.begin(), node.parts.end(),
                           [&](const DFPattern& choice) { return match(choice, expr, rest); });
      case Kind::Dominator:
        return match(node.parts[2], expr,
                     [&] { return matchDiamond(node.parts[0], node.parts[1], expr, rest); });
    }
    return false;
  }

  bool matchOperands(const Node& node, const Expr& expr, Rest rest) {
    const std::span<const DFPattern> parts = node.parts;
    if (node.operands) return matchAll(parts, node.operands(expr), rest);
    const std::span<const Expr> children = expr->children();
    if (parts.size() != children.size())
      return miss(expr, [&] { return "one with " + counted(std::ssize(parts), "operand"); });
    if (matchAll(parts, children, rest)) return true;
    return children.size() == 2 && (asCallOf(expr, "add") || asCallOf(expr, "multiply")) &&
           matchAll(parts, Exprs{children[1], children[0]}, rest);
  }

  bool matchAll(std::span<const DFPattern> parts, std::span<const Expr> exprs, Rest rest) {
    if (parts.empty()) return rest();
    return match(parts[0], exprs[0], [&] { return matchAll(parts.subspan(1), exprs.subspan(1), rest); });
  }

  bool matchDiamond(const DFPattern& parent, const DFPattern& path, const Expr& child, Rest rest) {
    const size_t mark = bindings.size();
    Exprs between{child};
    Expr top;
    PointerSet seen;
    for (size_t i = 0; i < between.size(); ++i) {
      const auto leadsOn = [&](const Expr& operand) { return !isAtom(*operand) || parent.match(operand); };
      if (std::ranges::none_of(between[i]->children(), leadsOn))
        return miss(between[i], [] { return "a step that comes from the dominator's parent"; });
      for (const Expr& operand : between[i]->children()) {
        if (!seen.insert(operand.get())) continue;
        if (parent.match(operand) && (!top || top == operand)) {
          top = operand;
        } else if (!isAtom(*operand)) {
          if (!path.match(operand)) return miss(operand, [] { return "a step of the dominator's path"; });
          between.push_back(operand);
        }
      }
    }
    static const Node kDescribed{.hasParts = true};
    for (const Expr& node : between) {
      bindings.push_back({&kDescribed, node});
      if (node != child) bindings.push_back({&path.node(), node});
    }
    if (top && match(parent, top, rest)) return true;
    bindings.resize(mark);
    return false;
  }

  int openParts_ = 0;
  size_t progress_ = 0;
};

template <class NodeKind>
DFPattern ofKind(std::vector<DFPattern> parts) {
  return DFPattern({.test = [](const Expr& expr) { return expr->is<NodeKind>(); },
                    .parts = std::move(parts),
                    .hasParts = true});
}

DFPattern tested(const DFPattern& pattern, DFPattern::Predicate test, std::string wants) {
  return DFPattern({.kind = Kind::Both,
                    .test = std::move(test),
                    .parts = {pattern},
                    .operators = pattern.node().operators,
                    .wants = std::move(wants)});
}

const AttrValue* attributeOf(const ExprNode& node, const std::string& name) {
  if (const auto* function = node.tryAs<BaseFunction>()) return function->attrs.find(name);
  if (const auto* apply = node.tryAs<Apply>()) return apply->attrs.find(name);
  const Call* call = node.tryAs<Call>();
  if (!call) return nullptr;
  return call->op->findAttr(name) ? &call->read().attr(name) : call->attrs.find(name);
}

}  // namespace

DFPattern::DFPattern(Node node) {
  for (const DFPattern& part : node.parts) node.depth = std::max(node.depth, part.node().depth + 1);
  if (node.depth > kMaxDepth) throw Error("a pattern can nest at most {} deep", kMaxDepth);
  node_ = std::make_shared<const Node>(std::move(node));
}

DFPattern DFPattern::withArgs(std::vector<DFPattern> args) const {
  if (node().operators.empty()) {
    args.insert(args.begin(), *this);
    return ofKind<Apply>(std::move(args));
  }
  const DFPattern call({.parts = std::move(args), .hasParts = true, .operators = node().operators});
  if (node().kind == Kind::Test && !node().hasParts) return call;
  return DFPattern({.kind = Kind::Both,
                    .test = [callee = *this](const Expr& expr) { return callee.match(expr).has_value(); },
                    .parts = {call},
                    .operators = node().operators,
                    .depth = node().depth + 1,
                    .wants = node().wants});
}

DFPattern DFPattern::operator|(const DFPattern& other) const {
  Node either{.kind = Kind::Either, .parts = {*this, other}};
  if (!node().operators.empty() && !other.node().operators.empty()) {
    either.operators = node().operators;
    either.operators.insert(either.operators.end(), other.node().operators.begin(),
                            other.node().operators.end());
  }
  return DFPattern(std::move(either));
}

DFPattern DFPattern::optional(const std::function<DFPattern(const DFPattern&)>& extend) const {
  return extend(*this) | *this;
}

DFPattern DFPattern::where(Predicate test) const { return tested(*this, std::move(test), ""); }

DFPattern DFPattern::hasAttr(std::string name, AttrValue value) const {
  std::string wants = strFormat("one with `{}={}`", name, value);
  return tested(
      *this,
      [name = std::move(name), value = std::move(value)](const Expr& expr) {
        const AttrValue* found = attributeOf(*expr, name);
        return found && *found == value;
      },
      std::move(wants));
}

DFPattern DFPattern::hasType(Type type) const {
  return tested(
      *this, [type](const Expr& expr) { return expr->type() == type; }, strFormat("one of type `{}`", type));
}

DFPattern DFPattern::hasDType(DType dtype) const {
  return tested(
      *this, [dtype](const Expr& expr) { return expr->type().isTensor() && expr->type().dtype() == dtype; },
      strFormat("one that gives {}", dtype));
}

DFPattern DFPattern::hasShape(Shape shape) const {
  std::string wants = "one of shape " + shapeText(shape);
  return tested(
      *this,
      [shape = std::move(shape)](const Expr& expr) {
        return expr->type().isTensor() && expr->type().shape() == shape;
      },
      std::move(wants));
}

std::optional<PatternMatch> DFPattern::match(const Expr& expr) const {
  Matcher matcher;
  if (!matcher.match(*this, expr, [] { return true; })) return std::nullopt;
  return PatternMatch(*this, std::move(matcher.bindings));
}

std::optional<DFPattern::Mismatch> DFPattern::mismatch(const Expr& expr) const {
  Matcher matcher;
  matcher.notesMismatch = true;
  if (matcher.match(*this, expr, [] { return true; })) return std::nullopt;
  return matcher.mismatch.value_or(Mismatch{expr, "something else"});
}

std::string alternatives(std::vector<std::string> operators) {
  std::ranges::sort(operators);
  operators.erase(std::unique(operators.begin(), operators.end()), operators.end());
  return "`" + join(operators, "` or `") + "`";
}

Expr PatternMatch::operator[](const DFPattern& pattern) const {
  for (const Binding& binding : bindings_) {
    if (binding.pattern == &pattern.node()) return binding.expr;
  }
  return {};
}

Exprs PatternMatch::interior() const {
  Exprs nodes;
  PointerSet seen;
  for (const Binding& binding : bindings_) {
    const bool describes = binding.pattern->hasParts || !binding.pattern->operators.empty();
    if (describes && seen.insert(binding.expr.get())) nodes.push_back(binding.expr);
  }
  return nodes;
}

namespace pattern {

DFPattern wildcard() { return DFPattern(Node()); }

DFPattern isConstant() {
  return DFPattern({.test = [](const Expr& expr) { return expr->is<Constant>(); }, .wants = "a constant"});
}

DFPattern isVar(std::string name) {
  return DFPattern({.test =
                        [name = std::move(name)](const Expr& expr) {
                          return expr->is<Var>() && (name.empty() || expr->as<Var>().name == name);
                        },
                    .wants = "a variable"});
}

DFPattern isExpr(Expr expr) {
  return DFPattern({.test = [expr = std::move(expr)](const Expr& other) { return alphaEqual(expr, other); }});
}

DFPattern isOp(std::string name) { return isAnyOp({std::move(name)}); }

DFPattern isAnyOp(std::vector<std::string> names) { return DFPattern({.operators = std::move(names)}); }

DFPattern isTuple(std::vector<DFPattern> fields) { return ofKind<Tuple>(std::move(fields)); }

DFPattern isProjection(DFPattern tuple, std::optional<int64_t> index) {
  const auto picks = [index](const Expr& expr) {
    return expr->is<Projection>() && (!index || expr->as<Projection>().index == *index);
  };
  return DFPattern(
      {.test = picks, .parts = {std::move(tuple)}, .hasParts = true, .wants = "a field of a tuple"});
}

DFPattern isIf(DFPattern condition, DFPattern thenBranch, DFPattern elseBranch) {
  return ofKind<If>({std::move(condition), std::move(thenBranch), std::move(elseBranch)});
}

DFPattern isLet(DFPattern var, DFPattern value, DFPattern body) {
  return ofKind<Let>({std::move(var), std::move(value), std::move(body)});
}

DFPattern isFunction(std::vector<DFPattern> params, DFPattern body) {
  params.push_back(std::move(body));
  return ofKind<Function>(std::move(params));
}

DFPattern dominates(DFPattern parent, DFPattern path, DFPattern child) {
  std::vector<std::string> operators = child.node().operators;
  return DFPattern({.kind = Kind::Dominator,
                    .parts = {std::move(parent), std::move(path), std::move(child)},
                    .operators = std::move(operators)});
}

}  // namespace pattern
}  // namespace baton
