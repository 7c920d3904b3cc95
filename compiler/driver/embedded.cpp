#include "compiler/driver/embedded.h"

#define BATON_FILE(id, name) \
  extern "C" __attribute__((visibility("hidden"))) const char baton_start_##id[], baton_end_##id[];
#include "embedded_files.inc"
#undef BATON_FILE

namespace baton {

std::optional<std::string_view> embeddedFile(std::string_view wanted) {
#define BATON_FILE(id, name) \
  if (wanted == (name)) return std::string_view(baton_start_##id, baton_end_##id);
#include "embedded_files.inc"  // NOLINT(readability-duplicate-include)
#undef BATON_FILE
  return std::nullopt;
}

}  // namespace baton
