"""Times Baton beside ONNX Runtime and OpenVINO on networks that it makes itself, and prints a Markdown table.

    python3 bench/cpu/run.py build/baton [NAME...] [--threads 2] [--options="--precision bf16"]

Each time is the median over alternating rounds of the median of a round. Needs numpy, onnx and onnxruntime;
OpenVINO is timed if it is installed.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import networks
import numpy as np
import onnx
import onnxruntime
from graph import Extent, Graph

RUNS, ROUNDS = 12, 3
IMAGE = (1, 3, 224, 224)


@dataclass
class Case:
    build: Callable[[Graph, str], str]
    shape: tuple[int, ...] = IMAGE
    #: The shape that the model declares, if some extent is left open.
    declared: Sequence[Extent] = ()
    #: Rewrites the saved model, and is given its input.
    convert: Callable[[Path, np.ndarray], None] | None = None


def resnet18(g: Graph, x: str) -> str:
    return networks.resnet(g, x, [2, 2, 2, 2], bottleneck=False)


def minilm(g: Graph, x: str) -> str:
    return networks.encoder(g, x, 384, 12, 6)


CASES = {
    "resnet18": Case(resnet18),
    "resnet50": Case(lambda g, x: networks.resnet(g, x, [3, 4, 6, 3], bottleneck=True)),
    "mobilenet_v2": Case(networks.mobilenet_v2),
    "efficientnet_b0": Case(networks.efficientnet_b0),
    "squeezenet": Case(networks.squeezenet),
    "densenet121": Case(networks.densenet121),
    "convnext_tiny": Case(networks.convnext_tiny),
    "vit_small": Case(networks.vit_small),
    "minilm_77_tokens": Case(minilm, (1, 77, 384)),
    "lstm": Case(networks.lstm, (32, 1, 256)),
    "resnet18_batch_8": Case(resnet18, (8, 3, 224, 224)),
    "resnet18_nhwc": Case(lambda g, x: resnet18(g, g.transpose(x, 0, 3, 1, 2)), (1, 224, 224, 3)),
    "resnet18_open_batch": Case(resnet18, (2, 3, 224, 224), ("batch", 3, 224, 224)),
    "minilm_open_length": Case(minilm, (1, 77, 384), (1, "length", 384)),
}


def median_ms(call: Callable[[], object]) -> float:
    times = []
    for _ in range(RUNS + 3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[3:]) * 1e3


def onnx_session(model: Path, threads: int) -> onnxruntime.InferenceSession:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model, settings)


def time_onnx_runtime(model: Path, data: np.ndarray, threads: int) -> float:
    session = onnx_session(model, threads)
    return median_ms(lambda: session.run(None, {"input": data}))


def time_openvino(model: Path, data: np.ndarray, threads: int) -> float:
    # Without this, importing OpenVINO starts its usage reporting.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return median_ms(lambda: request.infer({0: data}, share_inputs=True, share_outputs=True))


def measure(name: str, case: Case, options: argparse.Namespace) -> list[float]:
    """Prints the case's row, and gives how many times faster Baton is than each peer."""

    def baton(*words: object) -> str:
        return subprocess.run(
            [options.baton, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    stem = options.cache / name
    model, graph = stem.with_suffix(".onnx"), Graph()
    data = np.random.default_rng(1).standard_normal(case.shape, np.float32)
    if not model.exists():
        draft = stem.with_suffix(".draft.onnx")
        onnx.save(graph.model(case.declared or case.shape, case.build(graph, "input")), draft)
        if case.convert:
            case.convert(draft, data)
        draft.rename(model)
    np.savez(f"{stem}.inputs.npz", input=data)
    baton("import", model, "-o", f"{stem}.relay")
    start = time.perf_counter()
    baton("compile", f"{stem}.relay", "-o", f"{stem}.so", *options.options.split())
    compile_s = time.perf_counter() - start

    call = [f"{stem}.so", "--inputs", f"{stem}.inputs.npz", "--threads", options.threads]
    baton("run", *call, "--output", f"{stem}.out.npz")
    (want,) = onnx_session(model, options.threads).run(None, {"input": data})
    error = np.linalg.norm(np.load(f"{stem}.out.npz")["output_0"] - want) / np.linalg.norm(want)

    def one_round() -> list[float]:
        ours = json.loads(baton("bench", *call, "--runs", RUNS, "--output-format", "json"))["median_ms"]
        return [ours, *(peer(model, data, options.threads) for peer in options.peers.values())]

    ours, *peers = (statistics.median(side) for side in zip(*(one_round() for _ in range(ROUNDS))))
    columns = " | ".join(f"{peer:.2f} ({peer / ours:.2f}x)" for peer in peers)
    print(f"| {name} | {ours:.2f} | {columns} | {compile_s:.1f} | {error:.0e} |", flush=True)
    return [peer / ours for peer in peers]


def main(cases: dict[str, Case], description: str) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton")
    parser.add_argument("names", nargs="*", help=", ".join(cases))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--options", default="", help="more options for `baton compile`")
    parser.add_argument("--no-openvino", action="store_true")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "baton-bench"))
    options = parser.parse_intermixed_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    options.peers = {"ONNX Runtime": time_onnx_runtime}
    if find_spec("openvino") and not options.no_openvino:
        options.peers["OpenVINO"] = time_openvino

    print(f"| Network | Baton, ms | {' | '.join(options.peers)} | Compile, s | Error |")
    print("|---" * (4 + len(options.peers)) + "|")
    speeds = [measure(name, cases[name], options) for name in options.names or cases]
    means = " | ".join(f"{statistics.geometric_mean(column):.2f}x" for column in zip(*speeds))
    print(f"| geometric mean | | {means} | | |")


if __name__ == "__main__":
    main(CASES, __doc__)
