"""What a call asks of the CUDA driver, as a stand-in for it records."""

import math
import re
import subprocess

import pytest
from guarded_calls import call_guarded

from .open_cases import OPEN_CASES


@pytest.fixture
def launches(baton, monkeypatch):
    """Calls a case at each size in turn. Gives the remarks, and each call's kernels with their blocks."""
    source = baton.root / "tests/gpu/stand_in_cuda.c"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-I", baton.root, source, "-o", baton.folder / "libcuda.so.1"], check=True
    )
    monkeypatch.setenv("LD_LIBRARY_PATH", str(baton.folder))
    monkeypatch.chdir(baton.folder)

    def record(name, sizes):
        case = OPEN_CASES[name]
        remarks = case.compile(baton, "--target", "cuda", "--gpu-arch", "sm_80", "--remarks").stderr
        call_guarded(baton.folder / "model.so", [case.call_at(size) for size in sizes], [1])
        calls = (baton.folder / "launches.txt").read_text().split("end\n")[: len(sizes)]
        return remarks, [
            [(kernel, int(blocks)) for kernel, blocks in map(str.split, call.splitlines())] for call in calls
        ]

    return record


def test_a_call_launches_one_variant_with_a_grid_of_its_size(launches):
    remarks, (one, some, many) = launches("dense_float16", [(1,), (20,), (50000,)])
    assert len(one) == len(many) == 1
    assert len({one[0][0], some[0][0], many[0][0]}) == 3
    rows, columns = map(int, re.findall(r"tiles of (\d+)x(\d+)x", remarks)[-1])
    assert many[0][1] == math.ceil(50000 / rows) * math.ceil(136 / columns)


def test_attention_takes_one_launch_while_its_rows_fit(launches):
    _, calls = launches("attention", [(2, 20, 100), (200, 64, 64), (2, 20, 5000)])
    assert [len(call) for call in calls] == [1, 1, 3]


def test_a_long_sum_is_split_only_if_its_rows_are_few(launches):
    _, (short, long, many) = launches("row_sum", [(2, 1000), (2, 1000000), (200, 20000)])
    assert (len(short), len(long), len(many)) == (1, 2, 1)
    assert long[0][1] > 200


def test_replays_keep_to_their_sizes(launches):
    sizes = [(2, 20, 5000), (2, 1, 5000), (3, 70, 5000)]
    _, calls = launches("attention", sizes * 3)
    assert calls == calls[:3] * 3
    assert calls[0] != calls[1] != calls[2]
