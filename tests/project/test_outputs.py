"""What an output may replace, for every command."""

import json
import struct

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
