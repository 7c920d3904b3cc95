// Reading functions and the expressions in them.
#pragma once

#include <set>
#include <unordered_map>

#include "core/ir/make.h"
#include "core/text/constructors.h"
#include "core/text/read/attr_reader.h"
#include "core/text/read/constant_reader.h"
#include "core/text/read/name_scopes.h"
#include "core/text/read/type_reader.h"

namespace baton {

/// A file's globals and constructors, each with its position in the name index.
struct FileNames {
  std::unordered_map<Symbol, uint32_t> globals;
  std::unordered_map<const ConstructorDef*, uint32_t> constructors;
};

class ExprReader {
 public:
  ExprReader(ReadContext& context, const FileNames& names, const CommentTypes& comments);

  /// Each is followed by `NameScopes::endDefinition`.
  Expr readDefinition(SyntaxNode definition);
  /// The statements and expression at the top level of a file, as a function.
  Expr readTopLevel(SyntaxNode file);

  NameScopes& scopes() { return scopes_; }
  TypeReader& types() { return types_; }
  AttrTextReader& attrs() { return attrs_; }
  ConstantReader& constants() { return constants_; }

 private:
  struct PendingLet {
    Expr var;
    Expr value;
    SourceRange range;
  };

  Expr read(SyntaxNode node);
  Exprs readAll(SyntaxNode parent);
  Expr readLocal(SyntaxNode node);
  Expr readGlobal(SyntaxNode node);
  Expr readIdentifier(SyntaxNode node);
  Expr readCall(SyntaxNode node);
  Expr readNamedCall(SyntaxNode node, Exprs args, SyntaxNode::Iterator attributes);
  Expr readReferenceForm(SyntaxNode node, Exprs args);
  Expr readOperator(SyntaxNode node);
  Expr readIf(SyntaxNode node);
  Expr readMatch(SyntaxNode node);
  Pattern readPattern(SyntaxNode node, MatchClause& clause, SourceRange scope);
  Attrs readCallAttrs(SyntaxNode call, SyntaxNode::Iterator from, const OpDef* op);
  const ConstructorTable::Entry& chooseConstructor(std::span<const ConstructorTable::Entry> entries,
                                                   std::optional<size_t> fieldCount) const;
  const ConstructorTable::Entry* findConstructor(SyntaxNode name, std::optional<size_t> fieldCount);

  void beginDefinition(SyntaxNode definition);
  Expr readStatements(SyntaxNode parent);
  void readStatement(SyntaxNode statement, SyntaxNode parent, std::vector<PendingLet>& lets);
  Expr readBoundValue(SyntaxNode statement);
  Ref<Var> readBinder(SyntaxNode binder);
  Ref<Function> readFunction(SyntaxNode node);
  Expr withFreeVariables(const Ref<Function>& function);

  ReadContext& context_;
  const FileNames& names_;
  const OperatorSet& operators_;
  ConstructorTable constructors_;
  NameScopes scopes_;
  TypeReader types_;
  AttrTextReader attrs_;
  ConstantReader constants_;
  SyntaxNode definition_;
  /// The file's data types that the definition's signature names.
  std::set<const DataTypeDef*> signatureTypes_;
  /// The `%N = fn ...` statements being read, each with its parent, and the `let` variables that they use
  /// early.
  std::vector<std::pair<SyntaxNode, SyntaxNode>> openFunctions_;
  PointerMap<Ref<Var>> earlyVariables_;
};

}  // namespace baton
