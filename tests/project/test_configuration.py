"""baton.toml: finding it, its faults, and declared operators."""

import re

import pytest
from diagnostics import codes, marked, report, type_of_main


@pytest.fixture
def vendor(baton):
    """The project of the manual's own example."""
    page = (baton.root / "docs" / "configuration.md").read_text()
    [example] = [
        block
        for block in re.findall(r"```toml\n(.*?)```", page, re.S)
        if "acme.conv2d" in block and "args" in block
    ]
    baton.write("baton.toml", example)
    return baton


def convolution(attributes="", data="1, 3, 9, 9", weight="8, 3, 3, 3"):
    return f"def @main(%x: Tensor[({data}), int8], %w: Tensor[({weight}), int8]) {{ acme.conv2d(%x, %w{attributes}) }}"


def test_declared_convolution(vendor):
    assert type_of_main(vendor, convolution()) == "Tensor[(1, 8, 7, 7), int8]"
    strided = convolution(', strides=[2, 1], padding=[1, 0], out_dtype="int32"', data="?, 3, 9, ?")
    assert type_of_main(vendor, strided) == "Tensor[(?, 8, 5, ?), int32]"


@pytest.mark.parametrize(
    ("text", "code", "place"),
    [
        (convolution(weight="8, 4, 3, 3"), "shape-mismatch", "%w"),
        (convolution(data="3, 9, 9"), "rank-mismatch", "%x"),
        (convolution(", stride=[2, 2]"), "unknown-attribute", "stride"),
        (convolution(', strides="2"'), "invalid-attribute", '"2"'),
        (convolution(", strides=[2]"), "invalid-attribute", "[2]"),
        (convolution(", strides=[0, 1]"), "invalid-attribute", "acme.conv2d"),
        (convolution(data="1, 3, 1, 1"), "shape-mismatch", "acme.conv2d"),
        (convolution().replace("conv2d", "conv2"), "unknown-operator", "acme.conv2"),
    ],
)
def test_declared_operator_checks_like_a_built_in(vendor, text, code, place):
    [error] = report(vendor, text)
    assert (error["code"], marked(text, error)) == (code, place)


@pytest.mark.parametrize(
    ("formula", "shape"),
    [
        ("a.shape[:-1] + [product(b.shape), -7 // 2 + 5, 7 % 4]", "2, 3, 1, 3"),
        ("broadcast(a.shape, b.shape)", "2, 3"),
        ("[ceil_div(a.shape[1], 2), min(a.rank, len(b.shape)), max(1, 2 * (1 + 1))]", "2, 1, 4"),
        ("[size or 9] if not a.dtype != 'int8' and size == None else b.shape", "9"),
    ],
)
def test_formula(baton, formula, shape):
    baton.write(
        "baton.toml",
        f'[operators.my.op]\nargs = ["a", "b"]\nattrs.size = {{ type = "int", optional = true }}\n'
        f'results = [{{ shape = "{formula}", dtype = "b.dtype" }}, {{ shape = [], dtype = "int64" }}]',
    )
    text = "def @main(%a: Tensor[(2, 3), int8], %b: Tensor[(3), bool]) { my.op(%a, %b) }"
    assert type_of_main(baton, text) == f"(Tensor[({shape}), bool], int64)"


OPERATOR = '[operators."my.op"]\nargs = ["data"]\ndtype = "data.dtype"\n'


@pytest.mark.parametrize(
    ("config", "place", "words"),
    [
        ("[format]\nwidht = 80", "2:1", "did you mean `width`?"),
        ("[fromat]", "1:2", "did you mean `format`?"),
        ('[format]\nwidth = "é"', "2:9", "whole number"),
        ('exclude = "build"', "1:11", "must be a list"),
        ("[lint", "1:", "not valid TOML"),
        ('[lint]\nignore = ["unused-lte"]', "2:11", "did you mean `unused-let`?"),
        ('[lint.severity]\nunused-let = "warn"', "2:14", "`warning`"),
        ('[run]\ntarget = "gpu"', "2:10", "`cpu`"),
        (OPERATOR, "1:", "needs the key `shape`"),
        (OPERATOR + 'shape = "dtaa.shape"', "4:9", "did you mean `data`?"),
        (OPERATOR + 'shape = "data.shape[0"', "4:9", "expected `]`"),
        (OPERATOR.replace("my.op", "nn.relu"), "1:12", "already an operator"),
    ],
)
def test_fault_is_located(baton, config, place, words):
    baton.write("baton.toml", config)
    baton.write("a.relay", "1")
    baton.write("b.relay", "1")
    message = baton("lint", expect=2).stderr
    assert f"baton.toml:{place}" in message
    assert words in message
    assert message.count("error[invalid-configuration]") == 1


def test_nearest_file_applies(baton):
    call = "def @main(%x: int32) { my.op(%x) }"
    baton.write("baton.toml", "\ufeff" + (OPERATOR + 'shape = "data.shape"').replace("\n", "\r\n"))
    baton.write("other/baton.toml", "")
    assert codes(baton, call, name="deep/er/a.relay") == []
    assert codes(baton, call, name="other/a.relay") == ["unknown-operator"]
    assert codes(baton, call, "--config", "baton.toml", name="other/a.relay") == []
    baton("check", "-", input=call)
    baton("check", "-", "--stdin-filename", "other/new.relay", input=call, expect=1)


@pytest.mark.parametrize("pattern", ["vendor", "vendor/**", "v.relay"])
def test_a_nested_configuration_does_not_undo_exclude(baton, pattern):
    text = "def @main() {  1  }"
    baton.write("baton.toml", f'exclude = ["{pattern}"]')
    baton.write("vendor/baton.toml", "format.width = 80")
    source = baton.write("vendor/lib/v.relay", text)
    baton("fmt")
    for path in (source, "vendor", "vendor/lib"):
        baton("fmt", "--force-exclude", path)
    assert source.read_text() == text
    for words in (["fmt"], ["lint", "--fix"]):
        assert baton(*words, "--force-exclude", "--stdin-filename", source, input=text).stdout == text
    baton("fmt", source)
    assert source.read_text() != text
