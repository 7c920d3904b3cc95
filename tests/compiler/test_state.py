"""State through the C and C++ interfaces."""

import pytest

PROGRAM = """
def @main(%rows: Tensor[(2, t), float32], %cache: Tensor[(2, past), float32], %calls: int32) {
  let %longer = concatenate((%cache, %rows), axis=1);
  (sum(%longer), %longer, %calls + 1)
}
"""
CALLER = r"""
#include <cstdio>
#include "net.h"
using baton::runtime::Array;

int main() {
  static char memory[net_memory_bytes + 65536];
  baton::runtime::Context context = OPEN;
  const auto add = [&](float x) { return context.call<float>("main", Array<float>{{2, 1}, {x, 100 * x}}); };
  std::printf("%d %d\n", baton_state_count(&net_module), context.state("cache") != nullptr);

  int moves = 0;
  const void* place = nullptr;
  for (int i = 0; i < 1000; ++i) {
    add(1);
    moves += std::exchange(place, context.state("cache")->data) != context.state("cache")->data;
  }
  std::printf("%d %d\n", moves < 12, *static_cast<const int*>(context.state("calls")->data));

  DLTensor shorter = *context.state("cache");
  int64_t shape[] = {2, 3};
  shorter.shape = shape;
  context.setState("cache", shorter);
  std::printf("%g\n", add(2));
  context.setState("cache", Array<float>{{2, 2}, {1, 2, 3, 4}});
  std::printf("%g\n", add(5));
  const DLTensor& cache = *context.state("cache");
  for (int i = 0; i < 6; ++i)
    std::printf("%g ", static_cast<const float*>(cache.data)[i / 3 * cache.strides[0] + i % 3 * cache.strides[1]]);
  context.resetState();
  std::printf("\n%g\n", add(1));
}
"""


@pytest.mark.parametrize(
    ("library", "arguments"), [("net.so", "net_module"), ("net.a", "net_module, memory, sizeof memory")]
)
def test_a_context_keeps_its_state(baton, shell, library, arguments):
    baton("compile", baton.write("net.relay", PROGRAM), "--state", "ca*", "-o", library)
    baton.write("main.cpp", CALLER.replace("OPEN", f"baton::runtime::Context({arguments})"))
    shell("c++", "-std=c++17", "-I.", "main.cpp", f"./{library}", "-o", "main")
    assert shell("./main").splitlines() == ["2 0", "1 1000", "505", "515", "1 2 5 3 4 500 ", "101"]


def test_appending_is_all_that_is_left_of_a_cache(baton):
    loops = baton(
        "compile", baton.write("net.relay", PROGRAM), "--state", "cache=1", "--emit", "loops"
    ).stdout
    assert "same_address" in loops
    assert "@transpose" not in loops
    baton("compile", baton.write("again.relay", loops))
    assert "in_cache" not in (baton.folder / "again.h").read_text()
