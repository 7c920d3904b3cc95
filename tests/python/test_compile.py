"""Compiling, calling, saving and importing."""

import array
import ctypes
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx_models import floats, model_of

import baton as relay

DENSE = """
def @main(%x: Tensor[(2, 8), float32], %w: Tensor[(4, 8), float32]) { nn.relu(nn.dense(%x, %w)) }
def @pair(%v: Tensor[(?), int32], %k: int32) { (%v / %k, %v > %k) }
def @half(%v: Tensor[(2), bfloat16]) { %v + %v }
"""
X, W = floats(2, 8), floats(4, 8)


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)


def assert_dense(result, x=X):
    np.testing.assert_allclose(result, np.maximum(x @ W.T, 0), atol=1e-5)


@pytest.fixture(scope="module")
def dense():
    return relay.compile(relay.parse(DENSE, "dense.relay"))


def test_inputs_go_by_position_or_name(dense):
    first = dense(X, W)
    assert_dense(dense(w=W, x=-X), -X)
    assert_dense(first)
    assert_dense(dense(np.asfortranarray(X)[::-1], w=W.tolist()), X[::-1])
    assert_dense(dense(OnlyDlpack(X), W))
    assert first.flags.writeable and list(dense.inputs) == ["x", "w"]


def test_several_results_of_open_shape(dense):
    quotient, greater = dense["pair"](np.array([4, 1, 9], "int32"), 2)
    assert (quotient.tolist(), greater.tolist(), greater.dtype) == ([2, 0, 4], [True, False, True], bool)
    assert dense["pair"](np.zeros(0, "int32"), np.int32(2))[0].shape == (0,)
    assert dense["half"](np.array([1, 2.5], "float32")).tolist() == [2, 5]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda f: f(X), TypeError, "needs a value for `w`"),
        (lambda f: f(X, W, W), TypeError, "takes 2 inputs"),
        (lambda f: f(X, x=X), TypeError, "given twice"),
        (lambda f: f(X, y=X), TypeError, "no input `y`"),
        (lambda f: f(X, None), TypeError, "expected numbers"),
        (lambda f: f(X, X), relay.Error, "the input `w` has type"),
        (lambda f: f(X, W.astype("float64")), relay.Error, "float64"),
        (lambda f: f["pair"]([1], 1.5), TypeError, "not a value of dtype int32"),
        (lambda f: f["pair"]([1], 0), relay.ProgramError, "dense.relay:3"),
        (lambda f: f["absent"], relay.Error, "no function `absent`"),
        (lambda f: relay.compile(relay.parse(DENSE), "tpu"), relay.Error, "cpu, cuda, opencl"),
        (lambda f: relay.compile(relay.parse(DENSE), params={"w": X}), relay.Error, "the weight `w`"),
    ],
)
def test_a_wrong_call_says_why(dense, call, error, words):
    with pytest.raises(error, match=words):
        call(dense)
    assert_dense(dense(X, W))


def test_a_free_variable_is_refused_by_name():
    with pytest.raises(relay.ProgramError, match="stray"):
        relay.compile(relay.IRModule({"main": relay.Function([], -relay.var("stray", "float32"))}))


def test_threads_and_forked_processes_share_a_function(dense):
    batches = [X * scale for scale in range(200)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: dense(x / 200, W), batches))
    for x, result in zip(batches, results):
        assert_dense(result, x / 200)
    if (child := os.fork()) == 0:
        os._exit(int(not np.array_equal(dense(X / 200, W), results[1])))
    assert os.waitpid(child, 0)[1] == 0


def test_weights_are_built_in_and_saved(baton, tmp_path):
    weight = W.copy()
    with pytest.warns(UserWarning, match="spare"):
        compiled = relay.compile(relay.parse(DENSE), target="cpu", params={"w": weight, "spare": X})
    weight[:] = 0
    assert_dense(compiled(X))
    compiled.save(tmp_path / "dense.so")
    assert_dense(relay.load_library("dense.so")(x=X))
    baton("run", "dense.so", "--random-inputs")


def test_a_library_that_is_saved_again_is_loaded_again():
    functions = []
    for number in (1, 2):
        relay.compile(relay.parse(f"def @main() {{ {number} }}")).save("number.so")
        functions.append(relay.load_library("number.so"))
    assert [function() for function in functions] == [1, 2]


def test_onnx_models_come_from_files_and_from_memory(baton):
    model = model_of("m (float[N, 8] x) => (float[N, 4] y) { t = Gemm<transB=1>(x, w)\n y = Relu(t) }", w=W)
    onnx.save(model, "m.onnx")
    for given in (model, "m.onnx"):
        mod, params = relay.from_onnx(given, shape={"N": 2})
        assert mod["main"].params[0].checked_type.shape == (2, 8)
        assert_dense(relay.compile(mod, params=params)(X))
    baton("import", "m.onnx")
    assert_dense(relay.compile(relay.load("m.relay"))(X))
    with pytest.raises(relay.Error):
        relay.from_onnx(b"\xff\xff\xff")


def test_the_manual_page_runs(baton):
    page = (baton.root / "docs" / "python.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)), names)
    assert names["y"].shape == (1, 8, 16, 16)


def test_a_file_name_need_not_be_utf8(tmp_path):
    source, library = (tmp_path / os.fsdecode(b"caf\xe9 " + suffix) for suffix in (b"a.relay", b"a.so"))
    source.write_text(DENSE)
    relay.compile(relay.load(source), params={"w": W}).save(library)
    assert_dense(relay.load_library(library)(X))
    source.write_text("%x")
    with pytest.raises(relay.ProgramError) as caught:
        relay.load(source)
    assert caught.value.diagnostics[0].file.endswith("caf\ufffd a.relay")


def test_arrays_may_have_either_byte_order():
    assert_dense(relay.compile(relay.parse(DENSE), params={"w": W.astype(">f4")})(X.astype(">f4")))


def as_ctypes(values):
    return np.ctypeslib.as_ctypes(values.copy())


def as_field(values):
    """A view whose strides are no multiple of an element's size."""
    records = np.zeros(values.shape, [("flag", "u1"), ("value", "f4")])
    records["value"] = values
    return records["value"]


@pytest.mark.parametrize(
    "convert", [as_ctypes, as_field, memoryview, lambda values: memoryview(values.astype(">f4"))]
)
def test_any_buffer_is_an_array(dense, convert):
    assert_dense(dense(convert(X), convert(W)))
    assert_dense(relay.compile(relay.parse(DENSE), params={"w": convert(W)})(X))
    np.testing.assert_array_equal(relay.const(convert(W)).data, W)


def test_a_buffer_keeps_its_own_dtype(dense):
    assert dense["pair"](array.array("i", [4, 9]), ctypes.c_int32(2))[0].tolist() == [2, 4]
    np.testing.assert_array_equal(relay.Constant(as_ctypes(W)).data, W)
    with pytest.raises(relay.Error, match="float64"):
        dense(as_ctypes(X.astype("float64")), W)
    with pytest.raises(ValueError, match="buffer format"):
        dense((ctypes.c_longdouble * 2)(), W)


def test_only_a_file_takes_weights_from_its_project(baton, monkeypatch):
    np.savez("shared.npz", w=-W)
    baton.write("baton.toml", 'run.params = "shared.npz"')
    assert list(relay.compile(relay.parse(DENSE)).inputs) == ["x", "w"]
    baton.write("bare.relay", DENSE)
    assert_dense(relay.compile(relay.load("bare.relay"))(-X))
    model = model_of("m (float[2, 8] x) => (float[2, 4] y) { t = Gemm<transB=1>(x, w)\n y = Relu(t) }", w=W)
    baton("import", baton.write("m.onnx", model.SerializeToString()))
    mod = relay.transform.FoldConstant()(relay.load("m.relay"))
    monkeypatch.chdir("/")
    assert_dense(relay.compile(mod)(X))


def test_only_a_file_takes_libraries_from_its_project(baton):
    code = "const char* answer(void* in, int n, int** out, int m) { **out = 42; return 0; }"
    subprocess.run(["cc", "-shared", "-fPIC", baton.write("k.c", code), "-o", "k.so"], check=True)
    baton.write("baton.toml", 'run.link = ["k.so"]')
    text = 'extern def @answer(symbol="answer") -> int32;\ndef @main() { @answer() }'
    baton.write("m.relay", text)
    with pytest.raises(relay.Error, match="in none of the libraries"):
        relay.compile(relay.parse(text, "m.relay"))
    assert relay.compile(relay.parse(text), link="k.so")() == 42
    compiled = relay.compile(relay.load("m.relay"))
    assert compiled() == 42
    with pytest.raises(relay.Error, match="which the command reads"):
        compiled.save("k.so")


def test_save_follows_the_rule_for_outputs(baton, dense):
    header = baton.write("net.h", "int mine;")
    with pytest.raises(relay.Error, match="force=True"):
        dense.save("net.so")
    with pytest.raises(relay.Error, match="end the name in"):
        dense.save("net.py")
    assert os.listdir() == ["net.h"] and header.read_text() == "int mine;"
    dense.save("net.so", force=True)
    os.rename("net.so", "net.relay")
    with pytest.raises(relay.Error, match="another format"):
        relay.load_library("net.relay")


def test_the_child_of_a_fork_has_threads_of_its_own():
    square = relay.compile(
        relay.parse("def @main(%x: Tensor[(512, 512), float32]) { nn.dense(%x, %x) }"), threads=3
    )
    x = floats(512, 512)
    expected = square(x)
    if (child := os.fork()) == 0:
        same = np.array_equal(square(x), expected)
        threads = len(os.listdir("/proc/self/task"))
        del square
        os._exit(threads if same else 100)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
