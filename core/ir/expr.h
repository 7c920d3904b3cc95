// Relay expressions: an immutable DAG. `%0 = e;` makes no node; every `%0` is the node `e` itself.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/ir/attrs.h"
#include "core/ir/constant_data.h"
#include "core/ir/operator.h"
#include "core/ir/type.h"
#include "core/support/error.h"
#include "core/support/ref.h"

namespace baton {

namespace loop {
struct Kernel;
}

struct FollowedValue;

enum class ExprKind : uint8_t {
  Var,
  Global,
  Constant,
  OpRef,
  Constructor,
  Call,
  Apply,
  Tuple,
  Projection,
  Let,
  If,
  Match,
  RefCreate,
  RefRead,
  RefWrite,
  Invalid,
  // The kinds of `BaseFunction`.
  Function,
  PrimFunc,
  ExternFunc,
  OpaqueFunc,
};

class ExprNode;
using Expr = Ref<ExprNode>;
using Exprs = std::vector<Expr>;

class ExprNode : public Counted {
 public:
  ExprKind kind() const { return kind_; }
  /// Where the node was written, or the node that a pass made it from.
  SourceRange range() const { return range_; }
  /// Every subexpression, binders included, in the order of evaluation.
  std::span<const Expr> children() const { return children_; }

  /// The inferred type, or none yet. It is written once: inference copies a node whose type would change,
  /// so a typed node stays valid in every module that shares it.
  Type type() const { return type_; }
  void setType(Type type) const { type_ = type; }

  /// What inference found out about the elements of a small tensor, if a relation asked for them. Null if
  /// nothing is known. Ask through `followedValue`, which fills this in.
  const FollowedValue* followed() const { return followed_; }
  bool wasFollowed() const { return wasFollowed_; }
  void setFollowed(const FollowedValue* value) const {
    followed_ = value;
    wasFollowed_ = true;
  }

  template <class T>
  bool is() const {
    return T::holds(kind_);
  }
  template <class T>
  const T* tryAs() const {
    return is<T>() ? static_cast<const T*>(this) : nullptr;
  }
  template <class T>
  const T& as() const {
    BATON_CHECK(is<T>(), "a node has the expected kind");
    return static_cast<const T&>(*this);
  }

  /// The node itself if the children are the same; else a copy with its range, which also keeps its type
  /// if the children's types and followed values are unchanged.
  Expr withChildren(Exprs children) const;
  /// A copy with no type. A copy of a variable is a different variable.
  Expr untypedCopy(Exprs children, SourceRange range) const;

 protected:
  ExprNode(ExprKind kind, Exprs children, SourceRange range)
      : kind_(kind), range_(range), children_(std::move(children)) {}
  ExprNode(const ExprNode& other) : Counted(other), kind_(other.kind_) {}
  const Expr& child(size_t index) const { return children_[index]; }
  virtual ExprNode* copyWithoutChildren() const = 0;

 private:
  ExprKind kind_;
  mutable bool wasFollowed_ = false;
  SourceRange range_;
  mutable Type type_;
  mutable const FollowedValue* followed_ = nullptr;
  Exprs children_;
};

/// What every concrete node shares. Make nodes with the `make...` functions of `make.h`.
template <class Self, ExprKind kKind, class Base = ExprNode>
class NodeOf : public Base {
 public:
  static bool holds(ExprKind kind) { return kind == kKind; }
  NodeOf(Exprs children, SourceRange range) : Base(kKind, std::move(children), range) {}

 private:
  ExprNode* copyWithoutChildren() const override { return new Self(static_cast<const Self&>(*this)); }
};

/// A local variable. Its binder and its uses are the same node, whose range is the binder's name.
struct Var final : NodeOf<Var, ExprKind::Var> {
  using NodeOf::NodeOf;
  /// Without the `%`. Empty for the variable that `a; b` binds.
  std::string name;
  Type annotation;
  /// Holds `virtual_device`.
  Attrs attrs;
};

/// `@name`, which the module resolves.
struct Global final : NodeOf<Global, ExprKind::Global> {
  using NodeOf::NodeOf;
  Symbol name;
};

/// A scalar literal or a tensor.
struct Constant final : NodeOf<Constant, ExprKind::Constant> {
  using NodeOf::NodeOf;
  std::shared_ptr<const ConstantData> data;
  /// Null if the file lacks the metadata. Decodes the tensor on first use.
  const Tensor* value() const { return data->value(); }
};

/// An operator used as a value, not called.
struct OpRef final : NodeOf<OpRef, ExprKind::OpRef> {
  using NodeOf::NodeOf;
  const OpDef* op = nullptr;
};

/// A data type's constructor, as a function. `Nil` alone is an `Apply` of it to nothing.
struct Constructor final : NodeOf<Constructor, ExprKind::Constructor> {
  using NodeOf::NodeOf;
  Symbol dataType;
  Symbol name;
};

/// A call of an operator.
struct Call final : NodeOf<Call, ExprKind::Call> {
  using NodeOf::NodeOf;
  const OpDef* op = nullptr;
  Attrs attrs;
  std::span<const Expr> args() const { return children(); }
  const Expr& arg(size_t index) const { return child(index); }
  AttrReader read() const { return {*op, attrs}; }
};

/// A call of anything else: a global, a function, a variable or a constructor.
struct Apply final : NodeOf<Apply, ExprKind::Apply> {
  using NodeOf::NodeOf;
  Attrs attrs;
  const Expr& callee() const { return child(0); }
  std::span<const Expr> args() const { return children().subspan(1); }
};

struct Tuple final : NodeOf<Tuple, ExprKind::Tuple> {
  using NodeOf::NodeOf;
  std::span<const Expr> fields() const { return children(); }
};

struct Projection final : NodeOf<Projection, ExprKind::Projection> {
  using NodeOf::NodeOf;
  int64_t index = 0;
  const Expr& tuple() const { return child(0); }
};

/// Lets chain through `body` by the million: walk them with a loop.
struct Let final : NodeOf<Let, ExprKind::Let> {
  using NodeOf::NodeOf;
  const Var& var() const { return child(0)->as<Var>(); }
  const Expr& value() const { return child(1); }
  const Expr& body() const { return child(2); }
};

struct If final : NodeOf<If, ExprKind::If> {
  using NodeOf::NodeOf;
  const Expr& condition() const { return child(0); }
  const Expr& thenBranch() const { return child(1); }
  const Expr& elseBranch() const { return child(2); }
};

struct Pattern {
  enum class Kind : uint8_t { Wildcard, Var, Constructor, Tuple };
  Kind kind = Kind::Wildcard;
  /// For `Var`: which of the arm's variables this binds.
  uint32_t var = 0;
  Symbol dataType;
  Symbol constructor;
  std::vector<Pattern> fields;
  SourceRange range;
};

/// The children are the scrutinee, then each arm's variables followed by its body.
struct Match final : NodeOf<Match, ExprKind::Match> {
  using NodeOf::NodeOf;
  struct Arm {
    Pattern pattern;
    uint32_t firstChild = 0;
    uint32_t varCount = 0;
  };
  std::vector<Arm> arms;
  /// False for `match?`.
  bool complete = true;
  const Expr& scrutinee() const { return child(0); }
  std::span<const Expr> vars(const Arm& arm) const {
    return children().subspan(arm.firstChild, arm.varCount);
  }
  const Expr& body(const Arm& arm) const { return child(arm.firstChild + arm.varCount); }
};

struct RefCreate final : NodeOf<RefCreate, ExprKind::RefCreate> {
  using NodeOf::NodeOf;
  const Expr& value() const { return child(0); }
};

struct RefRead final : NodeOf<RefRead, ExprKind::RefRead> {
  using NodeOf::NodeOf;
  const Expr& reference() const { return child(0); }
};

struct RefWrite final : NodeOf<RefWrite, ExprKind::RefWrite> {
  using NodeOf::NodeOf;
  const Expr& reference() const { return child(0); }
  const Expr& value() const { return child(1); }
};

/// Stands where the text had an error that is already reported; the children are the parts that were sound.
struct Invalid final : NodeOf<Invalid, ExprKind::Invalid> {
  using NodeOf::NodeOf;
};

/// What a module's global can be.
struct BaseFunction : ExprNode {
  static bool holds(ExprKind kind) { return kind >= ExprKind::Function; }
  Attrs attrs;

 protected:
  using ExprNode::ExprNode;
};

struct Function final : NodeOf<Function, ExprKind::Function, BaseFunction> {
  using NodeOf::NodeOf;
  std::vector<Symbol> typeParams;
  /// The written result type, if any.
  Type resultAnnotation;
  std::span<const Expr> params() const { return children().first(children().size() - 1); }
  const Var& param(size_t index) const { return child(index)->as<Var>(); }
  const Expr& body() const { return children().back(); }
};

/// A function in the loop IR. It is typed from the start.
struct PrimFunc final : NodeOf<PrimFunc, ExprKind::PrimFunc, BaseFunction> {
  using NodeOf::NodeOf;
  std::shared_ptr<const loop::Kernel> kernel;
};

/// A C function with the packed calling convention. It is typed from the start.
struct ExternFunc final : NodeOf<ExternFunc, ExprKind::ExternFunc, BaseFunction> {
  using NodeOf::NodeOf;
  std::string symbol;
  std::vector<std::string> paramNames;
};

/// A TIR function from one of TVM's dumps, kept as text.
struct OpaqueFunc final : NodeOf<OpaqueFunc, ExprKind::OpaqueFunc, BaseFunction> {
  using NodeOf::NodeOf;
  std::string text;
};

/// The node as a call of the named operator, or null.
inline const Call* asCallOf(const Expr& expr, std::string_view name) {
  const Call* call = expr->tryAs<Call>();
  return call && call->op->name == name ? call : nullptr;
}

/// The node's value if it is a constant that has one, or null.
inline const Tensor* constantValue(const Expr& expr) {
  return expr->is<Constant>() ? expr->as<Constant>().value() : nullptr;
}

}  // namespace baton
