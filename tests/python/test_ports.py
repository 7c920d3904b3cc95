"""Code in the style of TVM's Python passes, which must do here what it does there."""

import numpy as np
import pytest

import baton as relay
from baton import dataflow_pattern as dfp
from baton import op, transform
from baton.build_module import bind_params_by_name
from baton.dataflow_pattern import DFPatternCallback, is_constant, is_op, is_tuple, rewrite, wildcard
from baton.op.contrib.register import get_pattern_table, register_pattern_table

X, Y = relay.var("x", shape=(4,)), relay.var("y", shape=(4,))
LAYERS = """
def @main(%x: Tensor[(4), float32]) {
  %0 = exp(%x) /* span=aten::exp_0:0:0 */;
  let %"block/sum" = add(%0, %x);
  let %act = nn.relu(%"block/sum");
  %1 = abs(%act);
  tanh(%1)
}"""


class Rule(DFPatternCallback):
    def __init__(self, pattern, callback, **settings):
        super().__init__(**settings)
        self.pattern, self.callback = pattern, callback


def names_in(expr):
    names = []
    relay.analysis.post_order_visit(
        expr, lambda node: isinstance(node, relay.Call) and names.append(node.op.name)
    )
    return " ".join(names)


def test_a_visitor_goes_from_the_top_down_and_stops_where_it_is_told():
    class Walk(relay.ExprVisitor):
        def __init__(self):
            super().__init__()
            self.seen = []

        def visit_call(self, call):
            self.seen.append(call.op.name)
            if call.op.name != "exp":
                super().visit_call(call)

    shared = op.exp(op.abs(X))
    walk = Walk()
    walk.visit(op.nn.relu(shared) + shared * op.tanh(Y))
    assert walk.seen == ["add", "nn.relu", "exp", "multiply", "tanh"] and shared in walk.memo_map


def test_a_mutator_can_pass_state_down():
    class InsideRelu(relay.ExprMutator):
        inside = False

        def visit_call(self, call):
            outer, self.inside = self.inside, self.inside or call.op.name == "nn.relu"
            result = super().visit_call(call)
            self.inside = outer
            return result

        def visit_var(self, var):
            return -var if self.inside else var

    assert relay.structural_equal(InsideRelu().visit(op.nn.relu(X) + Y), op.nn.relu(-X) + Y)


def test_a_functor_gives_any_value():
    class Depth(relay.ExprFunctor):
        def visit_var(self, var):
            return 0

        def visit_call(self, call):
            return 1 + max(self.visit(arg) for arg in call.args)

    assert Depth().visit(op.exp(X) + Y) == 2
    with pytest.raises(NotImplementedError):
        Depth().visit(relay.const(1))


def test_long_models_fit_the_stack():
    class Swap(relay.ExprMutator):
        def visit_op(self, operator):
            return op.get("abs")

    lets = "".join(f"let %v{i + 1} = exp(%v{i});" for i in range(10_000))
    chain = X
    for _ in range(3000):
        chain = op.exp(chain)
    for expr, count in [
        (relay.parse(f"def @main(%v0: float32) {{ {lets} %v10000 }}")["main"], 10_000),
        (chain, 3000),
    ]:
        relay.ExprVisitor().visit(expr)
        assert names_in(Swap().visit(expr)).split() == ["abs"] * count


def test_globals_are_equal_by_name_and_operators_are_visited():
    mod = relay.parse("def @f(%x: float32) { %x } def @main(%x: float32) { exp(@f(@f(%x))) }")
    seen = []
    relay.analysis.post_order_visit(mod["main"].body, seen.append)
    assert seen[:2] == [op.get("exp"), mod.get_global_var("f")] and len(seen) == 6
    assert seen[1] in mod.functions and relay.ExprMutator().visit(mod["main"]) is mod["main"]


def test_rewrite_needs_no_types_and_may_change_them():
    untyped = relay.var("u")
    widen = Rule(is_op("exp")(wildcard()), lambda pre, post, _: post.args[0].astype("float64"))
    assert names_in(rewrite(widen, op.abs(op.exp(untyped)))) == "cast abs"
    assert rewrite(widen, op.abs(op.exp(X))).checked_type.dtype == "float64"
    with pytest.raises(relay.Error, match="give the variables their types"):
        wildcard().has_dtype("float32").match(op.exp(untyped))
    assert dfp.has_shape([4]).match(X * Y) and dfp.has_dtype("float32").match(X * Y)


def test_rewrite_takes_the_longest_match_and_leaves_shared_ones():
    pattern = is_op("exp")(wildcard()).optional(is_op("nn.relu"))
    rule, inner = Rule(pattern, lambda pre, post, _: op.tanh(X)), op.exp(X)
    assert names_in(rewrite(rule, op.nn.relu(inner))) == "tanh"
    assert names_in(rewrite(rule, op.nn.relu(inner) + inner)) == "tanh nn.relu add"


def test_each_rule_sweeps_the_whole_graph_in_its_turn():
    pair = Rule(is_op("abs")(is_op("exp")(wildcard())), lambda pre, post, _: op.tanh(X))
    single = Rule(is_op("exp")(wildcard()), lambda pre, post, _: op.sqrt(X))
    assert names_in(rewrite([pair, single], op.abs(op.exp(X)))) == "tanh"
    assert names_in(rewrite([single, pair], op.abs(op.exp(X)))) == "sqrt abs"
    wrap = Rule(is_op("exp")(wildcard()), lambda pre, post, _: op.abs(post))
    with pytest.raises(relay.Error, match="did not settle"):
        rewrite(wrap, op.exp(X))
    wrap.rewrite_once = True
    assert names_in(rewrite(wrap, op.exp(op.exp(X)))) == "exp abs exp abs"


def test_an_operator_is_a_part_of_the_match():
    either, x = is_op("abs") | is_op("nn.relu"), wildcard()
    twice = Rule(either(either(x)), lambda pre, post, parts: relay.Call(parts[either][0], parts[x]))
    assert names_in(rewrite(twice, op.abs(op.abs(op.nn.relu(op.nn.relu(X)))))) == "nn.relu abs"
    assert either.match(op.get("abs")) and wildcard()(None).match(X + Y)


def test_patterns_by_class_and_by_operator_attribute():
    elementwise = wildcard().has_attr({"TOpPattern": op.OpPattern.ELEMWISE})
    assert elementwise(wildcard()).match(op.exp(X)) and not elementwise(None).match(op.nn.softmax(X))
    assert is_op("add").has_attr({"TOpPattern": 1})(wildcard(), wildcard()).match(X + Y)
    assert [op.get(name).get_attr("TOpPattern") for name in ("nn.softmax", "tile", "nn.layer_norm")] == [
        4,
        1,
        None,
    ]
    assert (
        is_op("sum")(None).has_attr({"keepdims": 1, "axis": (0,)}).match(op.sum(X, axis=[0], keepdims=True))
    )
    top = op.nn.softmax(X)
    diamond = (wildcard() + wildcard()).dominates(is_op("nn.softmax")(wildcard()), elementwise(wildcard()))
    assert diamond.match(op.exp(top) + op.abs(top)) and not diamond.match(
        op.exp(top) + op.reverse(top, axis=0)
    )
    call = dfp.CallPattern(dfp.ExprPattern(op.get("concatenate")), [is_tuple(None)])
    assert call.match(op.concatenate([X, Y, X])) and isinstance(call.args[0], dfp.TuplePattern)
    assert dfp.FunctionPattern(None, wildcard() + is_constant()).match(
        relay.Function([X, Y], relay.const(1.0) + X)
    )
    assert (dfp.is_var("x") * dfp.is_var("y") / is_constant()).match(X * (Y / relay.const(2.0)))


def test_attributes_of_calls_may_be_asked_of_the_operator():
    """TVM matches nothing with such a pattern."""
    pattern = (is_op("sum").has_attr({"keepdims": True}) | is_op("exp"))(wildcard())
    assert pattern.match(op.sum(X, keepdims=True)) and not pattern.match(op.sum(X))


def test_rewrite_sees_through_lets_and_keeps_the_layer():
    """TVM's importers make no lets, and its rules set their own spans."""
    fuse = Rule(
        is_op("nn.relu")(wildcard() + wildcard()), lambda pre, post, _: op.maximum(*post.args[0].args)
    )
    mod = dfp.rewrite_pass(fuse, "Fuse")(relay.parse(LAYERS))
    assert names_in(mod["main"]) == "exp maximum abs tanh"
    assert mod["main"].body.value.span.source_name.name == "act"


def test_spans_name_layers():
    """Each function keeps its own names, whichever file was read last."""

    def layers(function):
        calls = [node for node in relay.analysis.post_order(function) if isinstance(node, relay.Call)]
        return [call.span.source_name.name for call in calls]

    first = transform.ToGraphNormalForm()(relay.parse(LAYERS))["main"]
    second = relay.parse(LAYERS.replace("act", "out"))["main"]
    assert layers(first) == ["aten::exp_0", "block/sum", "act", "", ""] and layers(second)[2] == "out"
    assert first.body.span and not op.exp(X).span


def test_a_vendor_registers_its_operators_and_patterns(capsys):
    @register_pattern_table("chip")
    def table():
        return [("chip.add_relu", is_op("nn.relu")(wildcard() + wildcard()), lambda call: True)]

    @relay.register_op_attr("exp", "target.chip")
    def supported(call):
        return call.checked_type.dtype == "float32"

    passes = [
        transform.MergeComposite(get_pattern_table("chip")),
        transform.AnnotateTarget("chip"),
        transform.MergeCompilerRegions(),
        transform.PrintIR("marked"),
        transform.PartitionGraph(),
    ]
    try:
        mod = relay.Sequential(passes)(relay.parse(LAYERS))
        assert wildcard().has_attr({"target.chip": supported})(None).match(op.exp(X))
        with pytest.raises(relay.Error, match="of level 10 already"):
            relay.register_op_attr("exp", "target.chip", supported)
    finally:
        op.get("exp").reset_attr("target.chip")
    assert mod["main"].body.args[0].args[0].op in mod and not op.get("exp").has_attr("target.chip")
    [offloaded] = [repr(function) for function in mod.functions.values() if "Compiler" in function.attrs]
    assert "exp(" in offloaded and "chip.add_relu" in offloaded and "abs" not in offloaded
    assert "PrintIR(marked):" in capsys.readouterr().err and get_pattern_table("other") is None


def test_a_hook_that_no_pass_would_call_is_refused():
    with pytest.raises(relay.Error, match="would not read `FTVMLegalize`"):
        relay.register_op_attr("nn.conv2d", "FTVMLegalize", lambda attrs, args, types: None)


def test_weights_are_bound_by_name():
    bound = bind_params_by_name(relay.Function([X, Y], X + Y), {"y": np.ones(4, "float32"), "other": 1})
    assert bound.params == [X] and bound.body.args[1].data.tolist() == [1] * 4
    with pytest.raises(relay.Error, match="the same name"):
        bind_params_by_name(relay.Function([X, relay.var("x")], X), {"x": 1.0})


def test_tuples_are_indexed():
    halves = op.split(X, 2)
    first, second = halves
    assert (first.index, second.index, halves[-1].index, len(halves)) == (0, 1, 1, 2)
    assert halves[0].tuple_value is halves.astuple() and relay.Tuple([X, Y])[1] is Y
    assert op.split(relay.var("u"), 2)[1].index == 1
    with pytest.raises(IndexError):
        halves[2]
    with pytest.raises(TypeError, match="has no fields"):
        X[0]


def test_a_module_goes_back_to_tvm(tmp_path):
    module = relay.IRModule.from_expr(relay.Function([X, Y], op.hardswish(X) + Y))
    relay.export(module, tmp_path / "out.relay", {"y": np.ones(4, "float32")}, for_tvm=True)
    assert names_in(relay.load(tmp_path / "out.relay")["main"]) == "add clip multiply divide add"
    run = relay.compile(relay.load(tmp_path / "out.relay"), params=tmp_path / "out.params")
    assert run(np.full(4, 3, "float32")).tolist() == [4] * 4


def test_a_dominator_has_no_path_that_misses_its_parent():
    diamond = dfp.dominates(is_op("exp")(wildcard()), is_op("abs")(wildcard()), wildcard() + wildcard())
    top = op.exp(X)
    assert diamond.match(op.abs(top) + top) and not diamond.match(op.abs(X) + top)


def test_a_partition_may_hold_the_call_of_a_composite():
    inner = (is_op("exp")(wildcard())).partition(op.exp(X) + Y, {"Composite": "npu.exp"})
    for callee in (
        dfp.FunctionPattern(None, wildcard()),
        wildcard(),
        dfp.FunctionPattern(None, is_op("exp")),
    ):
        outer = (callee.has_attr({"Composite": "npu.exp"})(wildcard()) + wildcard()).partition(inner)
        assert outer.op.attrs.PartitionedFromPattern == "exp_FunctionCall_add_" and outer.args == [X, Y]
    captures = relay.Function([Y], X + Y)(X) + Y
    assert (wildcard()(wildcard()) + wildcard()).partition(captures) is captures


def test_a_partition_takes_a_shared_step_that_only_leads_back_into_it():
    gated, shared = is_op("exp")(wildcard()) * wildcard(), op.exp(X)
    swish = shared * op.sigmoid(shared)
    call = gated.partition(swish)
    assert names_in(call.op.body) == "exp multiply" and names_in(call.args[1]) == "exp sigmoid"
    leaks = swish + shared
    assert gated.partition(leaks) is leaks


def test_comparisons_make_calls():
    assert [call.op.name for call in (X < Y, X <= Y, X > Y, X >= Y)] == [
        "less",
        "less_equal",
        "greater",
        "greater_equal",
    ]
