"""Saves each program of `cases` as JSON, in a Python that has TVM 0.19. Only the blanks are changed."""

import json
from pathlib import Path

import tvm
from tvm import relay

for source in (Path(__file__).parent / "cases").glob("*.relay"):
    saved = json.loads(tvm.ir.save_json(relay.fromtext(source.read_text())))
    source.with_suffix(".json").write_text(json.dumps(saved, separators=(",", ":")) + "\n")
