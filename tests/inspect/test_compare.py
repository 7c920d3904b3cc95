"""`baton compare`."""

import json

import numpy as np
import pytest

FLOAT = """def @main(%x: Tensor[(1, 4, 8, 8), float32], %w1, %b1, %w2) {
  %0 = nn.conv2d(%x, %w1, padding=[1, 1], channels=4, kernel_size=[3, 3]);
  %1 = nn.bias_add(%0, %b1);
  %2 = nn.relu(%1);
  %3 = nn.conv2d(%2, %w2, channels=4, kernel_size=[1, 1]);
  %4 = add(%3, %2);
  nn.max_pool2d(%4, pool_size=[2, 2], strides=[2, 2])
}
"""

# The ReLU is absorbed by the requantisation to uint8.
QUANTIZED = """def @main(%x: Tensor[(1, 4, 8, 8), float32], %q1: Tensor[(4, 4, 3, 3), int8], %c1, %q2: Tensor[(4, 4, 1, 1), int8]) {
  %0 = qnn.quantize(%x, 0.03125f, 0, out_dtype="int8");
  %1 = qnn.conv2d(%0, %q1, 0, 0, 0.03125f, 0.00390625f, padding=[1, 1], out_dtype="int32");
  %2 = nn.bias_add(%1, %c1);
  %3 = qnn.requantize(%2, 0.00012207f, 0, 0.03f, 0, axis=1, out_dtype="uint8");
  %4 = qnn.conv2d(%3, %q2, 0, 0, 0.03f, 0.00390625f, out_dtype="int32");
  %5 = qnn.requantize(%4, 0.000117188f, 0, 0.025f, 128, axis=1, out_dtype="uint8");
  %6 = qnn.add(%5, %3, 0.025f, 128, 0.03f, 0, 0.05f, 64);
  %7 = nn.max_pool2d(%6, pool_size=[2, 2], strides=[2, 2]);
  qnn.dequantize(%7, 0.05f, 64, out_dtype="float32")
}
"""


@pytest.fixture
def compare(baton):
    random = np.random.default_rng(3)
    q1, q2 = (
        random.integers(-100, 100, (4, 4, 3, 3), "int8"),
        random.integers(-100, 100, (4, 4, 1, 1), "int8"),
    )
    c1 = random.integers(-4000, 4000, 4, "int32")
    weights = {
        "q1": q1,
        "q2": q2,
        "c1": c1,
        "w1": np.float32(q1 / 256),
        "w2": np.float32(q2 / 256),
        "b1": np.float32(c1 / 8192),
    }
    np.savez(baton.folder / "w.npz", **weights)
    for name in ["x", "y"]:
        np.savez(baton.folder / f"{name}.npz", x=random.standard_normal((1, 4, 8, 8), "float32"))

    def compare(a, b, *options, expect=0, as_json=True):
        files = [baton.write(name, text).name for name, text in [("a.relay", a), ("b.relay", b)] if text]
        options = (*options, "--output-format", "json") if as_json else options
        output = baton(
            "compare", *files, "--inputs", "x.npz", "--params", "w.npz", *options, expect=expect
        ).stdout
        return json.loads(output) if as_json else output

    return compare


def pairs(report):
    return {row["b"]["name"]: row["a"]["name"] for row in report["layers"]}


def test_a_quantised_model_is_paired_by_structure_and_dequantised(compare):
    report = compare(FLOAT, QUANTIZED, "--inputs", "y.npz")
    assert (report["inputs"], report["outputs_agree"], report["first_parting"]) == (2, True, None)
    assert pairs(report) == {
        **{"%x": "%x", "%0": "%x", "%1": "%0", "%2": "%1", "%3": "%2", "%4": "%3", "%5": "%3", "%6": "%4"},
        **{"%7": "nn.max_pool2d", "qnn.dequantize": "nn.max_pool2d"},
    }
    assert all(0 < row["relative_error"] < 0.05 and row["cosine"] > 0.999 for row in report["layers"][1:])


def test_a_scale_that_disagrees_with_its_producer_is_named(compare):
    parting = compare(FLOAT, QUANTIZED.replace("0.000117188f", "0.000351562f"), expect=1)["first_parting"]
    assert (parting["file"], parting["line"]) == ("b.relay", 7)
    assert (
        "`%4` has scale 0.000117187" in parting["help"]
        and "reads it with scale 0.000351562" in parting["help"]
    )


def test_a_scale_that_is_too_small_shows_as_saturation(compare):
    report = compare(
        FLOAT, QUANTIZED.replace("0.03f", "0.003f").replace("0.000117188f", "0.0000117188f"), expect=1
    )
    parting = report["first_parting"]
    assert parting["line"] == 5 and "saturated" in parting["help"]
    assert report["layers"][parting["layer"]]["saturated_share"] > 0.1


def test_one_program_under_two_settings(compare):
    report = compare(FLOAT, None, "--b-opt", "0")
    assert all(a == b for a, b in pairs(report).items()) and len(report["layers"]) == 7
    assert (
        report["tolerance"] == 1e-3
        and report["b"].endswith("-O 0")
        and report["outputs"][0]["relative_error"] < 1e-5
    )


def test_layouts_are_lined_up(compare):
    relaid = """def @main(%x: Tensor[(1, 4, 8, 8), float32], %w1: Tensor[(4, 4, 3, 3), float32], %b1, %w2: Tensor[(4, 4, 1, 1), float32]) {
      %0 = layout_transform(%x, src_layout="NCHW", dst_layout="NHWC");
      %1 = nn.relu(nn.bias_add(nn.conv2d(%0, %w1, padding=[1, 1], data_layout="NHWC"), %b1, axis=3));
      %2 = add(%1, nn.conv2d(%1, %w2, data_layout="NHWC"));
      %3 = layout_transform(%2, src_layout="NHWC", dst_layout="NCHW2c");
      %4 = nn.max_pool2d(%3, pool_size=[2, 2], strides=[2, 2], layout="NCHW2c");
      layout_transform(%4, src_layout="NCHW2c", dst_layout="NCHW")
    }"""
    report = compare(FLOAT, relaid)
    assert len(report["layers"]) == 10 and all(row["relative_error"] < 1e-5 for row in report["layers"])


def test_scales_follow_their_channels_through_a_large_relaid_tensor(baton):
    header = "def @main(%x: Tensor[(1, 3, 50, 50), float32], %s: Tensor[(3), float32])"
    baton.write("a.relay", header + '{ nn.max_pool2d(%x, pool_size=[1, 1], layout="NCHW") }')
    baton.write(
        "b.relay",
        header
        + """{
          %0 = qnn.quantize(layout_transform(%x, src_layout="NCHW", dst_layout="NHWC"), %s, 0, axis=3, out_dtype="int8");
          %1 = nn.max_pool2d(qnn.dequantize(%0, %s, 0, axis=3), pool_size=[1, 1], layout="NHWC");
          layout_transform(%1, src_layout="NHWC", dst_layout="NCHW")
        }""",
    )
    scales = np.float32([1, 2, 4])
    np.savez(baton.folder / "w.npz", s=scales)
    np.savez(
        baton.folder / "x.npz",
        x=np.float32(np.arange(7500).reshape(1, 3, 50, 50) % 97) * scales[:, None, None],
    )
    done = baton(
        "compare", "a.relay", "b.relay", "--inputs", "x.npz", "--params", "w.npz", "--output-format", "json"
    )
    errors = {row["b"]["name"]: row["relative_error"] for row in json.loads(done.stdout)["layers"]}
    assert "%0" in errors and set(errors.values()) == {0}


def test_a_difference_that_its_layer_makes_good_is_no_parting(compare):
    header = "def @main(%x: Tensor[(1, 4, 8, 8), float32], %w2: Tensor[(4, 4, 1, 1), float32])"
    a, b = "{ nn.conv2d(%x, %w2) * 2f }", "{ nn.conv2d(%x, %w2 * 2f) }"
    report = compare(header + a, header + b)
    assert report["first_parting"] is None and report["layers"][1]["relative_error"] > 0.9


def test_spans_and_names_pair_what_structure_cannot(compare):
    a = """def @main(%x: Tensor[(1, 4, 8, 8), float32]) {
      %0 = tanh(%x) /* span=gate:0:0 */;
      let %doubled = %x * 2f;
      %0 + %doubled
    }"""
    b = """def @main(%x: Tensor[(1, 4, 8, 8), float32]) {
      %0 = erf(%x) /* span=gate:0:0 */;
      let %doubled = %x + %x;
      %0 + %doubled
    }"""
    report = compare(a, b, expect=1)
    reasons = {row["b"]["name"]: row["paired_by"] for row in report["layers"]}
    assert (reasons["%0"], reasons["%doubled"], reasons["add"]) == ("span", "name", "structure")
    assert report["first_parting"]["line"] == 2
    assert compare(a, b, "--tolerance", "0.5")["first_parting"] is None


def test_a_slow_drift_does_not_hide_a_fault(compare):
    def program(*factors):
        lines = [f"%{i + 1} = transpose(%{i} * {factor}f);" for i, factor in enumerate(factors)]
        return "def @main(%x: Tensor[(1, 4, 8, 8), float32]) { %0 = copy(%x);\n" + "\n".join(lines) + "\n%4 }"

    exact = program(1, 1, 1, 1)
    assert compare(exact, program(1.0008, 1.0004, 1.0004, 1.5), expect=1)["first_parting"]["line"] == 5
    drift = compare(exact, program(1.0008, 1.0004, 1.0004, 1.0004), expect=1)["first_parting"]
    assert drift["line"] == 3 and "gradually" in drift["help"]


def test_overflow_in_float16(compare):
    a = "def @main(%x: Tensor[(1, 4, 8, 8), float32]) {\n %0 = %x * 9f;\n %1 = exp(%0);\n log(%1) }"
    b = 'def @main(%x: Tensor[(1, 4, 8, 8), float32]) {\n %0 = cast(%x, dtype="float16") * 9f16;\n %1 = exp(%0);\n log(%1) }'
    report = compare(a, b, expect=1)
    assert report["first_parting"]["line"] == 3 and "infinity" in report["first_parting"]["message"]
    assert report["outputs"][0]["relative_error"] is None


def test_text_and_page_keep_names_as_text(baton, compare):
    broken = QUANTIZED.replace("0.000117188f", "0.000351562f").replace("%5 =", "/* <script> */ %5 =")
    text = compare(FLOAT, broken, "--html", "page.html", expect=1, as_json=False)
    assert [line.split()[1:4] for line in text.splitlines() if line.startswith(">")] == [
        ["%3", "%5", "qnn.requantize"]
    ]
    assert "b.relay:7" in text and "The outputs differ" in text
    page = (baton.folder / "page.html").read_text()
    assert (
        page.count("<circle") == 10 and page.count('<circle class="parting"') == 1 and "<script" not in page
    )


def test_errors_name_their_cause(baton, compare):
    baton.write("a.relay", FLOAT)
    assert "give a second program" in baton("compare", "a.relay", expect=2).stderr
    assert "--tolerance" in baton("compare", "a.relay", "a.relay", "--tolerance", "x", expect=2).stderr
    failing = 'def @main(%x: Tensor[(1, 4, 8, 8), float32]) { 1 / cast(%x * 0f, dtype="int32") }'
    assert compare(failing, FLOAT, expect=1)[0]["file"] == "a.relay"
