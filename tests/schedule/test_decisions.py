"""What the compiler decides for typical layers on fixed targets: the groups, the schedules and the workspace.

Each decisions/NAME.relay has NAME.expected beside it, which BATON_UPDATE=1 rewrites. A parameter whose name starts
with `w_`, or is `w`, is a weight, and `past` is state. No target here depends on the machine, and nothing is run.
"""

import json
import platform
import re
from pathlib import Path

import numpy as np
import pytest
from snapshots import assert_snapshot

CASES = Path(__file__).parent / "decisions"
NAMES = sorted({path.stem for path in CASES.iterdir()})
X86 = ["--triple", "x86_64-linux-gnu"]
TARGETS = {
    "Zen 4": [*X86, "--cpu", "znver4"],
    "AVX2": [*X86, "--cpu", "x86-64-v3"],
    "Neoverse N1": ["--triple", "aarch64-linux-gnu", "--cpu", "neoverse-n1"],
    "H100": [*X86, "--cpu", "x86-64-v3", "--target", "cuda", "--gpu-arch", "sm_90"],
    "T4": [*X86, "--cpu", "x86-64-v3", "--target", "cuda", "--gpu-arch", "sm_75"],
    "OpenCL": [*X86, "--cpu", "x86-64-v3", "--target", "opencl"],
}
# The workspace is known only once there is code, and that takes longer than all the rest.
BUILT = ["Zen 4", "H100"]


def prepare(baton, name):
    text = (CASES / f"{name}.relay").read_text()
    random = np.random.default_rng(0)
    weights = {
        key: (random.standard_normal(json.loads(f"[{shape}]")) * (30 if "int" in dtype else 0.1)).astype(
            dtype
        )
        for key, shape, dtype in re.findall(r"%(w|w_\w+): Tensor\[\(([\d, ]+)\), (\w+)\]", text)
    }
    np.savez(baton.folder / "weights.npz", **weights)
    baton.write(f"{name}.relay", text)
    command = ["compile", f"{name}.relay", "--params", "weights.npz", "--function", "main", "--remarks"]
    return [*command, "--state", "past"] if "%past:" in text else command


def remarks(done):
    return re.sub(r"(?m)^\w+\.relay:(\d+): note", r"\1", done.stderr)


def decisions(baton, command, target):
    if target not in BUILT:
        return remarks(baton(*command, *TARGETS[target], "--emit", "loops", "-o", "loops.relay"))
    done = baton(*command, *TARGETS[target], "-o", "library.so", "--output-format", "json")
    sizes = json.loads(done.stdout)
    return remarks(done) + "".join(
        f"{key}: {sizes[key]}\n" for key in sizes if re.search("workspace|weight", key)
    )


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the libraries are linked for x86-64")
@pytest.mark.parametrize("name", NAMES)
def test_decisions(baton, name):
    command = prepare(baton, name)
    text = "\n".join(f"## {target}\n{decisions(baton, command, target)}" for target in TARGETS)
    assert_snapshot(CASES / f"{name}.expected", text)


# Each optimisation, with a case and a target whose snapshot would show that it had gone.
WITNESSES = {
    "Optimize": ("residual_network", "AVX2"),
    "FoldScaleAxis": ("residual_network", "AVX2"),
    "FoldExplicitPadding": ("residual_network", "AVX2"),
    "InlineConstantArguments": ("loop", "AVX2"),
    "ChannelsLast": ("residual_network", "AVX2"),
    "SimplifyExpr": ("residual_network", "AVX2"),
    "BatchRecurrentSteps": ("recurrences", "AVX2"),
    "CombineParallelDense": ("transformer", "T4"),
    "FuseScans": ("scan", "AVX2"),
    "StateShapeFormulas": ("open_shapes", "AVX2"),
    "InlineStages": ("rows_and_copies", "AVX2"),
    "InlineRowReductions": ("rows_and_copies", "AVX2"),
    "FuseRanges": ("quantized", "AVX2"),
    "UpdateStateInStoredOrder": ("cache", "AVX2"),
    "UpdateInPlace": ("cache", "AVX2"),
    "ScheduleForCpu": ("filter_bank", "AVX2"),
    "TiledProduct": ("products", "AVX2"),
    "RowReduction": ("rows_and_copies", "AVX2"),
    "ManyThreads": ("residual_network", "Zen 4"),
    "Fusion": ("rows_and_copies", "AVX2"),
    "Attention": ("transformer", "T4"),
    "Bands": ("residual_network", "AVX2"),
    "SkipPadding": ("padding", "AVX2"),
    "PairedTerms": ("padding", "Zen 4"),
    "Winograd": ("residual_network", "AVX2"),
}


@pytest.mark.parametrize("optimisation", WITNESSES)
def test_a_snapshot_changes_without(baton, optimisation):
    name, target = WITNESSES[optimisation]
    without = decisions(baton, [*prepare(baton, name), "--disable", optimisation], target)
    assert f"## {target}\n{without}\n" not in (CASES / f"{name}.expected").read_text()


def test_every_optimisation_has_a_witness(baton):
    rows = [line.split() for line in baton("compile", "--list-passes").stdout.splitlines()[1:]]
    # The polynomials decide nothing. tests/compiler/test_pipeline.py looks for them in the loops.
    assert {name for name, level, *_ in rows if level != "0"} - set(WITNESSES) == {"ExpandMath"}
