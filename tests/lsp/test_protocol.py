"""The life cycle, bad messages, synchronisation and diagnostics."""

import json
import os
import random
import resource
import subprocess
import sys

import pytest
from lsp_client import Document, RequestFailed


def refusal(call, *arguments, **named):
    with pytest.raises(RequestFailed) as caught:
        call(*arguments, **named)
    return caught.value.code


def test_life_cycle(start_server):
    server = start_server(initialize=False)
    assert refusal(server.request, "textDocument/hover", {}) == -32002
    server.initialize(server.folder)
    assert refusal(server.initialize, server.folder) == -32600
    assert server.request("shutdown") is None
    assert refusal(server.request, "workspace/symbol", {"query": ""}) == -32600
    server.notify("exit")
    assert server.process.wait(10) == 0


def test_exit_without_shutdown_fails(server):
    server.notify("exit")
    assert server.process.wait(10) == 1


@pytest.mark.parametrize(
    ("body", "identifier", "code"),
    [
        (b"{not json", None, -32700),
        (b"", None, -32700),
        (b'"\xff"', None, -32700),
        (b"[" * 100_000 + b"]" * 100_000, None, -32700),
        (b"[1, 2]", None, -32600),
        (b'{"id": 70}', 70, -32600),
        (b'{"id": {}, "method": "shutdown"}', None, -32600),
        (b'{"id": "a", "method": "no/such"}', "a", -32601),
        (b'{"id": 70, "method": "$/unknown"}', 70, -32601),
        (b'{"id": 70, "method": "textDocument/hover", "params": 3}', 70, -32602),
    ],
    ids=range(10),
)
def test_a_bad_message_gets_an_error_and_the_server_lives(server, body, identifier, code):
    server.write(server.frame(body))
    assert refusal(server.finish, identifier) == code
    assert server.open().pushed() == []


@pytest.mark.parametrize(
    "header", [b"Content-Length: x", b"Content-Type: json", b"Content-Length: 99999999999"]
)
def test_a_bad_header_is_skipped(server, header):
    server.write(header + b'\r\n\r\n{"method":\r\n\r\n"lost"}')
    assert refusal(server.finish, None) in (-32700, -32600)
    assert server.open().pushed() == []


@pytest.mark.skipif("TSAN_OPTIONS" in os.environ, reason="sanitizers need more memory than the cap")
def test_a_message_past_a_limit_is_refused_without_being_held(server):
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (400 << 20, 400 << 20))
    server.write(b"Content-Length: %d\r\n\r\n" % (2**31 + 1))
    with pytest.raises(RequestFailed, match="the limit is 2147483648"):
        server.finish(None)
    server.write(server.frame(b"[" * 30_000_000))
    with pytest.raises(RequestFailed, match="nests too deeply"):
        server.finish(None)
    assert server.open("// \\" + '"[{' * 300 + "\\\n1").pushed() == []


def test_bad_parameters(server):
    document = server.open()
    server.notify("no/such", {})
    server.notify("textDocument/didChange", {"textDocument": {"uri": "file:///absent"}})
    assert refusal(document.ask, "hover", position={"line": -1, "character": 0}) == -32602
    assert document.ask("hover", position={"line": 2**31, "character": 2**40}) is None
    document.close()
    assert refusal(document.ask, "hover", "%x") == -32602


METHODS = """hover inlayHint completion signatureHelp definition references documentHighlight prepareRename rename
documentSymbol prepareCallHierarchy foldingRange selectionRange semanticTokens/range rangeFormatting codeAction codeLens
diagnostic didChange didOpen""".split()


def mangled(value, chance):
    if chance.random() < 0.06:
        return chance.choice([None, -1, 0, 3, 2**32 - 1, 2**64, 1.5, "", "\0%", [], [[]], {}, True])
    if isinstance(value, dict):
        return {key: mangled(item, chance) for key, item in value.items()}
    return [mangled(item, chance) for item in value] if isinstance(value, list) else value


def test_mangled_parameters_are_answered_or_refused(server):
    chance = random.Random(0)
    document = server.open()
    span = document.span("nn.relu(%0)")
    params = {
        "textDocument": {"uri": document.uri, "version": 2, "text": document.text},
        "position": span["start"],
        "positions": [span["end"]],
        "range": span,
        "newName": "y",
        "context": {"only": ["refactor"]},
        "contentChanges": [{"range": span, "text": "nn.relu(%0)"}],
        "item": {"uri": document.uri, "name": "@main"},
        "title": "Extract to a function",
        "data": {"uri": document.uri, "version": 2, "begin": 200, "end": 240},
    }
    methods = [f"textDocument/{name}" for name in METHODS] + [
        "codeAction/resolve",
        "callHierarchy/incomingCalls",
    ]
    for method in chance.choices(methods, k=1500):
        given = mangled(params, chance)
        if "/did" in method:
            server.notify(method, given)
            continue
        identifier = server.start(method, given)
        response = server.wait(lambda message: message.get("id") == identifier)  # noqa: B023
        assert "result" in response or response["error"]["code"] in (-32602, -32803), json.dumps(given)
        server.backlog = [message for message in server.backlog if "internal error" in str(message)]


def test_a_broken_shape_is_reported_on_its_line_and_clears(server):
    document = server.open()
    assert document.pushed() == []
    document.replace("(4, 3, 3, 3)", "(4, 5, 3, 3)")
    (error,) = document.pushed()
    assert (error["range"]["start"]["line"], error["severity"]) == (2, 1)
    assert error["relatedInformation"][0]["location"]["uri"] == document.uri
    document.replace("(4, 5, 3, 3)", "(4, 3, 3, 3)")
    assert document.pushed() == []


def test_closing_clears_diagnostics(server):
    document = server.open("def @main() { %x }")
    assert document.pushed()
    document.close()
    assert server.received("textDocument/publishDiagnostics")["diagnostics"] == []


def test_a_client_that_pulls_gets_no_pushes(start_server):
    server = start_server({"textDocument": {"diagnostic": {}}})
    document = server.open("def @main() { %x }")
    first = document.ask("diagnostic")
    assert [item["code"] for item in first["items"]] == ["unknown-variable"]
    assert document.ask("diagnostic", previousResultId=first["resultId"])["kind"] == "unchanged"
    document.replace("%x", "1")
    assert document.ask("diagnostic", previousResultId=first["resultId"])["kind"] == "full"
    assert server.backlog == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n")])
def test_positions_count_in_the_agreed_encoding(start_server, encoding, start, ending):
    server = start_server({"general": {"positionEncodings": [encoding]}})
    assert server.encoding == encoding
    text = f"{start}def @main(/* é😀 */ %größe: float32) {{{ending}\t/* 日本😀 */ exp(%größe){ending}}}"
    document = server.open(text, "naïve name.relay")
    (definition,) = document.ask("definition", "exp(%gr|öße")
    assert definition["range"] == document.span("%größe")
    document.replace("exp(%größe", "exp(%größer")
    assert [document.slice(error["range"]) for error in document.errors()] == ["%größer"]


def test_whole_text_changes_and_several_changes_at_once(server):
    document = Document(server, "untitled:Untitled-1", "")
    insertion = {
        "range": {"start": {"line": 1, "character": 0}, "end": {"line": 1, "character": 1}},
        "text": "2i64",
    }
    document.send_changes({"text": "def @main() {\n1 }"}, insertion)
    document.text = "def @main() {\n2i64 }"
    assert "int64" in document.hover("@ma|in")


def long_chain(count):
    lines = "".join(f"  %{n + 1} = exp(%{n});\n" for n in range(count))
    return f"def @main(%x: float32) {{\n  %0 = exp(%x);\n{lines}  %{count}\n}}\n"


def test_waiting_work_is_cancelled_and_stale_text_is_not_checked(server):
    document = server.open(long_chain(20_000))
    item = {"uri": document.uri}
    messages = [
        {"id": "slow", "method": "textDocument/semanticTokens/full", "params": {"textDocument": item}},
        {"id": "unwanted", "method": "textDocument/foldingRange", "params": {"textDocument": item}},
        {"method": "$/cancelRequest", "params": {"id": "unwanted"}},
    ]
    for version in range(2, 12):
        change = {"range": document.span("exp"), "text": "log"}
        params = {"textDocument": {**item, "version": version}, "contentChanges": [change]}
        messages.append({"method": "textDocument/didChange", "params": params})
    server.write(b"".join(map(server.frame, messages)))
    assert refusal(server.finish, "unwanted") == -32800
    assert server.finish("slow")["data"]
    document.version = 11
    document.pushed()
    assert not [m for m in server.backlog if m["params"].get("version", 1) > 1]


def test_very_many_diagnostics_are_capped(server):
    unused = "".join(f"let %v{n} = exp({n}f);\n" for n in range(1500))
    *shown, last = server.open(f"def @main() {{ {unused} 1 }}").pushed()
    assert len(shown) == 1000
    assert last["code"] == "too-many-diagnostics"


def test_the_outline_and_highlights_of_a_long_function_are_capped(server):
    document = server.open(long_chain(6000).replace("exp(", "add(%x, "))
    (function,) = document.ask("documentSymbol")
    assert [entry["name"] for entry in function["children"]] == ["%x", *(f"%{n}" for n in range(4999))]
    lines = [
        place["range"]["start"]["line"] for place in document.ask("documentHighlight", "%3000 = add(%|x")
    ]
    assert lines == list(range(2502, 3502))
    assert len(document.ask("references", "%|x")) == 6003


def test_the_configuration_is_followed_without_being_announced(server, baton):
    document = server.open("def @main(%x: float32) { vendor.gelu(%x) }", "models/a.relay")
    assert "unknown-operator" in [item["code"] for item in document.pushed()]
    settings = baton.write("baton.toml", "exclude = 3")
    (mistake,) = server.published(settings)
    assert (mistake["code"], mistake["range"]["start"]["character"]) == ("invalid-configuration", 10)
    assert "invalid-configuration" not in [item["code"] for item in document.pushed()]
    baton.write(
        "baton.toml",
        '[operators."vendor.gelu"]\nargs = ["data"]\nshape = "data.shape"\ndtype = "data.dtype"\n',
    )
    server.notify("workspace/didChangeWatchedFiles", {"changes": []})
    assert server.published(settings) == []
    assert [item for item in document.pushed() if item["severity"] < 3] == []


def test_an_unknown_lint_rule_is_shown_in_the_configuration(server, baton):
    settings = baton.write("baton.toml", '[lint]\nignore = ["absent"]\n')
    server.open()
    assert server.published(settings)[0]["range"]["start"]["line"] == 1


@pytest.mark.parametrize(
    ("begin", "end", "text", "growth"),
    [
        (3, 3, "\ud83d", 1),
        (3, 3, "\ude00\ud83d\\ud83d😀", 10),
        (4, 5, "\ude01", 0),
        (3, 4, "", -1),
        (4, 4, "a", 1),
    ],
)
def test_half_a_surrogate_pair_leaves_the_document_in_step(server, begin, end, text, growth):
    document = server.open("/* 😀 */ %absent")
    span = {"start": {"line": 0, "character": begin}, "end": {"line": 0, "character": end}}
    document.send_changes({"range": span, "text": text})
    assert [error["range"]["start"]["character"] for error in document.errors()] == [9 + growth]


def test_the_server_ends_with_the_editor(start_server):
    editor = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE)
    server = start_server(initialize=False)
    server.request("initialize", {"processId": editor.pid, "capabilities": {}})
    assert server.open().hover("%|flat")
    editor.communicate()
    assert server.process.wait(60) == 1


def test_a_plain_text_hover_holds_no_markdown(start_server):
    document = start_server({"textDocument": {"hover": {"contentFormat": ["plaintext"]}}}).open()
    text = document.hover("nn.co|nv2d")
    assert text.startswith("nn.conv2d(data, weight") and "From layer /stem/Conv" in text and "`" not in text


def test_source_actions_include_the_commands(server):
    document = server.open()
    actions = document.ask("codeAction", range=document.span("@main"), context={"only": ["source"]})
    assert "baton.run" in [action["command"]["command"] for action in actions if "command" in action]
