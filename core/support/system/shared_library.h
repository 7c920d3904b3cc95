// Loading native code.
#pragma once

#include <memory>
#include <string>

namespace baton {

/// Copies share the library, which stays loaded while there is one.
class SharedLibrary {
 public:
  /// Loads the file as it is now, even if an earlier one of that name is still loaded. Throws `Error`.
  explicit SharedLibrary(const std::string& path);

  /// A symbol's address, which keeps the library loaded too. Null if there is no such symbol.
  std::shared_ptr<void> find(const std::string& symbol) const;

 private:
  std::shared_ptr<void> handle_;
};

}  // namespace baton
