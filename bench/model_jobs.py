#!/usr/bin/env python3
"""Times the jobs that are done on an ONNX file: on the command line, in the editor, and with ONNX's own tools.

    bench/model_jobs.py build/baton MODEL.onnx...

A model must have its batch on the first axis of its first input. Each figure is the fastest of three.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import onnx
import onnx.utils
from timing import duration_text, measure

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests" / "support"))
from lsp_client import Client, Document  # noqa: E402

RUNS = 3
Figures = Iterator[tuple[str, str]]


def fastest(work: Callable[[], object], runs: int = RUNS) -> str:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        try:
            work()
        except (RuntimeError, ValueError, onnx.checker.ValidationError):
            return "fails"
        seconds.append(time.perf_counter() - start)
    return duration_text(min(seconds))


def halfway_tensor(model: onnx.ModelProto) -> str:
    return str(model.graph.node[len(model.graph.node) // 2].output[0])


def commands(baton: str, path: Path, model: onnx.ModelProto, folder: Path) -> Figures:
    first = model.graph.input[0]
    extents = [str(dim.dim_value or "?") for dim in first.type.tensor_type.shape.dim]
    export = ["export", str(path), "--force", "-o", str(folder / "out.onnx")]
    for job, words in {
        "`check`": ["check", str(path)],
        "`lint`": ["lint", str(path)],
        "`export`": export,
        "`export --opset 13`": [*export, "--opset", "13"],
        "`export --shape`, batch 4": [*export, "--shape", f"{first.name}={','.join(['4', *extents[1:]])}"],
        "`export --to`, halfway": [*export, "--to", halfway_tensor(model)],
    }.items():
        # The peak of memory would be this script's own.
        yield (
            job,
            measure([baton, *words], RUNS, accepted=(0,) if words[0] == "export" else (0, 1)).split(",")[0],
        )


def editor(baton: str, path: Path, folder: Path) -> Figures:
    client = Client([baton, "lsp"])
    client.initialize(folder)
    uri = path.resolve().as_uri().replace("file://", "baton-model:")
    opened: list[Document] = []

    def open_model() -> None:
        opened.append(Document(client, uri, client.request("baton/openModel", {"uri": uri})["text"]))
        opened[0].errors()

    def edit() -> None:
        place = opened[0].text.index("\n  let ", len(opened[0].text) // 100)
        opened[0].splice(place, place, " ")
        opened[0].errors()

    def save() -> None:
        client.request(
            "baton/saveModel", {"uri": uri, "text": opened[0].text, "as": (folder / "copy.onnx").as_uri()}
        )

    yield "Editor: opening", fastest(open_model, runs=1)
    yield "Editor: an edit", fastest(edit)
    yield (
        "Editor: the graph",
        fastest(partial(client.request, "baton/graphData", {"textDocument": {"uri": uri}})),
    )
    yield "Editor: saving", fastest(save)
    client.close()


def onnx_tools(path: Path, model: onnx.ModelProto, folder: Path) -> Figures:
    output = str(folder / "peer.onnx")
    inputs = [port.name for port in model.graph.input]
    yield "ONNX: `check_model`, full", fastest(lambda: onnx.checker.check_model(path, full_check=True))
    yield "ONNX: `load` and `save`", fastest(lambda: onnx.save(onnx.load(path), output))
    yield (
        "ONNX: `extract_model`",
        fastest(lambda: onnx.utils.extract_model(path, output, inputs, [halfway_tensor(model)])),
    )


def main() -> None:
    baton, *names = sys.argv[1:]
    rows: dict[str, list[str]] = {}
    for path in map(Path, names):
        model = onnx.load(path, load_external_data=False)
        rows.setdefault("Nodes", []).append(f"{len(model.graph.node):,}")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for job, figure in (
                *commands(baton, path, model, folder),
                *editor(baton, path, folder),
                *onnx_tools(path, model, folder),
            ):
                rows.setdefault(job, []).append(figure)
    print("| | " + " | ".join(Path(name).stem for name in names) + " |\n|---|" + "--:|" * len(names))
    for job, figures in rows.items():
        print(f"| {job} | " + " | ".join(figures) + " |")


if __name__ == "__main__":
    main()
