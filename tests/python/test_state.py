"""State that a context keeps between calls, and results that take an argument's place."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from onnx import helper
from onnx_models import floats, model_of, runtime_session

import baton

APPEND = """
def @main(%cache: Tensor[(n, 2, past, 3), float32], %rows: Tensor[(n, 2, t, 3), float32], %at: int32) {
  let %longer = concatenate((%cache, %rows), axis=2);
  (take(sum(%longer, axis=[2]), %at, axis=1, mode="fast"), %longer)
}
"""


@pytest.fixture(scope="module")
def appending():
    return baton.compile(baton.parse(APPEND), state="cache")


@pytest.mark.parametrize("level", [0, 3])
def test_a_cache_grows_from_call_to_call(level):
    f = baton.compile(baton.parse(APPEND), state="cache", opt_level=level)
    assert (list(f.inputs), len(f.outputs), f.get_state()) == (["rows", "at"], 1, {})
    assert str(f.states["cache"]) == "Tensor[(n, 2, past, 3), float32]"
    cache = floats(2, 2, 0, 3)
    for count in [5, 1, 1, 0, 40, 1, 1, 3000, 1]:
        rows = floats(2, 2, count, 3)
        cache = np.concatenate([cache, rows], 2)
        np.testing.assert_allclose(f(rows, 1), cache.sum(2)[:, 1], atol=1e-3)
    np.testing.assert_array_equal(f.get_state()["cache"], cache)


def test_state_is_set_reset_and_kept_apart(appending):
    f, other, start, rows = (
        appending.new_context(),
        appending.new_context(),
        floats(1, 2, 4, 3),
        floats(1, 2, 1, 3),
    )
    f.set_state({"cache": start})
    f(rows, 0)
    other(rows, 0)
    np.testing.assert_array_equal(f.get_state()["cache"], np.concatenate([start, rows], 2))
    np.testing.assert_array_equal(other.get_state()["cache"], rows)
    with pytest.raises(baton.Error, match=r"the state `cache` has type `Tensor\[\(1, 2, 5, 3\).*reset it"):
        f(floats(3, 2, 1, 3), 0)
    f.reset_state()
    assert f(floats(3, 2, 1, 3), 0).shape == (3, 3)
    with pytest.raises(baton.Error, match="the state `cache` has type"):
        f.set_state({"cache": floats(1, 5, 4, 3)})
    with pytest.raises(baton.Error, match="has no state `rows`"):
        f.set_state({"rows": rows})


def test_a_failed_call_appends_nothing(appending):
    f, rows = appending.new_context(), floats(1, 2, 4, 3)
    f(rows, 0)
    with pytest.raises(baton.Error):
        f(floats(1, 2, 1, 3), 9)
    np.testing.assert_array_equal(f.get_state()["cache"], rows)


def test_states_may_swap_and_be_returned_as_they_were():
    program = """def @main(%a: Tensor[(40), int32], %b: Tensor[(40), int32], %x: int32) {
      (%b, %a, scatter_nd(%a, reshape(%x, newshape=[1, 1]), reshape(%x + 7, newshape=[1])))
    }"""
    f = baton.compile(baton.parse(program), state=["a=0", "b=2"])
    a, b = np.zeros((2, 40), "int32")
    for x in range(5):
        np.testing.assert_array_equal(f(x), a)
        a, b = b, np.where(np.arange(40) == x, x + 7, a)
    np.testing.assert_array_equal(f.get_state()["b"], b)


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ("past*", "names no input"),
        ("at", "its result has type"),
        ("cache=2", "needs a result of its own"),
        ("cache=last", "a result's position"),
        ("*", "no result left"),
    ],
)
def test_state_that_does_not_fit_is_refused(state, message):
    with pytest.raises(baton.Error, match=message):
        baton.compile(baton.parse(APPEND), state=state)


def test_a_value_that_is_still_needed_keeps_its_place():
    program = """
    def @grow(%rows: Tensor[(?, 20), float32], %x: Tensor[(1, 20), float32], %n: int32) -> Tensor[(?, 20), float32] {
      if (%n == 0) { %rows } else { @grow(concatenate((%rows, %x)), %x + 1f, %n - 1) }
    }
    def @main(%x: Tensor[(1, 20), float32], %at: Tensor[(1, 1), int32]) {
      let %short = @grow(%x, %x, 30);
      let %changed = scatter_nd(@grow(%short, %x, 2), %at, %x * 2f);
      (%short, %changed, scatter_nd(%changed, %at, %x * 3f), @grow(%short, %x * 4f, 1), scatter_nd(%x, %at * 0, %x * 5f))
    }"""
    x = floats(1, 20)
    given = x.copy()
    fast, plain = (baton.compile(baton.parse(program), opt_level=level)(given, [[3]]) for level in (3, 0))
    for got, want in zip(fast, plain, strict=True):
        np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(given, x)


def tiny_decoder():
    """One layer, as ONNX Runtime's GenAI builder writes it."""
    cache, random = "float[batch, 2, past, size]", np.random.default_rng(1)
    model = model_of(
        f"""g (int64[batch, length] input_ids, int64[batch, total] attention_mask, {cache} k, {cache} v)
        => (float[] logits, float[] new_k, float[] new_v) {{
          x = Gather(table, input_ids)
          counts = ReduceSum <keepdims = 0> (attention_mask, axes)
          last = Sub(counts, one)
          last32 = Cast <to = 6> (last)
          shape = Shape(attention_mask)
          total = Gather(shape, one)
          total32 = Cast <to = 6> (total)
          y, new_k, new_v = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2, do_rotary = 1>
            (x, "", "", k, v, last32, total32, cosines, sines)
          logits = MatMul(y, head)
        }}""",
        table=random.standard_normal((50, 128), "float32"),
        head=random.standard_normal((64, 50), "float32"),
        cosines=np.cos(np.arange(99)[:, None] / np.arange(1, 9), dtype="float32"),
        sines=np.sin(np.arange(99)[:, None] / np.arange(1, 9), dtype="float32"),
        axes=[1],
        one=1,
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model


def test_the_example_generates_what_onnx_runtime_does():
    model, tokens = tiny_decoder(), [3, 1, 4, 1, 5]
    session, empty = runtime_session(model), floats(1, 2, 0, 16)
    for _ in range(80):
        given = {"input_ids": [tokens], "attention_mask": [[1] * len(tokens)], "k": empty, "v": empty}
        tokens.append(int(session.run(None, given)[0][0, -1].argmax()))
    assert len(set(tokens)) > 10

    generate = runpy.run_path(Path(__file__).parents[2] / "examples/generate/generate.py")["generate"]
    module, weights = baton.from_onnx(model)
    compiled = baton.compile(module, params=weights, state=["k", "v"])
    assert compiled.output_names == ["logits"]
    for _ in range(2):
        assert list(generate(compiled, tokens[:5], 80)) == tokens[5:]


def test_an_onnx_file_pairs_its_states_by_name(tmp_path):
    model = model_of("""g (float[2, t] x, float[2, n] past_a, float[2, m] past_b)
        => (float[] now_b, float[] total, float[] now_a) {
          twice = Add(x, x)
          now_a = Concat <axis = 1> (past_a, x)
          now_b = Concat <axis = 1> (past_b, twice)
          total = ReduceSum <keepdims = 0> (now_a)
        }""")
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    f = baton.compile(baton.load(tmp_path / "model.onnx"), state="past_*")
    assert [f(np.ones((2, 3), "float32")) for _ in range(3)] == [6, 12, 18]
    assert {name: value.sum() for name, value in f.get_state().items()} == {"past_a": 18, "past_b": 36}


def test_a_profiled_call_is_a_call(appending):
    f, rows = appending.new_context(), floats(1, 2, 4, 3)
    f(rows, 0)
    milliseconds = f.profile(rows, at=1)
    assert {"between kernels", "concatenate"} <= set(milliseconds)
    assert min(milliseconds.values()) >= 0
    assert f.get_state()["cache"].shape == (1, 2, 8, 3)
