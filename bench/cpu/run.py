"""Times Baton beside other runtimes on networks that it makes itself, and prints a Markdown table.

    python3 bench/cpu/run.py build/baton [NAME...] [--threads 2] [--mode float32|bf16|avx2]

Each time is the median over alternating rounds of the median of a round. Needs numpy, onnx and onnxruntime;
OpenVINO and LiteRT are timed if they are installed. Only OpenVINO can follow Baton to the other modes.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import networks
import numpy as np
import onnx
import peers
from graph import Extent, Graph

sys.path.append(str(Path(__file__).parent.parent))
from timing import call_ms, library_ms, output_of, take_turns

RUNS = 12
MODES = {"float32": [], "bf16": ["--precision", "bf16"], "avx2": ["--cpu", "x86-64-v3"]}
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


def distance(got: np.ndarray, want: np.ndarray) -> float:
    return float(np.linalg.norm(got.reshape(want.shape) - want) / np.linalg.norm(want))


def write_model(case: Case, data: np.ndarray, model: Path) -> None:
    draft, graph = model.with_suffix(".draft.onnx"), Graph()
    onnx.save(graph.model(case.declared or case.shape, case.build(graph, "input")), draft)
    if case.convert:
        case.convert(draft, data)
    draft.rename(model)


def peer_ms(peer: peers.Peer, job: peers.Job) -> float:
    """Each round has a session of its own, whose threads are gone when the next runtime's turn comes."""
    return call_ms(peer(job), RUNS)


def measure(name: str, case: Case, options: argparse.Namespace) -> dict[str, float]:
    """Prints the case's row, and gives how many times faster Baton is than each peer that can run it."""
    model, source, library, inputs, outputs = (
        options.cache / f"{name}.{kind}" for kind in ("onnx", "relay", "so", "inputs.npz", "out.npz")
    )
    data = np.random.default_rng(1).standard_normal(case.shape, np.float32)
    if not model.exists():
        write_model(case, data, model)
    np.savez(inputs, input=data)
    output_of(options.baton, "import", model, "-o", source)
    start = time.perf_counter()
    output_of(options.baton, "compile", source, "-o", library, *MODES[options.mode])
    compile_s = time.perf_counter() - start

    job = peers.Job(model, data, options.threads, bfloat16=options.mode == "bf16")
    want = peers.onnx_runtime(job)()
    output_of(options.baton, "run", library, "--inputs", inputs, "--output", outputs)
    error = distance(np.load(outputs)["output_0"], want)
    able = dict(options.peers)
    if "LiteRT" in able and (case.convert or not peers.as_tflite(model, case.shape)):
        del able["LiteRT"]
    if "LiteRT" in able and not distance(peers.litert(job)(), want) < 1e-4:
        sys.exit(f"{name}: the model that was converted for LiteRT gives another answer")

    timers = [partial(peer_ms, peer, job) for peer in able.values()]
    ours, *theirs = take_turns(
        [partial(library_ms, options.baton, library, inputs, options.threads, RUNS), *timers]
    )
    speeds = {peer: ms / ours for peer, ms in zip(able, theirs, strict=True)}
    cells = [
        f"{speeds[peer] * ours:.2f} ({speeds[peer]:.2f}x)" if peer in speeds else "" for peer in options.peers
    ]
    print(f"| {name} | {ours:.2f} | {' | '.join(cells)} | {compile_s:.1f} | {error:.0e} |", flush=True)
    return speeds


def main(cases: dict[str, Case], description: str) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("baton")
    parser.add_argument("names", nargs="*", help=", ".join(cases))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--mode", choices=MODES, default="float32")
    parser.add_argument("--no-openvino", action="store_true")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "baton-bench"))
    options = parser.parse_intermixed_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    options.peers = peers.installed()
    if options.no_openvino:
        options.peers.pop("OpenVINO", None)
    if options.mode != "float32":
        options.peers = {"OpenVINO": peers.openvino}
    if options.mode == "avx2":
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"

    print(f"| Network | Baton, ms | {' | '.join(options.peers)} | Compile, s | Error |")
    print("|---" * (4 + len(options.peers)) + "|")
    rows = [measure(name, cases[name], options) for name in options.names or cases]
    columns = [[row[peer] for row in rows if peer in row] for peer in options.peers]
    means = [f"{statistics.geometric_mean(column):.2f}x" if column else "" for column in columns]
    print(f"| geometric mean | | {' | '.join(means)} | | |")
    print(
        f"\nAgainst the fastest peer of each row: {statistics.geometric_mean(min(row.values()) for row in rows):.2f}x"
    )


if __name__ == "__main__":
    main(CASES, __doc__)
