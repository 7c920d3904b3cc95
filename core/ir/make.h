// Making nodes. They come without types, except where a type is plain from the start.
#pragma once

#include "core/ir/expr.h"

namespace baton {

Ref<Var> makeVar(std::string name, Type annotation = {}, SourceRange range = {}, Attrs attrs = {});
Expr makeGlobal(Symbol name, SourceRange range = {});
Expr makeConstant(Tensor value, SourceRange range = {});
Expr makeConstant(std::shared_ptr<const ConstantData> data, SourceRange range = {});
Expr makeOpRef(const OpDef& op, SourceRange range = {});
Expr makeConstructor(Symbol dataType, Symbol name, SourceRange range = {});
Expr makeCall(const OpDef& op, Exprs args, Attrs attrs = {}, SourceRange range = {});
Expr makeApply(Expr callee, Exprs args, SourceRange range = {}, Attrs attrs = {});
Expr makeTuple(Exprs fields, SourceRange range = {});
Expr makeProjection(Expr tuple, int64_t index, SourceRange range = {});
Expr makeLet(Expr var, Expr value, Expr body, SourceRange range = {});
Expr makeIf(Expr condition, Expr thenBranch, Expr elseBranch, SourceRange range = {});
Expr makeRefCreate(Expr value, SourceRange range = {});
Expr makeRefRead(Expr reference, SourceRange range = {});
Expr makeRefWrite(Expr reference, Expr value, SourceRange range = {});
Expr makeInvalid(Exprs parts = {}, SourceRange range = {});

struct MatchClause {
  Pattern pattern;
  Exprs vars;
  Expr body;
};
Expr makeMatch(Expr scrutinee, std::vector<MatchClause> clauses, bool complete = true,
               SourceRange range = {});

Ref<Function> makeFunction(Exprs params, Expr body, Type resultAnnotation = {},
                           std::vector<Symbol> typeParams = {}, Attrs attrs = {}, SourceRange range = {});
Ref<ExternFunc> makeExternFunc(std::string symbol, std::vector<std::string> paramNames, Type type,
                               Attrs attrs = {}, SourceRange range = {});
Ref<OpaqueFunc> makeOpaqueFunc(std::string text, SourceRange range = {});

}  // namespace baton
