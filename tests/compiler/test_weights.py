"""How the keys of tensor files reach parameters and constants."""

import json
import struct

import numpy as np
import pytest

V = "Tensor[(2), float32]"
ONE, TEN = np.ones(2, "float32"), np.full(2, 10, "float32")

KEYS = {
    "own name": (f"def @main(%x: {V}, %a.b/c: {V}) {{ %x + %a.b/c }}", "a.b/c"),
    "before the printer's v": (f"def @main(%x: {V}, %v1_weight: {V}) {{ %x + %v1_weight }}", "1_weight"),
    "before the printer's counter": (
        f"def @f(%w: {V}) {{ %w }}\ndef @main(%x: {V}, %w1: {V}) {{ %x + @f(%w1) }}",
        "w",
    ),
    "span": (f"def @main(%x: {V}, %new: {V} /* span=old:0:0 */) {{ %x + %new }}", "old"),
    "field": (f"def @main(%x: {V}, %t: (({V},),)) {{ %x + (%t.0).0 }}", "t.0.0"),
    "constant": (
        f"def @main(%x: {V}) {{ %x + meta[relay.Constant][3] /* ty={V} */ }}",
        "meta[relay.Constant][3]",
    ),
    "constant's span": (
        f"def @main(%x: {V}) {{ %x + meta[relay.Constant][0] /* ty={V} span=fc.bias:0:0 */ }}",
        "fc.bias",
    ),
    "constant of no type": (
        f"def @main(%x: {V}) {{ %x + meta[relay.Constant][0] }}",
        "meta[relay.Constant][0]",
    ),
}


@pytest.mark.parametrize("name", KEYS)
def test_a_key_names_a_weight_or_an_input(baton, name):
    program, key = KEYS[name]
    assert baton.run(program, {"x": ONE}, params={key: TEN})[0].tolist() == [11, 11]
    assert baton.run(program, {"x": ONE, key: TEN})[0].tolist() == [11, 11]


def test_part_of_a_tuple_stays_an_input(baton):
    program = f"def @main(%t: ({V}, {V})) {{ %t.0 - %t.1 }}"
    assert baton.run(program, {"t.1": ONE}, params={"t.0": TEN})[0].tolist() == [9, 9]


def test_weights_of_a_recursive_function(baton):
    program = (
        f"def @main(%n: int32, %w: {V}) -> {V} {{ if (%n == 0) {{ %w }} else {{ @main(%n - 1, %w + %w) }} }}"
    )
    assert baton.run(program, {"n": np.int32(2)}, params={"w": TEN})[0].tolist() == [40, 40]


def test_weights_beside_the_file_give_way_to_inputs(baton):
    header = json.dumps({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}).encode()
    baton.write("program.safetensors", struct.pack("<Q", len(header)) + header + TEN.tobytes())
    program = f"def @main(%x: {V}, %w: {V}) {{ %x + %w }}"
    assert baton.run(program, {"x": ONE})[0].tolist() == [11, 11]
    assert baton.run(program, {"x": ONE, "w": ONE})[0].tolist() == [2, 2]


def test_bfloat16_travels_as_float32(baton):
    program = "def @main(%x: Tensor[(2), bfloat16], %w: Tensor[(2), bfloat16]) { %x + %w }"
    (got,) = baton.run(program, {"x": ONE}, params={"w": TEN})
    assert (got.dtype, got.tolist()) == ("float32", [11, 11])


@pytest.mark.parametrize(
    ("inputs", "weights", "status", "words"),
    [
        ({"x": ONE}, {}, 2, f"needs a value for `w`, of type `{V}`"),
        ({"y": ONE}, {"w": TEN}, 2, "no parameter is named `y`"),
        (
            {"x": ONE},
            {"w": np.ones(3, "float32")},
            2,
            f"the weight `w` has type `Tensor[(3), float32]`, but `{V}`",
        ),
        ({"x": np.ones(2)}, {"w": TEN}, 2, f"the input `x` has type `Tensor[(2), float64]`, but `{V}`"),
        ({"x": ONE}, {"w": TEN, "spare": TEN}, 0, "takes the weight `spare`"),
        ({"x": ONE, "spare": TEN}, {"w": TEN}, 0, "takes the input `spare`"),
    ],
)
def test_what_is_missing_wrong_or_unused_is_named(baton, inputs, weights, status, words):
    baton.write("p.relay", f"def @main(%x: {V}, %w: {V}) {{ %x + %w }}")
    np.savez(baton.folder / "x.npz", **inputs)
    np.savez(baton.folder / "w.npz", **weights)
    assert words in baton("run", "p.relay", "--inputs", "x.npz", "--params", "w.npz", expect=status).stderr
