"""The JSON of `tvm.ir.save_json`, wherever a program is taken."""

from pathlib import Path

import numpy as np
import pytest
from saved_json import Saved, params_file, scaled_sum
from snapshots import assert_snapshot

CASES = sorted((Path(__file__).parent / "cases").glob("*.json"))


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_what_tvm_saved_computes_what_its_source_does(baton, case):
    baton("import", case, "-o", "imported.relay")
    text = (baton.folder / "imported.relay").read_text()
    assert_snapshot(case.with_suffix(".expected"), text)
    inputs = {"x": np.float32([1, -2, 3, 4]).reshape(1, 1, 2, 2)}
    np.testing.assert_array_equal(
        baton.run(text, inputs), baton.run(case.with_suffix(".relay").read_text(), inputs)
    )


def test_a_module_runs_with_the_weights_beside_it(baton):
    baton.write("model.json", scaled_sum())
    baton.write("model.params", params_file(w=np.float32([2, 3])))
    np.savez(baton.folder / "x.npz", x=np.float32([1, 2]))
    baton("import", "model.json", "-o", "imported.relay")
    baton("fmt", "--check", "imported.relay")
    for program in ("model.json", "imported.relay"):
        assert "[12, 26]" in baton("run", program, "--inputs", "x.npz").stdout
    assert "baton import" in baton("fmt", "model.json", expect=2).stderr
    assert "export --shape" in baton("import", "model.json", "--shape", "x=3", expect=2).stderr


def test_an_expression_becomes_a_function_of_its_free_variables(baton):
    saved = Saved()
    baton.write("e.json", saved.text(saved.call("exp", saved.var("input:0", 3))))
    assert "def @main(%input:0: Tensor[(3), float32])" in baton("opt", "e.json").stdout


def test_a_vendors_operator_takes_the_type_that_was_saved_and_layers_keep_their_names(baton):
    saved = Saved()
    span = saved.object("Span", source_name=saved.add("SourceName", repr_str="block*/1"), line=0)
    attrs = saved.object("relay.attrs.AcmeAttrs", slope=0.5)
    call = saved.call("acme.act", saved.var("x", 2), _checked_type_=saved.type(7), span=span, attrs=attrs)
    baton.write("e.json", saved.text(call))
    printed = baton("opt", "e.json").stdout
    assert "acme.act(%x, slope=0.5f) /* ty=Tensor[(7), float32] span=block_/1:0:0 */" in printed


def test_a_function_keeps_its_device(baton):
    saved = Saved()
    target = saved.object("Target", kind=saved.add("TargetKind", repr_str="llvm"))
    device = saved.object("VirtualDevice", device_type_int=1, virtual_device_id=0, target=target)
    function = saved.object(
        "relay.Function", params=saved.array(), body=saved.constant(1), virtual_device_=device
    )
    printed = baton("opt", baton.write("f.json", saved.text(function))).stdout
    assert 'VirtualDevice(device_type=1, virtual_device_id=0, target=Target(kind="llvm"))' in printed


def test_a_long_chain(baton):
    saved = Saved()
    value = saved.var("x", 2)
    for _ in range(30_000):
        value = saved.call("exp", value)
    assert baton("opt", baton.write("chain.json", saved.text(value))).stdout.count("exp(") == 30_000


def doubled(saved, node, key, field):
    for _ in range(60):
        node = saved.object(key, **{field: saved.array(node, node)})
    return node


def with_type(saved, annotation):
    return saved.object("relay.Var", vid=saved.object("relay.Id", name_hint="x"), type_annotation=annotation)


def with_pattern(saved, pattern):
    x = saved.var("x")
    clauses = saved.array(saved.object("relay.Clause", lhs=pattern, rhs=x))
    return saved.object("relay.Match", data=x, clauses=clauses, complete=1)


DAMAGE = {
    "holds itself": lambda s: s.object("relay.RefRead", ref=len(s.nodes)),
    "beyond the": lambda s: s.call("exp", 999),
    "`null` stands where an expression": lambda s: s.call("exp", 0),
    "`relay.TensorType` stands where an expression": lambda s: s.call("exp", s.type(2)),
    "not a variable": lambda s: s.function([s.constant(1)], s.constant(2)),
    "lacks its field `body`": lambda s: s.object("relay.Function", params=s.array()),
    "cannot be written in Relay": lambda s: s.call("exp(%x); log", s.var("x")),
    "bound": lambda s: s.function([x := s.var("x"), x], x),
    "type is": lambda s: with_type(s, doubled(s, s.type(), "TupleType", "fields")),
    "far more than it holds": lambda s: with_pattern(
        s, doubled(s, s.object("relay.PatternWildcard"), "relay.PatternTuple", "patterns")
    ),
    "no function of Relay": lambda s: s.module(main=s.object("relax.expr.Function")),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_a_damaged_module_is_refused(baton, words):
    saved = Saved()
    baton.write("m.json", saved.text(DAMAGE[words](saved)))
    said = baton("check", "m.json", expect=2).stderr
    assert "cannot import `m.json`" in said and words in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not what `tvm.ir.save_json` writes"),
        ('{"name": "a package"}', "not what `tvm.ir.save_json` writes"),
        ('{"nodes": [{"op": "null"}], "arg_nodes": [0]}', "graph of a compiled model"),
        (scaled_sum()[:300], "not valid JSON"),
    ],
    ids=["empty", "other", "compiled", "cut"],
)
def test_other_json_is_refused(baton, text, words):
    assert words in baton("check", baton.write("m.json", text), expect=2).stderr
