// Emptying the table of interned types, for a process that checks new text for days.
#pragma once

#include <cstddef>
#include <cstdint>

namespace baton {

/// The types that exist now are never freed.
void keepTypesSoFar();

/// How many types `freeTypes` would free.
size_t freeableTypeCount();

/// Frees all other types. Nothing may still hold one, and no other thread may be working on a program.
void freeTypes();

/// Changes with each `freeTypes`, by which a cache knows to forget its types.
uint64_t typeGeneration();

}  // namespace baton
