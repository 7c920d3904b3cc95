"""Operators that draw random numbers, which can agree with ONNX Runtime only in their distributions."""

import numpy as np
import pytest
from onnx_models import floats, import_model, model_of, run_imported, runtime_session
from onnx_nodes import Nodes

COUNT = 40_000
# Two samples of one distribution lie this far apart, by the Kolmogorov-Smirnov distance, once in a billion.
MOST_DISTANCE = 3.3 * np.sqrt(2 / COUNT)
NOISE = "g (float[n] x) => (float[n] a, float[n] b) { a = RandomNormalLike (x) b = RandomNormalLike (x) }"


def distance(a, b):
    a, b = np.sort(a, axis=None), np.sort(b, axis=None)
    points = np.concatenate([a, b])
    return np.abs(np.searchsorted(a, points, "right") - np.searchsorted(b, points, "right")).max() / a.size


def test_distributions_are_those_of_onnx_runtime(baton):
    nodes, x = Nodes(baton, domain=""), np.ones((200, COUNT // 200), "float32")
    nodes.add("RandomNormal", shape=x.shape, mean=3.0, scale=2.0, seed=5.0)
    nodes.add("RandomNormal", shape=[COUNT], dtype=11)
    nodes.add("RandomUniform", shape=x.shape, low=-2.0, high=5.0)
    nodes.add("RandomNormalLike", x, open_axes=(0, 1))
    nodes.add("RandomUniformLike", x.astype("int64"), dtype=11)
    nodes.add("Multinomial", np.float32([[1001, -np.inf, 1002, 999, -np.inf]]), sample_size=COUNT, dtype=7)
    nodes.add("Dropout", x, np.float32(0.75), True, outputs=2, given=3)
    nodes.add("Dropout", x, np.float32(0.75), False, outputs=2, given=3)
    nodes.add("Dropout", x, None, True)
    model = nodes.model()
    import_model(baton, model)
    wanted = runtime_session(model).run(None, nodes.inputs)
    for port, got, want in zip(model.graph.output, run_imported(baton, nodes.inputs), wanted, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype), port.name
        assert distance(got, want) < MOST_DISTANCE, port.name
        assert len(np.unique(want)) > 5 or set(np.unique(got)) == set(np.unique(want)), port.name


def test_bernoulli_gives_one_with_the_chance_given(baton):
    """ONNX Runtime gives 0 with that chance, against the operator's definition."""
    nodes, chances = Nodes(baton, domain=""), np.float32([0, 0.3, 1])
    nodes.add("Bernoulli", np.tile(chances, (COUNT, 1)), dtype=9)
    import_model(baton, nodes.model())
    [drawn] = run_imported(baton, nodes.inputs)
    np.testing.assert_allclose(drawn.mean(0), chances, atol=0.015)
    assert drawn.dtype == bool and drawn[:, 2].all() and not drawn[:, 0].any()


def test_the_seed_alone_decides_the_numbers(baton):
    def run(*options):
        baton("run", "model.relay", "--inputs", "x.npz", "--output", "y.npz", *options)
        return np.stack(list(np.load(baton.folder / "y.npz").values()))

    import_model(baton, model_of(NOISE))
    np.savez(baton.folder / "x.npz", x=floats(COUNT))
    first, other = run("--threads", 2), run("--seed", 1)
    np.testing.assert_allclose(run("--seed", 0, "-O0", "--threads", 1), first, atol=1e-5)
    series = [*first, *other, np.roll(first[0], 1)]
    assert np.abs(np.corrcoef(series) - np.eye(len(series))).max() < 0.03


@pytest.mark.parametrize("rounds", ["three", "given"])
def test_each_round_of_a_loop_draws_anew(baton, rounds):
    text = """
        g (int64 given) => (float[] inner, float[] outer) {
          once = RandomUniform <shape = [4]> ()
          inner, outer = Loop (ROUNDS, "") <body = b (int64 i, bool go) => (bool on, float[4] p, float[4] q) {
            on = Identity (go)
            p = RandomUniform <shape = [4]> ()
            q = Identity (once)
          }>
        }"""
    import_model(baton, model_of(text.replace("ROUNDS", rounds), three=3))
    inner, outer = run_imported(baton, {"given": np.int64(3)})
    assert (len(np.unique(inner)), len(np.unique(outer))) == (12, 4)


def test_python_draws_anew_at_each_call_until_it_is_seeded(tmp_path):
    relay = pytest.importorskip("baton", reason="the Python package is not built")
    function, x = relay.compile(relay.from_onnx(model_of(NOISE))[0]), floats(8)
    first, second = function(x), function(x)
    assert len(np.unique([first, second])) == 32
    function.seed(0)
    np.testing.assert_array_equal([function(x), function(x)], [first, second])
    function.save(tmp_path / "noise.so")
    loaded = relay.load_library(tmp_path / "noise.so")
    for each in (function, loaded):
        each.seed(2**64 - 1)
    np.testing.assert_array_equal(loaded(x), function(x))
