// A module: data types, and global functions of any kind.
#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "core/ir/expr.h"

namespace baton {

class SourceInfo;

struct ConstructorDef {
  Symbol name;
  std::vector<Type> fields;
  SourceRange range;
};

struct DataTypeDef {
  Symbol name;
  std::vector<Symbol> typeParams;
  /// A constructor's position is its tag at run time.
  std::vector<ConstructorDef> constructors;
  bool isExtern = false;
  SourceRange range;

  const ConstructorDef* find(Symbol constructor) const;
};

struct GlobalDef {
  Symbol name;
  Ref<BaseFunction> function;
};

/// A value that is cheap to copy, since copies share their functions. Definitions keep their order.
class Module {
 public:
  const std::vector<GlobalDef>& globals() const { return globals_; }
  const std::vector<DataTypeDef>& dataTypes() const { return dataTypes_; }

  /// These look in the module, then in its library; null if absent.
  const BaseFunction* find(Symbol name) const;
  const Function* findFunction(Symbol name) const;
  const DataTypeDef* findDataType(Symbol name) const;

  /// Adds a definition, or replaces the one of that name in place.
  void define(Symbol name, const Expr& function);
  void define(DataTypeDef dataType);
  void removeGlobalsIf(const std::function<bool(const GlobalDef&)>& unwanted);
  /// `stem`, or `stem_1` and so on if a global has that name.
  Symbol freshName(std::string_view stem) const;

  /// Whether both hold the very same functions, which is how to tell that a pass changed nothing.
  bool sameAs(const Module& other) const;

  Attrs attrs;
  /// Null for a module that was not read from text.
  std::shared_ptr<const SourceInfo> source;
  /// The standard library, already typed. Its definitions are named `std.List`, `@std.map` and so on, so that
  /// a file's own `List` is another type; text may leave out the prefix unless the file hides the name.
  const Module* library = nullptr;

 private:
  std::vector<GlobalDef> globals_;
  std::vector<DataTypeDef> dataTypes_;
  std::unordered_map<Symbol, size_t> globalIndex_;
  std::unordered_map<Symbol, size_t> dataTypeIndex_;
};

}  // namespace baton
