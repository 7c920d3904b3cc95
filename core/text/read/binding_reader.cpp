// The forms that bind names: statements, functions and matches.
#include "core/text/read/expr_reader.h"

namespace baton {
namespace {

bool isFunctionLiteral(SyntaxNode node) {
  while (node.is(SyntaxKind::Parenthesized)) node = node.child(0);
  return node.is(SyntaxKind::Function);
}

}  // namespace

void ExprReader::beginDefinition(SyntaxNode definition) {
  definition_ = definition;
  signatureTypes_.clear();
  if (!definition.is(SyntaxKind::FunctionDefinition) || context_.module.dataTypes().size() < 2) return;
  const SyntaxRecord* signature = definition.child(1).record();
  for (const SyntaxRecord& record : std::span(signature, signature->size)) {
    if (record.kind != SyntaxKind::Identifier) continue;
    if (const DataTypeDef* type = context_.module.findDataType(definition.tree().text(record.range)))
      signatureTypes_.insert(type);
  }
}

Expr ExprReader::readDefinition(SyntaxNode definition) {
  beginDefinition(definition);
  const Ref<Function> function = readFunction(definition);
  // Any other function keeps its signature for its callers, and so can be checked but not run.
  return definition.child(0).text() == "@main" ? withFreeVariables(function) : Expr(function);
}

Expr ExprReader::readTopLevel(SyntaxNode file) {
  beginDefinition(file);
  const Expr body = readStatements(file);
  if (body->is<Function>()) return withFreeVariables(&body->as<Function>());
  return makeFunction(scopes_.freeVariables(), body, {}, {}, {}, context_.place(file));
}

Expr ExprReader::withFreeVariables(const Ref<Function>& function) {
  if (scopes_.freeVariables().empty()) return function;
  Exprs children(function->children().begin(), function->children().end());
  children.insert(children.end() - 1, scopes_.freeVariables().begin(), scopes_.freeVariables().end());
  return function->untypedCopy(std::move(children), function->range());
}

Ref<Var> ExprReader::readBinder(SyntaxNode binder) {
  if (Ref<Var> early = earlyVariables_.get(binder.record())) return early;
  const SyntaxNode name = binder.child(0), device = binder.find(SyntaxKind::Dictionary);
  std::string declared = scopes_.declaredName(name);
  Attrs attrs = device ? attrs_.read(device.begin(), device.end()) : Attrs();
  const Type annotation = binder.broken() ? Type::unknown() : types_.readAnnotation(binder.annotation());
  return makeVar(std::move(declared), annotation, context_.place(name), std::move(attrs));
}

Ref<Function> ExprReader::readFunction(SyntaxNode node) {
  const SyntaxNode signature = node.find(SyntaxKind::Signature), body = node.lastChild();
  const SyntaxNode parameters = signature.find(SyntaxKind::Parameters);
  const size_t depth = scopes_.depth();
  std::vector<Symbol> typeParams;
  Exprs params;
  Attrs attrs;
  Type result;
  {
    const ReadContext::Silence silence(context_, signature.broken());
    typeParams = types_.pushParameters(signature.find(SyntaxKind::Generics), node.range());
    for (const SyntaxNode binder : parameters) {
      if (!binder.is(SyntaxKind::Binder)) continue;
      Ref<Var> var = readBinder(binder);
      // A parameter that seems to lack its type may have lost it to the error.
      if (signature.broken() && !var->annotation) var = makeVar(var->name, Type::unknown(), var->range());
      if (var->name != "_" && scopes_.isBoundSince(depth, var->name)) {
        context_.error("duplicate-definition",
                       strFormat("there are two parameters named `{}`", binder.child(0).text()),
                       binder.child(0).range());
      }
      scopes_.bind(var, binder.child(0), NameKind::Parameter, binder.range(), body.range());
      params.push_back(var);
    }
    attrs = attrs_.read(parameters.begin(), parameters.end());
    result = types_.readAnnotation(signature.annotation());
  }
  if (node.broken()) scopes_.forgiveUnknownNames();
  Expr value = readStatements(body);
  scopes_.leave(depth);
  types_.popParameters(typeParams.size());
  return makeFunction(std::move(params), std::move(value), result, std::move(typeParams), std::move(attrs),
                      context_.place(node));
}

Expr ExprReader::readStatements(SyntaxNode parent) {
  const size_t depth = scopes_.depth();
  std::vector<PendingLet> lets;
  Expr result;
  for (const SyntaxNode child : parent) {
    if (!child.isStatement() && !child.isExpression()) continue;
    const ReadContext::Silence silence(context_, child.broken());
    if (child.isStatement()) {
      readStatement(child, parent, lets);
    } else {
      result = read(child);
    }
  }
  if (!result) result = makeInvalid({}, context_.place(parent));
  scopes_.leave(depth);
  for (; !lets.empty(); lets.pop_back()) {
    result = makeLet(std::move(lets.back().var), std::move(lets.back().value), std::move(result),
                     lets.back().range);
  }
  return result;
}

Expr ExprReader::readBoundValue(SyntaxNode statement) {
  const SyntaxNode value = statement.lastChild();
  // A name at the end of a broken statement is most likely still being typed.
  if (statement.broken() && (value.is(SyntaxKind::Identifier) || value.is(SyntaxKind::Global)))
    return makeInvalid({}, context_.place(value));
  return read(value);
}

void ExprReader::readStatement(SyntaxNode statement, SyntaxNode parent, std::vector<PendingLet>& lets) {
  const SyntaxNode first = statement.child(0);
  if (statement.is(SyntaxKind::GraphBinding)) {
    const bool isFunction = statement.child(1).is(SyntaxKind::Function);
    if (isFunction) openFunctions_.emplace_back(statement, parent);
    scopes_.beginGraph();
    scopes_.endGraph(statement, readBoundValue(statement), definition_.range().end);
    if (isFunction) openFunctions_.pop_back();
    return;
  }
  const SourceRange range = context_.place(statement);
  if (statement.is(SyntaxKind::ExpressionStatement)) {
    lets.push_back({makeVar("", {}, range), readBoundValue(statement), range});
    return;
  }
  const Ref<Var> var = readBinder(first);
  if (statement.is(SyntaxKind::FreeVariable)) {
    scopes_.bindFree(var, first.child(0), statement.range(),
                     {statement.range().end, statement.tree().root().range().end});
    return;
  }
  // Only a function can refer to the variable that it is bound to.
  const bool isRecursive = isFunctionLiteral(statement.child(1));
  Expr value = isRecursive ? Expr() : readBoundValue(statement);
  const SourceRange scope{isRecursive ? first.range().end : statement.range().end, parent.range().end};
  scopes_.bind(var, first.child(0), NameKind::Let, statement.range(), scope);
  lets.push_back({var, isRecursive ? readBoundValue(statement) : std::move(value), range});
}

Expr ExprReader::readLocal(SyntaxNode node) {
  if (Expr found = scopes_.findLocal(node)) return found;
  // TVM prints `%0 = fn () { %f() }; let %f = on_device(%0);`, where the use comes before its binder.
  constexpr int kMaxDistance = 16;
  for (const auto& [statement, parent] : openFunctions_) {
    SyntaxNode::Iterator next(statement);
    for (int i = 0; i < kMaxDistance && next != parent.end() && (*next).is(SyntaxKind::GraphBinding); ++i)
      ++next;
    if (next == parent.end() || !(*next).is(SyntaxKind::LetBinding)) continue;
    const SyntaxNode binder = (*next).child(0);
    if (binder.child(0).text() != node.text()) continue;
    const Ref<Var> var = readBinder(binder);
    return earlyVariables_[binder.record()] = var;
  }
  return scopes_.reportUnknown(node);
}

Pattern ExprReader::readPattern(SyntaxNode node, MatchClause& clause, SourceRange scope) {
  Pattern pattern{.range = context_.place(node)};
  if (node.is(SyntaxKind::Binder)) {
    const Ref<Var> var = readBinder(node);
    if (var->name != "_" && scopes_.isBoundSince(scopes_.depth() - clause.vars.size(), var->name)) {
      context_.error("duplicate-definition", strFormat("this pattern binds `{}` twice", node.child(0).text()),
                     node.child(0).range());
    }
    scopes_.bind(var, node.child(0), NameKind::Pattern, node.range(), scope);
    pattern.kind = Pattern::Kind::Var;
    pattern.var = clause.vars.size();
    clause.vars.push_back(var);
    return pattern;
  }
  if (node.text() == "_") return pattern;
  pattern.kind = node.is(SyntaxKind::TuplePattern) ? Pattern::Kind::Tuple : Pattern::Kind::Constructor;
  if (const SyntaxNode fields = node.is(SyntaxKind::TuplePattern) ? node : node.child(1)) {
    for (const SyntaxNode field : fields) pattern.fields.push_back(readPattern(field, clause, scope));
  }
  if (pattern.kind == Pattern::Kind::Tuple) return pattern;
  const SyntaxNode name = node.child(0);
  if (const ConstructorTable::Entry* entry = findConstructor(name, pattern.fields.size())) {
    pattern.dataType = entry->type->name;
    pattern.constructor = entry->constructor->name;
  } else {
    context_.unknownName("unknown-constructor", strFormat("there is no constructor named `{}`", name.text()),
                         name.range(), name.text(), [&] { return constructors_.names(); });
  }
  return pattern;
}

Expr ExprReader::readMatch(SyntaxNode node) {
  const Expr scrutinee = read(node.child(0));
  std::vector<MatchClause> clauses;
  bool sound = !node.broken();
  for (const SyntaxNode arm : node.child(1)) {
    const size_t depth = scopes_.depth(), errorsBefore = context_.errorCount;
    MatchClause clause;
    clause.pattern = readPattern(arm.child(0), clause, arm.child(1).range());
    sound &= context_.errorCount == errorsBefore;
    clause.body = read(arm.child(1));
    scopes_.leave(depth);
    clauses.push_back(std::move(clause));
  }
  if (sound)
    return makeMatch(scrutinee, std::move(clauses), !node.text().starts_with("match?"), context_.place(node));
  return makeInvalid({scrutinee}, context_.place(node));
}

}  // namespace baton
