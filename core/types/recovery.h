// Giving a faulty call a type, so that one mistake gives one error and the rest of the file keeps its types.
#pragma once

#include "core/types/relation.h"

namespace baton {

/// What the call would give without its mistake, with `?` where that depends on how it is mended; or none.
Type guessResult(const RelationQuery& query, const RelationError& error);

/// Whether the guess had to choose between two dtypes that are equally likely.
bool isDtypeInDoubt(const RelationQuery& query, const RelationError& error);

}  // namespace baton
