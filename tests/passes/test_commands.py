"""`baton opt`, `baton stats` and `baton diff` as a user meets them."""

import json

import numpy as np
import pytest
from random_programs import metadata

NETWORK = """#[version = "0.0.5"]
def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32], %v: Tensor[(144, 10), float32]) {
  %0 = nn.conv2d(%x, %w) /* ty=Tensor[(1, 4, 6, 6), float32] span=first:0:0 */;
  %1 = multiply(%0, 1f);
  %2 = nn.batch_flatten(%1);
  %3 = transpose(%v);
  nn.dense(%2, %3)
}
"""


def changed_lines(diff):
    return [line for line in diff.splitlines()[2:] if line[0] in "+-"]


def test_every_listed_pass_is_documented(baton):
    listing = baton("opt", "--list-passes").stdout
    page = (baton.root / "docs" / "passes.md").read_text()
    names = [
        line.split()[0] for line in listing.splitlines()[1:] if line[:1].isalpha() and "for --set" not in line
    ]
    assert "FoldConstant" in names and "relay.FuseOps.max_depth" in names
    assert [name for name in names if f"`{name}`" not in page] == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--passes", "FoldConstants"], "did you mean `FoldConstant`?"),
        (["--disable", "Nothing"], "no pass named `Nothing`"),
        (["--set", "relay.FuseOps.max_depth=deep"], "takes a whole number"),
        (["--passes", "ConvertLayout", "--set", "relay.ConvertLayout.layouts=nn.conv2d=NHW"], "not a layout"),
        (
            ["--passes", "ConvertLayout", "--set", "relay.ConvertLayout.layouts=nn.conv2d=NHWC:OIH"],
            "for the weight",
        ),
    ],
)
def test_wrong_usage_is_explained(baton, options, message):
    assert message in baton("opt", "-", *options, input=NETWORK, expect=2).stderr


def test_levels_and_disable_choose_the_passes(baton):
    assert "multiply" in baton("opt", "-", "-O0", input=NETWORK).stdout
    assert "multiply" not in baton("opt", "-", "-O1", input=NETWORK).stdout
    assert "multiply" in baton("opt", "-", "-O2", "--disable", "SimplifyExpr", input=NETWORK).stdout


def test_instruments_write_to_standard_error(baton):
    plain = baton("opt", "-", "-O2", input=NETWORK).stdout
    changes = baton("opt", "-", "-O2", "--print-changed", input=NETWORK)
    assert changes.stdout == plain
    assert changes.stderr.startswith("--- before SimplifyExpr\n+++ after SimplifyExpr\n")
    assert changed_lines(changes.stderr) == [
        "-  %1 = multiply(%0, 1f);",
        "-  %2 = nn.batch_flatten(%1);",
        "+  %1 = nn.batch_flatten(%0);",
    ]
    after = baton("opt", "-", "-O2", "--print-after", "SimplifyExpr", "--time-passes", input=NETWORK).stderr
    assert after.startswith("// after SimplifyExpr\n" + plain)
    assert [line.split()[-1] for line in after.splitlines() if " yes " in line] == [
        "opt",
        "Optimize",
        "SimplifyExpr",
    ]


def test_calls_that_double_at_each_level_do_not_explode(baton):
    text = "def @f0(%x: float32) { exp(%x) }\n"
    text += "".join(f"def @f{i + 1}(%x: float32) {{ @f{i}(@f{i}(%x)) }}\n" for i in range(60))
    text += "def @main(%x: float32) { @f60(%x) }"
    assert baton("opt", "-", "-O1", input=text).stdout.count("\n") < 300_000


def test_stats_counts_each_layer(baton):
    report = json.loads(
        baton("stats", "-", "--output-format", "json", input=NETWORK.replace("1f", "2f")).stdout
    )
    keys = ("line", "name", "operator", "parameters", "multiply_adds", "operations", "activation_bytes")
    assert [tuple(layer[key] for key in keys) for layer in report["layers"]] == [
        (3, "first", "nn.conv2d", 108, 144 * 27, 2 * 144 * 27, 576),
        (4, "%1", "multiply", 0, 0, 144, 576),
        (5, "%2", "nn.batch_flatten", 0, 0, 0, 0),
        (7, "", "nn.dense", 1440, 1440, 2880, 40),
    ]
    assert (report["parameter_bytes"], report["peak_activation_bytes"]) == (4 * 1548, 768 + 576)
    table = baton("stats", "-", "--input", "x,w", input=NETWORK).stdout
    assert "Inputs: w, x\nWeights: 5.76 kB\n" in table


QUANTIZED = """
def @main(%x: Tensor[(1, 16), int8], %w: Tensor[(64, 16), int8], %v: Tensor[(4, 64), int8]) {
  let %sums = qnn.dense(%x, %w, 0, 0, 1f, 1f, units=64, out_dtype="int32");
  let %hidden = qnn.requantize(%sums, 1f, 0, 2f, 0, out_dtype="int8");
  let %scores = qnn.dense(%hidden, %v, 0, 0, 2f, 1f, units=4, out_dtype="int32");
  qnn.dequantize(%scores, 2f, 0)
}
"""

PARTITIONED = """
def @main(%x: Tensor[(n, 16), float32], %w: Tensor[(64, 16), float32], %v: Tensor[(16, 64), float32]) {
  %0 = @block(%x, %w, %v);
  %1 = @block(%0, %w, %v);
  sum(%1, axis=[1])
}

def @block(%a: Tensor[(m, 16), float32], %b: Tensor[(64, 16), float32], %c: Tensor[(16, 64), float32], Compiler="npu") {
  %0 = fn (%p, %q, Composite="npu.dense") { nn.dense(%p, %q) };
  nn.dense(%0(%a, %b), %c)
}
"""


def test_the_peak_counts_fusion_and_names_its_layer(baton):
    report = json.loads(baton("stats", "-", "--output-format", "json", input=QUANTIZED).stdout)
    assert report["peak_activation_bytes"] == 16 + 64
    assert report["peak_layer"] == {"line": 4, "name": "%hidden", "operator": "qnn.requantize"}
    table = baton("stats", "-", input=QUANTIZED).stdout
    assert "Peak activation memory: 80 B, at %hidden (qnn.requantize) on line 4\n" in table


def test_stats_places_layers_on_devices_and_keeps_offloaded_memory_out(baton):
    report = json.loads(
        baton("stats", "-", "--output-format", "json", "--shape", "n=2", input=PARTITIONED).stdout
    )
    assert [layer["device"] for layer in report["layers"]] == ["npu"] * 4 + ["cpu"]
    totals = {
        name: (part["layers"], part["parameters"], part["multiply_adds"])
        for name, part in report["devices"].items()
    }
    assert totals == {"cpu": (1, 0, 0), "npu": (4, 2048, 4 * 2048)}
    assert (report["peak_activation_bytes"], report["peak_layer"]["line"]) == (2 * 128, 3)
    assert "\nDevice  Layers" in baton("stats", "-", input=PARTITIONED).stdout


def diff(baton, before, after):
    done = baton("diff", baton.write("a.relay", before), baton.write("b.relay", after), expect=None)
    assert done.returncode == (1 if done.stdout else 0), done.stderr
    return changed_lines(done.stdout)


def test_diff_ignores_numbers_names_comments_and_defaults(baton):
    respelled = (
        NETWORK.replace("%0", "%70")
        .replace("%v", "%u")
        .replace("first", "other")
        .replace("%w)", "%w, groups=1)")
    )
    assert diff(baton, NETWORK, "// The same network.\n" + respelled) == []


def test_diff_shows_only_what_changed(baton):
    assert diff(baton, NETWORK, NETWORK.replace("(%0, 1f)", "(nn.relu(%0), 1f)")) == [
        "-  %1 = multiply(%0, 1f);",
        "+  %1 = multiply(nn.relu(%0), 1f);",
    ]
    assert diff(baton, NETWORK, NETWORK.replace("1f", "2f")) == [
        "-  %1 = multiply(%0, 1f);",
        "+  %1 = multiply(%0, 2f);",
    ]


def test_diff_shows_a_replaced_operator_without_its_users(baton):
    assert diff(baton, NETWORK, NETWORK.replace("multiply", "add")) == [
        "-  %1 = multiply(%0, 1f);",
        "+  %1 = add(%0, 1f);",
    ]


def test_diff_pairs_parameters_by_name(baton):
    def network(bias, *params):
        signature = "".join(f"  %{name}: Tensor[(4), float32],\n" for name in params)
        return f"def @main(\n{signature}) {{\n  %0 = add(%x, {bias});\n  %1 = %0 * %w1;\n  %1 / %w2\n}}\n"

    longer, shorter = network("%b", "x", "b", "w1", "w2"), network("1f", "x", "w1", "w2")
    assert diff(baton, longer, shorter) == [
        "-  %b: Tensor[(4), float32],",
        "-  %0 = add(%x, %b);",
        "+  %0 = add(%x, 1f);",
    ]
    assert diff(baton, shorter, longer) == [
        "+  %b: Tensor[(4), float32],",
        "-  %0 = add(%x, 1f);",
        "+  %0 = add(%x, %b);",
    ]
    assert all("Tensor" in line for line in diff(baton, shorter, network("1f", "x", "w2", "w1")))


def test_diff_gives_the_lines_of_the_files_and_their_numbers(baton):
    before = """def @same(%a: float32) { %a }
def @main(%in.put: float32, %old: float32) {
  %7 = exp(%in.put); // A remark.
  if (%7 < 1f) {
    tanh(%7)
  } else {
    %7
  }
}
"""
    after = before.replace(", %old: float32", "").replace("%7", "%3").replace("    %3\n", "\n    %in.put\n")
    done = baton("diff", baton.write("a.relay", before).name, baton.write("b.relay", after).name, expect=1)
    assert done.stdout.splitlines() == [
        *("--- a.relay", "+++ b.relay", "@@ -2,1 +2,1 @@"),
        "-def @main(%in.put: float32, %old: float32) {",
        "+def @main(%in.put: float32) {",
        *("@@ -7,1 +8,1 @@", "-    %7", "+    %in.put"),
    ]


def test_diff_compares_the_values_of_weights(baton):
    def program(values):
        return "def @main() { meta[relay.Constant][0] }" + metadata([np.array(values, np.float32)])

    assert diff(baton, program([1, 2]), program([1, 2])) == []
    assert len(diff(baton, program([1, 2]), program([1, 3]))) == 2


def test_fake_quantization_stays_within_a_step(baton):
    random = np.random.default_rng(0)
    inputs = {"x": random.integers(0, 255, (1, 3, 6, 6), np.uint8)}
    weight = random.integers(-127, 127, (3, 3, 3, 3), np.int8)
    text = """def @main(%x: Tensor[(1, 3, 6, 6), uint8]) {
      %0 = qnn.dequantize(%x, 0.02f, 120);
      %1 = nn.conv2d(%0, qnn.dequantize(meta[relay.Constant][0], meta[relay.Constant][1], 0, axis=0), padding=[1, 1]);
      %2 = clip(nn.bias_add(%1, meta[relay.Constant][1]) + %0, a_min=0f, a_max=6f);
      %3 = concatenate((nn.max_pool2d(%2, pool_size=[2, 2]), nn.avg_pool2d(%0 * %0, pool_size=[2, 2])), axis=1);
      (qnn.quantize(transpose(%3), 0.05f, -100, out_dtype="int8"), qnn.quantize(tanh(%0), 0.01f, 128, out_dtype="uint8"))
    }""" + metadata([weight, np.array([0.004, 0.002, 0.003], np.float32)])
    integer = baton("opt", "-", "--passes", "FakeQuantizationToInteger", input=text).stdout
    assert "dequantize" not in integer
    for got, wanted in zip(baton.run(integer, inputs, "-O0"), baton.run(text, inputs, "-O0"), strict=True):
        assert abs(got.astype(int) - wanted).max() <= 1


OPEN = """def @main(%x: Tensor[(batch, length, 8), float32], %w: Tensor[(4, 8), float32]) {
  nn.relu(nn.dense(reshape(%x, newshape=[-1, 8]), %w))
}
"""


def test_stats_of_open_extents_are_formulas(baton):
    report = json.loads(baton("stats", "-", "--output-format", "json", input=OPEN).stdout)
    assert report["multiply_adds_formula"] == "32 * batch * length"
    assert report["peak_activation_bytes_formula"] == "48 * batch * length"
    table = baton("stats", "-", input=OPEN).stdout
    assert "(batch * length, 4) float32" in table and "Multiply-adds: 32 * batch * length\n" in table


def test_stats_for_given_sizes(baton):
    for sizes in (["batch=2", "length=5"], ["x=2,5,8"], ["x=2,?,?", "length=5"]):
        options = [word for size in sizes for word in ("--shape", size)]
        report = json.loads(baton("stats", "-", "--output-format", "json", *options, input=OPEN).stdout)
        assert (report["multiply_adds"], report["exact"]) == (320, True)
    assert "cannot be both 8 and 9" in baton("stats", "-", "--shape", "x=2,5,9", input=OPEN, expect=2).stderr
    assert "no extent `width`" in baton("stats", "-", "--shape", "width=2", input=OPEN, expect=2).stderr


def test_one_number_is_for_the_extent_that_shares_a_parameter_s_name(baton):
    text = "def @main(%past: Tensor[(past, 4), float32]) { exp(%past) }"
    report = json.loads(
        baton("stats", "-", "--output-format", "json", "--shape", "past=3", input=text).stdout
    )
    assert report["operations"] == 12
