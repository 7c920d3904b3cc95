"""Each rule's own examples, and the cases at its edges."""

import re

import numpy as np
import pytest
from diagnostics import findings, manual_sections, marked, report

X = "%x: Tensor[(4, 8), float32]"
Q = '%0 = qnn.quantize(%x, 0.5f, 3, out_dtype="int8");'
INT8 = "Tensor[(4, 8), int8]"


def test_examples(baton):
    manual = baton("rule", "--all").stdout
    sections = manual_sections(manual)
    assert len(sections) >= 40
    for rule, (bad, good) in sections.items():
        config = re.search(r"```toml\n(.*?)```", manual.split(f"\n## {rule}\n")[1].split("\n## ")[0], re.S)
        baton.write("baton.toml", config[1] if config else "")
        selected = f"{rule},unused-let" if rule == "unused-ignore" else rule
        assert (findings(baton, bad, "--select", selected), findings(baton, good, "--select", selected)) == (
            [rule],
            [],
        )


def test_fixes_mend_the_examples(baton):
    manual = baton("rule", "--all").stdout
    for rule, (bad, _) in manual_sections(manual).items():
        promise = manual.split(f"\n## {rule}\n")[1].split("- Fix: ")[1].split("\n")[0]
        if promise == "none." or rule == "tvm-definition":
            continue
        select = ("--select", f"{rule},unused-let" if rule == "unused-ignore" else rule)
        if "(safe" not in promise:
            assert baton("lint", "-", "--fix", *select, input=bad, expect=1).stdout == bad
        unsafe = ("--unsafe-fixes",) if "unsafe" in promise else ()
        assert baton("lint", "-", "--fix", *unsafe, *select, input=bad).stdout != bad


def main(body, params=X):
    return f"def @main({params}) {{ {body} }}"


CASES = [
    ("unused-let", main("let %_kept = exp(%x); %x"), 0),
    ("unused-let", main("let %r = ref(%x); let %done = ref_write(%r, %x); ref_read(%r)"), 0),
    ("unused-binding", main("%0 = exp(%x); %1 = exp(%0); %x"), 1),
    ("unused-parameter", "def @first(%a: int32, %b: int32) { %a } def @main() { @foldl(@first, 0, Nil) }", 0),
    ("unused-function", "def @a() { 1 } def @b() { 2 }", 0),
    ("unused-function", "def @loop() -> int32 { @loop() } def @main() { 2 }", 1),
    ("repeated-binding", "def @f() { %0 = 1 + 1; %0 } def @main() { %0 = @f(); %0 }", 1),
    ("unreachable-arm", main("match (%o) { Some(_) => 1, None => 0, _ => 2 }", "%o: Option[bool]"), 1),
    ("constant-condition", main("let %limit = 3; if (%limit > 2) { %x } else { %x }"), 1),
    ("stale-type-comment", main("%0 = exp(%x) /* ty=int8 */; %1 = exp(%0) /* ty=int8 */; exp(%1) /* ty=int8 */"), 1),
    ("stale-type-comment", main("%x * 2f /* ty=float32 */"), 0),
    ("stale-type-comment", main("%x * 2f /* ty=Tensor[(4, 8), float32] */"), 0),
    ("stale-type-comment", main("exp(%x) /* ty=Tensor[(?, 8), float32] */"), 0),
    ("stale-type-comment", main("%x", X + " /* ty=int8 */"), 1),
    ("outer-broadcast", main("expand_dims(%v, axis=1) - %v", "%v: Tensor[(8), float32]"), 0),
    ("double-softmax", main("let %p = nn.softmax(%x); let %q = reshape(%p, newshape=[32]); nn.softmax(%q)"), 1),
    ("scrambling-reshape", main("reshape(%x, newshape=[1, 4, 1, 8])"), 0),
    ("scrambling-reshape", main("reshape(exp(reshape(%x, newshape=[8, 4])), newshape=[4, 8])"), 0),
    ("scrambling-reshape", main("transpose(reshape(%q, newshape=[20, 256, 32]) * 0.2f, axes=[1, 0, 2])", "%q: Tensor[(20, 32, 256), float32]"), 0),
    ("scrambling-reshape", main("reshape(transpose(%h, axes=[1, 0, 2]), newshape=[20, 32, 256])", "%h: Tensor[(256, 20, 32), float32]"), 0),
    ("scrambling-reshape", main("reshape(%i, newshape=[1, 64, 8, 8])", "%i: Tensor[(1, 8, 8, 64), float32]"), 1),
    ("scrambling-reshape", main("transpose(reshape(%i, newshape=[3, 10, 10]))", "%i: Tensor[(10, 10, 3), float32]"), 1),
    ("foldable-padding", main("nn.avg_pool1d(nn.pad(%i, 0f, pad_width=[[0, 0], [0, 0], [1, 1]]), pool_size=[3])", "%i: Tensor[(1, 1, 4), float32]"), 1),
    ("foldable-padding", main("nn.max_pool1d(nn.pad(%i, 0f, pad_width=[[0, 0], [0, 0], [1, 1]]), pool_size=[3])", "%i: Tensor[(1, 1, 4), float32]"), 0),
    ("constant-dynamic-call", main("dyn.strided_slice(%x, [0], [2, 2], [1, 1])"), 0),
    ("lossy-cast", main('cast(cast(exp(cast(%h, dtype="float32")), dtype="float16"), dtype="float32")', "%h: float16"), 0),
    ("window-in-padding", main("nn.conv2d(%i, %i, padding=[0, 0, 0, 1])", "%i: Tensor[(1, 1, 1, 1), float32]"), 1),
    ("division-by-zero", main("let %none = 0; 1 / %none", ""), 1),
    ("non-finite-weights", main("%v + [0f, -inff]", "%v: Tensor[(2), float32]"), 0),
    ("non-finite-weights", main("%v * [0f, -inff]", "%v: Tensor[(2), float32]"), 1),
    ("lossy-cast", main('cast(cast(clip(%n, a_min=-128f, a_max=127f), dtype="int8"), dtype="int32")', "%n: int32"), 0),
    ("accumulator-overflow", main("sum(%h)", "%h: Tensor[(100, 100), float16]"), 1),
    ("accumulator-overflow", main("sum(%h, axis=[1])", "%h: Tensor[(100, 100), float16]"), 0),
    ("accumulator-overflow", main("sum(%q, axis=[1])", f"%q: {INT8}"), 1),
    ("wrapping-quantized-arithmetic", main("%q + %q", f"%q: {INT8}"), 0),
    ("wrapping-quantized-arithmetic", main("qnn.dequantize(%q * %q, 0.5f, 0)", f"%q: {INT8}"), 1),
    ("quantization-mismatch", main(Q + "qnn.dequantize(transpose(%0), 0.5f, 0)"), 1),
    ("quantization-mismatch", main(Q + "qnn.dequantize(%0, 0.500003f, 3)"), 0),
    ("quantization-mismatch", main(Q + "qnn.dequantize(qnn.dense(%0, %0, 3, 3, 0.5f, 0.5f, units=4, out_dtype=\"int32\"), 0.5f, 0)"), 1),
    ("quantization-mismatch", f"def @read(%q: {INT8}) {{ qnn.dequantize(%q, 1f, 3) }}" + main(Q + "@read(%0)"), 1),
    ("quantization-mismatch", f"def @pass(%q: {INT8}) {{ (1, nn.relu(%q)) }}" + main(Q + "qnn.dequantize(@pass(%0).1, 1f, 3)"), 1),
    ("quantization-mismatch", main(Q + "qnn.concatenate((%0, %0), (0.5f, 1f), (3, 3), 1f, 0, axis=0)"), 1),
    ("quantization-mismatch", main(Q + f'(fn (%q: {INT8}, Compiler="acme") {{ qnn.dequantize(%q, 1f, 3) }})(%0)'), 0),
    ("quantization-mismatch", main(Q + 'qnn.dequantize(maximum(%0, cast(3, dtype="int8")), 0.25f, 3)'), 1),
    ("quantization-mismatch", main(Q + 'qnn.dequantize(minimum(3i8, %0), 0.25f, 3)'), 1),
    ("quantization-mismatch", main(Q + 'qnn.dequantize(maximum(%0, qnn.quantize(%x, 1f, 3, out_dtype="int8")), 0.5f, 3)'), 1),
    ("quantization-mismatch", main(Q + "qnn.dequantize(concatenate((%0, %0)), 0.25f, 3)"), 1),
    ("quantization-mismatch", main(Q + 'qnn.dequantize(cast(%0, dtype="int32") + 128, 0.5f, 131)'), 0),
    ("quantization-mismatch", main(Q + 'qnn.dequantize(qnn.dense(%0, %0, 3, 3, 1f, 1f, units=4, out_dtype="int32"), 0.25f, 0)'), 0),
    ("quantization-mismatch", main('qnn.dequantize(qnn.quantize(%x, [1f, 2f, 3f, 4f], 0, axis=0, out_dtype="int8"), [1f, 2f, 4f, 4f], 0, axis=0)'), 1),
    ("quantization-mismatch", main('qnn.dequantize(reverse(qnn.quantize(%x, [1f, 2f, 3f, 4f], 0, axis=0, out_dtype="int8"), axis=0), [4f, 3f, 2f, 1f], 0, axis=0)'), 0),
    ("scale-out-of-range", f'def @f(%q: {INT8}, Compiler="acme") {{ qnn.dequantize(%q, -1f, 300) }}', 0),
    ("cancelling-transposes", main("let %t = transpose(%x); transpose(%t, axes=[-1, 0])"), 1),
    ("cancelling-transposes", main("transpose(transpose(%c, axes=[1, 2, 0]), axes=[1, 2, 0])", "%c: Tensor[(2, 2, 2), int8]"), 0),
    ("cancelling-casts", main('cast(cast(%x, dtype="float16"), dtype="float32")'), 0),
    ("repeated-subexpression", main("(%x + 1f, %x + 2f, %x + 1f)"), 1),
    ("repeated-subexpression", main("if (%c) { exp(%x) } else { exp(%x) }", X + ", %c: bool"), 0),
    ("tvm-type", main("let %r: ref(int32) = ref(1); ref_read(%r)"), 1),
    ("tvm-parentheses", main("let %a = let %b = %x; %b; %a"), 1),
    ("tvm-old-syntax", main("let %r = ref(%x); (%r := %r^);; %x"), 3),
    ("tvm-name", "type interval { Span } def @my.f(%type: interval) { %type }", 3),
]  # fmt: skip


@pytest.mark.parametrize(("rule", "text", "count"), CASES)
def test_case(baton, rule, text, count):
    assert findings(baton, text, "--select", rule) == [rule] * count


def test_weights_in_a_file_are_looked_at(baton):
    text = main("%x * %w + %mask", f"{X}, %w: Tensor[(8), float32], %mask: Tensor[(8), float32]")
    baton.write("baton.toml", '[run]\nparams = "w.npz"')
    assert findings(baton, text) == []
    np.savez(
        baton.folder / "w.npz", w=np.float32([np.nan, np.inf, *range(6)]), mask=np.full(8, -np.inf, "float32")
    )
    [finding] = report(baton, text, command="lint")
    assert (marked(text, finding), finding["message"]) == (
        "%w",
        "this weight holds 1 NaN and 1 infinite value",
    )


def test_rules_pass_over_calls_with_errors(baton):
    text = main(
        "(nn.softmax(%x, axis=70), transpose(transpose(%x, axes=[9, 9])), cumsum(%x, axis=5), nn.max_pool2d(%x))"
    )
    assert not set(findings(baton, text, "--select", "bugs,numerics,waste")) & set(
        manual_sections(baton("rule", "--all").stdout)
    )
