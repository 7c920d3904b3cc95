// Reading literals and `meta[relay.Constant][N]`.
#pragma once

#include <unordered_map>

#include "core/text/read/type_reader.h"

namespace baton {

/// Each function gives an invalid node after reporting an error.
class ConstantReader {
 public:
  ConstantReader(ReadContext& context, const CommentTypes& comments)
      : context_(context), comments_(comments) {}

  Expr readNumber(SyntaxNode number);
  Expr readBool(SyntaxNode word);
  Expr readMeta(SyntaxNode meta);
  /// The `[[1, 2], [3, 4]]` of TVM 0.6.
  Expr readArray(SyntaxNode array);

 private:
  class MissingConstant;

  ReadContext& context_;
  const CommentTypes& comments_;
  std::unordered_map<std::string_view, std::shared_ptr<MissingConstant>> missing_;
  /// An untyped copy of these shares their value.
  std::unordered_map<std::string_view, Expr> numbers_;
};

}  // namespace baton
