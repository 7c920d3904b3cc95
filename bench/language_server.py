"""Times `baton lsp`: python bench/language_server.py build/baton [--only PART] [PATTERN...].

edits     an edit to its diagnostics, beside mlir-lsp-server on the same graph
requests  every request, on a small document and on large ones
sizes     opening, an edit and memory, up to a million bindings and a gigabyte of metadata
memory    growth over many edits

A PATTERN selects the documents of `requests` and `sizes` whose name contains it.
"""

import argparse
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import front_end

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))
from lsp_client import Client, Document, Json  # noqa: E402

WHOLE_TEXT = 1
BUDGET_MILLISECONDS = 100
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
    """Adds a function with a constant for each megabyte, under names that no lint rule objects to."""
    pieces = (re.sub(r"%(?=\d)", "%100000", piece) for piece in front_end.metadata(megabytes))
    return text + "".join(pieces).replace("@main", "@_weights", 1)


def lets_graph(calls: int) -> str:
    return re.sub(r"%(\d+)", r"%v\1", relay_graph(calls)).replace("\n  %", "\n  let %", calls)


def dump_graph(calls: int) -> str:
    return relay_graph(calls).replace(";\n", " /* ty=Tensor[(1, 64, 56, 56), float32] span=/layer:0:0 */;\n")


SIZES = {"70": 70, "10,000": 10_000, "100,000": 100_000, "1,000,000": 1_000_000}
FORMS = {"`%N`": relay_graph, "`let`s": lets_graph, "lines of a dump": dump_graph}


def documents(options: argparse.Namespace, names: list[str]) -> Iterator[tuple[str, str]]:
    """The names and texts of those that the user's patterns select."""
    others = {
        "10,000 functions": lambda: "".join(front_end.functions(10_000)).replace("exp(", "tanh("),
        "10,000 parameters": lambda: "".join(front_end.parameters(10_000)).replace("exp(", "tanh("),
        "1 GB of metadata": lambda: with_metadata(relay_graph(70), 1024),
    }
    for name in names:
        if not options.patterns or any(pattern in name for pattern in options.patterns):
            size, form = name.split(" ", 1)
            yield name, others[name]() if name in others else FORMS[form](SIZES[size])


def duration(milliseconds: float) -> str:
    if milliseconds >= 1000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds:.{0 if milliseconds >= 10 else 1 if milliseconds >= 1 else 2}f} ms"


def place(document: Document, index: int) -> Json:
    """Quicker than `Document.position`, for text that is ASCII."""
    text = document.text
    return {"line": text.count("\n", 0, index), "character": index - text.rfind("\n", 0, index) - 1}


def middle(document: Document) -> int:
    """Where a `tanh` half way down starts."""
    last = document.text.rindex("tanh")
    return document.text.index("tanh", last // 2)


def toggle(document: Document, at: int, new: str) -> Callable[[], float]:
    """An action that writes over as many characters, there and back, and times the wait for diagnostics."""
    end = at + len(new)
    words = (document.text[at:end], new)
    span = {"start": place(document, at), "end": place(document, end)}
    changes = [{"range": span, "text": word} for word in words]
    if document.client.capabilities["textDocumentSync"]["change"] == WHOLE_TEXT:
        changes = [{"text": document.text[:at] + word + document.text[end:]} for word in words]

    def edit() -> float:
        changes.reverse()
        message = document.change_message(changes[0])
        began = time.perf_counter()
        document.client.write(message)
        assert not [item for item in document.pushed() if item["severity"] == 1]
        return (time.perf_counter() - began) * 1000

    return edit


class TimedClient(Client):
    """Notes when it last began to send, which is after its own encoding."""

    def write(self, data: bytes) -> None:
        self.sent = time.perf_counter()
        super().write(data)


@contextmanager
def opened(command: list[str], text: str, name: str = "graph.relay") -> Iterator[tuple[Document, float]]:
    """A document in a server of its own, and the wait for its first diagnostics."""
    with tempfile.TemporaryDirectory() as folder:
        client = TimedClient(command)
        client.initialize(Path(folder), CAPABILITIES)
        document = Document(client, Path(folder, name).as_uri(), text)
        document.pushed()
        yield document, (time.perf_counter() - client.sent) * 1000
        client.process.kill()
        client.close()


def megabytes(document: Document, field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{document.client.process.pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def time_edits(baton: list[str], options: argparse.Namespace) -> None:
    with ExitStack() as stack:
        plain, _ = stack.enter_context(opened(baton, relay_graph(options.calls)))
        heavy, _ = stack.enter_context(opened(baton, with_metadata(plain.text, options.metadata)))
        edits = {
            "In the middle": toggle(plain, middle(plain), "sinh"),
            "One that changes every shape": toggle(plain, plain.text.index("64"), "32"),
            f"In the middle, with {options.metadata} MB of metadata": toggle(heavy, middle(plain), "sinh"),
        }
        if peer := shutil.which("mlir-lsp-server-22") or shutil.which("mlir-lsp-server"):
            tosa, _ = stack.enter_context(
                opened([peer, "--log=error"], tosa_graph(options.calls), "graph.mlir")
            )
            edits["mlir-lsp-server, in the middle"] = toggle(tosa, middle(tosa), "ceil")
        # Taking turns spreads any other load on the machine evenly.
        rounds = [[edit() for edit in edits.values()] for _ in range(options.runs)]
    for name, times in zip(edits, zip(*rounds, strict=True), strict=True):
        print(f"| {name} | {duration(statistics.median(times))} |")


def requests_on(document: Document) -> dict[str, tuple[str, Json]]:
    """Each row's method and parameters. The cursor is on a name half way down, and a screen has 50 lines."""
    item = {"textDocument": {"uri": document.uri}}
    call = middle(document)
    cursor = place(document, call + len("tanh(%"))
    here = {**item, "position": cursor}
    point = {**item, "range": {"start": cursor, "end": cursor}}
    top = {"line": cursor["line"], "character": 0}
    screen = {**item, "range": {"start": top, "end": {**top, "line": top["line"] + 50}}}
    whole = {**item, "range": {"start": place(document, 0), "end": place(document, len(document.text))}}
    common = {**item, "position": place(document, document.text.index("%x") + 1)}
    main = {**item, "position": place(document, document.text.index("@main") + 1)}
    caller = {"item": {"uri": document.uri, "name": "@main"}}
    plain = {
        **dict.fromkeys(["hover", "definition", "completion", "signatureHelp"], here),
        **dict.fromkeys(["references", "documentHighlight", "prepareRename"], here),
        "hover, on an operator": {**item, "position": place(document, call + 1)},
        "references, of `%x`": common,
        "documentHighlight, of `%x`": common,
        **dict.fromkeys(["inlayHint", "semanticTokens/range", "rangeFormatting"], screen),
        "inlayHint, for all lines": whole,
        **dict.fromkeys(["semanticTokens/full", "documentSymbol", "foldingRange", "codeLens"], item),
        **dict.fromkeys(["diagnostic", "formatting"], item),
        "selectionRange": {**item, "positions": [cursor]},
        "prepareCallHierarchy": main,
        "rename": {**here, "newName": "renamed"},
        "codeAction": point,
        "codeAction, on a selection": screen,
    }
    rows = {name: (f"textDocument/{name.split(',')[0]}", params) for name, params in plain.items()}
    offers = "textDocument/codeAction"
    for action in [offer for params in (screen, point) for offer in document.client.request(offers, params)]:
        if "data" in action:
            verb = action["title"].split()[0]
            rows[f'codeAction/resolve, "{verb} ..."'] = ("codeAction/resolve", action)
    for method in ("callHierarchy/incomingCalls", "callHierarchy/outgoingCalls"):
        rows[method] = (method, caller)
    rows["workspace/symbol"] = ("workspace/symbol", {"query": "main"})
    graph = {"command": "baton.showGraph", "arguments": [document.uri]}
    rows["workspace/executeCommand, `baton.showGraph`"] = ("workspace/executeCommand", graph)
    return rows


def time_request(client: Client, method: str, params: Json) -> float:
    """Up to the answer's last byte. Decoding it is the client's work, and is left out."""
    began = time.perf_counter()
    client.start(method, params)
    while b'"method"' in (body := client.read_body())[:40]:
        pass
    elapsed = (time.perf_counter() - began) * 1000
    assert b'"result"' in body[:60], body
    return elapsed


def median_within_budget(action: Callable[[], float], runs: int) -> float:
    """Slow actions run fewer times."""
    times = [action()]
    while len(times) < runs and sum(times) < BUDGET_MILLISECONDS:
        times.append(action())
    return statistics.median(times)


def request_times(document: Document, runs: int) -> dict[str, float]:
    rows = requests_on(document)
    asks = {name: partial(time_request, document.client, *request) for name, request in rows.items()}
    times = {name: median_within_budget(ask, runs) for name, ask in asks.items()}
    toggle(document, middle(document), "sinh")()
    return {**times, "inlayHint, the first after an edit": asks["inlayHint"]()}


def time_requests(baton: list[str], options: argparse.Namespace) -> None:
    columns = {}
    names = ["70 `%N`", "10,000 `%N`", "10,000 lines of a dump", "10,000 functions"]
    for name, text in documents(options, [*names, "100,000 `let`s", "1,000,000 `%N`", "1,000,000 `let`s"]):
        with opened(baton, text) as (document, _):
            columns[name] = request_times(document, options.runs)
    print(f"| Request | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for row in sorted({row for times in columns.values() for row in times}):
        cells = [duration(times[row]) if row in times else "" for times in columns.values()]
        print(f"| {row} | {' | '.join(cells)} |")


def time_sizes(baton: list[str], options: argparse.Namespace) -> None:
    names = [f"{size} {form}" for form in FORMS for size in list(SIZES)[1:]]
    print("| Document | Opening | An edit | Peak memory |\n|---|---|---|---|")
    for name, text in documents(
        options, [*names, "10,000 functions", "10,000 parameters", "1 GB of metadata"]
    ):
        with opened(baton, text) as (document, opening):
            edit = toggle(document, middle(document), "sinh")
            editing = statistics.median(edit() for _ in range(3))
            peak = megabytes(document, "VmHWM")
        print(f"| {name} | {duration(opening)} | {duration(editing)} | {peak:,.0f} MB |", flush=True)


def watch_memory(baton: list[str], options: argparse.Namespace) -> None:
    """A new attribute fills only the memo of relations, and a new shape the table of types as well."""
    text = relay_graph(70).replace("exp(%x)", "clip(%x, a_min=0f, a_max=10000000f)").replace("64", "10000000")
    for name, marked in (("attribute", "a_max=|"), ("shape", "(1, |")):
        with opened(baton, text) as (document, _):
            at, sizes = document.index(document.at(marked)), []
            for count in range(2 * options.edits + 1):
                toggle(document, at, str(10_000_001 + count))()
                if count % options.edits == 0:
                    sizes.append(f"{megabytes(document, 'RssAnon'):.1f} MB after {count:,}")
        print(f"Edits that each bring a new {name}: {', '.join(sizes)}")


def main() -> None:
    parts = {"edits": time_edits, "requests": time_requests, "sizes": time_sizes, "memory": watch_memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton")
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--calls", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--edits", type=int, default=10_000)
    parser.add_argument("--metadata", type=int, default=200, metavar="MB")
    options = parser.parse_intermixed_args()
    program = ["node", options.baton] if options.baton.endswith(".js") else [options.baton]
    for name, part in parts.items():
        if options.only in (None, name):
            part([*program, "lsp"], options)


if __name__ == "__main__":
    main()
