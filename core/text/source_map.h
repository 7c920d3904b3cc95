// The reader's `SourceInfo`, which finds a node's syntax by its range.
#pragma once

#include <unordered_map>

#include "core/ir/source_info.h"
#include "core/text/type_reader.h"

namespace baton {

std::shared_ptr<const SourceInfo> makeSourceMap(std::shared_ptr<const SourceFile> file,
                                                std::shared_ptr<const SyntaxTree> syntax,
                                                std::shared_ptr<const CommentTypes> comments,
                                                std::unordered_map<Symbol, Exprs> unusedBindings);

}  // namespace baton
