// Taking what TVM saves besides text: the JSON of a module, and archives that hold a module.
#pragma once

#include "core/support/byte_reader.h"
#include "formats/onnx/import.h"

namespace baton {

// These throw `Error` for a file that is damaged, and for shapes among the options.

/// A file of `tvm.ir.save_json`. Its weights are those of the `.params` file beside it, if there is one.
ImportedModel importTvmJson(const std::string& path, const ImportOptions& options = {});

/// An archive in the Model Library Format, or one that `TVMCModel.save` wrote.
ImportedModel importTvmArchive(const std::string& path, const ImportOptions& options = {});
ImportedModel importTvmArchive(const ByteReader& archive);

}  // namespace baton
