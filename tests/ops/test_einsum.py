"""`einsum` against NumPy, and the order in which it contracts its operands."""

import json

import numpy as np
import pytest

RANDOM = np.random.default_rng(3)
EXTENTS = dict(zip("abcdefghijkl", [3, 5, 2, 7, 4, 3, 2, 5, 3, 2, 4, 1], strict=True))
EQUATIONS = [
    "ab,bc,cd,de->ae",
    "ab,cd,bc->da",
    "ab,bc,ca->",
    "aab,bc,cdd,e->ac",
    "a,b,c->cab",
    "ab,ab,ab->b",
    "ab,cd->",
    "gab,gbc,hc,gh->ga",
    ",al,lb,b",
    "ab,cd,ef,gh,ij,bc,de,fg,hi,jk->ak",
]


def program(equation, types):
    params = ", ".join(
        f"%x{i}: Tensor[({', '.join(map(str, shape))}), {dtype}]" for i, (shape, dtype) in enumerate(types)
    )
    fields = "".join(f"%x{i}, " for i in range(len(types)))
    return f'def @main({params}) {{ einsum(({fields}), equation="{equation}") }}'


def run(baton, equation, operands, extent=lambda known: known):
    text = program(equation, [(map(extent, x.shape), x.dtype) for x in operands])
    [result] = baton.run(text, {f"x{i}": x for i, x in enumerate(operands)})
    return result


def terms(equation):
    return equation.split("->")[0].split(",")


@pytest.mark.parametrize("extent", [lambda known: known, lambda _: "?"], ids=["fixed", "open"])
@pytest.mark.parametrize("equation", EQUATIONS)
def test_values(baton, equation, extent):
    operands = [
        RANDOM.integers(-2, 3, [EXTENTS[axis] for axis in term]).astype("f4") for term in terms(equation)
    ]
    np.testing.assert_array_equal(
        run(baton, equation, operands, extent), np.einsum(equation, *operands, optimize=True)
    )


@pytest.mark.parametrize("extent", [lambda known: known, lambda _: "?"], ids=["fixed", "open"])
def test_axes_of_one_broadcast(baton, extent):
    operands = [RANDOM.integers(-9, 9, shape, "i4") for shape in [(2, 1, 3, 1), (4, 5, 6), (1, 2)]]
    equation = "...ab,...bc,cd->...ad"
    np.testing.assert_array_equal(run(baton, equation, operands, extent), np.einsum(equation, *operands))


def test_partial_results_of_float16_are_kept_in_float32(baton):
    big, small = np.full((4, 4), 512, "f2"), np.full((4, 4), 2.0**-14, "f2")
    for operands in ([big, big, small], [small, big, big]):
        np.testing.assert_array_equal(run(baton, "ab,bc,cd->ad", operands), np.full((4, 4), 256))


@pytest.mark.parametrize(
    ("equation", "extents", "best"),
    [
        ("ab,bc,cd,de->ae", dict.fromkeys("abcde", 50), 3 * 50**3),
        ("ab,bc,c->a", dict.fromkeys("abc", 50), 2 * 50**2),
        ("ab,cd,bc->ad", {"a": 2, "b": 50, "c": 40, "d": 30}, 2 * 50 * 40 + 2 * 40 * 30),
        ("ab,cd,ef,gh,ij,bc,de,fg,hi,jk,k->a", dict.fromkeys("abcdefghijk", 20), 10 * 20**2),
    ],
)
def test_the_order_takes_the_fewest_multiplications(baton, equation, extents, best):
    text = program(equation, [([extents[axis] for axis in term], "float32") for term in terms(equation)])
    [layer] = json.loads(baton("stats", "-", "--output-format", "json", input=text).stdout)["layers"]
    assert layer["multiply_adds"] == best
