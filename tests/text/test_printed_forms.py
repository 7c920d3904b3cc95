"""Text that TVM prints and cannot read, and the dialects of its older releases."""

import pytest

T = "Tensor[(2), float32]"
DEVICE = (
    "VirtualDevice(device_type=1, virtual_device_id=0, target=Target(id=5a0c, kind='llvm', keys={'cpu'}, "
    "attrs={'link-params': (bool)0, 'mattr': [\"+neon\"]}, host=Target(id=12e4, kind='c')), memory_scope='global')"
)
PRIMFN = (
    'primfn(a_1: handle) -> ()\n  attr = {"global_symbol": "f", "tir.noalias": True}\n'
    "  buffers = {a: Buffer(a_2: Pointer(float32), float32, [2], [])}\n  buffer_map = {a_1: a} {\n"
    "  for (i: int32, 0, 2) {\n    a[i] = 1f32\n  }\n}\n"
)


def main(body, more=""):
    return f"def @main(%x: {T}{more}) {{\n  {body}\n}}\n"


# Each has a program, and what its printed form must hold.
FORMS = {
    "no header": (main(f"abs(%x) /* ty={T} */"), "abs(%x)"),
    "no metadata": (main(f"add(%x, meta[relay.Constant][0] /* ty={T} */)"), f"[0] /* ty={T} */"),
    "odd globals": (
        "def @0a() {\n  1\n}\n\ndef @my.func() {\n  @0a()\n}\n\ndef @a-b::c() {\n  @my.func()\n}\n",
        '@"0a"()',
    ),
    "odd types": (
        "type my.t-0[t-0, a.b] {\n  c-1(t-0, a.b),\n  ns::D,\n}\n\n"
        "def @f[t-0](%v: my.t-0[t-0, int8], %d: t-0) -> t-0 {\n"
        "  match (%v) {\n    c-1(%h: t-0, _) => {\n      %h\n    },\n    ns::D => {\n      %d\n    },\n  }\n}\n"
        'def @main() {\n  %0 = cast(1, dtype="int8");\n  %1 = c-1(1, %0);\n  @f(%1, 2)\n}\n',
        "c-1(t-0, a.b)",
    ),
    "bound twice": (
        "def @f(%x: int8) {\n  %x\n}\n\ndef @g(%x-malformed-ir: int8) {\n  %x\n}\n",
        "@g(%x: int8)",
    ),
    "match as a value": (
        main(
            "%3 = match (%x) {\n    _ => {\n      1\n    },\n  };\n  let %r = match? (%3) {\n    %y => {\n      %y\n    },\n  };\n  %r"
        ),
        "match? (",
    ),
    "let as a value": (main("let %a = let %b = 1;\n  %b;\n  %a"), "let %b"),
    "reference type": (main("ref_read(%r)", ", %r: ref(int32)"), "-> int32"),
    "generic type": (
        main("let %f: fn [A](A) -> A = fn [A](%a: A) -> A {\n    %a\n  };\n  %f(%x)"),
        f"-> {T}",
    ),
    "meta as a type": (main("let %y: meta[IncompleteType][0] = %x;\n  %y"), f"-> {T}"),
    "rare scalars": (
        main("%a", ", %a: bfloat16, %b: handle, %c: e4m3_float8, %d: e5m2_float8"),
        "-> bfloat16",
    ),
    "types named like built-ins": (
        "type interval {\n  I,\n}\n\ntype Tensor {\n  T,\n}\n\ndef @f[boolean](%a: interval[], %b: Tensor[], %c: boolean) {\n  %c\n}\n",
        "-> boolean",
    ),
    "custom and empty dtypes": (
        main("%a", ", %a: Tensor[(2), custom[posit]16], %b: Tensor[(2), ], %c: custom[posit]16"),
        "custom[posit]16",
    ),
    "not numbers": (
        main("(nanf, -nanf, inff16, -inff64, nanf16, nanf64)"),
        "inff16, -inff64, nanf16, nanf64",
    ),
    "widest integers": (
        main("-9223372036854775808i64", ", k=18446744073709551615"),
        "k=18446744073709551615",
    ),
    "double": (main("clip(%x, a_min=0f, a_max=1.79769e+308f)"), "1.79769e+308f"),
    "float without suffix": (main("%x", ", k=0.500000"), "k=0.5"),
    "escapes": (main("%x", r', k="a\"b\\\t\x01"'), r'"a\"b\\\t\x01"'),
    "unknown extent": (main("my.op(%x, shape=[?, 4]) /* ty=int8 */"), "[?, 4]"),
    "odd keys": (main("%x", ", relay.reshape_only=1, type=1, fn=2, a-b:c=3, let=4"), "relay.reshape_only=1"),
    "device on any binder": (
        "free_var %z {virtual_device=meta[VirtualDevice][0]}: int8;\n"
        "let %y {virtual_device=VirtualDevice(?)}: int8 = %z;\n"
        "match (%y) {\n  %p {virtual_device=VirtualDevice(?)}: int8 => {\n    %p\n  },\n}",
        "-> int8",
    ),
    "device": (
        main(
            f"on_device(%y, virtual_device={DEVICE})",
            f", %y {{virtual_device={DEVICE}}}: int8, virtual_device={DEVICE}",
        ),
        "memory_scope=",
    ),
    "maps": (
        "def @f(%a: int8, Primitive=1) -> int8 {\n  %a\n}\n\ndef @main(%a: int8) {\n  %0 = (%a,);\n"
        '  call_lowered(@f, %0, metadata={"relay_attrs"={__dict__={"Primitive"=1}}, "all_prim_fn_vars"=[\'f\']}) /* ty=int8 */\n}\n',
        '"Primitive"=1',
    ),
    "undeclared attributes": (main('cumsum(%x, axis=0, dtype="", exclusive=None)'), "axis=0"),
    "TIR": (f"@f = {PRIMFN}\n" + main("%x"), "a[i] = 1f32"),
    "absent global": (main(f"@gone(%x) /* ty={T} */"), "@gone(%x)"),
    "module attributes": (
        main("%x") + "\nattributes {\n  'runtime' = cpp\n  'executor' = graph{\"link-params\": 0}\n}",
        "runtime",
    ),
    "comment marks in a span": (main(f"abs(%x) /* ty={T} span=a/*b*/c:1:2 */"), "c:1:2 */"),
    "comment end in a span": (main(f"abs(%x) /* ty={T} span=a */ b:1:2 */"), "b:1:2 */"),
    "annotation as a block": (main("%0 = abs(%x) /* 12 us */;\n  sign(%0) /* 3 us */"), "sign(%0)"),
    "annotation as a line": (
        main("%0 = abs(%x) // 12 us;\n  let %y = exp(%0)// a; b;\n  sign(%y) // 3 us"),
        "sign(%y)",
    ),
    "annotation before a tuple": (main("%0 = abs(%x) // 12 us;\n  (%0, %x) // 3 us"), "(%0, %x)"),
    "call over two lines": (main("%0 = abs\n  (%x);\n  sign\n  (%0)"), "sign(%0)"),
    "name only in a comment": (
        '// %f(1): one\ndef @main(%f: fn (int32) -> bool, k="%f(1): ") {\n  %f(1)\n}\n',
        "-> bool {\n  %f(1)",
    ),
    "a raw name and its prefix": (
        "def @main(%a: int8, %a,b: bool) {\n  %0 = sum(%a,keepdims=True);\n  (%0, %a,b, %a)\n}\n",
        '(%0, %"a,b", %a)',
    ),
    "minus after a literal": (main("(inff-1f, nanf-1f)"), "subtract(inff, 1f)"),
    "free variable": (main("free_var %y: int8;\n  %y"), "%y: int8"),
    "shared constructor": ("type A {\n  N,\n}\n\ntype B {\n  N,\n}\n\ndef @f() -> B[] {\n  N\n}\n", "B.N"),
    "nested list": (main("nn.pad(%x, 0f, pad_width=[[1, 2]])"), "Tensor[(5), float32]"),
    "dictionary": (main("my.op(%x, __dict__=meta[Map][0]) /* ty=int8 */"), "meta[Map][0]"),
    "dictionary of a global": (
        "def @f() {\n  1\n}\n\n" + main('@f(__dict__={"k"=1}, attrs_type_key="DictAttrs")'),
        '"k"=1',
    ),
    "extern type": ("type Storage {\n  \n}\n\ndef @f(%s: Storage[]) {\n  %s\n}\n", "-> Storage"),
    "0.6 header and note": (
        "v0.0.4\n"
        + main("%x")
        + "// meta data omitted. you can use show_meta_data=True to include meta data",
        "%x",
    ),
    "0.7 header and note": (
        '#[version = "0.0.5"]\n'
        + main("%x")
        + "/* For debugging purposes the metadata section has been omitted.\n * see `astext`.\n */",
        "%x",
    ),
    "0.6 references": (main("%0 = ref(1);\n  let %u = (%0 := 2);\n  %0^"), "ref_write(%0, 2)"),
    "0.6 free variables": (
        "v0.0.4\nfree_var %a: int8\nfree_var %b: int8\n%0 = abs(%a);\nadd(%0, %b)",
        "(%a: int8, %b: int8)",
    ),
    "0.6 scalars": (
        main("(3 /* ty=int64 */, 0.5 /* ty=float64 */, meta[relay.Constant][0] /* ty=int16 */)"),
        "3i64, 0.5f64",
    ),
    "0.6 arms": (
        main(
            "match (%x) {\n    %a => let %b = %a;\n    %b,\n    _ => {\n      let %c = %x;\n      %c\n    },\n  }"
        ),
        "let %c",
    ),
    "0.6 order": (main("@a()") + "def @a() {\n  N\n}\n\ntype Z {\n  N,\n}\n", "-> Z"),
    "0.6 strings": (main("%x", r', k="C:\dir"'), r'"C:\\dir"'),
    "0.6 by hand": ("v0.0.4\nfn (%a.b: (Tensor[2, int32])) { -%a.b;; %a.b + [1, 2] }", "negative(%a.b)"),
    "0.7 TIR": (PRIMFN + "\n" + main("%x"), "a[i] = 1f32"),
    "0.7 devices": (main("on_device(%x, device_type=1)"), "on_device("),
    "0.8 span": (main(f"abs(%x) /* a/b */ /* ty={T} */"), "span=a/b:0:0"),
    "0.8 devices": (
        main(
            "%0 = on_device(%x, se_scope=SEScope(device_type=1, virtual_device_id=0), is_fixed=True);\n  device_copy(%0, src_dev_type=1, dst_dev_type=2)",
            ", param_device_types=[1], result_device_type=1",
        ),
        "param_device_types=[1]",
    ),
    "0.9 comments": (
        f"def @main(%x: {T} /* ty={T} span=x:0:0 */) {{\n  %0 = (%x, 3i16, 0.5f16) /* ty=({T}, int16, float16) */;\n  %0.0 /* ty={T} span=m.py:12:7 */\n}}\n",
        "span=m.py:12:7",
    ),
    "0.18 boxed number": (
        main(
            "split(%x, indices_or_sections=meta[runtime.BoxInt][0]) /* ty=(Tensor[(1), float32], Tensor[(1), float32]) */"
        ),
        "split(",
    ),
}

NAMES = [
    *("input.1", "aten::conv_0", "x:0", "a-b", "two words", "größe", "type", "ref", "fn", "match", "inffeat"),
    *("x[0]", "x[0, 1]", "StatefulPartitionedCall/model/conv;model/bias", "a/b;c/d;e1"),
    *(
        "input(1)",
        "f(a, b)/out:0",
        "Plus (1)",
        "a,b",
        "w<0>",
        "model/<lambda>/x",
        "a->b",
        "k=3",
        "a*b",
        "conv1.",
        "a.b.",
        "a;b",
        "is_it?",
    ),
]


def printed(baton, text):
    """What `opt` gives. It reads back to itself, and formatting the text does not change it."""
    path = baton.write("a.relay", text)
    baton("check", path)
    once = baton("opt", path).stdout
    assert baton("opt", "-", input=once).stdout == once
    formatted = baton("fmt", "-", input=text).stdout
    assert baton("opt", "-", input=formatted).stdout == once
    return once


@pytest.mark.parametrize("form", FORMS)
def test_form(baton, form):
    text, spelling = FORMS[form]
    assert spelling in printed(baton, text)


@pytest.mark.parametrize("name", NAMES)
def test_raw_name(baton, name):
    text = (
        "def @main(%N: int8 /* ty=int8 span=N:0:0 */, %Nb: (int8,)) {\n"
        "  %0 = add(%N, %N) /* ty=int8 */;\n  %1 = %Nb.0;\n  let %Nc: int8 = %N;\n  %2 = (%Nc, %0, %1,);\n  %N\n}\n"
    )
    got = printed(baton, text.replace("N", name))
    spelled = f'%"{name}"' if f'%"{name}"' in got else f"%{name}"
    assert f"@main({spelled}: int8 " in got and f"= {spelled};" in got


def test_two_slashes_in_a_name(baton):
    text = f"def @main(%net//in:0: {T}, %net//w: {T}) {{\n  add(%net//in:0, %net//w) // sum\n}}\n"
    assert 'add(%"net//in:0", %"net//w")' in printed(baton, text)


@pytest.mark.parametrize("body", ["%x//note: done", f"let %y = %x;//note: {T}\n  %y"])
def test_a_comment_right_after_a_name_is_no_part_of_it(baton, body):
    assert "note" not in printed(baton, f"def @main(%x: {T}) {{\n  {body}\n}}\n")
