"""What an output may replace, for every command."""

import json
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_models import floats, model_of

WEIGHTED = "g (float[n, 300] x) => (float[n, 300] y) { y = Add (x, w) }"


def contents(baton):
    return {path: path.read_bytes() for path in baton.folder.rglob("*") if path.is_file()}


def refused(baton, *words):
    """Requires that the command fails and changes no file, and gives its message."""
    before = contents(baton)
    message = baton(*words, expect=2).stderr
    assert contents(baton) == before
    return message


def save_model(baton, offset=0):
    weight = np.arange(300, dtype="float32") + offset
    onnx.save(model_of(WEIGHTED, w=weight), baton.folder / "m.onnx")
    return weight


def drop_metadata(path):
    """Leaves the weights as another program, or an earlier Baton, would write them."""
    data = path.read_bytes()
    (length,) = struct.unpack_from("<Q", data)
    table = json.loads(data[8 : 8 + length])
    del table["__metadata__"]
    path.write_bytes(data[:8] + json.dumps(table).encode().ljust(length) + data[8 + length :])


def result_of(baton, *words):
    baton("run", *words, "--inputs", "x.npz", "-o", "y.npz")
    return np.load(baton.folder / "y.npz")["output_0"][0]


@pytest.fixture
def imported(baton):
    save_model(baton)
    np.savez(baton.folder / "x.npz", x=np.zeros((1, 300), "float32"))
    baton("import", "m.onnx")
    return baton.folder / "m.relay"


def test_import_replaces_its_own_files_after_the_model_or_the_options_change(baton, imported):
    imported.write_bytes(b"\xef\xbb\xbf" + imported.read_bytes().replace(b"\n", b"\r\n"))
    weight = save_model(baton, offset=5)
    baton("import", "m.onnx", "--shape", "n=1")
    assert "Tensor[(1, 300), float32]" in imported.read_text()
    np.testing.assert_array_equal(result_of(baton, "m.relay"), weight)


@pytest.mark.parametrize("weights", ["kept", "deleted", "unmarked"])
def test_import_keeps_edits_unless_it_is_forced(baton, imported, weights):
    original = imported.read_text()
    imported.write_text(original.replace("add(", "multiply("))
    if weights == "deleted":
        imported.with_suffix(".safetensors").unlink()
    if weights == "unmarked":
        drop_metadata(imported.with_suffix(".safetensors"))
    assert "`m.relay`, which may hold a person's edits" in refused(baton, "import", "m.onnx")
    baton("import", "m.onnx", "--force")
    assert imported.read_text() == original


def test_import_replaces_unmarked_weights_only_if_they_are_the_same(baton, imported):
    drop_metadata(imported.with_suffix(".safetensors"))
    baton("import", "m.onnx")
    drop_metadata(imported.with_suffix(".safetensors"))
    onnx.save(model_of(WEIGHTED, w=floats(300)), baton.folder / "m.onnx")
    assert "`m.safetensors`, which holds other tensors" in refused(baton, "import", "m.onnx")


@pytest.mark.parametrize(
    "command",
    [
        "run m.relay --inputs x.npz -o x.npz",
        "run m.relay --inputs x.npz -o sub/../x.npz",
        "run m.relay --inputs x.npz -o soft.npz",
        "run m.relay --inputs soft.npz -o hard.npz",
        "run m.relay --inputs x.npz -o here/m.safetensors",
        "run m.relay --inputs x.npz --dump m.safetensors",
        "run m.relay --inputs x.npz --params w.npz -o w.npz",
        "run m.relay --inputs x.npz --params w.npz -o m.safetensors",
        "run m.relay --config sub/baton.toml -o x.npz",
        "run m.so --inputs x.npz -o x.npz",
        "run m.so --inputs x.npz -o m.safetensors",
        "compile m.relay --emit relay -o m.relay",
        "compile m.relay -o source",
        "graph m.relay -o source",
        "compare m.relay --b-opt 0 --inputs x.npz --html inputs",
    ],
)
def test_no_output_replaces_what_the_command_reads(baton, imported, command):
    folder = baton.folder
    baton.write("sub/baton.toml", 'run.inputs = "../x.npz"')
    np.savez(folder / "w.npz", w=floats(300))
    for link, target in {"soft.npz": "x.npz", "inputs": "x.npz", "here": ".", "source": "m.relay"}.items():
        (folder / link).symlink_to(target)
    (folder / "hard.npz").hardlink_to(folder / "x.npz")
    if "m.so" in command:
        baton("compile", "m.relay")
    assert "which the command reads" in refused(baton, *command.split())
    baton(*command.split(), "--force")


@pytest.mark.parametrize(
    "command",
    [
        "compile m.relay -o app.c",
        "compile m.relay -o M.A",
        "compile m.relay --emit asm -o m.ll",
        "compile m.relay --emit llvm -o m.so",
        "run m.relay --inputs x.npz -o y.params",
        "run m.relay --inputs x.npz --dump y.json",
        "compare m.relay --b-opt 0 --inputs x.npz --html report.pdf",
        "graph m.relay -o graph.svg",
        "opt m.relay -o m.onnx",
        "import m.onnx -o m.py",
    ],
)
def test_an_extension_never_names_another_format(baton, imported, command):
    assert "end the name in" in refused(baton, *command.split(), "--force")


@pytest.mark.parametrize(
    "command",
    [
        "compile m.relay",
        "compile m.relay -o libm.so.1",
        "compile m.relay --emit llvm -o m.txt",
        "run m.relay --inputs x.npz -o y.npz --dump values.safetensors",
        "run m.relay --inputs x.npz -o /dev/null --dump /dev/null",
        "run plain.relay -o plain.safetensors",
        "opt m.relay -o m.relay",
        "graph m.relay -o page",
    ],
)
def test_a_command_can_be_run_twice(baton, imported, command):
    baton.write("plain.relay", "def @main() { 7 }")
    baton(*command.split())
    first = contents(baton)
    baton(*command.split())
    assert contents(baton) == first


def test_two_outputs_never_share_a_file(baton, imported):
    words = ["run", "m.relay", "--inputs", "x.npz", "-o", "y.npz", "--dump", "./y.npz", "--force"]
    assert "two outputs" in refused(baton, *words)


def test_a_link_leads_to_no_file_of_another_format(baton, imported):
    (baton.folder / "page.html").symlink_to(baton.write("notes.md", "mine"))
    assert "is a link to" in refused(baton, "graph", "m.relay", "-o", "page.html")


@pytest.mark.parametrize("name", ["m.h", "m.so"])
def test_compile_replaces_only_its_own_files_unasked(baton, imported, name):
    baton("compile", "m.relay")
    own = contents(baton)
    baton.write(name, "mine" if name == "m.h" else Path("/bin/sh").read_bytes())
    assert f"`{name}`, which Baton did not write" in refused(baton, "compile", "m.relay")
    baton("compile", "m.relay", "--force")
    assert contents(baton) == own


@pytest.mark.parametrize("words", [["fmt"], ["lint", "--fix", "--unsafe-fixes"], ["opt", "-o", "m.relay"]])
@pytest.mark.parametrize("saved", ["def @main(%x: float32) {  cos(%x)  }", None])
def test_a_file_that_is_saved_meanwhile_keeps_what_was_saved(baton, words, saved):
    source = baton.write("m.relay", "def @main(%x: float32) { let %unused = exp(%x); %x }")
    # Baton reads the configuration after the source, so a pipe holds it up at just the right time.
    os.mkfifo(baton.folder / "baton.toml")
    with subprocess.Popen(
        [baton.path, *words, "m.relay"], cwd=baton.folder, stderr=subprocess.PIPE
    ) as process:
        with open(baton.folder / "baton.toml", "w"):
            source.write_text(saved) if saved else source.unlink()
        assert b"changed while Baton worked on it" in process.communicate()[1]
    assert process.returncode == 2
    assert contents(baton) == ({source: saved.encode()} if saved else {})


def test_a_file_and_a_link_to_it_are_formatted_together(baton):
    source = baton.write("m.relay", "def @main() {  1  }")
    for number in range(8):
        (baton.folder / f"link{number}.relay").symlink_to(source)
    baton("fmt")
    assert source.read_text() == "def @main() {\n  1\n}\n"


@pytest.fixture
def two_models(baton, imported):
    """`m.relay` and `other.relay` with weights of their own, where `run.params` names the other's."""
    save_model(baton, offset=1000)
    baton("import", "m.onnx", "-o", "other.relay")
    baton.write("baton.toml", 'run.params = "other.safetensors"')


def test_weights_beside_a_model_win_over_the_configuration(baton, imported, two_models):
    assert result_of(baton, "m.relay")[1] == 1
    baton("compile", "m.relay")
    assert result_of(baton, "m.so")[1] == 1
    baton("compare", "m.relay", "other.relay", "--inputs", "x.npz", expect=1)
    assert result_of(baton, baton.write("bare.relay", imported.read_text()))[1] == 1001


def test_a_library_takes_weights_only_for_its_inputs(baton, imported, two_models):
    baton("compile", "m.relay")
    words = ["m.so", "--inputs", "x.npz", "--params", "other.safetensors"]
    assert "has its weights built in" in refused(baton, "run", *words)
    assert "has its weights built in" in refused(baton, "bench", *words)
    (baton.folder / "baton.toml").unlink()
    baton("compile", baton.write("bare.relay", imported.read_text()))
    assert result_of(baton, "bare.so", "--params", "other.safetensors")[1] == 1001
