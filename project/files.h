// Reading and writing a project's files. Failures throw `Error`.
#pragma once

#include <string>
#include <string_view>

#include "core/support/system/atomic_file.h"
#include "core/support/system/files.h"

namespace baton {

void writeFile(const std::string& path, std::string_view bytes);

/// For two files that belong together: an interruption leaves both old or both new.
void commitTogether(AtomicFile& first, AtomicFile& second);

/// For new contents that were made from `original`. If the file has been saved or deleted since that was
/// read, this leaves it as it is, and throws.
void commitRewrite(AtomicFile& file, std::string_view original);

}  // namespace baton
