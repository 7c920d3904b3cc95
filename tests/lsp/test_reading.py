"""Hover, hints, completion, signature help and navigation."""

import pytest

CALLS = """\
type Shape { Circle(float32), Dot }

// Two lines
// of comment.
def @double(%v: float32) -> float32 {
  %v + %v
}

def @main(%x: float32, %s: Shape) {
  let %y = @double(%x);
  let %y = @double(%y);
  match (%s) { Circle(%r) => %r * %y, Dot => %y }
}
"""


def typing(server, marked):
    """Opens a function whose body is the text, and gives it with the position of `|`."""
    head = "def @helper(%a: int32, %b: float32) { %b }\n"
    head += "def @main(%x: Tensor[(1, 3, 8, 8), float32], %w: Tensor[(4, 3, 3, 3), float32]) {\n  %0 = exp(%x);\n  "
    document = server.open(head + marked.replace("|", "") + "\n  let %later = %0;\n  %later\n}\n")
    return document, document.position(len(head) + marked.index("|"))


def test_hover(server):
    document = server.open()
    binding = document.hover("relu(%|0)")
    assert "%0: Tensor[(1, 4, 8, 8), float32]" in binding
    assert "`/stem/Conv`" in binding
    call = document.hover("nn.con|v2d")
    assert "nn.conv2d(data, weight, strides=[1, 1]" in call
    assert "6.91 k multiply-adds" in call
    assert "writes 1.02 kB" in call
    assert "padding=[0, 0]" in document.hover("pad|ding")
    assert "Tensor[(1, 256), float32]" in document.hover("@ma|in")
    assert document.ask("hover", "  %1 = nn") is None


def test_hover_keeps_names_as_text(server):
    document = server.open("def @main(%x: float32) { exp(%x) /* span=`[a](b)``<img>:0:0 */ }")
    assert "``` `[a](b)``<img> ```" in document.hover("ex|p")
    name = '%"```\\n[a](b)"'
    assert server.open(f"def @f({name}: int8) {{ 1 }}").hover('%|"') == f"````relay\n{name}: int8\n````"


def test_hover_works_below_a_half_typed_line(server):
    document = server.open()
    document.replace("  %1 =", "  %7 = nn.dense(%0, \n  %1 =")
    assert "Tensor[(1, 256), float32]" in document.hover("softmax(%|flat")


def test_hints_follow_an_edit_to_a_shape(server):
    document = server.open(
        "def @main(%x: Tensor[(n, 6), float32]) -> float32 {\n"
        '  %0 = dyn.reshape(%x, [-1, 2]);\n  %1 = argwhere(%0);\n  cast(sum(%1), dtype="float32")\n}'
    )
    rows = (2, ": Tensor[(_0, 2), int32]")
    assert document.hints() == [(1, ": Tensor[(3 * n, 2), float32]"), rows]
    document.replace("[-1, 2]", "[-1, 3]")
    assert document.hints() == [(1, ": Tensor[(2 * n, 3), float32]"), rows]


def test_hints_are_left_out_where_the_text_has_the_type(server):
    document = server.open()
    shape = ": Tensor[(1, 4, 8, 8), float32]"
    flat = "Tensor[(1, 256), float32]"
    assert document.hints() == [(1, f"-> {flat}"), (2, shape), (3, shape), (4, f": {flat}")]
    document.replace("/* span=", "/* ty=Tensor[(1, 4, 8, 8), float32] span=")
    document.replace("relu(%0)", "relu(%0) /* ty=Tensor[(9), float32] */")
    document.replace("%flat =", f"%flat: {flat} =")
    assert document.hints()[1:] == [(3, shape)]


@pytest.mark.parametrize(
    ("marked", "present", "absent"),
    [
        ("%1 = add(%|", ["%0", "%x", "%w"], ["%later", "%a", "add", "%1"]),
        ("%1 = @|", ["@helper", "@map"], ["%x"]),
        ("%1 = nn.co|", ["nn.conv2d"], ["add", "%x"]),
        ("%1 = nn.conv2d(%x, %w, |", ["strides", "groups"], ["add"]),
        ("%1 = nn.conv2d(%x, %w, padding=[1, 1], |, groups=1);", ["strides"], ["padding", "groups"]),
        ("%1 = nn.conv2d(%x, %w, data_layout=|", ['"NCHW"', '"NHWC"'], ["strides"]),
        ('%1 = cast(%x, dtype="in|");', ['"int8"'], ['"float32"']),
        ("%1 = sum(%x, keepdims=|", ["True", "False"], ["%x"]),
        ("let %t: |", ["Tensor", "float32"], ["add"]),
        ("let %t: Tensor[(1, 2), |", ["float32", "bool"], ["Tensor"]),
        ("%1 = fn (%inner: int32) { %| };", ["%inner", "%x"], ["%later"]),
        ("// nn.|", [], ["nn.conv2d"]),
    ],
)
def test_completion(server, marked, present, absent):
    document, position = typing(server, marked)
    labels = {item["label"] for item in document.ask("completion", position=position)["items"]}
    assert labels >= set(present)
    assert not labels & set(absent)


def test_completion_replaces_the_word_with_a_snippet(server):
    document, position = typing(server, "%1 = nn.conv2|")
    item = next(
        i for i in document.ask("completion", position=position)["items"] if i["label"] == "nn.conv2d"
    )
    assert document.slice(item["textEdit"]["range"]) == "nn.conv2"
    assert item["textEdit"]["newText"] == "nn.conv2d(${1:data}, ${2:weight})"


def test_completion_in_a_function_that_is_not_closed(server):
    document = server.open("def @main(%x: float32) {\n  let %y = exp(%x);\n  ")
    items = document.ask("completion", position=document.position(len(document.text)))["items"]
    assert [item["label"] for item in items[:2]] == ["%y", "%x"]


@pytest.mark.parametrize(
    ("marked", "callee", "active"),
    [
        ("%1 = nn.conv2d(|", "nn.conv2d(", "data"),
        ("%1 = nn.conv2d(add(%x, %x), |", "nn.conv2d(", "weight"),
        ("%1 = nn.conv2d(%x, %w, padding=[1, |", "nn.conv2d(", "padding=[0, 0]"),
        ("%1 = @helper(1, |", "@helper(", "%b: float32"),
    ],
)
def test_signature_help(server, marked, callee, active):
    document, position = typing(server, marked)
    found = document.ask("signatureHelp", position=position)
    (signature,) = found["signatures"]
    assert signature["label"].startswith(callee)
    assert signature["parameters"][found["activeParameter"]]["label"] == active


def test_definitions_and_references_respect_shadowing(server):
    document = server.open(CALLS)

    def lines(places):
        return [place["range"]["start"]["line"] for place in places]

    assert lines(document.ask("definition", "@double(%|y)")) == [9]
    assert lines(document.ask("definition", "Dot => %|y")) == [10]
    assert lines(document.ask("definition", "Cir|cle(%r)")) == [0]
    assert lines(document.ask("definition", "%s: Sh|ape")) == [0]
    assert lines(document.ask("references", "@dou|ble", context={"includeDeclaration": False})) == [9, 10]
    assert [place["kind"] for place in document.ask("documentHighlight", "%|v:")] == [3, 2, 2]


def test_symbols(server, baton):
    baton.write("lib/other.relay", "def @double_all() { 1 }")
    baton.write("model.relay", "def @double_on_disk() { 1 }")
    document = server.open(CALLS)
    outline = {
        entry["name"]: [c["name"] for c in entry["children"]] for entry in document.ask("documentSymbol")
    }
    assert outline == {"Shape": ["Circle", "Dot"], "@double": ["%v"], "@main": ["%x", "%s", "%y", "%y", "%r"]}
    assert [s["name"] for s in server.request("workspace/symbol", {"query": "DBL"})] == [
        "@double",
        "@double_all",
    ]


def test_call_hierarchy(server):
    document = server.open(CALLS)
    (item,) = document.ask("prepareCallHierarchy", "@dou|ble(%x)")
    (caller,) = server.request("callHierarchy/incomingCalls", {"item": item})
    assert (caller["from"]["name"], len(caller["fromRanges"])) == ("@main", 2)
    (callee,) = server.request("callHierarchy/outgoingCalls", {"item": caller["from"]})
    assert callee["to"] == item


def test_folds_and_selections(server):
    document = server.open(CALLS)
    assert sorted((f["startLine"], f["endLine"]) for f in document.ask("foldingRange")) == [
        (2, 3),
        (4, 5),
        (8, 11),
    ]
    (selection,) = document.ask("selectionRange", positions=[document.at("@double(%|x)")])
    texts = []
    while selection:
        texts.append(document.slice(selection["range"]))
        selection = selection.get("parent")
    assert texts[:3] == ["%x", "@double(%x)", "let %y = @double(%x);"]
    assert texts[-1] == CALLS


def test_semantic_tokens(server):
    document = server.open('def @f(%é: int8) {\n  /* a\n  b */ let %y = cast(%é, dtype="bool"); %y\n}')
    names = server.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    data = document.ask("semanticTokens/full")["data"]
    tokens, line, column = [], 0, 0
    for at in range(0, len(data), 5):
        line, column = line + data[at], data[at + 1] + (0 if data[at] else column)
        tokens.append(
            f"{document.text.splitlines()[line][column : column + data[at + 2]].strip()}:{names[data[at + 3]]}"
        )
    assert " ".join(tokens) == (
        "@f:function %é:parameter int8:type /* a:comment b */:comment %y:variable cast:method %é:parameter "
        'dtype:property "bool":string %y:variable'
    )


def test_layers_are_symbols(server):
    document = server.open()
    document.replace("nn.relu(%0)", "nn.relu(%0) /* span=/stem/Conv:0:0 */")
    document.replace("nn.softmax(%flat)", "nn.softmax(%flat) /* span=/head/Softmax:0:0 */")
    members = document.ask("documentSymbol")[0]["children"]
    layers = {item["name"]: document.slice(item["selectionRange"]) for item in members if item["kind"] == 2}
    assert layers == {"/stem/Conv": "nn.conv2d", "/head/Softmax": "nn.softmax"}
    assert server.request("workspace/symbol", {"query": "head"})[0]["name"] == "/head/Softmax"
