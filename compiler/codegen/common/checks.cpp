#include "compiler/codegen/common/checks.h"

#include <algorithm>

namespace baton {

int32_t checkNumber(const loop::Node& check, std::vector<KernelCheck>& checks) {
  auto found = std::find_if(checks.begin(), checks.end(), [&](const KernelCheck& known) {
    return known.range == check.range && known.message == check.name.str();
  });
  if (found == checks.end()) found = checks.insert(found, {check.name.str(), check.range});
  return static_cast<int32_t>(found - checks.begin()) + 1;
}

}  // namespace baton
