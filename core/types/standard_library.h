// The standard library: `List`, `Option`, `Tree` and their functions, written in Relay.
#pragma once

#include <string_view>

#include "core/ir/module.h"

namespace baton {

/// Read and typed on first use, which takes about a millisecond.
const Module& standardLibrary();

/// The library if the text (without its metadata) may use one of its names, else null. This is quick.
const Module* standardLibraryFor(std::string_view text);

/// The library's source, with a comment above each definition.
std::string_view standardLibraryText();

}  // namespace baton
