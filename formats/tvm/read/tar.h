// The files of a tar archive. They are looked at in memory, and never written out.
#pragma once

#include <map>
#include <string>

#include "core/support/byte_reader.h"

namespace baton::tvm {

/// By their paths, without a leading `./`. Links and folders are left out.
using TarFiles = std::map<std::string, ByteReader>;

/// The archive may be compressed with gzip. Throws `Error`.
TarFiles readTar(ByteReader archive);

}  // namespace baton::tvm
