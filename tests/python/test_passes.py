"""Python's passes, instruments and patterns, beside those in C++."""

import re

import pytest

import baton as relay
from baton import instrument, op, transform
from baton.dataflow_pattern import DFPatternCallback, is_constant, is_op, is_tuple, rewrite, wildcard

PROGRAM = "def @main(%x: Tensor[(4), float32]) { let %u = exp(%x); nn.relu(add(%x, 1f + 2f)) }"


class Recorder:
    def __init__(self, refuse=""):
        self.events, self.refuse = [], refuse

    def should_run(self, mod, info):
        return info.name != self.refuse

    def run_after_pass(self, mod, info):
        self.events.append(info.name)

    def exit_pass_ctx(self):
        self.events.append("exit")


@relay.function_pass(opt_level=3, required=["FoldConstant"])
class Scale:
    def __init__(self, factor):
        self.factor = factor

    def transform_function(self, func, mod, ctx):
        return relay.Function(func.params, func.body * relay.const(self.factor))


@pytest.mark.parametrize(
    ("settings", "refuse", "ran"),
    [
        ({}, "", ["DeadCodeElimination"]),
        ({"opt_level": 3}, "", ["DeadCodeElimination", "FoldConstant", "Scale"]),
        (
            {"required_pass": ["Scale"], "disabled_pass": ["DeadCodeElimination"]},
            "",
            ["FoldConstant", "Scale"],
        ),
        ({"opt_level": 3}, "Scale", ["DeadCodeElimination", "FoldConstant"]),
    ],
)
def test_passes_mix_in_one_pipeline(settings, refuse, ran):
    recorder, timer = Recorder(refuse), instrument.PassTimingInstrument()
    with relay.PassContext(instruments=[recorder, timer], **settings):
        result = relay.Sequential([transform.DeadCodeElimination(), Scale(2.0)])(relay.parse(PROGRAM))
    assert recorder.events == [*ran, "Sequential", "exit"] and ran[-1] in timer.render()
    assert ("multiply" in str(result)) == ("Scale" in ran)
    assert Scale(2.0).factor == 2.0


def test_a_python_exception_comes_back_as_itself():
    mine = ZeroDivisionError("mine")

    class Fail(relay.ExprMutator):
        def visit_var(self, var):
            raise mine

    @relay.function_pass
    def fail(func, mod, ctx):
        return Fail().visit(func)

    with pytest.raises(ZeroDivisionError) as caught, relay.PassContext(opt_level=1):
        relay.Sequential([relay.Sequential([fail])])(relay.parse(PROGRAM))
    assert caught.value is mine and relay.PassContext.current().opt_level == 2


def test_a_faulty_pass_is_named():
    with pytest.raises(TypeError, match="forgetful must return an IRModule"):
        relay.module_pass(lambda mod, ctx: None, name="forgetful")(relay.parse(PROGRAM))
    with pytest.raises(relay.ProgramError, match="the pass Scale made"):
        Scale(1)(relay.parse(PROGRAM))


def test_a_module_pass_reads_options_and_leaves_its_input_alone():
    transform.register_pass_option("test.name", "first")
    kept = []

    @relay.module_pass(opt_level=0)
    def add_function(mod, ctx):
        kept.append(ctx)
        mod[ctx.config["test.name"]] = relay.Function([], relay.const(1))
        return mod

    mod = relay.parse(PROGRAM)
    assert add_function(mod)["first"].checked_type.ret_type.dtype == "int32" and "first" not in mod
    with relay.PassContext(config={"test.name": "second"}) as context:
        assert "second" in add_function(mod)
    assert kept[0].opt_level == 2 and kept[1] is context
    with pytest.raises(relay.Error, match="test.name"):
        relay.PassContext(config={"test.name": 3})


def test_every_built_in_pass_has_a_constructor():
    takes_arguments = {"ConvertLayout": [{}], "MergeComposite": [[]], "AnnotateTarget": [[]]}
    for registered in transform.registered_passes():
        name = registered.info.name
        made = getattr(transform, name)(*takes_arguments.get(name, []))
        assert made.info.name == name and "main" in made(relay.parse(PROGRAM))


def test_patterns_rewrite_and_partition():
    class AddToSubtract(DFPatternCallback):
        def __init__(self):
            super().__init__()
            self.x, self.c = wildcard(), is_constant()
            self.pattern = is_op("add")(self.x, self.c)

        def callback(self, pre, post, node_map):
            return op.subtract(node_map[self.x][0], -node_map[self.c][0].data)

    x = relay.var("x", shape=(4,))
    expr = op.nn.relu(relay.const(1.0) + x)
    assert relay.structural_equal(rewrite(AddToSubtract(), expr), op.nn.relu(x - relay.const(-1.0)))
    pattern = is_op("nn.relu")((is_op("add") | is_op("subtract"))(wildcard(), wildcard()))
    assert pattern.match(expr) and not pattern.has_dtype("int8").match(expr)
    assert pattern.partition(expr, {"Composite": "both"}).op.attrs.Composite == "both"
    assert pattern.partition(expr, check=lambda root: False) is expr


@pytest.mark.parametrize(
    "extend",
    [is_op("nn.relu"), lambda p: p | wildcard(), lambda p: p.has_dtype("int8"), lambda p: p(wildcard())],
    ids=["call", "choice", "test", "callee"],
)
def test_a_pattern_that_nests_too_deeply_is_refused(extend):
    pattern = is_op("add") | is_op("subtract")
    with pytest.raises(relay.Error, match="nest at most 1000 deep"):
        for _ in range(100_000):
            pattern = extend(pattern)


def test_patterns_match_up_to_their_limits():
    x = relay.var("x", shape=(4,))
    pattern, expr = wildcard(), x
    for _ in range(1000):
        pattern, expr = is_op("nn.relu")(pattern), op.nn.relu(expr)
    assert pattern.match(expr)
    assert is_tuple([wildcard()] * 3999).match(relay.Tuple([x] * 3999))
    with pytest.raises(relay.Error, match="at most 4000 parts"):
        is_tuple([wildcard()] * 100_000).match(relay.Tuple([x] * 100_000))


def test_offloading_to_a_vendor():
    pipeline = relay.Sequential(
        [
            transform.MergeComposite([("npu.add_relu", is_op("nn.relu")(wildcard() + wildcard()))]),
            transform.AnnotateTarget({"npu": lambda call: call.op.name == "exp"}),
            transform.MergeCompilerRegions(),
            transform.PartitionGraph(),
        ]
    )
    mod = pipeline(relay.parse("def @main(%x: Tensor[(4), float32]) { tanh(exp(nn.relu(add(%x, %x)))) }"))
    [offloaded] = [function for function in mod.functions.values() if "Compiler" in function.attrs]
    assert offloaded.body.op.name == "exp" and "npu.add_relu" in repr(offloaded)


def test_the_tutorial_prints_what_the_page_says(baton, capsys):
    page = (baton.root / "docs" / "pass-tutorial.md").read_text()

    def blocks(language):
        return re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)

    baton.write("model.relay", blocks("relay")[0])
    try:
        exec("\n".join(blocks("python")), {})
    finally:
        transform.unregister_pass("MaximumToRelu")
    printed = capsys.readouterr().out
    for shown in blocks("text") + blocks("diff"):
        assert shown in printed
