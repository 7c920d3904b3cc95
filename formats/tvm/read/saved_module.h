// The JSON that `tvm.ir.save_json` writes of a Relay module, function or expression.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace baton::tvm {

/// The text that TVM would print: its constants are in a metadata section, and the types and layer names that
/// were saved are comments. Functions in TIR are left out. Throws `Error`.
std::string textOfSavedModule(std::string_view json);

}  // namespace baton::tvm
