"""Partitioning a model whose layers are named by `let`, as imported ones are."""

import numpy as np
import pytest

PARTITION = "MergeComposite,AnnotateTarget,MergeCompilerRegions,PartitionGraph"
OPTIONS = (
    *("--set", "relay.MergeComposite.patterns=npu.conv=nn.conv2d+nn.bias_add?+nn.relu"),
    *("--set", "relay.AnnotateTarget.target=npu"),
    *("--set", "relay.AnnotateTarget.operators=add,split"),
)
HEAD = "def @main(%x: Tensor[(1, 2, 4, 4), float32], %w: Tensor[(2, 2, 1, 1), float32], %b: Tensor[(2), float32]) {\n"
RESIDUAL = (
    HEAD
    + """let %conv1 = nn.conv2d(%x, %w);
let %bias1 = nn.bias_add(%conv1, %b);
let %relu1 = nn.relu(%bias1);
let %conv2 = nn.conv2d(%relu1, %w);
let %relu2 = nn.relu(%conv2);
let %sum = add(%relu1, %relu2);
let %halves = split(%sum, indices_or_sections=2, axis=1);
tanh(%halves.0) * %halves.1
}"""
)


def opt(baton, text, passes, *options):
    return baton(
        "opt", baton.write("model.relay", text).name, "--passes", passes, "--verify-each", *OPTIONS, *options
    )


def test_patterns_see_through_lets_and_keep_the_other_names(baton):
    merged = opt(baton, RESIDUAL, "MergeComposite").stdout
    assert merged.count('Composite="npu.conv"') == 2
    assert "let %relu1" in merged and "let %sum" in merged and "%conv1" not in merged


def test_named_layers_make_one_region(baton):
    done = opt(baton, RESIDUAL, PARTITION)
    assert done.stdout.count('Compiler="npu"') == 1 and not done.stderr
    main = done.stdout.split("def @main")[1].split("\ndef ")[0]
    assert "conv2d" not in main and "tanh" in main


def test_a_let_with_an_effect_stays_in_its_place(baton):
    body = (
        "let %r = ref(%x); let %conv = nn.conv2d(ref_read(%r), %w); ref_write(%r, %x + %x); nn.relu(%conv) }"
    )
    merged = opt(baton, HEAD + body, "MergeComposite").stdout
    assert merged.index("ref_read") < merged.index("ref_write")


@pytest.mark.parametrize("passes", [PARTITION, "MergeComposite,AnnotateTarget", PARTITION + ",Inline"])
def test_undo_partition(baton, passes):
    undone = opt(baton, opt(baton, RESIDUAL, passes).stdout, "UndoPartition").stdout
    assert undone.count("def ") == 1 and "fn (" not in undone and "annotation" not in undone
    shapes = {"x": (1, 2, 4, 4), "w": (2, 2, 1, 1), "b": (2,)}
    inputs = {
        name: np.random.default_rng(0).normal(size=shape).astype("float32") for name, shape in shapes.items()
    }
    np.testing.assert_array_equal(baton.run(undone, inputs, "-O0")[0], baton.run(RESIDUAL, inputs, "-O0")[0])


@pytest.mark.parametrize(
    ("body", "remark"),
    [
        (
            "let %c = nn.conv2d(%x, %w);\nclip(%c, a_min=0f, a_max=6f)",
            ":2: note: `npu.conv` does not take this `nn.conv2d`: its result goes to `clip`, where the pattern goes "
            "on with `nn.bias_add` or `nn.relu`",
        ),
        (
            "let %c = exp(%x);\nnn.relu(%c)",
            ":3: note: `npu.conv` does not take this `nn.relu`: it reads `exp`, where the pattern has `nn.bias_add` "
            "or `nn.conv2d`",
        ),
        ("nn.relu(nn.bias_add(exp(%x), %b))", "it comes from `exp`, where the pattern has `nn.conv2d`"),
        (
            "let %c = nn.conv2d(%x, %w);\nnn.relu(%c) * %c",
            "the result of `nn.conv2d` is also used outside the match",
        ),
        ("tanh(%x)", ":2: note: `tanh` stays on the host: no target supports it"),
    ],
)
def test_remarks(baton, body, remark):
    assert remark in opt(baton, HEAD + body + "}", PARTITION, "--remarks").stderr
    assert "MergeComposite found nothing to take" in opt(baton, HEAD + body + "}", PARTITION).stderr
