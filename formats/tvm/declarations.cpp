#include "formats/tvm/declarations.h"

#include <algorithm>
#include <unordered_set>

#include "core/analysis/call_graph.h"
#include "core/ir/literals.h"
#include "core/ir/make.h"
#include "core/ir/traverse.h"
#include "core/ir/type_extents.h"
#include "core/syntax/lexical.h"
#include "formats/tvm/attributes.h"
#include "formats/tvm/operator_table.h"
#include "formats/tvm/spelling.h"

namespace baton::tvm {
namespace {

std::string plainName(std::string name, bool isType = false) {
  name = readableName(std::move(name), isType);
  // Baton's printer quotes some names with slashes, and TVM has no quotes.
  if (spellName('%', name) != '%' + name) std::ranges::replace(name, '/', '_');
  return name;
}

/// Gives different things of one kind different names.
class Renaming {
 public:
  explicit Renaming(bool isType = false) : isType_(isType) {}

  /// Lets a name that is readable already keep its spelling, whatever is renamed before it.
  void reserve(const std::string& name) {
    if (plainName(name, isType_) == name && taken_.insert(name).second) names_[name] = name;
  }
  const std::string& of(const std::string& key, const std::string& name) {
    std::string& fresh = names_[key];
    if (!fresh.empty()) return fresh;
    const std::string stem =
        plainName(name.substr(name.starts_with(kLibraryPrefix) ? kLibraryPrefix.size() : 0), isType_);
    for (fresh = stem; !taken_.insert(fresh).second;) fresh = strFormat("{}_{}", stem, ++suffixes_[stem]);
    return fresh;
  }
  const std::string& of(Symbol name) { return of(name.str(), name.str()); }
  const std::map<std::string, std::string>& all() const { return names_; }

 private:
  bool isType_;
  std::map<std::string, std::string> names_;
  std::unordered_set<std::string> taken_;
  std::map<std::string, int> suffixes_;
};

bool isWritable(Type type) {
  return type && !type.is(TypeKind::Reference) && !type.is(TypeKind::Unknown) && !type.is(TypeKind::Hole) &&
         type.typeParams().empty() && std::ranges::all_of(type.parts(), isWritable);
}

/// TVM reads a key with a dot only after one without.
Attrs readableAttrs(const Attrs& attrs) {
  std::vector<Attr> kept;
  for (const Attr& attr : attrs) {
    const std::optional<AttrValue> value = readableValue(attr.value);
    if (value && isIdentifier(attr.name.str()) && attr.name != "virtual_device")
      kept.push_back({attr.name, *value});
  }
  const auto isPlain = [](const Attr& attr) { return attr.name.str().find('.') == std::string::npos; };
  std::ranges::stable_partition(kept, isPlain);
  return !kept.empty() && isPlain(kept.front()) ? Attrs(std::move(kept)) : Attrs();
}

class Redeclarer {
 public:
  explicit Redeclarer(const Module& module) : module_(module) {
    for (const GlobalDef& global : module.globals()) globals_.reserve(global.name.str());
    for (const DataTypeDef& type : module.dataTypes()) types_.reserve(type.name.str());
    for (const DataTypeDef& type : module.dataTypes()) dataTypeName(type.name);
    for (const Expr& param : module.findFunction("main")->params()) {
      inputs_.insert(param.get());
      parameters_.reserve(param->as<Var>().name);
    }
  }

  Redeclared run() {
    Module result;
    const CallGraph graph(module_);
    for (const Symbol name : graph.bottomUp()) {
      result.define(globals_.of(name),
                    rewrite(module_.find(name), [&](const Expr& before, const Expr& rebuilt) {
                      return redeclared(*before, *rebuilt);
                    }));
    }
    // The list grows as the fields of one type name others.
    for (size_t i = 0; i < usedTypes_.size(); ++i)  // NOLINT(modernize-loop-convert)
      result.define(redeclared(*module_.findDataType(usedTypes_[i])));
    return {std::move(result), parameters_.all()};
  }

 private:
  Symbol dataTypeName(Symbol name) {
    if (module_.findDataType(name) && seenTypes_.insert(name).second) usedTypes_.push_back(name);
    return types_.of(name);
  }

  /// TVM has one table of constructors, in which it looks before that of operators.
  Symbol constructorName(Symbol dataType, Symbol name) {
    return constructors_.of(strFormat("{}.{}", dataType, name),
                            findOperator(name.str()) ? name.str() + "_" : name.str());
  }

  std::vector<Symbol> typeParamNames(std::vector<Symbol> names) {
    for (Symbol& name : names) name = types_.of("'" + name.str(), name.str());
    return names;
  }

  Type renamed(Type type) {
    if (type.is(TypeKind::Variable)) return Type::variable(typeParamNames({type.name()}).front());
    if (type.isTensor()) {
      // A scalar is printed as its bare dtype, which TVM knows only for the usual ones.
      const DType dtype = type.dtype();
      if (type.rank() == 0 && !dtype.isInteger() && !dtype.isBool() && dtype.code != DType::Float)
        return Type::variable(strFormat("Tensor[(), {}]", dtype));
      return mapOpenExtents(type, [](Extent) { return Extent::ofDim(kAnyDim); });
    }
    std::vector<Type> parts = type.parts();
    for (Type& part : parts) part = renamed(part);
    return type.is(TypeKind::Data) ? Type::data(dataTypeName(type.name()), std::move(parts))
                                   : type.withParts(std::move(parts));
  }

  /// TVM infers less across functions than Baton does, so what Baton inferred is written where it can be.
  Type annotationFor(Type written, Type inferred) {
    const Type type = written                                              ? written
                      : inferred && !inferred.contains(TypeKind::Variable) ? inferred
                                                                           : Type();
    return isWritable(type) ? renamed(type) : Type();
  }

  Pattern renamed(Pattern pattern) {
    if (pattern.kind == Pattern::Kind::Constructor) {
      pattern.constructor = constructorName(pattern.dataType, pattern.constructor);
      pattern.dataType = dataTypeName(pattern.dataType);
    }
    for (Pattern& field : pattern.fields) field = renamed(std::move(field));
    return pattern;
  }

  DataTypeDef redeclared(DataTypeDef type) {
    for (ConstructorDef& constructor : type.constructors) {
      constructor.name = constructorName(type.name, constructor.name);
      for (Type& field : constructor.fields) {
        if (!isWritable(field))
          throw ProgramError("cannot-export", strFormat("TVM cannot read the type `{}`", field),
                             constructor.range);
        field = renamed(field);
      }
    }
    type.name = dataTypeName(type.name);
    type.typeParams = typeParamNames(std::move(type.typeParams));
    // TVM's parser stops after an `extern type`, and a type without constructors means the same.
    type.isExtern = false;
    return type;
  }

  Expr redeclared(const Match& node) {
    std::vector<MatchClause> clauses;
    for (const Match::Arm& arm : node.arms)
      clauses.push_back(
          {renamed(arm.pattern), {node.vars(arm).begin(), node.vars(arm).end()}, node.body(arm)});
    return makeMatch(node.scrutinee(), std::move(clauses), node.complete, node.range());
  }

  Expr redeclared(const ExprNode& before, const ExprNode& node) {
    if (const Var* var = node.tryAs<Var>()) {
      const std::string name = inputs_.contains(var) ? parameters_.of(var->name) : plainName(var->name);
      return makeVar(name, annotationFor(var->annotation, var->type()), var->range());
    }
    if (const auto* global = node.tryAs<Global>()) return makeGlobal(globals_.of(global->name), node.range());
    if (const auto* constructor = node.tryAs<Constructor>()) {
      return makeConstructor(dataTypeName(constructor->dataType),
                             constructorName(constructor->dataType, constructor->name), node.range());
    }
    if (const auto* apply = node.tryAs<Apply>())
      return makeApply(apply->callee(), {apply->args().begin(), apply->args().end()}, node.range());
    if (node.is<Match>()) return redeclared(node.as<Match>());
    const auto* function = node.tryAs<Function>();
    if (!function) return &node;
    const Type inferred = before.type().is(TypeKind::Function) ? before.type().result() : Type();
    return makeFunction({function->params().begin(), function->params().end()}, function->body(),
                        annotationFor(function->resultAnnotation, inferred),
                        typeParamNames(function->typeParams), readableAttrs(function->attrs), node.range());
  }

  const Module& module_;
  Renaming globals_, constructors_, parameters_;
  Renaming types_{/*isType=*/true};
  PointerSet inputs_;
  std::vector<Symbol> usedTypes_;
  std::unordered_set<Symbol> seenTypes_;
};

}  // namespace

Redeclared redeclareForTvm(const Module& module) { return Redeclarer(module).run(); }

}  // namespace baton::tvm
