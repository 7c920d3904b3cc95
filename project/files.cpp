#include "project/files.h"

#include "core/support/system/signals.h"

namespace baton {

void writeFile(const std::string& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void commitTogether(AtomicFile& first, AtomicFile& second) {
  const SignalsHeld held;
  first.commit();
  second.commit();
}

void commitRewrite(AtomicFile& file, std::string_view original) {
  const std::string& path = file.path();
  if (file.temporaryPath() == path) return file.commit();
  // Only the contents show a save within one tick of the file system's clock, and only the stamp shows one
  // that comes while they are being compared.
  const FileStamp stamp = stampOf(path);
  if (fileHolds(path, original) && stampOf(path) == stamp) return file.commit();
  // The same rewrite may have come first, through a link or from another process.
  if (fileHolds(path, mapFile(file.temporaryPath()).rest())) return;
  throw Error("`{}` changed while Baton worked on it, so it is left as it was saved", path);
}

}  // namespace baton
