"""The first inputs of each fuzz target, made from programs, tensor files and models."""

import contextlib
import copy
import json
import random
import struct
from collections.abc import Iterator
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as tflite
from onnx.backend.test.case.node import collect_testcases

MAX_BYTES = 4096
PROGRAMS = (".relay", ".rly")
SUFFIXES = {
    "text": PROGRAMS,
    "metadata": PROGRAMS,
    "lint": PROGRAMS,
    "compile": PROGRAMS,
    "params": (".params", ".npz"),
    "numpy": (".npy", ".npz"),
    "safetensors": (".safetensors",),
    "onnx": (".onnx",),
    "verbatim": (".onnx",),
    "export": PROGRAMS,
    "tvm": PROGRAMS,
    "tflite": (".tflite",),
    "json": (".json",),
    "archive": (".tar", ".tar.gz", ".tgz"),
    "lsp": PROGRAMS,
    "editor": PROGRAMS,
}
# What a file must hold, whatever its name, to be of use to the target.
MARKS = {
    "metadata": b"#[metadata]",
    "json": b"type_key",
    "params": (0xF7E58D4F05049CB7).to_bytes(8, "little"),
}
QUESTIONS = ("hover", "completion", "signatureHelp", "rename", "references", "codeAction", "rangeFormatting")


def max_bytes(target: str) -> int:
    """Of a seed. Some formats take more room to say anything."""
    return 4 * MAX_BYTES if target in ("tflite", "json", "archive") else MAX_BYTES


def session(program: bytes, choose: random.Random) -> bytes:
    """Messages, one a line, that open the program, edit it and ask about it."""
    text = program.decode(errors="replace")
    start = {"line": choose.randint(0, text.count("\n")), "character": choose.randrange(30)}
    span = {"start": start, "end": {**start, "character": start["character"] + choose.randrange(5)}}
    document = {"uri": "untitled:fuzz", "version": 1}
    change = {"range": span, "text": choose.choice(["", "%", "(", "/*", "\n", "é"])}
    question = {"textDocument": document, "position": start, "range": span, "newName": "y"}
    messages = [
        {"method": "textDocument/didOpen", "params": {"textDocument": {**document, "text": text}}},
        {
            "method": "textDocument/didChange",
            "params": {"textDocument": document, "contentChanges": [change]},
        },
        {"id": 2, "method": f"textDocument/{choose.choice(QUESTIONS)}", "params": question},
        {"method": "$/cancelRequest", "params": {"id": 3}},
    ]
    return (
        "".join(json.dumps(message) + "\n" for message in messages).encode() + b"Content-Length: 2\r\n\r\n{}"
    )


def operator_models() -> Iterator[bytes]:
    """The small models among those with which the onnx package tests each operator."""
    for case in collect_testcases():
        if case.model and case.model.ByteSize() <= MAX_BYTES:
            yield case.model.SerializeToString()


def single_layers(contents: bytes) -> Iterator[bytes]:
    """A model for each layer of a TensorFlow Lite model. The tests put too many in one file for it to be a seed."""
    whole = tflite.ModelT.InitFromPackedBuf(contents, 0)
    for layer in whole.subgraphs[0].operators:
        graph = tflite.SubGraphT(tensors=[], inputs=[], operators=[layer])
        codes, layer.opcodeIndex = [whole.operatorCodes[layer.opcodeIndex]], 0
        model = tflite.ModelT(version=3, operatorCodes=codes, subgraphs=[graph], buffers=[tflite.BufferT()])
        for field in ("inputs", "outputs", "intermediates"):
            places = [] if getattr(layer, field) is None else list(getattr(layer, field))
            for i, place in enumerate(places):
                if place < 0:
                    continue
                tensor, places[i] = copy.copy(whole.subgraphs[0].tensors[place]), len(graph.tensors)
                model.buffers.append(whole.buffers[tensor.buffer])
                tensor.buffer = len(model.buffers) - 1
                graph.tensors.append(tensor)
                if field == "inputs" and model.buffers[-1].data is None and not tensor.isVariable:
                    graph.inputs.append(places[i])
            setattr(layer, field, places)
        graph.outputs = layer.outputs
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), b"TFL3")
        yield bytes(builder.Output())


def seeds(target: str, folders: list[Path]) -> Iterator[bytes]:
    if target in ("onnx", "verbatim"):
        yield from operator_models()
    choose = random.Random(0)
    for path in sorted(
        path for folder in folders for suffix in SUFFIXES[target] for path in folder.rglob(f"*{suffix}")
    ):
        if target == "tflite" and path.is_file():
            # Some of the tests' files are damaged on purpose.
            with contextlib.suppress(struct.error, IndexError, TypeError, ValueError):
                layers = single_layers(path.read_bytes())
                yield from (layer for layer in layers if len(layer) <= max_bytes(target))
        if not path.is_file() or path.stat().st_size > max_bytes(target):
            continue
        contents = path.read_bytes()
        if target == "lsp":
            yield session(contents, choose)
        elif target == "editor":
            cursor = choose.randint(0, len(contents))
            yield contents[:cursor] + b"$" + contents[cursor:]
        elif MARKS.get(target, b"") in contents:
            yield contents
