// Calls the functions of a compiled library by name, with C++ types.
//
//   baton compile statistics.relay -o statistics.so
//   c++ -std=c++17 main.cpp ./statistics.so -o main && ./main
#include <cstdio>

#include "statistics.h"

using Vector = baton::runtime::Array<float>;

int main() {
  baton::runtime::Context context(statistics_module);
  const Vector samples{{3}, {2, -1, 5}};

  const auto doubled = context.call<Vector>("scale", samples, 2.0F);
  const auto [least, most] = context.call<std::tuple<float, float>>("extremes", doubled);
  std::printf("from %g to %g\n", least, most);
  std::printf("5! = %d\n", context.call<int32_t>("factorial", 5));
  context.call<void>("ignore", samples);

  try {
    context.call<Vector>("scale", samples, 2);
  } catch (const baton::runtime::Error& error) {
    std::printf("refused: %s\n", error.what());
  }
}
