"""Compiling, calling, saving and importing."""

import os
import re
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
