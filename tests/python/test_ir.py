"""Reading, building, printing and walking programs."""

import copy
import functools
import gc
import inspect
import pickle

import numpy as np
import pytest

import baton as relay
from baton import analysis, op

EVERY_KIND = """#[version = "0.0.5"]
type Box { Full((float32, float32)), Empty }
def @twice(%v: float32) -> float32 { add(%v, %v) }
def @main(%x: float32, %c: bool) {
  let %r = ref(%x);
  ref_write(%r, @twice(%x));
  let %f = fn (%y: float32) { (%y, ref_read(%r)).1 };
  let %b = if (%c) { Full((%f(2f), %x)) } else { Empty };
  match (%b) { Full((%p, _)) => %p, Empty => 0f }
}
"""


def test_text_reads_back(tmp_path):
    mod = relay.parse(EVERY_KIND)
    (tmp_path / "é a.relay").write_text(str(mod))
    again = relay.load(tmp_path / "é a.relay")
    assert relay.structural_equal(mod, again) and relay.structural_hash(mod) == relay.structural_hash(again)
    assert [name.name_hint for name in mod] == ["twice", "main"]
    assert mod["main"].checked_type.ret_type == relay.TensorType((), "float32")


def test_errors_carry_their_diagnostics():
    with pytest.raises(relay.ProgramError) as caught:
        relay.parse("def @main(%x: int32) {\n  add(%x, %y)\n}", "m.relay")
    [found] = caught.value.diagnostics
    assert (found.severity, found.file, found.line, found.column) == ("error", "m.relay", 2, 11)
    assert found.message in str(caught.value) and "add(%x, %y)" in str(caught.value)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(relay.Error, match="absent.relay"):
        relay.load("absent.relay")


def test_a_file_in_another_encoding_is_an_error(tmp_path):
    (tmp_path / "latin.relay").write_bytes(b"def @main() { caf\xe9(1) }")
    with pytest.raises(relay.ProgramError) as caught:
        relay.load("latin.relay")
    assert caught.value.diagnostics[0].line == 1


def test_format_and_lint_agree_with_the_commands(baton):
    text = "def @main(%x:float32){let %y=exp(%x);%x}"
    assert relay.format(text) == baton("fmt", "-", input=text).stdout
    assert "unused-let" in [found.code for found in relay.lint(text)]
    assert "unused-let" not in [found.code for found in relay.lint(text, ignore=["unused-let"])]
    with pytest.raises(relay.ProgramError, match="<string>:1"):
        relay.format("def @main( {")


def test_operators_are_made_from_the_registry():
    x, w = relay.var("x", shape=(None, 3, 8, 8)), relay.const(np.ones((4, 3, 3, 3), "float32"))
    call = op.nn.conv2d(x, w, strides=(2, np.int64(2)), out_dtype=np.dtype("float32"))
    assert call.op is op.get("nn.conv2d") and call.args[0] is x
    assert (call.attrs.strides, call.attrs["groups"]) == ([2, 2], 1)
    assert call.checked_type.shape == (None, 4, 3, 3)
    assert relay.structural_equal(op.nn.conv2d(x, w, **call.attrs), call)
    assert relay.concatenate([w, w * relay.const(2.0)], axis=1).checked_type.shape == (4, 6, 3, 3)
    assert relay.reshape(w, (4, -1)).checked_type.shape == (4, 27)
    with pytest.raises(TypeError, match="nn.conv2d.*stride"):
        op.nn.conv2d(x, w, stride=2)
    with pytest.raises(relay.ProgramError):
        assert op.nn.bias_add(x, w, axis=9).checked_type


def test_every_operator_has_a_documented_constructor():
    for name in relay.Op.list_op_names():
        constructor = op
        for part in name.split("."):
            constructor = getattr(constructor, part)
        assert constructor.__doc__.startswith(op.get(name).description)
        assert len(inspect.signature(constructor).parameters) >= len(op.get(name).attributes)


def test_a_constant_owns_its_elements():
    array = np.arange(6, dtype="int16").reshape(2, 3)
    constant = relay.const(array.T)
    array[:] = 0
    data = constant.data
    del constant
    gc.collect()
    assert data.tolist() == [[0, 3], [1, 4], [2, 5]] and not data.flags.writeable
    assert [relay.const(v).checked_type.dtype for v in (1, 1.0, True)] == ["int32", "float32", "bool"]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: relay.Let(x + x, x, x),
        lambda x: relay.Function([x + x], x),
        lambda x: relay.Tuple([None]),
        lambda x: relay.Call(None, []),
        lambda x: relay.TensorType((2,), "float99x"),
        lambda x: relay.TensorType((-5,)),
        lambda x: relay.TupleType([None]),
        lambda x: functools.reduce(lambda inner, _: relay.RefType(inner), range(5000), x.checked_type),
        lambda x: relay.IRModule({"main": x}),
        lambda x: relay.const("text"),
        lambda x: relay.const(np.zeros(2, complex)),
        lambda x: op.sum(x, axis=object()),
        lambda x: (x + x).with_children([x]),
        lambda x: relay.Call(op.get("add"), [x]).checked_type,
        lambda x: relay.TupleGetItem(relay.Tuple([x]), 4).checked_type,
        lambda x: relay.Let.body.fget(x),
        lambda x: relay.TensorType.shape.fget(None),
    ],
)
def test_mistakes_raise(mistake):
    with pytest.raises((TypeError, RuntimeError, relay.Error)):
        mistake(relay.var("x", "float32"))


def test_a_module_is_a_mapping():
    x = relay.var("x", "float32")
    mod = relay.IRModule.from_expr(-x)
    other = copy.copy(mod)
    other[relay.GlobalVar("second")] = relay.Function([], mod.get_global_var("main")(relay.const(1.0)))
    assert "second" in other and "second" not in mod and mod["main"].params == [x]
    assert analysis.CallGraph(other).callees("second") == ["main"]
    del other["second"]
    assert other.same_as(mod)
    with pytest.raises(KeyError):
        mod["absent"]


def test_an_idle_mutator_gives_back_every_kind_of_node():
    nodes = analysis.post_order(relay.parse(EVERY_KIND)["main"])
    assert len({type(node) for node in nodes}) == 14
    for node in nodes:
        assert relay.ExprMutator().visit(node) is node


def test_a_mutator_copies_only_what_is_above_a_change():
    class Triple(relay.ExprMutator):
        def visit_constant(self, constant):
            return relay.const(3.0) if constant.data == 2 else constant

    old = relay.parse(EVERY_KIND)["main"]
    new = Triple().visit(old)
    assert new.body.value is old.body.value and new.span.begin == old.span.begin
    assert relay.structural_equal(new, relay.parse(EVERY_KIND.replace("2f", "3f"))["main"])


def test_a_match_can_be_taken_apart_and_built():
    nodes = analysis.post_order(relay.parse(EVERY_KIND)["main"])
    [match] = [node for node in nodes if isinstance(node, relay.Match)]
    full = match.clauses[0]
    assert full.lhs.constructor.name_hint == "Full" and full.lhs.patterns[0].patterns[0].var is full.rhs
    assert relay.structural_equal(relay.Match(match.data, match.clauses), match)


def test_a_long_chain_needs_no_stack():
    class Count(relay.BottomUpVisitor):
        calls = 0

        def visit_call(self, call):
            self.calls += 1
            super().visit_call(call)

    class Swap(relay.BottomUpMutator):
        def visit_call(self, call):
            args = [self.visit(arg) for arg in call.args]
            return relay.Call(op.get("multiply"), args, call.attrs, call.type_args, call.span)

    chain = relay.var("x", "float32")
    for _ in range(100_000):
        chain = chain + chain
    count = Count()
    count.visit(chain)
    assert count.calls == 100_000 and Swap().visit(chain).args[0].op.name == "multiply"


def test_analyses():
    x, w = relay.var("x", shape=(2, 8)), relay.var("w", shape=(4, 8))
    function = relay.Function([x], op.nn.dense(x, w))
    assert (analysis.free_vars(function), analysis.bound_vars(function)) == ([w], [x])
    assert analysis.well_formed(function) and not analysis.well_formed(relay.Function([x, x], x))
    assert analysis.get_total_mac_number(function.body) == 64
    assert relay.bind(function, {x: relay.const(np.ones((2, 8), "float32"))}).params == []
    mod = relay.parse(EVERY_KIND)
    assert analysis.Purity(mod).is_pure(mod["twice"].body) and not analysis.Purity(mod).is_pure(
        mod["main"].body
    )


def test_a_deep_copy_is_a_module_of_its_own():
    mod = relay.parse(EVERY_KIND)
    other = copy.deepcopy(mod)
    del other["twice"]
    assert "twice" in mod
    assert other["main"] is mod["main"]


def test_a_deep_clause_is_refused():
    pattern = functools.reduce(
        lambda inner, _: relay.PatternTuple([inner]), range(1001), relay.PatternWildcard()
    )
    with pytest.raises(relay.Error, match="nested more than 1000"):
        relay.Match(relay.const(1), [relay.Clause(pattern, relay.const(1))])


def test_options_are_read_as_on_the_command_line():
    text = "def @main(%x: int8) { let %y = 1; 2 }"
    assert [found.code for found in relay.lint(text, select="bugs, waste", ignore="unused-let")] == [
        "unused-parameter"
    ]
    with pytest.raises(relay.Error, match="line_width"):
        relay.format(text, line_width=0)


def test_extents_are_formulas():
    x = relay.var("x", relay.TensorType(("past + length", None, 4)))
    assert relay.concatenate([x, x]).checked_type.shape == ("2 * past + 2 * length", None, 4)
    with pytest.raises(Exception, match="not a name or a formula"):
        relay.TensorType(("n +",))


def test_a_changed_shape_changes_the_type():
    class Triple(relay.ExprMutator):
        def visit_constant(self, constant):
            return relay.const(3) if constant.data == 2 else constant

    old = relay.parse("def @main(%x: Tensor[(n, 6), float32]) { dyn.reshape(%x, stack((-1, 2))) }")["main"]
    assert old.body.checked_type.shape == ("3 * n", 2)
    assert Triple().visit(old).body.checked_type.shape == ("2 * n", 3)
