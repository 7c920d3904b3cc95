#!/usr/bin/env python3
"""Times one operator of each family at a realistic size, in Baton and in ONNX Runtime, and prints a table.

    bench/operators.py build/baton [PATTERN...] [--threads N]

Each case is an ONNX model of one node, which `baton import` converts. Both sides are timed over whole calls, and
Baton's results are checked against ONNX Runtime's. A PATTERN selects the cases whose name contains it.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Array = NDArray[Any]
RANDOM = np.random.default_rng(0)
SECONDS_PER_TIMING = 0.1


@dataclass
class Case:
    name: str
    operator: str
    inputs: list[Array]
    """The leading arguments, which are given at run time."""
    constants: list[Array | None] = field(default_factory=list)
    """The others, which are built in; None for one that is left out."""
    attributes: dict[str, Any] = field(default_factory=dict)
    outputs: int = 1


def floats(*shape: int, dtype: str = "float32") -> Array:
    return RANDOM.standard_normal(shape, "float32").astype(dtype)


def integers(low: int, high: int, *shape: int, dtype: str = "int64") -> Array:
    return RANDOM.integers(low, high, shape).astype(dtype)


def movement_cases() -> list[Case]:
    image, tokens = floats(1, 64, 112, 112), floats(8, 128, 768)
    rows = RANDOM.permutation(4096)[:1024, None]
    return [
        Case("transpose 2-D", "Transpose", [floats(1024, 1024)]),
        Case("transpose to NHWC", "Transpose", [image], [], {"perm": [0, 2, 3, 1]}),
        Case("transpose heads", "Transpose", [floats(8, 128, 12, 64)], [], {"perm": [0, 2, 1, 3]}),
        Case("concatenate", "Concat", [image, image], [], {"axis": 1}),
        Case("slice, step 2", "Slice", [image], [np.array([v]) for v in (0, 112, 3, 2)]),
        Case("pad", "Pad", [image], [np.array([0, 0, 1, 1] * 2)]),
        Case("pad, reflect", "Pad", [image], [np.array([0, 0, 3, 3] * 2)], {"mode": "reflect"}),
        Case("depth to space", "DepthToSpace", [image], [], {"blocksize": 2, "mode": "CRD"}),
        Case("gather rows", "Gather", [floats(8192, 768), integers(0, 8192, 8, 128)]),
        Case("gather elements", "GatherElements", [tokens, integers(0, 768, 8, 128, 256)], [], {"axis": 2}),
        Case(
            "scatter elements",
            "ScatterElements",
            [tokens, integers(0, 768, 8, 128, 64), floats(8, 128, 64)],
            [],
            {"axis": 2},
        ),
        Case("scatter rows", "ScatterND", [floats(4096, 256), rows, floats(1024, 256)]),
    ]


def reduction_cases() -> list[Case]:
    cube, tokens, image = floats(64, 128, 128), floats(8, 128, 768), floats(1, 64, 112, 112)
    return [
        *(Case(f"sum, axis {axis}", "ReduceSum", [cube], [np.array([axis])]) for axis in range(3)),
        Case("sum, all axes", "ReduceSum", [cube]),
        *(Case(f"max, axis {axis}", "ReduceMax", [cube], [np.array([axis])]) for axis in (0, 2)),
        *(Case(f"argmax, axis {axis}", "ArgMax", [cube], [], {"axis": axis}) for axis in (0, 2)),
        Case("cumulative sum", "CumSum", [cube], [np.array(2)]),
        Case("softmax", "Softmax", [floats(48, 128, 128)]),
        Case("softmax over channels", "Softmax", [floats(1, 21, 128, 128)], [], {"axis": 1}),
        Case("log softmax", "LogSoftmax", [floats(32, 32000)]),
        Case("layer norm", "LayerNormalization", [tokens], [floats(768), floats(768)]),
        Case("instance norm", "InstanceNormalization", [image], [floats(64), floats(64)]),
        Case("local response norm", "LRN", [floats(1, 96, 55, 55)], [], {"size": 5}),
        Case("add, broadcast", "Add", [tokens, floats(768)]),
        *(Case(name.lower(), name, [tokens]) for name in ("Tanh", "Sigmoid", "Erf")),
    ]


def image_cases() -> list[Case]:
    image, small = floats(1, 64, 112, 112), floats(1, 64, 56, 56)
    halving = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    doubled: list[Array | None] = [None, None, np.array([1, 64, 112, 112])]
    corners = np.sort(RANDOM.random((100, 2, 2), "float32") * 55, 1).reshape(100, 4)
    return [
        Case("max pool", "MaxPool", [image], [], halving),
        Case("average pool", "AveragePool", [image], [], halving),
        Case(
            "max pool 3-D",
            "MaxPool",
            [floats(1, 32, 16, 56, 56)],
            [],
            {"kernel_shape": [2] * 3, "strides": [2] * 3},
        ),
        Case("global average pool", "GlobalAveragePool", [floats(8, 2048, 7, 7)]),
        *(
            Case(f"resize, {mode}", "Resize", [small], doubled, {"mode": mode})
            for mode in ("nearest", "linear", "cubic")
        ),
        Case(
            "resize down, linear",
            "Resize",
            [floats(1, 3, 720, 1280)],
            [None, None, np.array([1, 3, 224, 224])],
            {"mode": "linear"},
        ),
        Case("grid sample", "GridSample", [small, floats(1, 56, 56, 2) / 2]),
        Case(
            "ROI align",
            "RoiAlign",
            [small, corners, integers(0, 1, 100)],
            [],
            {"output_height": 7, "output_width": 7, "sampling_ratio": 2},
        ),
    ]


def selection_cases() -> list[Case]:
    starts = RANDOM.random((1, 5000, 2), "float32")
    boxes = np.concatenate([starts, starts + RANDOM.random((1, 5000, 2), "float32") / 4], 2)
    limits: list[Array | None] = [np.array([200]), np.array([0.5], "float32"), np.array([0.7], "float32")]
    return [
        Case("sort", "TopK", [floats(64, 4096)], [np.array([4096])], outputs=2),
        Case("top 50", "TopK", [floats(8, 50000)], [np.array([50])], outputs=2),
        Case("suppression", "NonMaxSuppression", [boxes, RANDOM.random((1, 20, 5000), "float32")], limits),
    ]


def contraction_cases() -> list[Case]:
    image, same = floats(1, 128, 28, 28), {"pads": [1, 1, 1, 1]}
    return [
        Case("matrix product", "MatMul", [floats(128, 768)], [floats(768, 768)]),
        Case("matrix by vector", "MatMul", [floats(1, 2048)], [floats(2048, 1000)]),
        Case("batched product", "MatMul", [floats(12, 128, 64), floats(12, 64, 128)]),
        Case("convolution 1-D", "Conv", [floats(1, 80, 3000)], [floats(384, 80, 3)], {"pads": [1, 1]}),
        Case("convolution 2-D", "Conv", [image], [floats(128, 128, 3, 3)], same),
        Case(
            "convolution 3-D",
            "Conv",
            [floats(1, 32, 8, 28, 28)],
            [floats(32, 32, 3, 3, 3)],
            {"pads": [1] * 6},
        ),
        Case(
            "convolution, dilated",
            "Conv",
            [image],
            [floats(128, 128, 3, 3)],
            {"pads": [2] * 4, "dilations": [2, 2]},
        ),
        Case(
            "convolution, grouped",
            "Conv",
            [floats(1, 256, 28, 28)],
            [floats(256, 8, 3, 3)],
            {**same, "group": 32},
        ),
        Case(
            "convolution, depthwise",
            "Conv",
            [floats(1, 144, 56, 56)],
            [floats(144, 1, 3, 3)],
            {**same, "group": 144},
        ),
        Case(
            "convolution, transposed",
            "ConvTranspose",
            [image],
            [floats(128, 64, 4, 4)],
            {**same, "strides": [2, 2]},
        ),
        Case(
            "convolution, transposed 1-D",
            "ConvTranspose",
            [floats(1, 256, 400)],
            [floats(256, 128, 16)],
            {"pads": [4, 4], "strides": [8]},
        ),
    ]


def narrow_type_cases() -> list[Case]:
    data: list[Array | None] = [np.array(0.02, "float32"), np.array(128, "uint8")]
    weight: list[Array | None] = [np.array(0.001, "float32"), np.array(0, "int8")]
    image, tokens = integers(0, 256, 1, 128, 28, 28, dtype="uint8"), integers(0, 256, 128, 768, dtype="uint8")
    half = floats(8, 128, 768, dtype="float16")
    return [
        Case("float16 add", "Add", [half, half]),
        Case("float16 matrix product", "MatMul", [half[0]], [floats(768, 768, dtype="float16")]),
        Case(
            "float16 convolution",
            "Conv",
            [floats(1, 128, 28, 28, dtype="float16")],
            [floats(128, 128, 3, 3, dtype="float16")],
        ),
        Case("int8 quantise", "QuantizeLinear", [floats(8, 128, 768)], data),
        Case("int8 dequantise", "DequantizeLinear", [integers(0, 256, 8, 128, 768, dtype="uint8")], data),
        Case(
            "int8 matrix product",
            "QLinearMatMul",
            [tokens],
            [*data, integers(-64, 64, 768, 768, dtype="int8"), *weight, *data],
        ),
        Case(
            "int8 convolution",
            "QLinearConv",
            [image],
            [*data, integers(-64, 64, 128, 128, 3, 3, dtype="int8"), *weight, *data],
        ),
    ]


def write_model(case: Case, path: Path) -> dict[str, Array]:
    """Gives the inputs by name."""
    feeds = {f"x{i}": array for i, array in enumerate(case.inputs)}
    names = ["" if array is None else f"c{i}" for i, array in enumerate(case.constants)]
    results = [f"y{i}" for i in range(case.outputs)]
    graph = helper.make_graph(
        [helper.make_node(case.operator, [*feeds, *names], results, **case.attributes)],
        case.name,
        [
            helper.make_tensor_value_info(n, helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)
            for n, a in feeds.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in results],
        [numpy_helper.from_array(a, n) for n, a in zip(names, case.constants, strict=True) if a is not None],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9), path)
    return feeds


def time_peer(model: Path, feeds: dict[str, Array], threads: int) -> tuple[float, int, list[Array]]:
    """Gives the median in milliseconds, the number of runs, and the results."""
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads, settings.log_severity_level = threads, 3
    session = onnxruntime.InferenceSession(model, settings)
    results = session.run(None, feeds)
    times: list[float] = []
    while len(times) < 5 or sum(times) < SECONDS_PER_TIMING:
        start = time.perf_counter()
        session.run(None, feeds)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3, len(times), results


def agrees(got: Array, want: Array) -> bool:
    slack = {"float32": 1e-3, "float16": 1e-2}.get(want.dtype.name, 0) * float(np.abs(want).max())
    return got.shape == want.shape and np.allclose(
        got, want, rtol=0, atol=1 if want.dtype == "uint8" else slack
    )


def measure(case: Case, program: Path, threads: int, folder: Path) -> str:
    """Gives the case's row of the table."""

    def baton(*words: str) -> str:
        return subprocess.run(
            [program, *words], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    feeds = write_model(case, folder / "m.onnx")
    np.savez(folder / "x.npz", allow_pickle=False, **feeds)
    baton("import", "m.onnx", "-o", "m.relay")
    peer, runs, wanted = time_peer(folder / "m.onnx", feeds, threads)
    options = ["m.relay", "--inputs", "x.npz", "--threads", str(threads)]
    baton("run", *options, "--output", "y.npz")
    with np.load(folder / "y.npz") as got:
        if not all(agrees(got[f"output_{i}"], want) for i, want in enumerate(wanted)):
            sys.exit(f"{case.name}: the results differ")
    own = json.loads(baton("bench", *options, "--runs", str(min(runs, 100)), "--output-format", "json"))[
        "median_ms"
    ]
    shape = "×".join(map(str, case.inputs[0].shape))
    return f"| {case.name} | {shape} | {own:.3f} | {peer:.3f} | {own / peer:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton", type=Path)
    parser.add_argument("patterns", nargs="*")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_intermixed_args()
    print("| Operator | First input | Baton, ms | ONNX Runtime, ms | Ratio |\n|---|---|--:|--:|--:|")
    for family in (
        movement_cases,
        reduction_cases,
        image_cases,
        selection_cases,
        contraction_cases,
        narrow_type_cases,
    ):
        for case in family():
            if not options.patterns or any(pattern in case.name for pattern in options.patterns):
                with tempfile.TemporaryDirectory() as folder:
                    print(measure(case, options.baton.resolve(), options.threads, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
