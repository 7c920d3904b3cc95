#include "core/analysis/equality.h"

#include <algorithm>
#include <memory>

#include "core/analysis/scopes.h"
#include "core/ir/traverse.h"
#include "core/text/printer.h"

namespace baton {
namespace {

size_t hashText(std::string_view text) { return std::hash<std::string_view>()(text); }

/// Renames each bound type variable after the position of its binder among `visible`.
Type canonical(Type type, std::vector<Symbol> visible) {
  if (!type || !(type.contains(TypeKind::Variable) || type.contains(TypeKind::Function))) return type;
  const auto nameAt = [](size_t position) { return Symbol(strFormat("#{}", position)); };
  if (type.is(TypeKind::Variable)) {
    const auto found = std::find(visible.rbegin(), visible.rend(), type.name());
    return found == visible.rend() ? type : Type::variable(nameAt(visible.rend() - found));
  }
  std::vector<Symbol> params;
  for (const Symbol param : type.typeParams()) {
    visible.push_back(param);
    params.push_back(nameAt(visible.size()));
  }
  std::vector<Type> parts;
  for (const Type part : type.parts()) parts.push_back(canonical(part, visible));
  if (!type.is(TypeKind::Function)) return type.withParts(std::move(parts));
  return Type::function({parts.begin(), parts.end() - 1}, parts.back(), std::move(params));
}

/// Whether each attribute that `a` changes from its default has the same value in `b`.
bool attributesAgree(const Call& a, const Call& b) {
  return std::all_of(a.attrs.begin(), a.attrs.end(), [&](const Attr& attr) {
    const AttrValue* other = b.attrs.find(attr.name.str());
    return other ? *other == attr.value : isDefaultAttr(a, attr);
  });
}

bool samePattern(const Pattern& a, const Pattern& b) {
  return a.kind == b.kind && a.var == b.var && a.dataType == b.dataType && a.constructor == b.constructor &&
         std::equal(a.fields.begin(), a.fields.end(), b.fields.begin(), b.fields.end(), samePattern);
}

bool sameConstant(const Constant& a, const Constant& b) {
  if (a.data == b.data) return true;
  if (a.value() && b.value()) return a.value()->sameContents(*b.value());
  return !a.value() && !b.value() && a.data->metaName() == b.data->metaName() &&
         a.data->type() == b.data->type();
}

/// The printer's spelling of a function that is not Relay does not depend on how it was written.
std::string spelled(const ExprNode& function) {
  Module alone;
  alone.define("f", &function);
  return printModule(alone);
}

bool isValueAtom(const ExprNode& node) { return isAtom(node) && !node.is<Var>(); }

/// The variables and steps of an expression, numbered in an order that depends only on its structure.
class Listing {
 public:
  explicit Listing(const Expr& root) : nodes(postOrder(root)) {
    std::erase_if(nodes, [&](const ExprNode* node) { return isValueAtom(*node) && node != root.get(); });
    for (const ExprNode* node : nodes) {
      const size_t next = number.size() + 1;
      number[node] = next;
      for (size_t i = 0; i < node->children().size(); ++i) {
        if (isBinder(*node, i)) bound.insert(node->children()[i].get());
      }
      if (!scopes_ && node->is<Function>() && !node->as<Function>().typeParams.empty())
        scopes_ = std::make_unique<Scopes>(root);
    }
  }

  /// A variable's type or a function's result type, if it is known.
  Type declaredType(const ExprNode& node) const {
    const auto* function = node.tryAs<Function>();
    if (!function && !node.is<Var>()) return {};
    Type type = function ? function->resultAnnotation : node.as<Var>().annotation;
    if (!type && node.type())
      type = node.type().is(TypeKind::Function) && function ? node.type().result() : node.type();
    std::vector<Symbol> visible;
    const EvalScope* scope = !scopes_   ? nullptr
                             : function ? &scopes_->bodyOf(*function)
                                        : &scopes_->scopeOf(node);
    for (; scope && scope->function->owner; scope = scope->function->parent) {
      const std::vector<Symbol>& params = scope->function->owner->as<Function>().typeParams;
      visible.insert(visible.begin(), params.begin(), params.end());
    }
    return canonical(type, std::move(visible));
  }

  std::vector<const ExprNode*> nodes;
  PointerMap<size_t> number;
  PointerSet bound;

 private:
  std::unique_ptr<Scopes> scopes_;
};

bool sameDataType(const DataTypeDef& a, const DataTypeDef* b) {
  const auto sameConstructor = [&](const ConstructorDef& x, const ConstructorDef& y) {
    return x.name == y.name &&
           canonical(Type::tuple(x.fields), a.typeParams) == canonical(Type::tuple(y.fields), b->typeParams);
  };
  return b && a.typeParams.size() == b->typeParams.size() &&
         std::equal(a.constructors.begin(), a.constructors.end(), b->constructors.begin(),
                    b->constructors.end(), sameConstructor);
}

}  // namespace

bool isDefaultAttr(const Call& call, const Attr& attr) {
  const AttrSpec* spec = call.op->findAttr(attr.name.str());
  return spec && spec->fallback == attr.value;
}

bool sameOperation(const ExprNode& a, const ExprNode& b) {
  if (a.kind() != b.kind() || a.children().size() != b.children().size()) return false;
  switch (a.kind()) {
    case ExprKind::Var:
      return a.as<Var>().attrs == b.as<Var>().attrs;
    case ExprKind::Global:
      return a.as<Global>().name == b.as<Global>().name;
    case ExprKind::Constant:
      return sameConstant(a.as<Constant>(), b.as<Constant>());
    case ExprKind::OpRef:
      return a.as<OpRef>().op->name == b.as<OpRef>().op->name;
    case ExprKind::Constructor:
      return a.as<Constructor>().name == b.as<Constructor>().name &&
             a.as<Constructor>().dataType == b.as<Constructor>().dataType;
    case ExprKind::Call:
      return a.as<Call>().op->name == b.as<Call>().op->name && attributesAgree(a.as<Call>(), b.as<Call>()) &&
             attributesAgree(b.as<Call>(), a.as<Call>());
    case ExprKind::Apply:
      return a.as<Apply>().attrs == b.as<Apply>().attrs;
    case ExprKind::Projection:
      return a.as<Projection>().index == b.as<Projection>().index;
    case ExprKind::Match: {
      const Match &x = a.as<Match>(), &y = b.as<Match>();
      const auto sameArm = [](const Match::Arm& p, const Match::Arm& q) {
        return samePattern(p.pattern, q.pattern);
      };
      return x.complete == y.complete &&
             std::equal(x.arms.begin(), x.arms.end(), y.arms.begin(), y.arms.end(), sameArm);
    }
    case ExprKind::Function:
      return a.as<Function>().attrs == b.as<Function>().attrs &&
             a.as<Function>().typeParams.size() == b.as<Function>().typeParams.size();
    default:
      return &a == &b || !a.is<BaseFunction>() || spelled(a) == spelled(b);
  }
}

size_t hashContents(const Tensor& tensor) {
  const Tensor dense = tensor.contiguous();
  size_t hash =
      hashCombine(tensor.dtype().key(), hashText({dense.data<char>(), static_cast<size_t>(dense.bytes())}));
  for (const int64_t extent : tensor.shape()) hash = hashCombine(hash, extent);
  return hash;
}

size_t hashOperation(const ExprNode& node) {
  size_t hash = 0;
  if (const Call* call = node.tryAs<Call>()) {
    hash = hashText(call->op->name);
    for (const Attr& attr : call->attrs) {
      if (!isDefaultAttr(*call, attr)) hash += hashCombine(hashText(attr.name.str()), attr.value.hash());
    }
  } else if (const auto* constant = node.tryAs<Constant>()) {
    hash = constant->value() ? hashContents(*constant->value()) : hashText(constant->data->metaName());
  } else if (const auto* projection = node.tryAs<Projection>()) {
    hash = projection->index;
  } else if (const auto* global = node.tryAs<Global>()) {
    hash = hashText(global->name.str());
  } else if (const auto* constructor = node.tryAs<Constructor>()) {
    hash = hashText(constructor->name.str());
  }
  return hashCombine(static_cast<size_t>(node.kind()) + 1, hash);
}

bool alphaEqual(const Expr& a, const Expr& b, bool mapFreeVars) {
  if (a == b) return true;
  if (a->kind() != b->kind()) return false;
  const Listing left(a), right(b);
  const auto sameChild = [&](const Expr& x, const Expr& y) {
    return isValueAtom(*x) ? sameOperation(*x, *y) : left.number.get(x.get()) == right.number.get(y.get());
  };
  const auto sameNode = [&](const ExprNode* x, const ExprNode* y) {
    if (!sameOperation(*x, *y) || left.bound.contains(x) != right.bound.contains(y)) return false;
    if (x->is<Var>() && !left.bound.contains(x) && !mapFreeVars && x != y) return false;
    const Type first = left.declaredType(*x), second = right.declaredType(*y);
    return (!first || !second || first == second) &&
           std::equal(x->children().begin(), x->children().end(), y->children().begin(), sameChild);
  };
  return std::equal(left.nodes.begin(), left.nodes.end(), right.nodes.begin(), right.nodes.end(), sameNode);
}

bool alphaEqual(Type a, Type b) { return canonical(a, {}) == canonical(b, {}); }

bool alphaEqual(const Module& a, const Module& b) {
  const auto hasEqualType = [&](const DataTypeDef& type) {
    return sameDataType(type, b.findDataType(type.name));
  };
  const auto hasEqualGlobal = [&](const GlobalDef& global) {
    return b.find(global.name) && alphaEqual(global.function, b.find(global.name));
  };
  return a.attrs == b.attrs && a.dataTypes().size() == b.dataTypes().size() &&
         a.globals().size() == b.globals().size() &&
         std::all_of(a.dataTypes().begin(), a.dataTypes().end(), hasEqualType) &&
         std::all_of(a.globals().begin(), a.globals().end(), hasEqualGlobal);
}

size_t structuralHash(const Expr& expr) {
  const Listing listing(expr);
  PointerMap<size_t> atoms;
  size_t hash = 0;
  for (const ExprNode* node : listing.nodes) {
    hash = hashCombine(hash, hashOperation(*node));
    for (const Expr& child : node->children()) {
      if (isValueAtom(*child) && !atoms.contains(child.get())) atoms[child.get()] = hashOperation(*child);
      hash = hashCombine(hash, atoms.get(child.get()) + listing.number.get(child.get()));
    }
  }
  return hash;
}

size_t structuralHash(const Module& module) {
  size_t hash = module.dataTypes().size();
  for (const GlobalDef& global : module.globals())
    hash += hashCombine(hashText(global.name.str()), structuralHash(global.function));
  return hash;
}

}  // namespace baton
