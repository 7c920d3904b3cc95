"""Each cases/NAME.relay names options of `baton opt` on its first line, and NAME.expected is the output.

A `// constant: DTYPE VALUES` line gives the next tensor of the metadata. BATON_UPDATE=1 rewrites the outputs.
"""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from random_programs import metadata
from snapshots import assert_snapshot

CASES = Path(__file__).parent / "cases"


@pytest.mark.parametrize("name", sorted({path.stem for path in CASES.iterdir()}))
def test_case(baton, name):
    text = (CASES / f"{name}.relay").read_text()
    options = text.splitlines()[0].removeprefix("// opt ").split()
    tensors = [
        np.array(json.loads(values), dtype) for dtype, values in re.findall(r"// constant: (\w+) (.*)", text)
    ]
    output = baton("opt", "-", "--verify-each", *options, input=text + metadata(tensors)).stdout
    baton("check", "-", input=output)
    shown = output.split("#[metadata]")[0]
    assert_snapshot(CASES / f"{name}.expected", shown)
