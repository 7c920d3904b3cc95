// Patterns over dataflow graphs. A pattern that appears twice within another matches one node.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/expr.h"

namespace baton {

class PatternMatch;

/// Cheap to copy; copies are the same pattern.
class DFPattern {
 public:
  enum class Kind : uint8_t {
    Test,       ///< A node that passes `test`, if there is one, whose children match `parts` if `hasParts`.
    Both,       ///< `parts[0]`, on a node that passes `test`.
    Either,     ///< The first of `parts` that lets the whole match.
    Dominator,  ///< See `pattern::dominates`.
  };
  using Predicate = std::function<bool(const Expr&)>;
  struct Node {
    Kind kind = Kind::Test;
    Predicate test;
    std::vector<DFPattern> parts;
    bool hasParts = false;
    /// The operators that it can match a call of; empty if it is not limited to such calls.
    std::vector<std::string> operators;
    /// How deeply patterns nest within it. The constructor counts `parts`, but cannot see those that `test`
    /// holds.
    int depth = 0;
    /// What `test` asks for, as in "a constant", for remarks; empty if that is not known.
    std::string wants;
    /// What each of `parts` must match, if those are not the node's children.
    std::function<Exprs(const Expr&)> operands;
  };

  /// Throws `Error` for a pattern that nests more than 1,000 deep.
  explicit DFPattern(Node node);
  const Node& node() const { return *node_; }

  /// For a pattern from `isOp`: the call must have these arguments. Those of `add` and `multiply` match in
  /// either order. For any other: a call of a function that this pattern matches.
  DFPattern withArgs(std::vector<DFPattern> args) const;
  template <std::same_as<DFPattern>... Args>
  DFPattern operator()(const Args&... args) const {
    return withArgs({args...});
  }
  DFPattern operator|(const DFPattern& other) const;
  /// The larger pattern that `extend` makes of this one, or else this one alone.
  DFPattern optional(const std::function<DFPattern(const DFPattern&)>& extend) const;

  DFPattern where(Predicate test) const;
  /// An attribute of a call, which may have it by default, or of a function.
  DFPattern hasAttr(std::string name, AttrValue value) const;
  DFPattern hasType(Type type) const;
  DFPattern hasDType(DType dtype) const;
  DFPattern hasShape(Shape shape) const;

  /// Throws `Error` if more than 4,000 parts take part in one match.
  std::optional<PatternMatch> match(const Expr& expr) const;

  struct Mismatch {
    /// The node that did not fit, and what the pattern wanted in its place.
    Expr found;
    std::string wanted;
  };
  /// Where the attempt that got furthest ended; nothing if the pattern matches.
  std::optional<Mismatch> mismatch(const Expr& expr) const;

 private:
  std::shared_ptr<const Node> node_;
};

/// The node that each part of a pattern matched.
class PatternMatch {
 public:
  struct Binding {
    const DFPattern::Node* pattern;
    Expr expr;
  };
  PatternMatch(DFPattern pattern, std::vector<Binding> bindings)
      : pattern_(std::move(pattern)), bindings_(std::move(bindings)) {}

  const Expr& root() const { return bindings_.front().expr; }
  /// Null for a pattern that took no part, such as an alternative that was not chosen.
  Expr operator[](const DFPattern& pattern) const;
  const Call& call(const DFPattern& pattern) const { return (*this)[pattern]->as<Call>(); }
  /// Parents come before their children. The path of a dominator is bound once for each node on it.
  const std::vector<Binding>& bindings() const { return bindings_; }
  /// The nodes whose children the pattern describes, each once, the root first.
  Exprs interior() const;

 private:
  /// Keeps alive the parts that the bindings point to.
  DFPattern pattern_;
  std::vector<Binding> bindings_;
};

/// "`add` or `nn.relu`".
std::string alternatives(std::vector<std::string> operators);

namespace pattern {

DFPattern wildcard();
DFPattern isConstant();
/// Any variable, or one of this name.
DFPattern isVar(std::string name = "");
/// A node that is alpha-equal to this one.
DFPattern isExpr(Expr expr);
/// A call of the operator, with any arguments until `withArgs` gives them.
DFPattern isOp(std::string name);
DFPattern isAnyOp(std::vector<std::string> names);
DFPattern isTuple(std::vector<DFPattern> fields);
DFPattern isProjection(DFPattern tuple, std::optional<int64_t> index = std::nullopt);
DFPattern isIf(DFPattern condition, DFPattern thenBranch, DFPattern elseBranch);
DFPattern isLet(DFPattern var, DFPattern value, DFPattern body);
DFPattern isFunction(std::vector<DFPattern> params, DFPattern body);
/// A node that `child` matches, all of whose operands other than atoms lead, through nodes that `path`
/// matches, to one node that `parent` matches: a diamond.
DFPattern dominates(DFPattern parent, DFPattern path, DFPattern child);

}  // namespace pattern
}  // namespace baton
