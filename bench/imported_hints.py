"""How well the editor knows imported models: python bench/imported_hints.py build/baton MODEL.onnx...

For each model, it gives the share of type hints that use only numbers and the names in the inputs' types, and
the time from an edit in the middle of the text to its diagnostics.
"""

import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from language_server import Document, duration, opened, place, toggle

# Each operator can stand in for the other, and their names are equally long.
SWAPS = {"multiply(": "subtract(", "nn.relu(": "sigmoid("}


def imported_text(baton: str, model: Path) -> str:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "model.relay")
        subprocess.run([baton, "import", model, "-o", output], check=True, capture_output=True)
        return output.read_text()


def names_in(types: str) -> set[str]:
    """The names and the `?` among the extents of tensor types."""
    shapes = " ".join(re.findall(r"Tensor\[\((.*?)\),\s*\w+\]", types, re.DOTALL))
    return set(re.findall(r"\?|[A-Za-z_]\w*", shapes)) - {"min", "max"}


def type_hints(document: Document) -> list[str]:
    whole = {"start": place(document, 0), "end": place(document, len(document.text))}
    params = {"textDocument": {"uri": document.uri}, "range": whole}
    return [hint["label"] for hint in document.client.request("textDocument/inlayHint", params)]


def edit_milliseconds(document: Document, runs: int) -> float:
    text = document.text
    old = max(SWAPS, key=text.count)
    edit = toggle(document, text.index(old, (text.index(old) + text.rindex(old)) // 2), SWAPS[old])
    return statistics.median(edit() for _ in range(runs))


def report(baton: str, model: Path, runs: int) -> str:
    text = imported_text(baton, model)
    signature = text[text.index("def @main") :].split(") ->")[0]
    own_names = names_in(signature) - {"?"}
    with opened([baton, "lsp"], text) as (document, _):
        hints = type_hints(document)
        share = sum(names_in(hint) <= own_names for hint in hints) / len(hints)
        edit = duration(edit_milliseconds(document, runs))
    return f"| {model.stem} | {len(text.splitlines()):,} | {len(hints):,} | {share:.1%} | {edit} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=21)
    options = parser.parse_args()
    print("| Model | Lines | Hints | Exact | An edit |\n|---|---|---|---|---|")
    for model in options.models:
        print(report(str(Path(options.baton).resolve()), model, options.runs), flush=True)


if __name__ == "__main__":
    main()
