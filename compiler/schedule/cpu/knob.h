#pragma once
#include <cstdlib>
#include <string>
inline long knob(const char* name, long otherwise) {
  const char* v = std::getenv((std::string("KNOB_") + name).c_str());
  return v ? std::atol(v) : otherwise;
}
