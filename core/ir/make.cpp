#include "core/ir/make.h"

namespace baton {
namespace {

class KnownConstant final : public ConstantData {
 public:
  explicit KnownConstant(Tensor tensor) : tensor_(std::move(tensor)) {}
  const Tensor* value() const override { return &tensor_; }
  Type type() const override { return Type::of(tensor_); }

 private:
  Tensor tensor_;
};

}  // namespace

Ref<Var> makeVar(std::string name, Type annotation, SourceRange range, Attrs attrs) {
  auto* node = new Var({}, range);
  node->name = std::move(name);
  node->annotation = annotation;
  node->attrs = std::move(attrs);
  return node;
}

Expr makeGlobal(Symbol name, SourceRange range) {
  auto* node = new Global({}, range);
  node->name = name;
  return node;
}

Expr makeConstant(Tensor value, SourceRange range) {
  const Type type = Type::of(value);
  Expr node = makeConstant(std::make_shared<KnownConstant>(std::move(value)), range);
  node->setType(type);
  return node;
}

Expr makeConstant(std::shared_ptr<const ConstantData> data, SourceRange range) {
  auto* node = new Constant({}, range);
  node->data = std::move(data);
  return node;
}

Expr makeOpRef(const OpDef& op, SourceRange range) {
  auto* node = new OpRef({}, range);
  node->op = &op;
  return node;
}

Expr makeConstructor(Symbol dataType, Symbol name, SourceRange range) {
  auto* node = new Constructor({}, range);
  node->dataType = dataType;
  node->name = name;
  return node;
}

Expr makeCall(const OpDef& op, Exprs args, Attrs attrs, SourceRange range) {
  auto* node = new Call(std::move(args), range);
  node->op = &op;
  node->attrs = std::move(attrs);
  return node;
}

Expr makeApply(Expr callee, Exprs args, SourceRange range, Attrs attrs) {
  args.insert(args.begin(), std::move(callee));
  auto* node = new Apply(std::move(args), range);
  node->attrs = std::move(attrs);
  return node;
}

Expr makeTuple(Exprs fields, SourceRange range) { return new Tuple(std::move(fields), range); }

Expr makeProjection(Expr tuple, int64_t index, SourceRange range) {
  auto* node = new Projection({std::move(tuple)}, range);
  node->index = index;
  return node;
}

Expr makeLet(Expr var, Expr value, Expr body, SourceRange range) {
  return new Let({std::move(var), std::move(value), std::move(body)}, range);
}

Expr makeIf(Expr condition, Expr thenBranch, Expr elseBranch, SourceRange range) {
  return new If({std::move(condition), std::move(thenBranch), std::move(elseBranch)}, range);
}

Expr makeRefCreate(Expr value, SourceRange range) { return new RefCreate({std::move(value)}, range); }

Expr makeRefRead(Expr reference, SourceRange range) { return new RefRead({std::move(reference)}, range); }

Expr makeRefWrite(Expr reference, Expr value, SourceRange range) {
  return new RefWrite({std::move(reference), std::move(value)}, range);
}

Expr makeInvalid(Exprs parts, SourceRange range) { return new Invalid(std::move(parts), range); }

Expr makeMatch(Expr scrutinee, std::vector<MatchClause> clauses, bool complete, SourceRange range) {
  Exprs children{std::move(scrutinee)};
  std::vector<Match::Arm> arms;
  for (MatchClause& clause : clauses) {
    arms.push_back({std::move(clause.pattern), static_cast<uint32_t>(children.size()),
                    static_cast<uint32_t>(clause.vars.size())});
    children.insert(children.end(), clause.vars.begin(), clause.vars.end());
    children.push_back(std::move(clause.body));
  }
  auto* node = new Match(std::move(children), range);
  node->arms = std::move(arms);
  node->complete = complete;
  return node;
}

Ref<Function> makeFunction(Exprs params, Expr body, Type resultAnnotation, std::vector<Symbol> typeParams,
                           Attrs attrs, SourceRange range) {
  params.push_back(std::move(body));
  auto* node = new Function(std::move(params), range);
  node->resultAnnotation = resultAnnotation;
  node->typeParams = std::move(typeParams);
  node->attrs = std::move(attrs);
  return node;
}

Ref<ExternFunc> makeExternFunc(std::string symbol, std::vector<std::string> paramNames, Type type,
                               Attrs attrs, SourceRange range) {
  auto* node = new ExternFunc({}, range);
  node->symbol = std::move(symbol);
  node->paramNames = std::move(paramNames);
  node->attrs = std::move(attrs);
  node->setType(type);
  return node;
}

Ref<OpaqueFunc> makeOpaqueFunc(std::string text, SourceRange range) {
  auto* node = new OpaqueFunc({}, range);
  node->text = std::move(text);
  return node;
}

}  // namespace baton
