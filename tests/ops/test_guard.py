"""The operator by which an imported model checks a condition when it runs."""

import numpy as np
from value_tests import assert_values, values_of


@values_of("guard")
def test_it_gives_its_data_or_fails_with_its_message(baton):
    call = 'guard(%x, less(%n, 3), message="too many")'
    x = np.arange(6, dtype="float32").reshape(2, 3)
    program = f"def @main(%x: Tensor[(?, 3), float32], %n: int32) {{ {call} }}"
    (got,) = baton.run(program, {"x": x, "n": np.int32(2)})
    assert_values(call, got, x, tolerance=0)
    np.savez(baton.folder / "wrong.npz", x=x, n=np.int32(3))
    assert "too many" in baton("run", "program.relay", "--inputs", "wrong.npz", expect=1).stderr
