// Making modules from text, for the tests of passes and analyses.
#pragma once

#include "project/load.h"

namespace baton {

inline Module moduleOf(std::string text) {
  return loadProgram(std::make_shared<SourceFile>("test.relay", std::move(text)),
                     {.config = std::make_shared<Config>()})
      .module;
}

inline Expr mainOf(std::string text) { return moduleOf(std::move(text)).find("main"); }

inline Expr bodyOf(std::string text) { return mainOf(std::move(text))->as<Function>().body(); }

}  // namespace baton
