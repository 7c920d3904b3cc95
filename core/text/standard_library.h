// The standard library: `List`, `Option`, `Tree` and their functions, written in Relay.
#pragma once

#include <string_view>

#include "core/ir/module.h"

namespace baton {

class SyntaxTree;

/// Read and typed on first use, which takes about a millisecond.
const Module& standardLibrary();

/// The library if the file may use one of its names, else null, which spares most runs that millisecond.
const Module* standardLibraryFor(const SyntaxTree& syntax);

}  // namespace baton
