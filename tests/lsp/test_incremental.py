"""After any edits, a document is judged as a fresh copy of its text is, and every request is answered."""

import base64
import json
import random
import struct

import pytest
from lsp_client import RequestFailed


def metadata(values):
    record = struct.pack(
        "<QQiiiBBHqq", 0xDD5E40F096B4A13F, 0, 1, 0, 1, 2, 32, 1, len(values), 4 * len(values)
    )
    nodes = [
        {"type_key": ""},
        {"type_key": "Map", "keys": ["relay.Constant"], "data": [2]},
        {"type_key": "Array", "data": [3]},
        {"type_key": "relay.Constant", "attrs": {"data": "0"}},
    ]
    array = base64.b64encode(record + struct.pack(f"<{len(values)}f", *values)).decode()
    return "#[metadata]\n" + json.dumps({"root": 1, "nodes": nodes, "b64ndarrays": [array]}, indent=1) + "\n"


PROGRAM = """\
#[version = "0.0.5"]
type Maybe[T] { Just(T), Nothing }

// Größe 😀
def @scale(%v: Tensor[(2, 4), float32], %by: Maybe[float32]) {
  match (%by) { Just(%k) => %v * %k, Nothing => { %v } }
}

def @main(%x: Tensor[(2, 4), float32], %fc.weight: Tensor[(4, 4), float32]) {
  %0 = nn.dense(%x, %fc.weight, units=4, out_dtype="float32") /* ty=Tensor[(2, 4), float32] span=fc:0:0 */;
  %1 = add(%0, meta[relay.Constant][0]);
  let %pair = (%1, nn.relu(%1));
  let %twice = fn (%y) { %y + %y };
  %2 = if (True) { %twice(%pair.0) } else { %pair.1 };
  @scale(%2, Just(2f))
}

""" + metadata([1.5, -2, 0, 8])

FRAGMENTS = [
    *'(){}[],;=%@."\n é😀1',
    "/*",
    "*/",
    "//",
    "let ",
    "%0",
    "%x",
    "def @f() {",
    "#[metadata]",
    "exp(",
    "\r\n",
    "",
]
AT_A_POSITION = ["hover", "definition", "references", "completion", "signatureHelp", "prepareCallHierarchy"]
ON_THE_WHOLE = ["documentSymbol", "foldingRange", "semanticTokens/full", "codeLens", "formatting"]


def random_edit(document, chance):
    limit = (
        len(document.text) if chance.random() < 0.1 else min(len(document.text), PROGRAM.index("#[metadata]"))
    )
    begin = chance.randint(0, limit)
    end = min(len(document.text), begin + chance.choice([0, 0, 1, 1, 3, 30]))
    # No position lies between the two characters of a line ending.
    begin -= document.text[:begin].endswith("\r")
    end += document.text[:end].endswith("\r")
    undo = document.text[begin:end]
    text = chance.choice(FRAGMENTS)
    document.splice(begin, end, text)
    return begin, begin + len(text), undo


def ask_everything(document, chance):
    begin, end = sorted(chance.randint(0, len(document.text) // 2) for _ in range(2))
    position = document.position(begin)
    for method in AT_A_POSITION:
        document.ask(method, position=position)
    document.ask(chance.choice(ON_THE_WHOLE))
    document.ask("selectionRange", positions=[position])
    document.ask("codeAction", range={"start": position, "end": document.position(end)}, context={})
    try:
        document.ask("rename", position=position, newName="fresh")
    except RequestFailed as refusal:
        assert refusal.code == -32803, document.text


def findings(document):
    return json.dumps([document.ask("diagnostic")["items"], document.hints()]).replace(document.uri, "")


@pytest.mark.parametrize("seed", range(4))
def test_random_edits(start_server, seed):
    chance = random.Random(seed)
    encoding = ["utf-8", "utf-16"][seed % 2]
    server = start_server({"general": {"positionEncodings": [encoding]}, "textDocument": {"diagnostic": {}}})
    document = server.open(PROGRAM)
    assert document.errors() == []
    undos = []
    for _ in range(120):
        if undos and chance.random() < 0.55:
            document.splice(*undos.pop())
        else:
            undos.append(random_edit(document, chance))
        fresh = server.open(document.text, "fresh.relay")
        assert findings(document) == findings(fresh), document.text
        fresh.close()
        ask_everything(document, chance)


def test_constants_follow_edits_of_the_metadata(server):
    document = server.open(PROGRAM)
    assert "-2 to 8" in document.hover("meta[|relay")
    assert "1.5, -2, 0, 8" in document.hover("meta[|relay")
    document.replace(metadata([1.5, -2, 0, 8])[20:], metadata([3, 4, 5, float("nan")])[20:])
    assert "3 to 5, mean 4, 1 NaN" in document.hover("meta[|relay")
