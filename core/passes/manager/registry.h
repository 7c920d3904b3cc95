// Passes and their options by name. The built-in ones are always there. Safe to use from several threads.
#pragma once

#include <string>
#include <vector>

#include "core/passes/manager/pass.h"

namespace baton {

/// Replaces any pass of that name.
void registerPass(const Pass& pass);
void unregisterPass(const std::string& name);
/// Throws `Error`, with the nearest name, if there is none.
Pass findPass(const std::string& name);
/// Sorted by name.
std::vector<Pass> registeredPasses();

struct PassOption {
  std::string key;
  /// The default value, whose kind is the option's type.
  AttrValue fallback;
  std::string summary;
};

void registerPassOption(const PassOption& option);
PassOption findPassOption(const std::string& key);
std::vector<PassOption> registeredPassOptions();

}  // namespace baton
