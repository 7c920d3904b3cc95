// Fixing open extents to the sizes that a user gives with `--shape`.
#pragma once

#include <map>
#include <string>

#include "core/ir/module.h"

namespace baton {

/// A shape for each parameter's name, in which `?` leaves an extent as it is; one size for each extent's
/// name.
using GivenSizes = std::map<std::string, Shape>;

/// Whether a shape may hold names, as in `input=batch,3,224,224`. `withGivenSizes` takes none.
enum class SizeNames : uint8_t { Refused, Allowed };

/// Reads `input=1,3,?,224` or `batch=8`. Throws `Error`.
void addGivenSize(GivenSizes& sizes, std::string_view written, SizeNames names = SizeNames::Refused);

/// The typed module with those sizes in the function's types. Throws `Error` if they do not fit its
/// parameters, and `ProgramError` if they do not fit its body.
Module withGivenSizes(Module module, Symbol function, const GivenSizes& sizes);

}  // namespace baton
