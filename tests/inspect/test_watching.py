"""`baton run` with `--dump`, `--stats` and `--check-nan`."""

import json

import numpy as np
import pytest

STRAIGHT = """def @main(%x: Tensor[(?, 2), float32]) {
  %0 = multiply(%x, 2f);
  let %halves = split(%0, indices_or_sections=2, axis=1);
  let %ratio = divide(%halves.0, %halves.1);
  %1 = greater(%ratio, 1f);
  cast(%1, dtype="int8")
}
"""

LOOP = """def @grow(%i: int32, %v: float16) -> float16 {
  if (%i == 0) { %v } else {
    let %next = %v * 100f16;
    @grow(%i - 1, %next)
  }
}
def @main(%x: float16, %n: int32) { @grow(%n, %x) }
"""


@pytest.fixture
def run(baton):
    def run(program, inputs, *options, expect=0):
        np.savez(baton.folder / "x.npz", **inputs)
        return baton(
            "run", baton.write("p.relay", program).name, "--inputs", "x.npz", *options, expect=expect
        )

    return run


def test_dump_saves_each_binding_and_leaves_results_alone(baton, run):
    x = np.float32([[1, 2], [6, 3]])
    run(STRAIGHT, {"x": x}, "--dump", "d.npz", "--output", "y.npz")
    dump = np.load(baton.folder / "d.npz")
    assert sorted(dump) == ["0", "1", "halves.0", "halves.1", "ratio"]
    assert (dump["0"] == 2 * x).all() and dump["halves.1"].tolist() == [[4], [6]]
    assert dump["1"].tolist() == [[False], [True]]
    assert np.load(baton.folder / "y.npz")["output_0"].tolist() == [[0], [1]]


def test_dump_only(baton, run):
    inputs = {"x": np.ones((1, 2), "float32")}
    run(STRAIGHT, inputs, "--dump", "d.npz", "--dump-only", "%ratio,halves")
    assert sorted(np.load(baton.folder / "d.npz")) == ["halves.0", "halves.1", "ratio"]
    assert (
        "did you mean `%ratio`"
        in run(STRAIGHT, inputs, "--dump", "d.npz", "--dump-only", "ration", expect=2).stderr
    )


def test_dump_numbers_rounds_and_namesakes(baton, run):
    run(LOOP, {"x": np.float16(1), "n": np.int32(2)}, "--dump", "d.npz")
    assert dict(np.load(baton.folder / "d.npz")) == {"grow/next": 100, "grow/next#2": 10000}
    run(
        "def @main(%x: int32) { let %a = %x + 1; let %b = %a * 2; let %a = %b + 1; %a }",
        {"x": np.int32(1)},
        "--dump",
        "d.npz",
    )
    assert dict(np.load(baton.folder / "d.npz")) == {"a": 2, "b": 4, "a@2": 5}


def test_stats(run):
    inputs = {"x": np.float32([[0, 0], [1, 0], [1, 2], [3, 2]])}
    report = json.loads(run(STRAIGHT, inputs, "--stats", "--output-format", "json").stdout)
    (ratio,) = [value for value in report["values"] if value["name"] == "ratio"]
    assert (ratio["line"], ratio["column"], ratio["min"], ratio["max"], ratio["mean"]) == (4, 16, 0.5, 1.5, 1)
    assert (ratio["nan_count"], ratio["infinity_count"]) == (1, 1)
    rows = [line.split() for line in run(STRAIGHT, inputs, "--stats").stdout.splitlines()]
    assert [row[-6:] for row in rows if row[0] == "%ratio"] == [["4", "0.5", "1.5", "1", "1", "1"]]


def test_a_watched_loop_keeps_its_tail_calls(run):
    report = json.loads(
        run(LOOP, {"x": np.float16(0), "n": np.int32(30000)}, "--stats", "--output-format", "json").stdout
    )
    assert [value["rounds"] for value in report["values"] if value["name"] == "next"] == [30000]


def test_check_nan_stops_at_the_line_and_dumps_what_led_there(baton, run):
    errors = run(
        STRAIGHT,
        {"x": np.float32([[1, 2], [0, 0]])},
        "--check-nan",
        "--dump",
        "d.npz",
        "-o",
        "y.npz",
        expect=1,
    ).stderr
    assert "`%ratio` has 1 NaN among 2 elements, the first at (1, 0)" in errors and "p.relay:4:16" in errors
    assert "this operand ranged from 0 to 4" in errors
    assert "1" not in np.load(baton.folder / "d.npz") and not (baton.folder / "y.npz").exists()
    run(STRAIGHT, {"x": np.float32([[1, 2]])}, "--check-nan")


def test_check_nan_in_a_loop_and_in_an_input(run):
    errors = run(LOOP, {"x": np.float16(1), "n": np.int32(-1)}, "--check-nan", expect=1).stderr
    assert "in round 3" in errors and "p.relay:3" in errors and "65504" in errors
    assert (
        "the input `%x` has 1 NaN"
        in run(LOOP, {"x": np.float16("nan"), "n": np.int32(1)}, "--check-nan", expect=1).stderr
    )


def test_a_run_time_error_keeps_its_place(run):
    errors = run(
        "def @main(%x: int32) {\n %0 = %x - %x;\n %x / %0\n}", {"x": np.int32(1)}, "--stats", expect=1
    ).stderr
    assert "p.relay:3" in errors and "zero" in errors
