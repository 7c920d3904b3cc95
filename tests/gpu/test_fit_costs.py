"""The script that fits the cost model. Real timings need a GPU, so these are made up from known costs."""

import json
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from .cases import CASES

script = SimpleNamespace(**runpy.run_path(Path(__file__).parents[2] / "bench" / "gpu" / "fit_costs.py"))


@pytest.fixture
def samples(baton):
    """The compiler's own workloads, for every multiplier and both ways to join split sums."""
    found = []
    for name in ("dense", "dense_deep", "dense_deep_float16", "large_dense_float16"):
        program = baton.write("p.relay", CASES[name].program)
        for architecture in ("sm_80", "sm_90"):
            for rank in (0, 3, 11, 40, 150, 600):
                options = ["--target", "cuda", "--gpu-arch", architecture, "--emit", "loops"]
                said = baton("compile", program, *options, env={"BATON_GPU_TILING": str(rank)}).stderr
                found.append(json.loads(said) | {"layer": (name, architecture)})
    assert {sample["multiplier"] for sample in found} == {"Fma", "Mma", "Wgmma"}
    assert all(any(sample[way] for sample in found) for way in ("joins_cluster", "launches_again"))
    return found


def test_the_script_has_the_compiler_s_model(samples):
    predicted = script.predict(script.current_costs(), samples)
    np.testing.assert_allclose(predicted, [sample["cycles"] for sample in samples], rtol=1e-12)


def test_it_fits_another_device(samples):
    random, start = np.random.default_rng(0), script.current_costs() | {"overhead": 1000}
    truth = {name: value * random.uniform(0.3, 3) for name, value in start.items()}
    for sample, cycles in zip(samples, script.predict(truth, samples), strict=True):
        sample["measured"] = (cycles + truth["overhead"]) * random.normal(1, 0.005)
    fitted = script.fit(start, samples)
    assert np.abs(script.errors(start, samples)).max() > 0.3
    assert np.abs(script.errors(fitted, samples)).max() < 0.02
    assert script.regret(fitted, samples) < script.regret(start, samples)


def test_it_times_the_tilings_that_it_asks_for(baton, target):
    shapes, bench = {"x": (40, 64), "w": (24, 64)}, [baton.path, "bench", "--runs", "1", *target]
    (best, best_time), (other, other_time) = script.time_tilings(
        bench, "nn.dense(%x, %w)", shapes, "float32", [0, 20]
    )
    assert best["cycles"] < other["cycles"]
    assert min(best_time, other_time) > 0
