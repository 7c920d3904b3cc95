"""Times `baton lsp` beside mlir-lsp-server on the same graph: python bench/language_server.py build/baton."""

import argparse
import atexit
import base64
import json
import re
import shutil
import statistics
import struct
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))
from lsp_client import Client, Document, Json  # noqa: E402

WHOLE_TEXT = 1
CAPABILITIES = {
    "textDocument": {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "codeAction": {"resolveSupport": {"properties": ["edit"]}},
    }
}
# Each operator's name in Relay and in TOSA, and whether it takes a second operand.
STEPS = [
    ("add", "add", True),
    ("tanh", "tanh", False),
    ("maximum", "maximum", True),
    ("sigmoid", "sigmoid", False),
]


def relay_graph(calls: int) -> str:
    lines = ['#[version = "0.0.5"]', "def @main(%x: Tensor[(1, 64, 56, 56), float32]) {", "  %0 = exp(%x);"]
    for n in range(1, calls):
        name, _, binary = STEPS[n % len(STEPS)]
        lines.append(f"  %{n} = {name}(%{n - 1}{', %x' * binary});")
    return "\n".join([*lines, f"  %{calls - 1}", "}", ""])


def tosa_graph(calls: int) -> str:
    tensor = "tensor<1x64x56x56xf32>"
    lines = ["// The same graph.", f"func.func @main(%x: {tensor}) -> {tensor} {{"]
    lines.append(f"  %0 = tosa.exp %x : ({tensor}) -> {tensor}")
    for n in range(1, calls):
        _, name, binary = STEPS[n % len(STEPS)]
        lines.append(
            f"  %{n} = tosa.{name} %{n - 1}{', %x' * binary} : ({tensor}{f', {tensor}' * binary}) -> {tensor}"
        )
    return "\n".join([*lines, f"  return %{calls - 1} : {tensor}", "}", ""])


def with_metadata(text: str, megabytes: int) -> str:
    size = megabytes * 750_000
    record = struct.pack("<QQiiiBBHqq", 0xDD5E40F096B4A13F, 0, 1, 0, 1, 2, 32, 1, size // 4, size) + bytes(
        size
    )
    nodes = [
        {"type_key": ""},
        {"type_key": "Map", "keys": ["relay.Constant"], "data": [2]},
        {"type_key": "Array", "data": [3]},
        {"type_key": "relay.Constant", "attrs": {"data": "0"}},
    ]
    section = json.dumps({"root": 1, "nodes": nodes, "b64ndarrays": [base64.b64encode(record).decode()]})
    return f"{text}def @weight() {{ meta[relay.Constant][0] }}\n#[metadata]\n{section}\n"


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def toggle(document: Document, line: int, old: str, new: str) -> Callable[[], float]:
    """An action that swaps two words of one length, there and back, and times the wait for diagnostics."""
    start = {"line": line, "character": document.text.split("\n", line + 1)[line].index(old)}
    span = {"start": start, "end": {**start, "character": start["character"] + len(old)}}
    changes = [{"range": span, "text": word} for word in (old, new)]
    if document.client.capabilities["textDocumentSync"]["change"] == WHOLE_TEXT:
        at = document.index(start)
        changes = [
            {"text": document.text[:at] + word + document.text[at + len(old) :]} for word in (old, new)
        ]

    def edit() -> float:
        changes.reverse()
        message = document.change_message(changes[0])
        began = time.perf_counter()
        document.client.write(message)
        assert not [item for item in document.pushed() if item["severity"] == 1]
        return (time.perf_counter() - began) * 1000

    return edit


def stop(client: Client) -> None:
    client.request("shutdown")
    client.notify("exit")
    client.close()


def open_document(command: list[str], name: str, text: str) -> Document:
    client = Client(command)
    atexit.register(stop, client)
    client.initialize(Path(tempfile.gettempdir()), CAPABILITIES)
    document = Document(client, Path(tempfile.gettempdir(), name).as_uri(), text)
    document.pushed()
    return document


def resident_megabytes(document: Document) -> float:
    found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{document.client.process.pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def middle_line(calls: int) -> int:
    """The line of a `tanh` half way down."""
    return calls // 8 * 4 + 3


def time_edits(baton: list[str], options: argparse.Namespace) -> None:
    middle = middle_line(options.calls)
    plain = open_document(baton, "graph.relay", relay_graph(options.calls))
    heavy = open_document(baton, "heavy.relay", with_metadata(plain.text, options.metadata))
    edits = {
        "edit in the middle": toggle(plain, middle, "tanh", "sinh"),
        "edit that changes every shape": toggle(plain, 1, "64", "32"),
        f"edit in the middle, {options.metadata} MB of metadata": toggle(heavy, middle, "tanh", "sinh"),
    }
    if peer := shutil.which("mlir-lsp-server-22") or shutil.which("mlir-lsp-server"):
        tosa = open_document([peer, "--log=error"], "graph.mlir", tosa_graph(options.calls))
        edits["mlir-lsp-server, edit in the middle"] = toggle(tosa, middle, "tanh", "ceil")
    # Taking turns spreads any other load on the machine evenly.
    rounds = [[edit() for edit in edits.values()] for _ in range(options.runs)]
    for name, times in zip(edits, zip(*rounds, strict=True), strict=True):
        print(f"{name:45} median {statistics.median(times):8.2f} ms")


def time_requests(baton: list[str], options: argparse.Namespace) -> None:
    document = open_document(baton, "graph.relay", relay_graph(options.calls))
    lines = document.text.split("\n")

    def at_use(run: int) -> Json:
        line = 3 + run * 7919 % (options.calls - 1)
        return {"position": {"line": line, "character": lines[line].index("(%") + 2}}

    def on_screen(run: int) -> Json:
        start = at_use(run)["position"]
        return {"range": {"start": start, "end": {"line": start["line"] + 50, "character": 0}}}

    requests: dict[str, tuple[int, Callable[[int], Json]]] = {
        **dict.fromkeys(
            ["hover", "definition", "completion", "signatureHelp", "references"], (options.runs * 10, at_use)
        ),
        **dict.fromkeys(["inlayHint", "semanticTokens/range"], (options.runs, on_screen)),
        "codeAction": (5, lambda run: {"range": dict.fromkeys(["start", "end"], at_use(run)["position"])}),
        "rename": (5, lambda run: {**at_use(run), "newName": "renamed"}),
        **dict.fromkeys(
            ["semanticTokens/full", "documentSymbol", "foldingRange", "codeLens", "formatting"],
            (5, lambda _: {}),
        ),
    }
    for method, (runs, params) in requests.items():
        times = sorted(milliseconds(lambda: document.ask(method, **params(run))) for run in range(runs))  # noqa: B023
        print(
            f"{method:45} median {statistics.median(times):8.2f} ms, 99th percentile {times[runs * 99 // 100]:.2f} ms"
        )


def watch_memory(baton: list[str], options: argparse.Namespace) -> None:
    document = open_document(baton, "graph.relay", relay_graph(options.calls))
    # Every edit brings a shape that the server has not seen before.
    start = document.at("(1, |64")
    width = 2
    for count in range(1, options.edits + 1):
        span = {"start": start, "end": {**start, "character": start["character"] + width}}
        document.send_changes({"range": span, "text": str(count)})
        document.pushed()
        width = len(str(count))
        if count in (options.edits // 100, options.edits // 10, options.edits):
            print(f"memory after {count:6} edits {resident_megabytes(document):8.1f} MB")


def time_sizes(baton: list[str], options: argparse.Namespace) -> None:
    for calls in (options.calls, options.calls * 10, options.calls * 100):
        text = relay_graph(calls)
        began = time.perf_counter()
        document = open_document(baton, "graph.relay", text)
        opening = (time.perf_counter() - began) * 1000
        edit = toggle(document, middle_line(calls), "tanh", "sinh")
        editing = statistics.median(edit() for _ in range(5))
        print(
            f"{calls:9} calls: opening {opening:.0f} ms, an edit {editing:.1f} ms, {resident_megabytes(document):.0f} MB"
        )


def main() -> None:
    parts = {"edits": time_edits, "requests": time_requests, "sizes": time_sizes, "memory": watch_memory}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baton")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--edits", type=int, default=10_000)
    parser.add_argument("--metadata", type=int, default=200, metavar="MB")
    options = parser.parse_args()
    for name, part in parts.items():
        if options.only in (None, name):
            part([options.baton, "lsp"], options)


if __name__ == "__main__":
    main()
