"""`--random-inputs` on a dump whose constants were printed without their values."""

import json

import numpy as np

DUMP = """def @main(%x: Tensor[(2, 3), float32]) {
  %0 = nn.dense(%x, meta[relay.Constant][0] /* ty=Tensor[(4, 3), float32] */, units=4);
  %1 = add(%0, meta[relay.Constant][1] /* ty=Tensor[(4), float32] span=bias:0:0 */);
  (%1, meta[relay.Constant][0], meta[relay.Constant][1])
}"""
X = np.arange(6, dtype="float32").reshape(2, 3)


def test_missing_constants_are_made_up_and_named(baton):
    baton.write("dump.relay", DUMP)
    refusal = baton("run", "dump.relay", expect=1).stderr
    assert "no value for `meta[relay.Constant][0]`" in refusal and "--random-inputs" in refusal
    done = baton("bench", "dump.relay", "--random-inputs", "--runs", 1, "--output-format", "json")
    assert json.loads(done.stdout)["random"] == ["x", "meta[relay.Constant][0]", "meta[relay.Constant][1]"]
    y, weight, bias = baton.run(DUMP, {"x": X}, "--random-inputs")
    assert len(np.unique(weight)) == weight.size
    np.testing.assert_allclose(y, X @ weight.T + bias, rtol=1e-5)


def test_a_constant_that_is_given_is_kept_and_changes_no_other(baton):
    _, weight, _ = baton.run(DUMP, {"x": X}, "--random-inputs")
    _, again, bias = baton.run(DUMP, {"x": X}, "--random-inputs", params={"bias": np.float32([1, 2, 3, 4])})
    assert bias.tolist() == [1, 2, 3, 4] and (again == weight).all()


def test_compared_programs_get_the_same_constants(baton):
    baton.write("a.relay", DUMP)
    baton.write("b.relay", DUMP.replace("add(%0, ", "add(%0 * 1f, "))
    baton("compare", "a.relay", "b.relay", "--random-inputs", "--tolerance", "1e-5")


def test_a_constant_of_no_known_type_is_still_missing(baton):
    baton.write("dump.relay", "def @main() { meta[relay.Constant][0] }")
    assert "no value for" in baton("run", "dump.relay", "--random-inputs", expect=1).stderr
