"""The other runtimes, each made ready to run an ONNX model of one input and one output."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime

Call = Callable[[], Any]


@dataclass
class Job:
    model: Path
    data: np.ndarray
    threads: int
    #: Only OpenVINO has this choice.
    bfloat16: bool = False


Peer = Callable[[Job], Call]


def onnx_runtime(job: Job) -> Call:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = job.threads
    session = onnxruntime.InferenceSession(job.model, settings)
    return lambda: session.run(None, {"input": job.data})[0]


def openvino(job: Job) -> Call:
    # Without this, importing OpenVINO starts its usage reporting.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    from openvino import Core

    settings = {
        "INFERENCE_NUM_THREADS": job.threads,
        "INFERENCE_PRECISION_HINT": "bf16" if job.bfloat16 else "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = Core().compile_model(job.model, "CPU", settings).create_infer_request()
    return lambda: request.infer({0: job.data}, share_inputs=True, share_outputs=True)[0]


@lru_cache(maxsize=1)
def as_tflite(model: Path, shape: tuple[int, ...]) -> tuple[bytes, tuple[int, ...]] | None:
    """The file, and the order of its input's axes. None if the converter lacks an operator."""
    from to_tflite import Converter

    try:
        converter = Converter(onnx.load(model), shape)
    except NotImplementedError:
        return None
    return converter.file(), converter.input_order


def litert(job: Job) -> Call:
    """Runs on XNNPACK, at the input's own size and with its channels last."""
    from ai_edge_litert.interpreter import Interpreter

    converted = as_tflite(job.model, job.data.shape)
    assert converted
    content, order = converted
    interpreter = Interpreter(model_content=content, num_threads=job.threads)
    interpreter.allocate_tensors()
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    data = np.ascontiguousarray(job.data.transpose(order))

    def call() -> Any:
        interpreter.set_tensor(source["index"], data)
        interpreter.invoke()
        return interpreter.get_tensor(result["index"])

    return call


def installed() -> dict[str, Peer]:
    known = [
        ("ONNX Runtime", "onnxruntime", onnx_runtime),
        ("OpenVINO", "openvino", openvino),
        ("LiteRT", "ai_edge_litert", litert),
    ]
    return {name: prepare for name, package, prepare in known if find_spec(package)}
