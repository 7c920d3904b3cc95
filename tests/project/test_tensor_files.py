"""Tensor files as NumPy, safetensors and TVM write them are read, and damaged ones are refused by name."""

import io
import json
import struct
import zipfile

import numpy as np
import pytest

MATRIX = np.arange(12, dtype="float32").reshape(3, 4)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npz(array, save=np.savez):
    file = io.BytesIO()
    save(file, x=array)
    return file.getvalue()


def zipped(member, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("x.npy", member)
    return file.getvalue()


def safetensors(array, **changes):
    entry = {"dtype": "F32", "shape": array.shape, "data_offsets": [0, array.nbytes], **changes}
    table = json.dumps({"__metadata__": {"format": "pt"}, "x": entry}).encode()
    return struct.pack("<Q", len(table)) + table + array.tobytes()


def params(array, stated_bytes=None):
    record = struct.pack("<QQiiiBBH", 0xDD5E40F096B4A13F, 0, 1, 0, array.ndim, 2, 32, 1)
    record += struct.pack(f"<{array.ndim + 1}q", *array.shape, stated_bytes or array.nbytes) + array.tobytes()
    return struct.pack("<QQQQ1sQ", 0xF7E58D4F05049CB7, 0, 1, 1, b"x", 1) + record


def pass_through(baton, contents, like, name="x.npz", output="out.npz", expect=0):
    tensor = f"Tensor[({', '.join(map(str, like.shape))}), {like.dtype.name}]"
    program = baton.write("same.relay", f"def @main(%x: {tensor}) {{ %x }}")
    return baton("run", program, "--inputs", baton.write(name, contents), "--output", output, expect=expect)


def assert_result(baton, array):
    np.testing.assert_array_equal(np.load(baton.folder / "out.npz")["output_0"], array)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize(
    "array",
    [
        MATRIX,
        np.asfortranarray(np.arange(24, dtype="int16").reshape(2, 3, 4)),
        MATRIX.astype(">f8"),
        np.array(2.5, "float16"),
        np.zeros((0, 3), "uint8"),
        MATRIX > 4,
    ],
)
def test_arrays_as_numpy_saves_them(baton, array, save):
    pass_through(baton, npz(array, save), array)
    assert_result(baton, array)


@pytest.mark.parametrize(
    ("name", "write"), [("x.npy", npy), ("a é.safetensors", safetensors), ("x.params", params)]
)
def test_other_formats(baton, name, write):
    pass_through(baton, write(MATRIX), MATRIX, name)
    assert_result(baton, MATRIX)


def test_zip64_directory(baton, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 8)
    contents = npz(MATRIX)
    monkeypatch.undo()
    assert b"PK\6\6" in contents
    pass_through(baton, contents, MATRIX)
    assert_result(baton, MATRIX)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_of_npy(baton, version):
    file = io.BytesIO()
    np.lib.format.write_array(file, MATRIX, version)
    pass_through(baton, file.getvalue(), MATRIX, "x.npy")
    assert_result(baton, MATRIX)


def test_writes_safetensors(baton):
    pass_through(baton, npz(MATRIX), MATRIX, output="out.safetensors")
    contents = (baton.folder / "out.safetensors").read_bytes()
    end = 8 + struct.unpack_from("<Q", contents)[0]
    assert json.loads(contents[8:end]) == {
        "output_0": {"dtype": "F32", "shape": [3, 4], "data_offsets": [0, 48]}
    }
    assert contents[end:] == MATRIX.tobytes()


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "empty"),
        (b"hello, this is text", "not a .npz"),
        (npz(MATRIX)[:-30], "cut short"),
        (npy(MATRIX)[:-1], "cut short"),
        (params(MATRIX)[:-1], "tensor `x`: it is cut short"),
        (safetensors(MATRIX)[:-1], "tensor `x`: it is cut short"),
        (params(MATRIX, stated_bytes=1 << 60), "tensor `x`: it claims"),
        (params(MATRIX).replace(struct.pack("<BBH", 2, 32, 1), struct.pack("<BBH", 1, 1, 0)), "0 lanes"),
        (safetensors(MATRIX, shape=[1 << 40, 1 << 40]), "not a possible shape"),
        (safetensors(MATRIX, data_offsets=[48, 0]), "tensor `x`: it claims"),
        (safetensors(MATRIX, dtype="C64"), "`C64` is not supported"),
        (zipped(npy(MATRIX).replace(b"(3, 4)", b"(9, 4)")), "tensor `x`: it is cut short"),
        (zipped(npy(MATRIX), zipfile.ZIP_BZIP2), "compression method"),
        (npz(MATRIX).replace(MATRIX.tobytes(), bytes(48)), "checksum"),
        (npz(np.arange(300_000, dtype="float32")).replace(np.float32(2e5).tobytes(), bytes(4)), "checksum"),
        (npz(np.array([{}])), "pickled"),
        (npz(MATRIX.astype("complex64")), "`<c8` is not supported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_files_are_refused(baton, contents, cause):
    message = pass_through(baton, contents, MATRIX, "bad.npz", expect=2).stderr
    assert "bad.npz" in message
    assert cause in message
