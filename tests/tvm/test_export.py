"""`baton export --for tvm`.

TVM 0.19 has parsed, built and run each cases/NAME.expected. After changing one, set TVM_PYTHON to a Python that has
that TVM, and these tests run it there again. A case's `// weights:` line names the parameters that are weights.
"""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from diagnostics import findings
from snapshots import assert_snapshot

HERE = Path(__file__).parent
CASES = sorted(path.stem for path in (HERE / "cases").glob("*.relay"))


def arguments_for(text):
    """Values for the parameters of `@main`. Floats are positive if their names say that they are scales."""
    rng = np.random.default_rng(0)
    signature = re.search(r"def @main\((.*)\) \{", text)[1].replace(
        "%pair: (float32, float32)", "%pair.0: float32, %pair.1: float32"
    )
    values = {}
    for name, extents, dtype, scalar in re.findall(
        r'%"?([\w.:]+)"?: (?:Tensor\[\((.*?)\), (\w+)\]|(\w+))', signature
    ):
        shape = [int(extent) if extent.isdigit() else 3 for extent in re.findall(r"\w+", extents)]
        numbers = rng.uniform(0.01, 0.03, shape) if "scale" in name else rng.uniform(-2, 2, shape)
        values[name] = np.asarray(
            numbers * 50 + 101 * ("uint" in dtype) if "int" in dtype else numbers
        ).astype(dtype or scalar)
    return values


def export(baton, name):
    """Gives the export's messages, the inputs, and Baton's results for the original."""
    text = (HERE / "cases" / f"{name}.relay").read_text()
    inputs = arguments_for(text)
    weights = {key: inputs.pop(key) for line in re.findall(r"// weights: (.*)", text) for key in line.split()}
    wanted = baton.run(text, inputs, "-O0", params=weights)
    done = baton("export", "program.relay", "--params", "params.npz", "--for", "tvm", "-o", "out.relay")
    return done.stderr, inputs, wanted


def assert_same(got, wanted):
    assert [(value.shape, value.dtype) for value in got] == [(value.shape, value.dtype) for value in wanted]
    for value, reference in zip(got, wanted):
        steps = 1 if reference.dtype == np.int8 else 1e-5
        np.testing.assert_allclose(
            value.astype("float64"), reference.astype("float64"), rtol=1e-5, atol=steps
        )


@pytest.mark.parametrize("name", CASES)
def test_case(baton, name):
    messages, inputs, wanted = export(baton, name)
    text = (baton.folder / "out.relay").read_text()
    warnings = "".join(f"// {line}\n" for line in messages.splitlines() if line.startswith("warning"))
    assert_snapshot(HERE / "cases" / f"{name}.expected", warnings + text.split("#[metadata]")[0])
    assert findings(baton, text, "--select", "tvm") == []
    assert_same(baton.run(text, inputs, "-O0", "--params", "out.params"), wanted)


@pytest.mark.skipif("TVM_PYTHON" not in os.environ, reason="TVM_PYTHON names no Python with TVM 0.19")
@pytest.mark.parametrize("name", CASES)
def test_case_in_tvm(baton, name):
    _, _, wanted = export(baton, name)
    command = [os.environ["TVM_PYTHON"], HERE / "run_in_tvm.py", "out.relay", "inputs.npz", "results.npz"]
    subprocess.run(command, cwd=baton.folder, check=True)
    assert_same(list(np.load(baton.folder / "results.npz").values()), wanted)


RELU = "def @main(%x: Tensor[(4), float32]) {\n  nn.relu(%x)\n}"


@pytest.mark.parametrize(
    ("before", "call", "message"),
    [
        ("", "acme.relu(%x) /* ty=Tensor[(4), float32] */", "TVM has no operator `acme.relu`"),
        ("", "random.normal_like(%x, random.seed())", "TVM has no operator `random.normal_like`"),
        ("extern def @f(%x: Tensor[(4), float32]) -> float32; ", "@f(%x)", "`@f` is not a Relay function"),
        (
            "",
            "%x + meta[relay.Constant][0] /* ty=Tensor[(4), float32] */",
            "`meta[relay.Constant][0]` has no value",
        ),
        ("", "clip(%x, a_min=nanf, a_max=1f)", "TVM cannot read this value of `a_min`"),
        ("", "qnn.tanh(1i8, sum(%x), 0, 1f, 0)", "TVM needs the scales of `qnn.tanh` as constants"),
    ],
)
def test_what_tvm_cannot_say_is_refused_at_its_line(baton, before, call, message):
    baton.write("model.relay", before + RELU.replace("nn.relu(%x)", call))
    error = baton("export", "model.relay", "--for", "tvm", "-o", "out.relay", expect=1).stderr
    assert re.search(rf"error\[cannot-export\]: {re.escape(message)}.*\n *--> model.relay:2:", error)
    assert not list(baton.folder.glob("out.*"))


def test_a_declared_operator_is_written_with_a_warning(baton):
    baton.write(
        "baton.toml", '[operators."acme.relu"]\nargs = ["data"]\nshape = "data.shape"\ndtype = "data.dtype"'
    )
    baton.write("model.relay", RELU.replace("nn.", "acme."))
    assert (
        "needs a TVM that has it" in baton("export", "model.relay", "--for", "tvm", "-o", "out.relay").stderr
    )
    assert "acme.relu(%x)" in (baton.folder / "out.relay").read_text()


def test_an_operator_without_a_shape_function_is_named(baton):
    baton.write("model.relay", RELU.replace("(4)", "(?)").replace("nn.relu", "cos"))
    warnings = baton("export", "model.relay", "--for", "tvm", "-o", "out.relay").stderr
    assert "TVM has no shape function for `cos`" in warnings


def test_only_its_own_params_file_is_replaced(baton):
    command = ("export", baton.write("model.relay", RELU), "--for", "tvm", "-o", "out.relay")
    theirs = baton.write("out.params", "someone's weights")
    assert "Baton did not write" in baton(*command, expect=2).stderr
    assert theirs.read_text() == "someone's weights" and not (baton.folder / "out.relay").exists()
    baton(*command, "--force")
    baton(*command)


def test_names_that_come_to_look_alike_keep_their_own_weights(baton):
    text = "def @main(%a.b: float32, %a_b: float32, %a::b: float32) { (%a.b, %a_b, %a::b) }"
    weights = {"a.b": np.float32(1), "a_b": np.float32(2), "a::b": np.float32(3)}
    assert baton.run(text, {}, params=weights) == [1, 2, 3]
    baton("export", "program.relay", "--params", "params.npz", "--for", "tvm", "-o", "out.relay")
    without_old_names = re.sub(r"/\*.*?\*/", "", (baton.folder / "out.relay").read_text())
    assert baton.run(without_old_names, {}, "--params", "out.params") == [1, 2, 3]
