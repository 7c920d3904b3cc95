#include "core/support/system/shared_library.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/support/system/files.h"

namespace baton {
namespace {

/// The loader answers a name that it has seen with the library that it has, even if the file was replaced. In
/// that case this gives a spelling of the path that encodes the file's inode, as `./` and `.//` for its bits.
std::string loaderName(const std::string& path) {
  const uint64_t inode = stampOf(path).identity;
  if (inode == 0) return path;
  const std::filesystem::path file = std::filesystem::absolute(path);
  void* loaded = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!loaded) return file.string();
  dlclose(loaded);
  std::string name = file.parent_path().string() + "/";
  for (uint64_t bits = inode; bits != 0; bits >>= 1) name += bits & 1 ? ".//" : "./";
  return name + file.filename().string();
}

}  // namespace

SharedLibrary::SharedLibrary(const std::string& path) {
  void* handle = dlopen(loaderName(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) throw Error("cannot load `{}`: {}", path, dlerror());
  handle_ = {handle, dlclose};
}

std::shared_ptr<void> SharedLibrary::find(const std::string& symbol) const {
  return {handle_, dlsym(handle_.get(), symbol.c_str())};
}

}  // namespace baton
