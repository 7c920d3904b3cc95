"""ExternFuncs beyond the example, and what `baton.toml` passes to the functions that it binds."""

import numpy as np

PICK = """
#include "baton.h"
/* Gives the elements above a bound, then the sum of the integers and the first letter that it was passed. */
const char* pick(const DLTensor* in, int32_t in_count, DLTensor* out, int32_t out_count) {
  static float kept[16];
  if (in_count != 4 || out_count != 2) return "wrong counts";
  out[0].shape[0] = 0;
  out[0].data = kept;
  for (int i = 0; i < in[0].shape[0]; ++i) {
    if (((float*)in[0].data)[i] > *(float*)in[1].data) kept[out[0].shape[0]++] = ((float*)in[0].data)[i];
  }
  *(int64_t*)out[1].data = ((int64_t*)in[2].data)[0] + ((int64_t*)in[2].data)[1] + *(uint8_t*)in[3].data;
  return 0;
}"""
RESULT = "(Tensor[(?), float32], int64)"
X = np.array([1, 5, 2, 7], "float32")


def build_pick(baton, shell):
    shell(
        "cc",
        "-shared",
        "-fPIC",
        f"-I{baton.root}/compiler/runtime",
        baton.write("pick.c", PICK),
        "-o",
        "pick.so",
    )


def test_tuples_and_a_result_of_unknown_size(baton, shell):
    build_pick(baton, shell)
    program = f"""
    extern def @pick(%p: (Tensor[(?), float32], float32), %ints: Tensor[(2), int64], %letter: uint8) -> {RESULT};
    def @main(%x: Tensor[(4), float32], %ints: Tensor[(2), int64]) {{
      %0 = @pick((%x, 2f), %ints, cast(1, dtype="uint8"));
      (%0.0 * 2f, %0.1)
    }}"""
    got = baton.run(program, {"x": X, "ints": np.array([10, 20])}, "--link", "pick.so")
    assert [result.tolist() for result in got] == [[10, 14], 31]


def test_a_declared_operator_passes_its_attributes_in_order(baton, shell):
    build_pick(baton, shell)
    baton.write(
        "baton.toml",
        """
        run.link = ["pick.so"]
        [operators."acme.pick"]
        args = ["data"]
        attrs.over = { type = "float", default = 4.5 }
        attrs.ints = { type = "ints" }
        attrs.mode = { type = "string" }
        results = [{ shape = [2], dtype = "data.dtype" }, { shape = [], dtype = "'int64'" }]
        function = "pick"
        """,
    )
    program = f"""
    extern def @pick(%x: Tensor[(?), float32], %over: float32, %ints: Tensor[(?), int64], %mode: Tensor[(?), uint8]) -> {RESULT};
    def @main(%x: Tensor[(4), float32]) {{ acme.pick(%x, mode="abc", ints=[1, 2]) }}"""
    assert [result.tolist() for result in baton.run(program, {"x": X})] == [[5, 7], 3 + ord("a")]


def test_a_binding_to_nothing_is_named(baton):
    baton.write("baton.toml", 'compilers.acme.function = "absent"')
    baton.write("p.relay", 'def @f(%x: int32, Compiler="acme") { %x }\ndef @main() { @f(1) }')
    assert "binds `@absent`" in baton("run", "p.relay", expect=2).stderr
