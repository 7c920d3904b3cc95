// Loading objects into this process, with no linker.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace baton::codegen {

struct LoadedCode {
  /// The code lives as long as this does.
  std::shared_ptr<void> owner;
  std::vector<void (*)()> functions;
};

/// Links the objects with the process's C library, and finds the functions of these names.
LoadedCode loadObjects(std::span<const std::string> objects, std::span<const std::string> symbols);

}  // namespace baton::codegen
