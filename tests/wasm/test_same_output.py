"""Under Node, every command gives the output and the files that the native program gives."""

import shlex
import shutil
import tarfile

import numpy as np
import onnx
import pytest
from onnx_models import model_of
from saved_json import params_file, scaled_sum
from tflite_models import Model

NETWORK = """
network (float[batch, 3, 8, 8] image) => (float[batch, 4] scores) {
  features = Conv <pads = [1, 1, 1, 1]> (image, kernel)
  active = LeakyRelu <alpha = 0.3> (features)
  pooled = GlobalAveragePool (active)
  flat = Flatten (pooled)
  scores = Softmax (flat)
}
"""

NUMBERS = """
def @main() {
  (0.1f, 16777217f, 1e-45f, 1e-50f, 3.4028235e38f, 0.1f16, 65504f16, 5e-324f64, 1e-400f64, 9007199254740993i64,
   exp(1f), 7f / 3f, zeros(shape=[3000000000, 3000], dtype="int8"))
}
"""

SESSIONS = {
    "manuals": [
        "--help",
        "--version",
        "operators nn.conv2d",
        "operators",
        "rule --all",
        "explain --all",
        "opt --list-passes",
    ],
    "checking": ["check", "check --output-format json tests", "lint --select all --output-format sarif"],
    "rewriting": ["fmt --diff", "lint --select all --fix --unsafe-fixes", "fmt"],
    "passes": ["opt -O3 examples/network/stripes.relay", "opt -O3 numbers.relay", "opt numbers.relay"],
    "onnx": [
        "import model.onnx -o model.relay",
        "stats model.relay",
        "graph model.relay -o model.html",
        "export model.relay --params packed.npz -o again.onnx",
        "import again.onnx -o again.relay",
        "diff model.relay again.relay",
    ],
    "verbatim": [
        "check model.onnx",
        "import model.onnx --verbatim -o lines.relay",
        "export lines.relay --shape image=2,3,16,16 --opset 13 -o resized.onnx",
        "export model.onnx --to active -o part.onnx",
    ],
    "other_formats": [
        "import model.tflite -o lite.relay",
        "export model.tflite -o lite.onnx",
        "import archive.tar.gz -o archived.relay",
        "export lite.relay --for tvm -o for_tvm.relay",
    ],
    "mistakes": [
        "check absent.relay",
        "fmt --no-such-option",
        "import numbers.relay",
        "opt numbers.relay -o absent/out.relay",
    ],
}


def write_inputs(baton, folder):
    for part in ("examples", "tests"):
        for source in [*(baton.root / part).rglob("*.relay"), *(baton.root / part).rglob("baton.toml")]:
            copy = folder / source.relative_to(baton.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)
    kernel = np.linspace(-1, 1, 108, dtype="float32").reshape(4, 3, 3, 3)
    onnx.save(model_of(NETWORK, kernel=kernel), folder / "model.onnx")
    np.savez_compressed(folder / "packed.npz", kernel=-kernel)
    (folder / "numbers.relay").write_text(NUMBERS)


def write_other_formats(folder):
    model = Model()
    model.main.outputs = [model.main.op("TANH", [model.main.input([1, 6], "float32")])]
    (folder / "model.tflite").write_bytes(model.serialize())
    (folder / "model.json").write_text(scaled_sum())
    (folder / "model.params").write_bytes(params_file(w=np.float32([2, 3])))
    with tarfile.open(folder / "archive.tar.gz", "w:gz") as archive:
        for name in ("model.json", "model.params"):
            archive.add(folder / name, name)


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("session", SESSIONS)
def test_commands(baton, wasm, session):
    # Both work in the same folder, one after the other, since some output holds its path.
    inputs, folder, outcomes = baton.folder / "inputs", baton.folder / "work", []
    write_inputs(baton, inputs)
    write_other_formats(inputs)
    for program in (baton, wasm):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(inputs, folder)
        runs = [program(*shlex.split(line), cwd=folder, expect=None) for line in SESSIONS[session]]
        outcomes.append((runs, files_in(folder)))
    (native_runs, native_files), (wasm_runs, wasm_files) = outcomes
    for line, native, emulated in zip(SESSIONS[session], native_runs, wasm_runs):
        assert (native.returncode == 2) == (session == "mistakes"), native.stderr
        assert (emulated.returncode, emulated.stderr) == (native.returncode, native.stderr), line
        if line == "--help":
            assert set(emulated.stdout.splitlines()) < set(native.stdout.splitlines())
        else:
            assert emulated.stdout == native.stdout, line
    assert wasm_files == native_files


def test_a_large_input_and_output_go_through_pipes(baton, wasm):
    lines = "".join(f"%{n + 1}=exp(%{n});" for n in range(30_000))
    text = f"def @main(%x: float32) {{ %0=%x; {lines} %30000 }}"
    assert wasm("fmt", "-", input=text).stdout == baton("fmt", "-", input=text).stdout


@pytest.mark.parametrize("depth", [1_900, 100_000])
def test_deep_nesting_fits_the_stack(baton, wasm, depth):
    text = f"def @main(%x: float32) {{ {'exp(' * depth}%x{')' * depth} }}"
    for command in ("lint", "fmt", "opt"):
        native, emulated = (program(command, "-", input=text, expect=None) for program in (baton, wasm))
        assert (emulated.returncode, emulated.stdout) == (native.returncode, native.stdout)
