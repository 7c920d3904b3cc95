// The reader's `SourceInfo`, which finds a node's syntax by its range.
#pragma once

#include <unordered_map>

#include "core/ir/source_info.h"
#include "core/text/read/type_reader.h"

namespace baton {

std::shared_ptr<const SourceInfo> makeSourceMap(std::shared_ptr<const SourceFile> file,
                                                std::shared_ptr<const SyntaxTree> syntax,
                                                std::shared_ptr<const CommentTypes> comments,
                                                std::unordered_map<Symbol, Exprs> unusedBindings);

/// The `:LINE:COLUMN` after the node's origin, or `:0:0` if the text gives none.
std::string_view originPosition(const SourceInfo& source, const ExprNode& node);

}  // namespace baton
